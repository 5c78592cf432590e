import { TfwireError } from '../../../base/error.ts';
import { plural } from '../../../base/text.ts';
import type { WrittenValue } from '../../core/fit.ts';
import { formatShape, MAX_RANK } from '../../core/spec.ts';

/** Takes nested lists a bracket or a value at a time, and keeps just their shape and their values in order. */
export class NestedList {
  readonly values: WrittenValue[] = [];
  /** The length of the first list that closed at each depth. */
  readonly shape: number[] = [];
  /** How many entries each open list has so far. */
  private readonly path: number[] = [];
  private rank: number | undefined;

  /** `unwritten` is how many outer lists the caller opens that the user did not write. */
  constructor(private readonly unwritten = 0) {}

  /** How many lists are open. */
  get depth(): number {
    return this.path.length;
  }

  open(): void {
    if (this.path.length === this.rank) throw this.ragged(`${this.place()} is a list, where earlier ones are values`);
    // One more than a tensor may have, for the [re, im] of a complex number.
    if (this.path.length - this.unwritten > MAX_RANK)
      throw new TfwireError('input', `lists are nested past the limit of ${MAX_RANK}`);
    this.path.push(0);
  }

  close(): void {
    this.rank ??= this.path.length;
    const length = this.path.pop()!;
    const depth = this.path.length;
    this.shape[depth] ??= length;
    if (length !== this.shape[depth]) {
      throw this.ragged(
        `${this.place()} has ${plural(length, 'entry', 'entries')}, where earlier ones have ${this.shape[depth]}`,
      );
    }
    this.advance();
  }

  add(value: WrittenValue): void {
    this.rank ??= this.path.length;
    if (this.path.length !== this.rank) throw this.ragged(`${this.place()} is a value, where earlier ones are lists`);
    this.values.push(value);
    this.advance();
  }

  private advance(): void {
    if (this.path.length > 0) this.path[this.path.length - 1]!++;
  }

  private place(): string {
    if (this.path.length > this.unwritten) return `entry ${formatShape(this.path.slice(this.unwritten))}`;
    return this.path.length < this.unwritten ? 'this line' : 'this entry';
  }

  private ragged(reason: string): TfwireError {
    return new TfwireError('input', `the lists are ragged: ${reason}`);
  }
}

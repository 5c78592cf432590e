import { setImmediate as nextTurn } from 'node:timers/promises';
import type { DrainedItem, ItemWriter } from '../../client/drain/delivery.ts';
import { writeFailure } from '../io/output.ts';
import type { Destination } from './destination.ts';

/** An item's bytes. They must stay unchanged until written, and may be a view of the tensor. */
export type ItemEncoder = (item: DrainedItem) => Uint8Array;

/** Signals and the spinner get a turn this often while a long batch is being formatted. */
const TURN_MS = 25;

/** Writes items one after another to a file or a pipe, and reports only those that have left whole. */
export class StreamWriter implements ItemWriter {
  constructor(
    private readonly destination: Destination,
    private readonly encode: ItemEncoder,
  ) {}

  async write(items: readonly DrainedItem[], onWritten: (count: number) => void, signal: AbortSignal): Promise<void> {
    await this.destination.begin?.();
    let written = 0;
    let turnAt = performance.now() + TURN_MS;
    try {
      for (const group of this.groups(items)) {
        const { bytes, error } = await this.destination.write(
          group.length > 1 ? Buffer.concat(group) : group[0]!,
          signal,
        );
        const { whole, leftOver } = countWhole(group, bytes);
        written += whole;
        if (leftOver > 0) this.destination.takeBack?.(leftOver);
        if (error) throw writeFailure(this.destination.name, error);
        if (performance.now() > turnAt) turnAt = await nextTurn(performance.now() + TURN_MS);
        if (signal.aborted) return;
      }
    } finally {
      await this.destination.commit?.();
      onWritten(written);
    }
  }

  close(): void | Promise<void> {
    return this.destination.close?.();
  }

  private *groups(items: readonly DrainedItem[]): Generator<Uint8Array[]> {
    let group: Uint8Array[] = [];
    let bytes = 0;
    for (const item of items) {
      const encoded = this.encode(item);
      if (group.length > 0 && bytes + encoded.length > this.destination.groupBytes) {
        yield group;
        group = [];
        bytes = 0;
      }
      group.push(encoded);
      bytes += encoded.length;
    }
    if (group.length > 0) yield group;
  }
}

function countWhole(group: readonly Uint8Array[], bytes: number): { whole: number; leftOver: number } {
  let whole = 0;
  let leftOver = bytes;
  while (whole < group.length && group[whole]!.length <= leftOver) leftOver -= group[whole++]!.length;
  return { whole, leftOver };
}

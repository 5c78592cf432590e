// What changing text format and JSON in place have in common: lists with commas, and the layout around an item.
import type { Schema } from '../../schema/lookup.ts';
import type { MessageType } from '../../schema/message-type.ts';
import { nameInUrl } from '../../schema/type-source.ts';
import type { MessageText } from '../encode/message-text.ts';
import { Char, type Scanner } from '../encode/scanner.ts';
import type { ItemChange } from './field-changes.ts';
import { NOTHING, Splicer, valueIn, WireFields } from './wire-fields.ts';

/** A message's type, with its bytes before and after an edit. */
export interface MessageChange {
  readonly type: MessageType;
  readonly before: Uint8Array;
  readonly after: Uint8Array;
}

/** How to change the items between a pair of brackets. */
export interface ListPatch {
  /** Looks at the item here. Returns a function that changes it or moves past it, or undefined if it is to go. */
  item(): (() => void) | undefined;
  /** Moves past the item here. */
  skip(): void;
  /** The items to put at the end. `indent` is that of their line, or undefined where they get no line of their own. */
  added(indent: string | undefined): string[];
}

/** Goes through the text of one message once, and copies it with the changes. */
export abstract class SourcePatch<S extends Scanner> {
  protected readonly text: Buffer;
  private readonly splicer: Splicer;
  /** What stands between two items on one line. */
  protected abstract readonly comma: string;

  constructor(
    protected readonly scanner: S,
    protected readonly source: MessageText,
    protected readonly schema: Schema,
    protected readonly newline: string,
  ) {
    this.text = source.bytes;
    this.splicer = new Splicer(this.text.subarray(0, source.end));
    scanner.reset(this.text, source.start, source.end);
  }

  protected abstract root(change: MessageChange): void;

  apply(change: MessageChange): Buffer {
    this.root(change);
    // The byte that marks the end goes along, for the next scanner.
    this.put(this.source.end, this.source.end, '\0');
    return this.splicer.finish()!;
  }

  /** Changes must come in the order of the text. */
  protected put(start: number, end: number, text: string): void {
    this.splicer.add({ start, end, parts: [Buffer.from(text)] });
  }

  /** Replaces the value here. */
  protected replaceValue(text: string): void {
    const start = this.scanner.pos;
    this.scanner.skipValue(0);
    this.put(start, this.scanner.pos, text);
  }

  /** Changes the list or object that opens here. An item that goes takes one comma with it. */
  protected list({ item, skip, added }: ListPatch): void {
    const { scanner } = this;
    const opening = scanner.pos++;
    let end = scanner.pos;
    let firstStart = -1;
    let lastStart = -1;
    let isAnyKept = false;
    while (scanner.nextItem(opening)) {
      scanner.peek();
      const start = scanner.pos;
      if (firstStart < 0) firstStart = start;
      const keep = item();
      if (keep && !isAnyKept && start > firstStart) this.put(firstStart, start, '');
      if (keep) keep();
      else {
        scanner.pos = start;
        skip();
        if (isAnyKept) this.put(end, scanner.pos, '');
      }
      isAnyKept ||= keep !== undefined;
      [lastStart, end] = [start, scanner.pos];
    }
    const indent = lastStart < 0 ? undefined : this.indentAt(lastStart);
    const comma = indent === undefined ? this.comma : `,${this.newline}${indent}`;
    const texts = added(indent);
    if (isAnyKept) {
      if (texts.length > 0) this.put(end, end, comma + texts.join(comma));
    } else if (texts.length > 0) this.put(firstStart < 0 ? end : firstStart, end, texts.join(comma));
    else if (lastStart >= 0) this.put(opening + 1, scanner.pos - 1, '');
  }

  /** The indentation before `offset`, or undefined if more than that is before it on its line. */
  protected indentAt(offset: number): string | undefined {
    let start = offset;
    while (this.text[start - 1] === Char.Space || this.text[start - 1] === Char.Tab) start--;
    const isFirst =
      start === this.source.start || this.text[start - 1] === Char.LineFeed || this.text[start - 1] === Char.Return;
    return isFirst ? this.text.toString('latin1', start, offset) : undefined;
  }

  /** The change to what an Any holds, if it holds the same type as before. */
  protected insideAny({ before, after }: MessageChange): MessageChange | undefined {
    const url = Buffer.from(contentsOf(before, 1));
    const type = url.equals(contentsOf(after, 1)) ? this.schema.exactType(nameInUrl(url.toString())) : undefined;
    return type && { type, before: contentsOf(before, 2), after: contentsOf(after, 2) };
  }
}

/** The change inside an item that is a message of `type`. */
export function inside(type: MessageType, { before = NOTHING, after = NOTHING }: ItemChange): MessageChange {
  return { type, before: contentsOf(before), after: contentsOf(after) };
}

/** The value of the last field, or of the last that has `number`. Empty if there is none. */
export function contentsOf(bytes: Uint8Array, number?: number): Uint8Array {
  const field = WireFields.in(bytes, (tag) => number === undefined || tag >>> 3 === number).at(-1);
  return field ? valueIn(bytes, field) : NOTHING;
}

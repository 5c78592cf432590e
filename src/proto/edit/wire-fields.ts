// Where the fields of a serialized message lie, and how to put other bytes in the place of some.
import { Cursor, Wire } from '../../base/cursor.ts';
import { forEachField } from '../../base/each-field.ts';
import { WireWriter } from '../encode/writer.ts';

export const NOTHING: Uint8Array = new Uint8Array();

/** One tag with its value. A list that is not packed is several of these. */
export interface WireField {
  readonly tag: number;
  readonly number: number;
  readonly wire: Wire;
  readonly start: number;
  /** Without the length, or a group's tags. */
  readonly valueStart: number;
  readonly valueEnd: number;
  readonly end: number;
}

/** What takes the place of the bytes from `start` to `end`. */
export interface Splice {
  readonly start: number;
  readonly end: number;
  readonly parts: readonly Uint8Array[];
}

/** Some of the fields of a sound message. It keeps only their bounds, since a list may have millions of items. */
export class WireFields implements Iterable<WireField> {
  /** A start and an end for each field. */
  private readonly bounds: number[] = [];

  constructor(private readonly cursor: Cursor) {}

  static in(bytes: Uint8Array, wanted: (tag: number) => boolean = () => true): WireFields {
    const found = new WireFields(new Cursor(bytes));
    let start = 0;
    forEachField(found.cursor, 0, bytes.length, (tag, _, end) => {
      if (wanted(tag | 0)) found.bounds.push(start, end);
      start = end;
    });
    return found;
  }

  get length(): number {
    return this.bounds.length / 2;
  }

  /** A negative index counts from the end. */
  at(index: number): WireField | undefined {
    const [start, end] = [this.bounds.at(2 * index), this.bounds.at(2 * index + 1)!];
    if (start === undefined) return undefined;
    let field: WireField | undefined;
    forEachField(this.cursor, start, end, (tag, valueStart) => {
      const wire = tag & 7;
      const valueEnd = wire === Wire.StartGroup ? startOfClosingTag(this.cursor.bytes, valueStart, end) : end;
      field = { tag: tag | 0, number: tag >>> 3, wire, start, valueStart, valueEnd, end };
    });
    return field;
  }

  *[Symbol.iterator](): Iterator<WireField> {
    for (let index = 0; index < this.length; index++) yield this.at(index)!;
  }

  filter(wanted: (field: WireField, index: number) => boolean): WireFields {
    const kept = new WireFields(this.cursor);
    for (let index = 0; index < this.length; index++) {
      const field = this.at(index)!;
      if (wanted(field, index)) kept.bounds.push(field.start, field.end);
    }
    return kept;
  }
}

/** The value of the first field. */
export function firstValue(bytes: Uint8Array): Uint8Array {
  return valueIn(bytes, WireFields.in(bytes).at(0)!);
}

function startOfClosingTag(bytes: Uint8Array, contents: number, end: number): number {
  const cursor = new Cursor(bytes);
  let depth = 0;
  for (cursor.pos = contents; cursor.pos < end; ) {
    const at = cursor.pos;
    const wire = cursor.varint() & 7;
    if (wire === Wire.EndGroup && depth-- === 0) return at;
    if (wire === Wire.StartGroup) depth++;
    else if (wire !== Wire.EndGroup) cursor.read(wire);
  }
  return end;
}

export function valueIn(bytes: Uint8Array, { valueStart, valueEnd }: WireField): Uint8Array {
  return bytes.subarray(valueStart, valueEnd);
}

export function removal({ start, end }: WireField): Splice {
  return { start, end, parts: [] };
}

export function insertion(at: number, field: Uint8Array): Splice {
  return { start: at, end: at, parts: [field] };
}

/** Gives `field` another value. Its tags stay as they are spelt, and so does its length unless that changes. */
export function withValue(bytes: Uint8Array, field: WireField, value: Uint8Array): Splice {
  const { valueStart, valueEnd } = field;
  if (field.wire !== Wire.Length || value.length === valueEnd - valueStart)
    return { start: valueStart, end: valueEnd, parts: [value] };
  let lengthStart = field.start + 1;
  while (bytes[lengthStart - 1]! >= 0x80) lengthStart++;
  const length = new WireWriter(5);
  length.uint32(value.length);
  return { start: lengthStart, end: valueEnd, parts: [length.written(), value] };
}

/** A new field that holds a message. */
export function messageField(number: number, wire: Wire, contents: Uint8Array): Uint8Array {
  const out = new WireWriter(contents.length + 10);
  if (wire === Wire.Length) out.delimited(number, contents);
  else {
    out.tag(number, Wire.StartGroup);
    out.raw(contents);
    out.tag(number, Wire.EndGroup);
  }
  return out.written();
}

/** Writes a copy of `source` with splices, which come in order and do not overlap. None of them is kept. */
export class Splicer {
  private out: WireWriter | undefined = undefined;
  private copied = 0;

  constructor(private readonly source: Uint8Array) {}

  add({ start, end, parts }: Splice): void {
    this.out ??= new WireWriter(this.source.length + (this.source.length >>> 2) + 32);
    this.out.raw(this.source, this.copied, start);
    for (const part of parts) this.out.raw(part);
    this.copied = end;
  }

  /** Undefined if there was no splice. */
  finish(): Buffer | undefined {
    this.out?.raw(this.source, this.copied);
    return this.out?.written();
  }
}

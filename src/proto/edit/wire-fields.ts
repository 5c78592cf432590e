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

/** The fields of a sound message that `wanted` picks by their number. */
export function wireFields(bytes: Uint8Array, wanted: (number: number) => boolean = () => true): WireField[] {
  const found: WireField[] = [];
  let start = 0;
  forEachField(new Cursor(bytes), 0, bytes.length, (tag, valueStart, end) => {
    const wire = tag & 7;
    if (wanted(tag >>> 3)) {
      const valueEnd = wire === Wire.StartGroup ? startOfClosingTag(bytes, valueStart, end) : end;
      found.push({ tag: tag | 0, number: tag >>> 3, wire, start, valueStart, valueEnd, end });
    }
    start = end;
  });
  return found;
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

/** The splices must not overlap. */
export function spliced(bytes: Uint8Array, splices: readonly Splice[]): Uint8Array {
  const parts: Uint8Array[] = [];
  let at = 0;
  for (const splice of splices.toSorted((a, b) => a.start - b.start || a.end - b.end)) {
    parts.push(bytes.subarray(at, splice.start), ...splice.parts);
    at = splice.end;
  }
  parts.push(bytes.subarray(at));
  return Buffer.concat(parts);
}

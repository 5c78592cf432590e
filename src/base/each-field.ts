import protobuf from 'protobufjs/light.js';
import { type Cursor, MAX_VARINT_BYTES, Wire } from './cursor.ts';

/**
 * Visits where the value of each field from `from` to `to` lies, without its tag or length, and throws a plain error
 * at damage. `visit` may move the cursor.
 */
export function forEachField(
  cursor: Cursor,
  from: number,
  to: number,
  visit: (tag: number, start: number, end: number) => void,
): void {
  for (let at = from; at < to; ) {
    cursor.pos = at;
    const tag = cursor.varint() >>> 0;
    if (tag < 8 || cursor.high !== 0) throw new RangeError(`byte ${at} opens no field`);
    const isDelimited = (tag & 7) === Wire.Length;
    const length = isDelimited ? cursor.varint() >>> 0 : 0;
    const start = cursor.pos;
    const end = isDelimited ? start + length + (cursor.high >>> 0) * 2 ** 32 : endOfValue(cursor, tag);
    if (end > to) throw new RangeError(`the field at byte ${at} runs past the end`);
    visit(tag, start, end);
    at = end;
  }
}

function endOfValue(cursor: Cursor, tag: number): number {
  const { pos } = cursor;
  const wire = tag & 7;
  if (wire === Wire.Fixed32 || wire === Wire.Fixed64) return pos + (wire === Wire.Fixed32 ? 4 : 8);
  if (wire === Wire.Varint) {
    cursor.varint();
    if (cursor.pos - pos > MAX_VARINT_BYTES) throw new RangeError(`the number at byte ${pos} runs on past 10 bytes`);
    return cursor.pos;
  }
  // A group or a fault, and so rare enough to load protobufjs for.
  return protobuf.Reader.create(cursor.bytes)
    .skip(pos)
    .skipType(wire, 0, tag >>> 3).pos;
}

// What text format needs to know of an unknown field so that `encode` gives the same bytes back.
import { bufferView } from '../../base/bytes.ts';
import { type Cursor, MAX_VARINT_BYTES, Wire } from '../../base/cursor.ts';

/**
 * Whether any bytes from `start` to `end` are a message that is written in the one way that `encode` would write it: no
 * number longer than it need be, and no group, which text such as "3014" spells by chance. Moves the cursor.
 */
export function isPlainMessage(cursor: Cursor, start: number, end: number): boolean {
  const { bytes } = cursor;
  let pos = start;
  while (pos < end) {
    // Most fields have a tag of one byte, and then a length or a number of one byte.
    const first = bytes[pos]!;
    if (first >= 8 && (first & 0x85) === 0 && bytes[pos + 1]! < 0x80) {
      pos += (first & 7) === Wire.Length ? 2 + bytes[pos + 1]! : 2;
      continue;
    }
    cursor.pos = pos;
    const tag = cursor.varint();
    if (tag >>> 3 === 0 || cursor.high !== 0 || !isShortest(bytes, pos, cursor.pos)) return false;
    pos = cursor.pos;
    const wire = tag & 7;
    if (wire === Wire.Varint || wire === Wire.Length) {
      cursor.varint();
      if (!isShortest(bytes, pos, cursor.pos)) return false;
      pos = cursor.pos;
      if (wire === Wire.Length) pos += cursor.high === 0 ? cursor.low >>> 0 : end;
    } else if (wire === Wire.Fixed32) pos += 4;
    else if (wire === Wire.Fixed64) pos += 8;
    else return false;
  }
  return pos === end && start < end;
}

/** Whether the varint from `start` to `end` has no spare byte, and no bits past the 64th. */
function isShortest(bytes: Uint8Array, start: number, end: number): boolean {
  const length = end - start;
  return (
    length === 1 ||
    (length < MAX_VARINT_BYTES ? bytes[end - 1] !== 0 : length === MAX_VARINT_BYTES && bytes[end - 1] === 1)
  );
}

/**
 * For the sound field from `at` to `end`, whose value the cursor has just read: the comment that gives the exact bytes
 * of its tag and of its length or varint, if one of those is longer than it need be.
 */
export function exactBytesMark(value: Cursor, wire: Wire, at: number, end: number): string | undefined {
  const { bytes } = value;
  let tagEnd = at + 1;
  while (bytes[tagEnd - 1]! >= 0x80) tagEnd++;
  const headEnd = wire === Wire.Varint ? end : value.start;
  const isGroup = wire === Wire.StartGroup;
  const isUsual =
    isShortest(bytes, at, tagEnd) &&
    (isGroup
      ? value.end === end || isShortest(bytes, value.end, end)
      : headEnd === tagEnd || isShortest(bytes, tagEnd, headEnd));
  if (isUsual) return undefined;
  const hex = (from: number, to: number) => bufferView(bytes, from, to).toString('hex');
  return `bytes ${hex(at, headEnd)}${isGroup ? ` ${hex(value.end, end)}` : ''}`;
}

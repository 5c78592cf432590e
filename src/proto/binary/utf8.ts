import { isUtf8 } from 'node:buffer';
import { type Cursor, SMALL_MESSAGE_BYTES, TOP_BITS } from '../../base/cursor.ts';

export function isUtf8Between(cursor: Cursor, start: number, end: number): boolean {
  return isAscii(cursor, start, end) || isUtf8(cursor.bytes.subarray(start, end));
}

/** Most strings are short and ASCII, and for those a call into Node would cost more than this check. */
export function isAscii(cursor: Cursor, start: number, end: number): boolean {
  const { bytes } = cursor;
  let bits = 0;
  if (end - start < 4 || bytes.length <= SMALL_MESSAGE_BYTES) {
    for (let pos = start; pos < end; pos++) bits |= bytes[pos]!;
  } else {
    const { view } = cursor;
    // The last word may overlap the one before it.
    bits = view.getInt32(end - 4);
    for (let pos = start; pos < end - 4 && (bits & TOP_BITS) === 0; pos += 4) bits |= view.getInt32(pos);
  }
  return (bits & TOP_BITS) === 0;
}

/** Whether the bytes just read are UTF-8 with no control characters but tabs and line ends. */
export function looksLikeText(value: Cursor): boolean {
  const { bytes, start, end } = value;
  for (let at = start; at < end; at++) {
    const byte = bytes[at]!;
    if (byte === 0x7f || (byte < 0x20 && byte !== 0x09 && byte !== 0x0a && byte !== 0x0d)) return false;
  }
  return isUtf8Between(value, start, end);
}

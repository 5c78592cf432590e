import { isUtf8 } from 'node:buffer';
import type { Cursor } from '../../base/cursor.ts';

const SMALL_MESSAGE_BYTES = 128;

export function isUtf8Between(cursor: Cursor, start: number, end: number): boolean {
  return isAscii(cursor, start, end) || isUtf8(cursor.bytes.subarray(start, end));
}

/** Most strings are short and ASCII, and for those a call into Node would cost more than this check. */
export function isAscii(cursor: Cursor, start: number, end: number): boolean {
  const { bytes } = cursor;
  let bits = 0;
  let pos = start;
  // A small message is checked sooner than a view of it is made.
  if (bytes.length > SMALL_MESSAGE_BYTES) {
    const { view } = cursor;
    for (; pos + 4 <= end; pos += 4) if ((view.getInt32(pos, true) & 0x80808080) !== 0) return false;
  }
  for (; pos < end; pos++) bits |= bytes[pos]!;
  return bits < 0x80;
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

import { MAX_VARINT_BYTES } from '../../base/cursor.ts';
import { TfwireError } from '../../base/error.ts';
import { checkDeclaredLength, type FrameFormat } from './format.ts';

/** A varint length before each message, as Java's `writeDelimitedTo` writes. */
export const DELIMITED: FrameFormat = {
  title: 'length-delimited',
  footerBytes: 0,
  headerBytes(bytes, at) {
    for (let size = 1; at + size <= bytes.length; size++) {
      if (bytes[at + size - 1]! < 0x80) return size;
      if (size === MAX_VARINT_BYTES) {
        throw new TfwireError('input', `its length runs on past ${MAX_VARINT_BYTES} bytes`, {
          hint: 'the stream is damaged, or has another framing',
        });
      }
    }
    return 0;
  },
  payloadBytes(bytes, at) {
    let length = 0;
    for (let next = at, scale = 1; ; next++, scale *= 128) {
      length += (bytes[next]! & 0x7f) * scale;
      if (bytes[next]! < 0x80) return checkDeclaredLength(length);
    }
  },
  open: (bytes, _at, start, end) => bytes.subarray(start, end),
  frame(payload) {
    const header: number[] = [];
    let rest = payload.length;
    for (; rest >= 0x80; rest >>>= 7) header.push((rest & 0x7f) | 0x80);
    return [Uint8Array.of(...header, rest), payload];
  },
};

import { MAX_VARINT_BYTES } from '../../base/cursor.ts';
import { TfwireError } from '../../base/error.ts';
import { MAX_MESSAGE_BYTES } from '../../base/limits.ts';
import { formatCount } from '../../base/text.ts';

export type Compression = 'gzip' | 'zlib' | 'snappy';

/** One way to mark where each message of a stream ends. A frame is a header, a payload and a footer. */
export interface FrameFormat {
  readonly title: string;
  /** What errors call one frame, if not a record. */
  readonly unit?: string;
  readonly footerBytes: number;
  /** The size of the header at `at`, or 0 if it is not all there yet. */
  headerBytes(bytes: Buffer, at: number): number;
  /** The payload size that the whole header at `at` declares. Throws if it is no such header. */
  payloadBytes(bytes: Buffer, at: number): number;
  /** The message in the whole frame at `at`, or the text of a frame that holds no message. */
  open(bytes: Buffer, at: number, payloadStart: number, payloadEnd: number): Buffer | string;
  compressionOf?(bytes: Buffer, at: number): Compression | undefined;
  /** Whether a sound header is at `at`. Only a format with checksums can tell, and so be read on after damage. */
  isHeader?(bytes: Buffer, at: number): boolean;
  /** The pieces to write, in order. Only gRPC can compress a frame; otherwise the payload is one of them, not a copy. */
  frame(payload: Uint8Array, compression?: Compression): Uint8Array[];
}

export function checkDeclaredLength(length: number): number {
  if (length <= MAX_MESSAGE_BYTES) return length;
  throw new TfwireError('input', `its header declares ${formatCount(length)} bytes, past the limit of 2 GiB`, {
    hint: 'the stream is damaged, or has another framing',
  });
}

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

import { TfwireError } from '../../base/error.ts';
import { MAX_MESSAGE_BYTES } from '../../base/limits.ts';
import { formatCount } from '../../base/text.ts';

/** One way to mark where each message of a stream ends. A frame is a header, a payload and a footer. */
export interface FrameFormat {
  readonly title: string;
  readonly footerBytes: number;
  /** The size of the header at `at`, or 0 if it is not all there yet. */
  headerBytes(bytes: Buffer, at: number): number;
  /** The payload size that the whole header at `at` declares. Throws if it is no such header. */
  payloadBytes(bytes: Buffer, at: number): number;
  /** The message in the whole frame at `at`, or the text of a frame that holds no message. */
  open(bytes: Buffer, at: number, payloadStart: number, payloadEnd: number): Buffer | string;
  isCompressed?(bytes: Buffer, at: number): boolean;
  /** The pieces to write, in order. The payload is one of them, not a copy. */
  frame(payload: Uint8Array): Uint8Array[];
}

export function checkDeclaredLength(length: number): number {
  if (length <= MAX_MESSAGE_BYTES) return length;
  throw new TfwireError('input', `its header declares ${formatCount(length)} bytes, past the limit of 2 GiB`, {
    hint: 'the stream is damaged, or has another framing',
  });
}

// Joins the DATA frames that one side sends on a stream into gRPC messages.
import { Cursor, Wire } from '../../base/cursor.ts';
import { TfwireError } from '../../base/error.ts';
import { MAX_MESSAGE_BYTES } from '../../base/limits.ts';
import { inflateFrame } from '../frames/compression.ts';
import type { CapturedMessage, Loss, Side, StreamListener } from './events.ts';
import type { Hole } from './frames.ts';

const PREFIX_BYTES = 5;

export class MessageAssembler {
  private prefixBytes = 0;
  private isCompressed = false;
  private size = 0;
  private left = 0;
  private parts: Buffer[] = [];
  private loss: Loss | undefined;

  constructor(
    private readonly side: Side,
    private readonly listener: StreamListener,
    /** Whether the next byte is known to follow on from the last, or to be the first. */
    private isAligned: boolean,
    private readonly onProblem: (text: string) => void,
  ) {}

  /** The payload of one frame. */
  add(payload: readonly (Buffer | Hole)[]): void {
    if (payload.length === 0) return;
    if (!this.isAligned) {
      const holeAt = payload.findIndex((part) => 'loss' in part);
      const head = Buffer.concat((holeAt < 0 ? payload : payload.slice(0, holeAt)) as Buffer[]);
      this.isAligned = opensMessage(head, holeAt < 0);
      if (!this.isAligned) {
        this.listener.gap();
        return;
      }
    }
    for (const part of payload) {
      if (!this.isAligned) return;
      if ('loss' in part) this.lose(part);
      else this.push(part);
    }
  }

  /** Reports a message that will never be finished. What follows may begin anywhere in a message. */
  interrupt(loss: Loss): void {
    this.isAligned = false;
    if (this.prefixBytes === 0) return;
    if (this.prefixBytes < PREFIX_BYTES) this.size = 0;
    this.loss ??= loss;
    this.finish();
  }

  private push(bytes: Buffer): void {
    for (let at = 0; at < bytes.length; ) {
      if (this.prefixBytes < PREFIX_BYTES) {
        if (!this.addToPrefix(bytes[at++]!)) {
          this.onProblem('a stream holds something other than gRPC messages');
          this.prefixBytes = 0;
          this.breakOff('cut by a gap');
          return;
        }
        if (this.prefixBytes < PREFIX_BYTES) continue;
      }
      const end = Math.min(bytes.length, at + this.left);
      if (!this.loss) this.parts.push(bytes.subarray(at, end));
      this.left -= end - at;
      at = end;
      if (this.left === 0) this.finish();
    }
  }

  /** A flag for compression, and a big-endian length. False if they cannot be that. */
  private addToPrefix(byte: number): boolean {
    const isFlag = this.prefixBytes++ === 0;
    if (isFlag) this.isCompressed = byte === 1;
    this.left = this.size = isFlag ? 0 : this.size * 256 + byte;
    return isFlag ? byte <= 1 : this.size <= MAX_MESSAGE_BYTES;
  }

  /** A hole inside one message leaves the next message's place known. */
  private lose({ length, loss }: Hole): void {
    if (this.prefixBytes < PREFIX_BYTES || length > this.left) {
      this.breakOff(loss);
      return;
    }
    this.loss ??= loss;
    this.parts = [];
    this.left -= length;
    if (this.left === 0) this.finish();
  }

  private breakOff(loss: Loss): void {
    this.interrupt(loss);
    this.listener.gap();
  }

  private finish(): void {
    const { size, loss, parts } = this;
    this.prefixBytes = 0;
    this.parts = [];
    this.loss = undefined;
    this.listener.message(this.side, loss ? { bytes: undefined, size, loss } : this.whole(Buffer.concat(parts, size)));
  }

  private whole(bytes: Buffer): CapturedMessage {
    try {
      const plain = this.isCompressed ? inflateFrame(bytes) : bytes;
      return { bytes: plain, size: plain.length };
    } catch (error) {
      if (!(error instanceof TfwireError)) throw error;
      this.onProblem(`a message cannot be read: ${error.message}`);
      return { bytes: undefined, size: bytes.length, loss: 'compressed in an unknown way' };
    }
  }
}

/** Whether a frame begins with a message, and not in the middle of one. Its fields must fit the length it declares. */
function opensMessage(bytes: Buffer, isWholeFrame: boolean): boolean {
  if (bytes.length < PREFIX_BYTES || bytes[0]! > 1) return false;
  const end = PREFIX_BYTES + bytes.readUInt32BE(1);
  // Otherwise the zeros in a tensor would pass for empty messages.
  if (end === PREFIX_BYTES) return bytes[0] === 0 && isWholeFrame && bytes.length === end;
  if (end > MAX_MESSAGE_BYTES || (end < bytes.length && bytes[end]! > 1)) return false;
  // The first byte of gzip, or of zlib.
  if (bytes[0] === 1) return bytes[PREFIX_BYTES] === 0x1f || bytes[PREFIX_BYTES] === 0x78;
  const cursor = new Cursor(bytes);
  let at = PREFIX_BYTES;
  while (at < Math.min(end, bytes.length)) {
    cursor.pos = at;
    const tag = cursor.varint();
    const wire = tag & 7;
    if (tag < 8 || tag >= 8 * 4096 || wire === Wire.StartGroup || wire === Wire.EndGroup || wire > Wire.Fixed32)
      return false;
    const number = wire === Wire.Varint || wire === Wire.Length ? cursor.varint() >>> 0 : 0;
    at = cursor.pos + (wire === Wire.Length ? number : wire === Wire.Fixed64 ? 8 : wire === Wire.Fixed32 ? 4 : 0);
  }
  // A message that goes on in later frames is nearly always one long field, with little after it.
  return end <= bytes.length ? at === end : at > PREFIX_BYTES && at <= end && end - at < Math.max(2 ** 20, at);
}

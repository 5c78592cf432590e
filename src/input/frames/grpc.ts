import type { ByteSource } from '../../base/byte-source.ts';
import { TfwireError } from '../../base/error.ts';
import { inflateFrame } from './compression.ts';
import { checkDeclaredLength, type FrameFormat } from './format.ts';

const HEADER_BYTES = 5;
const COMPRESSED = 0x01;
/** gRPC-Web sends the call's status as a last frame of text. */
const TRAILERS = 0x80;

/** A flag byte and a big-endian 32-bit length before each message. */
export const GRPC: FrameFormat = {
  title: 'gRPC',
  footerBytes: 0,
  headerBytes: (bytes, at) => (bytes.length - at >= HEADER_BYTES ? HEADER_BYTES : 0),
  payloadBytes(bytes, at) {
    if (isFlag(bytes[at]!)) return checkDeclaredLength(bytes.readUInt32BE(at + 1));
    const flag = bytes.toString('hex', at, at + 1);
    throw new TfwireError('input', `expected a gRPC frame's flag (00, 01, 80 or 81) but found ${flag}`, {
      hint: 'the stream is damaged, or has another framing',
    });
  },
  open(bytes, at, start, end) {
    const stored = bytes.subarray(start, end);
    const payload = bytes[at]! & COMPRESSED ? inflateFrame(stored) : stored;
    return bytes[at]! & TRAILERS ? payload.toString('utf8', 0, 4096) : payload;
  },
  isCompressed: (bytes, at) => (bytes[at]! & COMPRESSED) !== 0,
  frame(payload) {
    const header = Buffer.allocUnsafe(HEADER_BYTES);
    header[0] = 0;
    header.writeUInt32BE(payload.length, 1);
    return [header, payload];
  },
};

/** No message opens like a frame, since its first field would have the number 0. A whole frame settles it. */
export function opensGrpc(source: ByteSource): boolean {
  const head = source.peek(HEADER_BYTES);
  if (head.length < HEADER_BYTES || !isFlag(head[0]!) || head[1]! >= 0x80) return false;
  if (head[0]! & TRAILERS && head[1] !== 0) return false;
  const end = HEADER_BYTES + head.readUInt32BE(1);
  return source.peek(end).length >= end;
}

function isFlag(byte: number): boolean {
  return (byte & ~(COMPRESSED | TRAILERS)) === 0;
}

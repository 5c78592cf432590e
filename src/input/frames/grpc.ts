import type { ByteSource } from '../../base/bytes.ts';
import { TfwireError } from '../../base/error.ts';
import { claimedCompression, compress, inflateFrame } from './compression.ts';
import { checkDeclaredLength, type FrameFormat } from './format.ts';

const HEADER_BYTES = 5;
const COMPRESSED = 0x01;
/** gRPC-Web sends the call's status as a last frame of text. */
const TRAILERS = 0x80;
/** The tag of field 1, below which no message opens. */
const FIRST_TAG = 0x08;
const MAX_ZEROS = 64;
const ZEROS = Buffer.alloc(MAX_ZEROS);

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
  compressionOf: (bytes, at) =>
    bytes[at]! & COMPRESSED ? claimedCompression(bytes.subarray(at + HEADER_BYTES)) : undefined,
  frame(message, compression) {
    const payload = compression ? compress(message, compression) : message;
    const header = Buffer.allocUnsafe(HEADER_BYTES);
    header[0] = compression ? COMPRESSED : 0;
    header.writeUInt32BE(payload.length, 1);
    return [header, payload];
  },
};

/** For frames that were recognised unasked, where a long run of zeros is likelier padding than empty messages. */
export const GUESSED_GRPC: FrameFormat = {
  ...GRPC,
  payloadBytes(bytes, at) {
    const length = GRPC.payloadBytes(bytes, at);
    if (length > 0 || !bytes.subarray(at, at + MAX_ZEROS).equals(ZEROS)) return length;
    throw new TfwireError('input', 'a long run of zero bytes starts here, as in a padded buffer', {
      hint: 'if these are empty gRPC frames, give --framing grpc',
    });
  },
};

/** No message opens like a frame, since its first field would have the number 0. A whole frame settles it. */
export function opensGrpc(source: ByteSource): boolean {
  const head = source.peek(HEADER_BYTES);
  if (head.length < HEADER_BYTES || !isFlag(head[0]!) || head[1]! >= 0x80) return false;
  if (head[0]! & TRAILERS && head[1] !== 0) return false;
  const end = HEADER_BYTES + head.readUInt32BE(1);
  if (end === HEADER_BYTES && head[0] === 0) return !isZeroFilled(source);
  const bytes = source.peek(end);
  return bytes.length >= end && (head[0] !== 0 || bytes[HEADER_BYTES]! >= FIRST_TAG);
}

/** Five zero bytes are an empty message, such as a ping. More are likelier a wiped or unwritten file than more pings. */
export function isZeroFilled(source: ByteSource): boolean {
  for (let at = 0; at < MAX_ZEROS; at++) {
    const byte = source.peek(at + 1)[at];
    if (byte !== 0) return byte === undefined && at > HEADER_BYTES;
  }
  return true;
}

function isFlag(byte: number): boolean {
  return (byte & ~(COMPRESSED | TRAILERS)) === 0;
}

// TensorFlow's snappy files: blocks of raw snappy, each after its size as a big-endian 32-bit number.
import type { ByteSource } from '../../base/bytes.ts';
import { TfwireError } from '../../base/error.ts';
import { MAX_INFLATED_BYTES } from '../../base/limits.ts';
import { checkDeclaredLength, type FrameFormat } from './format.ts';
import { FrameSplitter } from './split.ts';

const HEADER_BYTES = 4;
/** TensorFlow's reader has room for a block of this size. */
const BLOCK_BYTES = 128 * 1024;
/** Snappy's densest code makes 64 bytes of 3. */
const MAX_EXPANSION = 22;

const snappy = () => require('snappyjs') as typeof import('snappyjs');

const BLOCKS: FrameFormat = {
  title: 'snappy',
  unit: 'compressed block',
  footerBytes: 0,
  headerBytes: (bytes, at) => (bytes.length - at >= HEADER_BYTES ? HEADER_BYTES : 0),
  payloadBytes: (bytes, at) => checkDeclaredLength(bytes.readUInt32BE(at)),
  open(bytes, _at, start, end) {
    const block = expand(bytes.subarray(start, end));
    if (!block) throw new TfwireError('input', 'the snappy data is damaged');
    return block;
  },
  compressionOf: () => 'snappy',
  frame(payload) {
    const block = snappy().compress(payload);
    const header = Buffer.allocUnsafe(HEADER_BYTES);
    header.writeUInt32BE(block.length);
    return [header, block];
  },
};

/** The first block, decompressed, if `source` opens with one that could hold `least` bytes. */
export function firstSnappyBlock(source: ByteSource, least: number): Buffer | undefined {
  const head = source.peek(HEADER_BYTES);
  if (head.length < HEADER_BYTES || head[0] !== 0 || head.readUInt32BE(0) < least / 2) return undefined;
  const end = HEADER_BYTES + head.readUInt32BE(0);
  const bytes = source.peek(end);
  return bytes.length < end ? undefined : expand(bytes.subarray(HEADER_BYTES, end));
}

export function* unsnap(chunks: Iterable<Buffer>): Generator<Buffer> {
  const splitter = new FrameSplitter(BLOCKS, { name: '', isStream: true });
  for (const chunk of chunks) for (const blocks of splitter.push(chunk)) yield* blocks.map(({ bytes }) => bytes);
  Array.from(splitter.end());
}

export function snap(bytes: Uint8Array): Buffer {
  const parts: Uint8Array[] = [];
  for (let at = 0; at < bytes.length; at += BLOCK_BYTES)
    parts.push(...BLOCKS.frame(bytes.subarray(at, at + BLOCK_BYTES)));
  return Buffer.concat(parts);
}

function expand(block: Buffer): Buffer | undefined {
  const { uncompress } = snappy();
  try {
    return uncompress(block, Math.min(MAX_INFLATED_BYTES, MAX_EXPANSION * block.length));
  } catch {
    return undefined;
  }
}

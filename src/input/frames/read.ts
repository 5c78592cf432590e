import { type ByteSource, sourceOf } from '../../base/bytes.ts';
import { MAX_INFLATED_BYTES } from '../../base/limits.ts';
import type { MessageRecord } from '../records.ts';
import {
  type Compression,
  claimedCompression,
  expandsTooFar,
  inflate,
  inflateAll,
  inflatedHead,
} from './compression.ts';
import { DELIMITED, type FrameFormat } from './format.ts';
import { GRPC, GUESSED_GRPC, opensGrpc } from './grpc.ts';
import { http2Data } from './http2.ts';
import { firstSnappyBlock, unsnap } from './snappy.ts';
import { FrameSplitter, type SplitHooks } from './split.ts';
import { holdsTfRecord, opensDamagedTfRecord, opensTfRecord, TFRECORD, TFRECORD_HEADER_BYTES } from './tfrecord.ts';

export const FRAMINGS = ['auto', 'none', 'delimited', 'grpc', 'tfrecord'] as const;
export type FramingChoice = (typeof FRAMINGS)[number];
export type Framing = Exclude<FramingChoice, 'auto'>;

export const FRAME_FORMATS = { delimited: DELIMITED, grpc: GRPC, tfrecord: TFRECORD } as const;

/** How far into a file whose start is damaged a first sound TFRecord is looked for. */
const MAX_SEARCHED_BYTES = 16 * 2 ** 20;

/** Bytes, and how messages lie in them. */
export interface FramedBytes {
  readonly source: ByteSource;
  readonly framing: Framing;
  readonly compression?: Compression;
  /** Set for bare gRPC frames that nobody asked for. */
  readonly isGuess?: boolean;
}

/**
 * Recognises only what cannot be anything else, and waits for no more of a stream than its first record that is not
 * empty. With `mayBeDamaged`, what opens in no framing is searched for a TFRecord.
 */
export function detectFraming(source: ByteSource, choice: FramingChoice, mayBeDamaged = false): FramedBytes {
  if (choice === 'none') return { source, framing: choice };
  const opening = source.peek(choice === 'delimited' ? 1 : 5);
  const mayBeTfRecord = choice === 'auto' || choice === 'tfrecord';
  // The upper half of a TFRecord's length is zero, which spares a short gRPC frame the wait for twelve bytes.
  if (mayBeTfRecord && opening[4] === 0) {
    const head = source.peek(TFRECORD_HEADER_BYTES);
    if (opensTfRecord(head) || opensDamagedTfRecord(head)) return { source, framing: 'tfrecord' };
  }
  const compression = claimedCompression(opening);
  if (compression === 'gzip' && choice !== 'auto') return { source, framing: choice, compression };
  if (compression && mayBeTfRecord) {
    const head = inflatedHead(source, TFRECORD_HEADER_BYTES);
    if (head && (head.length === 0 || opensTfRecord(head))) return { source, framing: 'tfrecord', compression };
    if (compression === 'gzip') return { source, framing: 'none', compression };
  }
  const block = mayBeTfRecord ? firstSnappyBlock(source, TFRECORD_HEADER_BYTES) : undefined;
  if (block && opensTfRecord(block)) return { source, framing: 'tfrecord', compression: 'snappy' };
  const data = choice === 'auto' || choice === 'grpc' ? http2Data(source) : undefined;
  if (data) return { source: sourceOf(data), framing: 'grpc' };
  if (choice !== 'auto') return { source, framing: choice };
  if (mayBeDamaged && holdsTfRecord(source.peek(MAX_SEARCHED_BYTES))) return { source, framing: 'tfrecord' };
  return opensGrpc(source) ? { source, framing: 'grpc', isGuess: true } : { source, framing: 'none' };
}

/** The messages, in batches, each batch as soon as its bytes have arrived. */
export async function* readFrames(
  { source, framing, compression, isGuess }: FramedBytes,
  name: string,
  hooks?: SplitHooks,
): AsyncGenerator<MessageRecord[]> {
  if (framing === 'none') {
    const bytes = compression ? await inflateAll(source.readAll(), compression) : source.readAll();
    yield [{ bytes, source: { name, isStream: false }, number: 1, offset: 0, payloadOffset: 0 }];
    return;
  }
  const format = isGuess ? GUESSED_GRPC : FRAME_FORMATS[framing];
  const splitter = new FrameSplitter(compression ? capped(format) : format, { name, isStream: true }, hooks);
  const stored = source.chunks();
  const chunks = compression === 'snappy' ? unsnap(stored) : compression ? inflate(stored, compression) : stored;
  for await (const chunk of chunks) yield* splitter.push(chunk);
  yield* splitter.end();
}

/** Refuses a record by its header, before any of it is decompressed. */
function capped(format: FrameFormat): FrameFormat {
  return {
    ...format,
    payloadBytes(bytes, at) {
      const length = format.payloadBytes(bytes, at);
      if (length > MAX_INFLATED_BYTES) throw expandsTooFar();
      return length;
    },
  };
}

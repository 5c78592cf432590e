import type { ByteSource } from '../../base/byte-source.ts';
import { MAX_INFLATED_BYTES } from '../../base/limits.ts';
import {
  type Compression,
  claimedCompression,
  expandsTooFar,
  inflate,
  inflateAll,
  inflatedHead,
} from './compression.ts';
import { DELIMITED } from './delimited.ts';
import type { FrameFormat } from './format.ts';
import { GRPC, opensGrpc } from './grpc.ts';
import { FrameSplitter, type MessageRecord } from './split.ts';
import { opensDamagedTfRecord, opensTfRecord, TFRECORD, TFRECORD_HEADER_BYTES } from './tfrecord.ts';

export const FRAMINGS = ['auto', 'none', 'delimited', 'grpc', 'tfrecord'] as const;
export type FramingChoice = (typeof FRAMINGS)[number];
export type Framing = Exclude<FramingChoice, 'auto'>;

export const FRAME_FORMATS = { delimited: DELIMITED, grpc: GRPC, tfrecord: TFRECORD } as const;

/** How messages lie in some bytes. */
export interface Layout {
  readonly framing: Framing;
  readonly compression?: Compression;
}

/** Recognises only what cannot be anything else. It waits for no more of a stream than its first record. */
export function detectLayout(source: ByteSource, choice: FramingChoice): Layout {
  if (choice === 'none') return { framing: choice };
  const opening = source.peek(choice === 'delimited' ? 1 : 5);
  // The upper half of a TFRecord's length is zero, which spares a short gRPC frame the wait for twelve bytes.
  if (choice !== 'delimited' && choice !== 'grpc' && opening[4] === 0) {
    const head = source.peek(TFRECORD_HEADER_BYTES);
    if (opensTfRecord(head) || opensDamagedTfRecord(head)) return { framing: 'tfrecord' };
  }
  const compression = claimedCompression(opening);
  if (compression === 'gzip' && choice !== 'auto') return { framing: choice, compression };
  if (compression && (choice === 'auto' || choice === 'tfrecord')) {
    const head = inflatedHead(source, TFRECORD_HEADER_BYTES);
    if (head && (head.length === 0 || opensTfRecord(head))) return { framing: 'tfrecord', compression };
    if (compression === 'gzip') return { framing: 'none', compression };
  }
  return { framing: choice === 'auto' ? (opensGrpc(source) ? 'grpc' : 'none') : choice };
}

/** The messages in `source`, in batches, each batch as soon as its bytes have arrived. */
export async function* readRecords(
  source: ByteSource,
  { framing, compression }: Layout,
  onTrailers?: (text: string) => void,
  name = '',
): AsyncGenerator<MessageRecord[]> {
  if (framing === 'none') {
    const bytes = compression ? await inflateAll(source.readAll(), compression) : source.readAll();
    yield [{ bytes, source: { name, isStream: false }, number: 1, offset: 0, payloadOffset: 0 }];
    return;
  }
  const format = FRAME_FORMATS[framing];
  const splitter = new FrameSplitter(compression ? capped(format) : format, { name, isStream: true }, onTrailers);
  for await (const chunk of compression ? inflate(source.chunks(), compression) : source.chunks()) {
    yield* splitter.push(chunk);
  }
  splitter.end();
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

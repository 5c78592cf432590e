import { bufferView } from '../base/bytes.ts';
import { TfwireError } from '../base/error.ts';
import type { Compression } from './frames/format.ts';

/** The file, or other input, that a record is from. */
export interface RecordSource {
  readonly name: string;
  /** False when it is one bare message. */
  readonly isStream: boolean;
}

/** One message of the input. */
export interface MessageRecord {
  readonly bytes: Buffer;
  readonly source: RecordSource;
  /** Counts from 1 in each source. */
  readonly number: number;
  /** Where its frame starts in the stream, after any decompression of the whole stream. */
  readonly offset: number;
  /** Where `bytes` starts in the stream. Undefined if they were not there as such, as in a compressed gRPC frame. */
  readonly payloadOffset: number | undefined;
  /** How its own frame was compressed, as a gRPC frame may be. */
  readonly frameCompression?: Compression | undefined;
}

/** Each batch comes as soon as its bytes have. Reading on may block, so write out what is due first. */
export type Batches = AsyncIterable<readonly MessageRecord[]> | Iterable<readonly MessageRecord[]>;

/** The place of a record in an error: the input's name, with the record's number and offset in a stream. */
export function placeOf({ source, number, offset }: MessageRecord): string {
  return source.isStream ? `${source.name}: record ${number} at byte ${offset}` : source.name;
}

/** Makes records of successive batches of messages that came in no frames, as if they lay end to end. */
export function numbering(source: RecordSource): (messages: readonly Uint8Array[]) => MessageRecord[] {
  let number = 0;
  let end = 0;
  return (messages) =>
    messages.map((message) => {
      const offset = end;
      end += message.length;
      const bytes = Buffer.isBuffer(message) ? message : bufferView(message);
      return { bytes, source, number: ++number, offset, payloadOffset: offset };
    });
}

/** Puts the input's name on the errors of bad input that come from `batches`. */
export async function* named(name: string, batches: Batches): AsyncGenerator<readonly MessageRecord[]> {
  try {
    yield* batches;
  } catch (error) {
    throw error instanceof TfwireError && error.kind === 'input' ? error.at(name) : error;
  }
}

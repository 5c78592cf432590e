// Text format or ProtoJSON to wire bytes, in one pass. A mistake is an input error that opens with "line L, column C".
import type { ByteSource } from '../../base/bytes.ts';
import { Schema } from '../../schema/lookup.ts';
import type { MessageType } from '../../schema/message-type.ts';
import type { EncoderSettings } from './encoder.ts';
import { JsonEncoder } from './json-encoder.ts';
import { MessageText } from './message-text.ts';
import { SourceError } from './scanner.ts';
import { detectFormat, formatOf, type SourceFormat } from './source-format.ts';
import { cutJson, splitSource } from './split-source.ts';
import { TextFormatEncoder } from './text-encoder.ts';

export interface ParseOptions extends Partial<EncoderSettings> {
  /** Without it, the start of the text decides. */
  readonly format?: SourceFormat | undefined;
}

export type MessageParser = (text: string | MessageText) => Uint8Array;

export function parseMessage(type: MessageType, text: string, options: ParseOptions = {}): Uint8Array {
  return createParser(type, options.format ?? formatOf(text), options)(text);
}

/** For many messages of one type. */
export function createParser(type: MessageType, format: SourceFormat, options: ParseOptions = {}): MessageParser {
  const encode = createEncoder(type, format, options);
  return (given) => {
    const text = typeof given === 'string' ? MessageText.of(given) : given;
    try {
      return encode(text);
    } catch (error) {
      throw placed(error, text);
    }
  };
}

/** The messages that `source` describes, in batches as they arrive. Those before a mistake come before its error. */
export function* parseStream(type: MessageType, source: ByteSource, options: ParseOptions): Generator<Uint8Array[]> {
  const format = options.format ?? detectFormat(source);
  const encode = createEncoder(type, format, options);

  function* encodeAll(batches: Iterable<MessageText[]>, mayHoldSeveral: boolean): Generator<Uint8Array[]> {
    for (const texts of batches) {
      const batch: Uint8Array[] = [];
      try {
        for (const text of texts) batch.push(encode(text));
      } catch (error) {
        const failed = texts[batch.length]!;
        if (mayHoldSeveral && texts.length === 1) {
          yield* encodeAll(cutJson(failed), false);
          continue;
        }
        yield batch;
        throw placed(error, failed);
      }
      yield batch;
    }
  }
  yield* encodeAll(splitSource(source, format), format === 'json');
}

function createEncoder(type: MessageType, format: SourceFormat, options: ParseOptions): (text: MessageText) => Buffer {
  const settings = { ...options, schema: options.schema ?? new Schema() };
  const encoder = format === 'json' ? new JsonEncoder(settings) : new TextFormatEncoder(settings);
  return ({ bytes, start, end }) => encoder.encode(type, bytes, start, end);
}

function placed(error: unknown, text: MessageText): unknown {
  return error instanceof SourceError ? text.errorAt(error.at, error.message, error.hint, error) : error;
}

// Text format or ProtoJSON to wire bytes, in one pass. A mistake is an input error that opens with "line L, column C".
import type { ByteSource } from '../../base/byte-source.ts';
import type { Position } from '../../base/position.ts';
import { Schema } from '../../schema/lookup.ts';
import type { MessageType } from '../../schema/message-type.ts';
import type { EncoderSettings } from './encoder.ts';
import { JsonEncoder } from './json-encoder.ts';
import { SourceError } from './scanner.ts';
import { detectFormat, formatOf, type SourceFormat } from './source-format.ts';
import { MessageText, splitSource } from './split-source.ts';
import { TextFormatEncoder } from './text-encoder.ts';

export { formatOf };

export interface ParseOptions extends Partial<EncoderSettings> {
  /** Without it, the start of the text decides. */
  readonly format?: SourceFormat | undefined;
}

/** Parses one message. `origin` is where a string starts in its file. */
export type MessageParser = (text: string | MessageText, origin?: Position) => Uint8Array;

export function parseMessage(type: MessageType, text: string, options: ParseOptions = {}): Uint8Array {
  return createParser(type, options.format ?? formatOf(text), options)(text);
}

/** For many messages of one type. */
export function createParser(type: MessageType, format: SourceFormat, options: ParseOptions = {}): MessageParser {
  const settings = { ...options, schema: options.schema ?? new Schema() };
  const encoder = format === 'json' ? new JsonEncoder(settings) : new TextFormatEncoder(settings);
  return (given, origin) => {
    const text = typeof given === 'string' ? MessageText.of(given, origin) : given;
    try {
      return encoder.encode(type, text.bytes, text.start, text.end);
    } catch (error) {
      throw error instanceof SourceError ? text.errorAt(error.at, error.message, error.hint, error) : error;
    }
  };
}

/** The messages that `source` describes, in batches as they arrive. Those before a mistake come before its error. */
export function* parseStream(type: MessageType, source: ByteSource, options: ParseOptions): Generator<Uint8Array[]> {
  const format = options.format ?? detectFormat(source);
  const parse = createParser(type, format, options);
  for (const texts of splitSource(source, format)) {
    const batch: Uint8Array[] = [];
    try {
      for (const text of texts) batch.push(parse(text));
    } catch (error) {
      yield batch;
      throw error;
    }
    yield batch;
  }
}

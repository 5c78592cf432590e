import type { ByteSource } from '../../base/byte-source.ts';
import type { MessageType } from '../../schema/message-type.ts';
import { createParser, type ParseOptions } from './parse-message.ts';
import { detectFormat, splitSource } from './split-source.ts';

/** The messages that `source` describes, in batches as they arrive. Those before a mistake come before its error. */
export function* parseStream(type: MessageType, source: ByteSource, options: ParseOptions): Generator<Uint8Array[]> {
  const format = options.format ?? detectFormat(source);
  const parse = createParser(type, format, options);
  for (const texts of splitSource(source, format)) {
    const batch: Uint8Array[] = [];
    try {
      for (const { text, origin } of texts) batch.push(parse(text, origin));
    } catch (error) {
      yield batch;
      throw error;
    }
    yield batch;
  }
}

// Messages that are described in text format or JSON.
import { sourceOf } from '../../base/byte-source.ts';
import { TfwireError } from '../../base/error.ts';
import type { ParseOptions } from '../../proto/encode/parse-message.ts';
import { parseStream } from '../../proto/encode/parse-stream.ts';
import type { MessageType } from '../../schema/message-type.ts';
import { allTypes } from '../../schema/type-source.ts';
import type { TextContent } from '../content.ts';
import { likelyTypes, settleType, type TypeSearch } from '../find-type.ts';
import { asUtf8 } from '../plain.ts';
import type { Input, Notify } from '../source.ts';

export interface Described {
  readonly type: MessageType;
  readonly isStream: boolean;
  readonly messages: Iterable<readonly Uint8Array[]>;
}

/** The messages of an input that must be text format or JSON, as they arrive. Errors name it, with line and column. */
export function* describedMessages(
  input: Input,
  type: MessageType,
  options: ParseOptions & { notify?: Notify | undefined },
): Generator<Uint8Array[]> {
  try {
    yield* parseStream(type, asUtf8(input), options);
  } catch (error) {
    throw error instanceof TfwireError && error.kind === 'input' ? error.at(input.name) : error;
  }
}

export function openDescribed(
  { format, source }: TextContent,
  search: TypeSearch & { parsing?: ParseOptions | undefined },
): Described {
  const text = source.readAll();
  const parse = (type: MessageType) =>
    parseStream(type, sourceOf(text), { ...search.parsing, schema: search.schema, format });
  const parses = (type: MessageType) => {
    try {
      return [...parse(type)].length > 0;
    } catch (error) {
      if (error instanceof TfwireError) return false;
      throw error;
    }
  };
  const likely = search.type ?? likelyTypes(search).find(parses);
  const type = search.type ?? settleType(likely ? [likely] : allTypes(search.schema).filter(parses), search);
  const isStream = (format === 'json' ? /\}\s*\{/ : /^# record \d/m).test(text.toString('latin1'));
  return { type, isStream, messages: parse(type) };
}

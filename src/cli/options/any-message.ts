import { sourceOf } from '../../base/byte-source.ts';
import { TfwireError } from '../../base/error.ts';
import { checkMessage, WireError } from '../../proto/binary/check.ts';
import { parseStream } from '../../proto/encode/parse-stream.ts';
import type { Schema } from '../../schema/lookup.ts';
import type { MessageType } from '../../schema/message-type.ts';
import {
  type InputOptions,
  listRecords,
  type MessageInput,
  type MessageRecord,
  openMessages,
  placeOf,
} from './input.ts';

export interface AnyFormOptions extends InputOptions {
  schema?: Schema | undefined;
}

/** Like `openMessages`, but text format and JSON are taken too, and come as the bytes that `encode` would write. */
export function openAnyForm(type: MessageType, file: string | undefined, options: AnyFormOptions): MessageInput {
  return openMessages(file, options, {
    type: type,
    readProse(text, format) {
      const messages = [...parseStream(type, sourceOf(text), { format, schema: options.schema })].flat();
      return { isStream: messages.length > 1, batches: [listRecords(messages)] };
    },
  });
}

/** The one message in `file`, which may be binary, pasted, framed, text format or JSON. It is checked to be sound. */
export async function readOneMessage(
  type: MessageType,
  file: string | undefined,
  options: AnyFormOptions = {},
): Promise<Buffer> {
  const input = openAnyForm(type, file, options);
  let message: Buffer | undefined;
  for await (const batch of input.batches) {
    for (const record of batch) {
      if (message) throw new TfwireError('input', `${input.name} holds several messages, where one is wanted`);
      checkRecord(type, input, record, options.schema);
      message = record.bytes;
    }
  }
  if (!message) throw new TfwireError('input', `${input.name} holds no message`);
  return message;
}

/** Throws, with the place in the input, unless the record is a sound message of `type`. */
export function checkRecord(type: MessageType, input: MessageInput, record: MessageRecord, schema?: Schema): void {
  try {
    checkMessage(type, record.bytes, schema);
  } catch (error) {
    throw error instanceof WireError ? error.from(record.payloadOffset ?? 0).at(placeOf(input, record)) : error;
  }
}

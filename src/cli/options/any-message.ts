import { openContent } from '../../input/content.ts';
import { checkRecord as check, type MessageRecord } from '../../input/messages.ts';
import { asUtf8 } from '../../input/plain.ts';
import { type Batches, named, numbering } from '../../input/records.ts';
import { openDescribed } from '../../input/text/described.ts';
import type { Schema } from '../../schema/lookup.ts';
import type { MessageType } from '../../schema/message-type.ts';
import { openInput } from '../io/input.ts';
import { notice } from '../io/notice.ts';
import type { InputOptions } from './input.ts';

export type OldInput = { name: string; isStream: boolean; batches: Batches };

/** @deprecated */
export function openAnyForm(type: MessageType, file: string, options: InputOptions & { schema: Schema }): OldInput {
  const input = asUtf8(openInput(file));
  const { name } = input;
  const content = openContent(input, { ...options, type, notify: notice });
  if (content.kind === 'bytes') return { name, ...content };
  const { isStream, messages } = openDescribed(content, { ...options, type, name, expected: undefined });
  const number = numbering({ name, isStream });
  function* records() {
    for (const batch of messages) yield number(batch);
  }
  return { name, isStream, batches: named(name, records()) };
}

/** @deprecated */
export function checkRecord(type: MessageType, _input: OldInput, record: MessageRecord, schema?: Schema): void {
  check(type, record, schema);
}

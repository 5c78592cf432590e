// The one way in for messages, whatever their form: docs/input.md describes what is taken.
import { TfwireError } from '../base/error.ts';
import { plural } from '../base/text.ts';
import { checkMessage, WireError } from '../proto/binary/check.ts';
import type { ParseOptions } from '../proto/encode/parse-message.ts';
import { Schema } from '../schema/lookup.ts';
import { type MessageType, UNTYPED } from '../schema/message-type.ts';
import { allTypes, builtInType } from '../schema/type-source.ts';
import { type ByteContent, type ContentOptions, type Envelope, openContent, type TextContent } from './content.ts';
import type { TypeOptions, TypeSearch } from './find-type.ts';
import { tensorFileKind } from './known-files.ts';
import { asUtf8, plainInput } from './plain.ts';
import { type Batches, type MessageRecord, named, numbering, placeOf } from './records.ts';
import type { Input } from './source.ts';

export type { Envelope } from './content.ts';
export { type MessageRecord, placeOf } from './records.ts';

export interface MessageOptions
  extends Omit<ContentOptions, 'allTypes' | 'raw' | 'onDamage' | 'type' | 'prefer'>,
    TypeOptions {
  /** Carries on after a damaged TFRecord. `notify` hears what was passed over, and `batches` throws at their end. */
  readonly skipDamaged?: boolean | undefined;
  /** How text format and JSON are parsed. */
  readonly parsing?: ParseOptions | undefined;
}

export interface MessageInput {
  /** How to refer to the input as a whole. Errors from `batches` already name their file. */
  readonly name: string;
  /** As given or found. `UNTYPED` only if `findType` allows that. */
  readonly type: MessageType;
  /** False when the input is one bare message. */
  readonly isStream: boolean;
  /** What the first input's messages came in. */
  readonly envelope: Envelope;
  /** The first input as UTF-8, if it is text format or JSON with no surroundings. Call it before reading `batches`. */
  readonly readText?: (() => Buffer) | undefined;
  /** Wire bytes, not yet checked against the type. Text format and JSON come as the bytes that `encode` writes. */
  readonly batches: AsyncIterable<readonly MessageRecord[]>;
}

/** The messages of one input, or of several as one stream of one type. */
export async function openMessages(
  inputs: Input | readonly Input[],
  options: MessageOptions = {},
): Promise<MessageInput> {
  const all = 'name' in inputs ? [inputs] : inputs;
  const closeAll = () => {
    for (const input of all) input.close?.();
  };
  let skipped = 0;
  const onDamage = (report: string) => {
    skipped++;
    options.notify?.(report);
  };
  const open = (input: Input, expected?: MessageType) =>
    openOne(input, { ...options, onDamage: options.skipDamaged ? onDamage : undefined }, expected);

  // An empty file, as a writer leaves before its first flush, says nothing about the type.
  const [leading = all[0]!, ...rest] = all.filter((input) => input.size !== 0);
  const first = await open(leading).catch((error: unknown) => {
    closeAll();
    throw error;
  });

  async function* batches(): AsyncGenerator<readonly MessageRecord[]> {
    try {
      yield* first.batches;
      for (const input of rest) yield* (await open(input, first.type)).batches;
    } finally {
      closeAll();
    }
    if (skipped > 0) throw new TfwireError('input', `skipped damage in ${plural(skipped, 'place')}`);
  }
  const name = all.length === 1 ? first.name : `${all.length} files`;
  return { ...first, name, isStream: first.isStream || all.length > 1, batches: batches() };
}

/** The one message in `input`, checked to be sound. */
export async function readOneMessage(input: Input, options: MessageOptions): Promise<Buffer> {
  const { name, type, batches } = await openMessages(input, options);
  let message: Buffer | undefined;
  for await (const batch of batches) {
    for (const record of batch) {
      if (message) throw new TfwireError('input', `${name} holds several messages, where one is wanted`);
      checkRecord(type, record, options.schema);
      message = record.bytes;
    }
  }
  if (!message) throw new TfwireError('input', `${name} holds no message`);
  return message;
}

/** Throws, with the place in the input, unless the record is a sound message of `type`. */
export function checkRecord(type: MessageType, record: MessageRecord, schema?: Schema): void {
  try {
    checkMessage(type, record.bytes, schema);
  } catch (error) {
    throw atRecord(error, record);
  }
}

/** An error about the bytes of a record, with the record's place and with offsets counted from the start of its file. */
export function atRecord(error: unknown, record: MessageRecord): unknown {
  if (!(error instanceof TfwireError) || error.kind !== 'input') return error;
  return (error instanceof WireError ? error.from(record.payloadOffset ?? 0) : error).at(placeOf(record));
}

type OpenInput = Omit<MessageInput, 'batches'> & { batches: Batches };

/** `expected` is the type of the inputs before this one. */
async function openOne(
  stored: Input,
  options: MessageOptions & ContentOptions,
  expected: MessageType | undefined,
): Promise<OpenInput> {
  const { name } = stored;
  const { schema = new Schema(), from = 'auto', framing = 'auto' } = options;
  const input = from === 'binary' ? stored : framing === 'auto' ? await plainInput(stored) : asUtf8(stored);
  const search = { ...options, schema, name, expected };
  const tensors = from === 'auto' && framing === 'auto' && !options.isWhole && (await openTensorFile(input, search));
  if (tensors) return tensors;

  const content = await openContent(input, { ...options, allTypes: () => allTypes(schema) });
  const opened = await (content.kind === 'bytes' ? openBytes(content, search) : openText(content, search));
  opened.envelope.compression ??= input.compression;
  return opened;
}

async function openBytes(content: ByteContent, search: TypeSearch): Promise<OpenInput> {
  const { isStream, envelope, batches } = content;
  const { name, type, findType } = search;
  if (type || findType === 'never') return { name, isStream, envelope, type: type ?? UNTYPED, batches };
  const { chooseType } = await import('./find-type.ts');
  return { name, isStream, envelope, ...(await chooseType(content, search)) };
}

async function openText(content: TextContent, search: TypeSearch & MessageOptions): Promise<OpenInput> {
  const { name } = search;
  const { openDescribed } = await import('./text/described.ts');
  const { type, isStream, messages } = openDescribed(content, search);
  const number = numbering({ name, isStream });
  function* records(): Generator<MessageRecord[]> {
    for (const batch of messages) if (batch.length > 0) yield number(batch);
  }
  const hasSurroundings = content.excerpts !== undefined;
  const readText = hasSurroundings ? undefined : () => content.source.readAll();
  const envelope: Envelope = { form: content.format, framing: 'none', hasSurroundings };
  return { name, type, isStream, envelope, readText, batches: named(name, records()) };
}

/** Undefined unless `input` holds only tensors, and the type that is wanted can stand for them. */
async function openTensorFile(input: Input, search: TypeSearch): Promise<OpenInput | undefined> {
  const kind = tensorFileKind(input);
  if (!kind) return undefined;
  const isIndexWanted = kind === 'checkpoint' && search.type?.name === 'tensorflow.BundleEntryProto';
  const tensorProto = builtInType('tensorflow.TensorProto');
  if (search.type && search.type.name !== tensorProto.name && !isIndexWanted) return undefined;
  const { bundleEntries, tensorRecords } = await import('./tensor-files.ts');
  return {
    name: input.name,
    type: search.type ?? (await import('./find-type.ts')).settleType([tensorProto], search),
    isStream: true,
    envelope: { form: 'binary', framing: 'tfrecord', hasSurroundings: true },
    batches: isIndexWanted ? bundleEntries(input) : tensorRecords(input, kind),
  };
}

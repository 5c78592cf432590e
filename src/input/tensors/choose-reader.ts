// Works out which form one input has, and hands it to the reader of that form.
import { TfwireError, within } from '../../base/error.ts';
import { fitsType } from '../../proto/binary/check.ts';
import { builtInType } from '../../schema/type-source.ts';
import type { DType } from '../../tensor/core/dtype.ts';
import { elementCount } from '../../tensor/core/tensor.ts';
import { isNpy, isZip } from '../../tensor/formats/npy/npy-read.ts';
import { tensorIn } from '../../tensor/formats/tensor-proto/tensor-proto.ts';
import { openContent } from '../content.ts';
import { detectFraming } from '../frames/read.ts';
import { asUtf8, isText, plainInput } from '../plain.ts';
import { type Input, inputOf } from '../source.ts';
import { type FoundTensor, found, type TensorBatches, type TensorOptions, type TensorSearch } from './found.ts';
import { bareElements, type NpyFile, tensorsInNpy, tensorsInNpz } from './in-files.ts';
import { asProtoJson, tensorsInJson } from './in-json.ts';
import { tensorsInMessages } from './in-messages.ts';
import { kindOfText, type TextKind, tensorsInText } from './in-text.ts';

const MAGIC_BYTES = 6;
/** So few bytes may fit some type of message by chance. */
const CHANCE_MESSAGE_BYTES = 16;

/** Whether an input is in one of the forms that hold no messages. It is only peeked at. */
export function isTensorsOnly(source: Input): boolean {
  const input = asUtf8(source);
  const head = input.peek(MAGIC_BYTES);
  const kind = isText(input) ? kindOfText(input) : undefined;
  if (!kind) return isNpy(head) || isZip(head);
  // Messages are read as tensors only if they are no ProtoJSON.
  return kind.layout === 'messages' ? input.peek(1).includes('"shape":') : !kind.mayBeBytes;
}

export async function* tensorsInInput(
  stored: Input,
  file: NpyFile,
  search: TensorSearch,
): AsyncGenerator<Iterable<FoundTensor>> {
  try {
    const { from = 'auto', framing = 'auto', type, dtype, preferValues } = search;
    const input = from === 'binary' ? stored : await plainInput(stored);
    const isOpen = from === 'auto' && framing === 'auto' && !type;
    const isTextual = opensAsJsonObject(input) || isText(input);
    const kind = isTextual && (isOpen || from === 'json') ? kindOfText(input) : undefined;
    const isTypedJson =
      !isOpen && from === 'auto' && opensAsJsonObject(input) && kindOfText(input)?.layout === 'messages';
    const head = !isTextual && [0x93, 0x50].includes(input.peek(1)[0]!) ? input.peek(MAGIC_BYTES) : Buffer.alloc(0);
    if (isNpy(head)) yield tensorsInNpy(input, input === stored ? file : { name: file.name }, search);
    else if (isZip(head)) yield tensorsInNpz(input, search);
    else if (kind?.layout === 'tensors') yield* tensorsInJson(input, search);
    else if (kind?.layout === 'messages' || isTypedJson)
      yield* tensorsInMessages(asProtoJson(input), { ...search, from: 'json' });
    else if (kind && !kind.mayBeBytes) yield* asValues(input, kind, search);
    else if (isTextual && isOpen && (preferValues || kind || dtype?.kind === 'string')) {
      yield await eitherReading(input, kind, search);
    } else yield* tensorsInBytes(input, search);
  } finally {
    stored.close?.();
  }
}

/** `isText` waits for a few kilobytes, which would keep the first lines of a live drain from showing. */
function opensAsJsonObject(input: Input): boolean {
  return input.peek(1)[0] === 0x7b && /^\{"[a-z]{3}/.test(input.peek(5).toString('latin1', 0, 5));
}

function asValues(input: Input, kind: TextKind | undefined, search: TensorSearch): TensorBatches {
  if (!search.preferValues) search.notify?.(`read ${input.name} as printed values`);
  return tensorsInText(input, kind?.layout ?? 'values', search);
}

/** Text that may be values or pasted bytes. The likelier reading is tried first, and the other only if that fails. */
async function eitherReading(input: Input, kind: TextKind | undefined, search: TensorSearch): Promise<FoundTensor[]> {
  const again = rereadable(input);
  const isValuesFirst = search.preferValues || search.dtype?.kind === 'string';
  const values = (attempt: TensorSearch) => asValues(again(), kind, attempt);
  const bytes = (attempt: TensorSearch) => tensorsInBytes(again(), attempt);
  const failures = new Map<unknown, unknown>();
  for (const read of isValuesFirst ? [values, bytes] : [bytes, values]) {
    const notices: string[] = [];
    const tensors: FoundTensor[] = [];
    try {
      for await (const batch of read({ ...search, notify: (message) => notices.push(message) })) {
        for (const each of batch) tensors.push(each);
      }
    } catch (error) {
      if (!(error instanceof TfwireError)) throw error;
      failures.set(read, error);
      continue;
    }
    if (tensors.length === 0) continue;
    for (const message of notices) search.notify?.(message);
    return tensors;
  }
  const isMessageText = /^\s*(?:\w+\s*[:{]|\{)/.test(again().peek(1).toString('utf8', 0, 256)) && !kind;
  const failure = failures.get(isMessageText ? bytes : values);
  if (failure) throw failure;
  return [];
}

/** Messages in any form. With a dtype and nothing else to say what they are, the bytes may be bare elements instead. */
async function* tensorsInBytes(input: Input, search: TensorSearch): AsyncGenerator<Iterable<FoundTensor>> {
  const { from, framing = 'auto', dtype, shape, name, type, notify } = search;
  const isUnnamed = name === undefined && !type && /auto|none/.test(framing);
  const mayBeBare = dtype && dtype.byteSize > 0 && isUnnamed && !(search.preferValues && isText(input));
  if (!mayBeBare || (framing === 'auto' && detectFraming(input, 'auto').framing === 'tfrecord')) {
    yield* tensorsInMessages(input, search);
    return;
  }
  const again = rereadable(input);
  const notices: string[] = [];
  const bytes = await bytesOf(again(), dtype, { from, notify: (message) => notices.push(message) });
  if (!bytes || isNpy(bytes) || isWholeTensorProto(bytes) || (await holdsTensors(bytes, dtype, search))) {
    yield* tensorsInMessages(again(), search);
    return;
  }
  for (const message of notices) notify?.(message);
  if (notices.length === 0 && (from ?? 'auto') === 'auto')
    notify?.(`read ${input.name} as bare ${dtype.name} elements`);
  yield [
    found(
      '',
      within(input.name, () => bareElements(bytes, dtype, shape)),
      input.name,
    ),
  ];
}

/** Holds all of `input`, and gives a fresh copy for each way of reading it. */
function rereadable(input: Input): () => Input {
  const bytes = input.readAll();
  return () => ({ ...inputOf(input.name, bytes), isString: input.isString === true });
}

/** Undefined for text format and JSON. */
async function bytesOf(input: Input, dtype: DType, options: TensorOptions): Promise<Buffer | undefined> {
  const fits = (bytes: Buffer) => bytes.length % dtype.byteSize === 0 || isWholeTensorProto(bytes);
  const isTextual = isText(input);
  const content = openContent(input, { ...options, framing: 'none', raw: true, fits });
  if (content.kind !== 'bytes') return undefined;
  if (content.envelope.form === 'binary' && options.from !== 'binary' && isTextual) {
    throw new TfwireError('input', `${input.name} is text, but neither values nor pasted bytes`, {
      hint: 'if its bytes are the elements, give --from binary',
    });
  }
  const parts: Buffer[] = [];
  for await (const records of content.batches) for (const { bytes } of records) parts.push(bytes);
  return parts.length === 1 ? parts[0] : Buffer.concat(parts);
}

/** Whether the bytes are a message or a stream with a tensor in it, unless a shape says that they are all elements. */
async function holdsTensors(bytes: Buffer, dtype: DType, { shape, schema }: TensorSearch): Promise<boolean> {
  if (bytes.length <= CHANCE_MESSAGE_BYTES || (shape && elementCount(shape) * dtype.byteSize === bytes.length)) {
    return false;
  }
  try {
    for await (const batch of tensorsInMessages(inputOf('', bytes), { from: 'binary', schema, wants: () => true })) {
      for (const _ of batch) return true;
    }
  } catch (error) {
    if (!(error instanceof TfwireError)) throw error;
  }
  return false;
}

/** Up to four bytes are a TensorProto too easily, by chance. */
function isWholeTensorProto(bytes: Buffer): boolean {
  return bytes.length > 4 && fitsType(builtInType('tensorflow.TensorProto'), bytes) && tensorIn(bytes) !== undefined;
}

// Bytes, binary or pasted, which are either messages or a tensor's bare elements.
import { TfwireError, within } from '../../base/error.ts';
import { plural } from '../../base/text.ts';
import { fitsType } from '../../proto/binary/check.ts';
import { builtInType } from '../../schema/type-source.ts';
import type { DType } from '../../tensor/core/dtype.ts';
import { elementCount, fromContent, type Tensor } from '../../tensor/core/tensor.ts';
import { isNpy } from '../../tensor/formats/npy/npy-read.ts';
import { tensorIn } from '../../tensor/formats/tensor-proto/tensor-proto.ts';
import { openContent } from '../content.ts';
import { detectFraming } from '../frames/read.ts';
import { isText } from '../plain.ts';
import { type Input, inputOf } from '../source.ts';
import { type FoundTensor, found, type TensorOptions, type TensorSearch } from './found.ts';
import { tensorsInMessages } from './in-messages.ts';

/** So few bytes may fit some type of message by chance. */
const CHANCE_MESSAGE_BYTES = 16;

/** Messages in any form. With a dtype and nothing else to say what they are, the bytes may be bare elements instead. */
export async function* tensorsInBytes(input: Input, search: TensorSearch): AsyncGenerator<Iterable<FoundTensor>> {
  const { from = 'auto', framing = 'auto', dtype, shape, name, type, notify } = search;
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
  if (notices.length === 0 && from === 'auto') notify?.(`read ${input.name} as bare ${dtype.name} elements`);
  const tensor = within(input.name, () => bareElements(bytes, dtype, shape));
  yield [found('', tensor, input.name)];
}

/** Little-endian elements with nothing around them, as `--format raw` writes them. Without a shape they are a vector. */
function bareElements(bytes: Uint8Array, dtype: DType, shape: readonly number[] | undefined): Tensor {
  if (!shape && bytes.length % dtype.byteSize !== 0) {
    const sizes = `${plural(bytes.length, 'byte')} are not a whole number of ${dtype.name} elements`;
    throw new TfwireError('input', `${sizes}, which take ${dtype.byteSize} each`);
  }
  return fromContent(dtype, shape ?? [bytes.length / dtype.byteSize], bytes);
}

/** Holds all of `input`, and gives a fresh copy for each way of reading it. */
export function rereadable(input: Input): () => Input {
  const bytes = input.readAll();
  return () => ({ ...inputOf(input.name, bytes), isString: input.isString === true });
}

/** Undefined for text format and JSON. */
async function bytesOf(input: Input, dtype: DType, options: TensorOptions): Promise<Buffer | undefined> {
  const fits = (bytes: Buffer) => bytes.length % dtype.byteSize === 0 || isWholeTensorProto(bytes);
  const isTextual = isText(input);
  const content = await openContent(input, { ...options, framing: 'none', raw: true, fits });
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

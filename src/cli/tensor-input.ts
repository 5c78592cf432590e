import { TfwireError, within } from '../common/error.ts';
import { plural } from '../common/text.ts';
import { codec } from '../schema/codec.ts';
import { tensorsInJson } from '../tensor/json-stream.ts';
import { decodeNpyArrays, isNpy } from '../tensor/npy-read.ts';
import { parseTensorValues } from '../tensor/parse-values.ts';
import type { Tensor } from '../tensor/tensor.ts';
import { decodeTensor, encodeTensor } from '../tensor/tensor-proto.ts';
import { sourceOf } from '../wire/frames/source.ts';
import type { Prose } from '../wire/pasted/choose.ts';
import { checkMessage, fitsType } from '../wire/walk/check.ts';
import { notice } from './io/notice.ts';
import { type InputOptions, type MessageInput, type MessageRecord, openMessages, placeOf } from './messages-input.ts';

const TENSOR_PROTO = codec('tensorflow.TensorProto');

/** `<tf.Tensor:`, `tf.Tensor(`, `array(` or `np.float32(`; or a list of lists, or one that cannot be of bytes. */
const PRINTED_VALUES =
  /^\s*(?:<tf\.|(?:(?:np|numpy|jnp|tf)\.)?(?:[aA]rray|Tensor|constant|(?:float|u?int|complex)\d+)\(|\[\s*\[|\[[-\d\s,]*(?:\d\.|nan|inf|True|False))/;
/** A string tensor is what `tf.io.serialize_tensor` returns, so it is bytes, as is a list in hex. */
const PRINTED_BYTES = /(?:\bb|[([]|numpy=)['"]|0x/;
const OPENING_BYTES = 4096;

export interface FoundTensor {
  readonly tensor: Tensor;
  /** How an error refers to it: the input's name, and the record in a stream. */
  readonly place: string;
}

/**
 * The tensors in FILE, standard input or `-d`: .npy, TensorProto in any form and framing, or our own JSON.
 * Each batch comes as soon as its bytes have, and the tensors before a damaged one come before its error.
 */
export async function* tensorBatches(
  file: string | undefined,
  options: InputOptions = {},
): AsyncGenerator<Iterable<FoundTensor>> {
  const { type } = TENSOR_PROTO;
  const input = openMessages(file, options, {
    fits: (bytes) => fitsType(type, bytes),
    isWhole: isNpy,
    readValues,
    readProse,
  });
  let hasWarned = false;

  function tensorsIn(bytes: Uint8Array, place: string): Tensor[] {
    if (isNpy(bytes)) return [...decodeNpyArrays(bytes)];
    if (bytes.length === 0) throw new TfwireError('input', 'it is empty, and so is not a tensor');
    const { unknownFields } = checkMessage(type, bytes);
    if (unknownFields > 0 && !hasWarned) {
      notice(
        `${place}: passed over ${plural(unknownFields, 'field')} that TensorProto does not have; try \`tfwire inspect\``,
      );
      hasWarned = true;
    }
    return [decodeTensor(bytes)];
  }

  function* found(records: readonly MessageRecord[]): Generator<FoundTensor> {
    for (const record of records) {
      const place = placeOf(input, record);
      for (const tensor of within(place, () => tensorsIn(record.bytes, place))) yield { tensor, place };
    }
  }

  for await (const records of input.batches) yield found(records);
}

/** Every tensor of `tensorBatches`, one at a time. */
export async function* readTensors(file: string | undefined, options: InputOptions = {}): AsyncGenerator<Tensor> {
  for await (const batch of tensorBatches(file, options)) for (const { tensor } of batch) yield tensor;
}

/** The TensorProto of values as Python prints them, or undefined if the text holds something else. */
function readValues(text: Buffer): Buffer | undefined {
  const opening = text.toString('utf8', 0, OPENING_BYTES);
  if (!PRINTED_VALUES.test(opening) || PRINTED_BYTES.test(opening)) return undefined;
  const tensor = parseTensorValues(text.toString());
  const isByteArray = /^u?int8$/.test(tensor.dtype.name) && tensor.shape.length === 1 && tensor.data.length > 0;
  return isByteArray && fitsType(TENSOR_PROTO.type, tensor.data) ? undefined : Buffer.from(encodeTensor(tensor));
}

/** Tensors in our JSON, or a TensorProto in text format or ProtoJSON, which has no key called "values". */
function readProse(text: Buffer, format: Prose): Pick<MessageInput, 'isStream' | 'batches'> {
  const record = (bytes: Uint8Array) => ({ bytes: Buffer.from(bytes), number: 1, offset: 0, payloadOffset: 0 });
  async function* batches(): AsyncGenerator<MessageRecord[]> {
    if (format === 'json' && text.includes('"values"')) {
      for (const tensor of tensorsInJson(text)) yield [record(encodeTensor(tensor))];
      return;
    }
    const { parseStream } = await import('../wire/parse/parse-stream.ts');
    for (const messages of parseStream(TENSOR_PROTO.type, sourceOf(text), { format })) yield messages.map(record);
  }
  return { isStream: false, batches: batches() };
}

import { type ByteSource, sourceOf } from '../../base/byte-source.ts';
import { TfwireError, within } from '../../base/error.ts';
import { plural } from '../../base/text.ts';
import type { Prose } from '../../input/pasted/choose.ts';
import { checkMessage, fitsType } from '../../proto/binary/check.ts';
import type { MessageParser } from '../../proto/encode/parse-message.ts';
import { builtInType } from '../../schema/type-source.ts';
import type { Tensor } from '../../tensor/core/tensor.ts';
import { tensorsInJson } from '../../tensor/formats/json/json-stream.ts';
import { decodeNpyArrays, isNpy } from '../../tensor/formats/npy/npy-read.ts';
import { parseTensorValues } from '../../tensor/formats/printed/parse-values.ts';
import { decodeTensor, encodeTensor, tensorIn } from '../../tensor/formats/tensor-proto/tensor-proto.ts';
import type { Input } from '../io/input.ts';
import { notice } from '../io/notice.ts';
import {
  type InputOptions,
  listRecords,
  type MessageInput,
  type MessageRecord,
  messagesIn,
  named,
  placeOf,
} from './input.ts';

const TENSOR_PROTO = 'tensorflow.TensorProto';

/** `<tf.Tensor:`, `tf.Tensor(`, `array(` or `np.float32(`; or a list of lists, or one that cannot be of bytes. */
const PRINTED_VALUES =
  /^\s*(?:<tf\.|(?:(?:np|numpy|jnp|tf)\.)?(?:[aA]rray|Tensor|constant|(?:float|u?int|complex)\d+)\(|\[\s*(?:\[|array\()|\[[-\d\s,]*(?:\d\.|\.\d|\de[-+]\d|nan|inf|True|False))/;
/** A string tensor is what `tf.io.serialize_tensor` returns, so it is bytes, as is a list in hex. */
const PRINTED_BYTES = /(?:\bb|[([]|numpy=)['"]|0x/;
const OPENING_BYTES = 4096;
/** Where one `print` of a tensor or an array ends and the next begins. */
const NEXT_PRINTED = /(?<=[)>])\s+(?=<tf\.|tf\.Tensor\(|array\()/;
/** How a drain and `tensor show` open a line of JSON. */
const JSON_LINE = /^\{"(?:worker|dtype)":/;

export interface FoundTensor {
  readonly tensor: Tensor;
  /** How an error refers to it: the input's name, and the record in a stream. */
  readonly place: string;
}

/**
 * The tensors in FILE, standard input or `-d`: .npy, TensorProto in any form and framing, or our own JSON.
 * Each batch comes as soon as its bytes have, and the tensors before a damaged one come before its error.
 */
export async function* tensorBatches(source: Input, options: InputOptions = {}): AsyncGenerator<Iterable<FoundTensor>> {
  const type = builtInType(TENSOR_PROTO);
  const input =
    (options.from ?? 'auto') === 'auto' && opensAsJsonLines(source)
      ? { name: source.name, isStream: false, batches: named(source.name, proseRecords(source, 'json')) }
      : messagesIn(source, options, { type, isWhole: isNpy, readValues, readProse });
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
export async function* readTensors(source: Input): AsyncGenerator<Tensor> {
  for await (const batch of tensorBatches(source)) for (const { tensor } of batch) yield tensor;
}

/** Pasted text is read to its end first, which would keep a live drain from showing. */
function opensAsJsonLines(source: ByteSource): boolean {
  return source.peek(1)[0] === 0x7b && JSON_LINE.test(source.peek(10).toString('latin1', 0, 10));
}

/** The TensorProtos of values as Python prints them, or undefined if the text holds something else. */
function readValues(text: Buffer): Uint8Array[] | undefined {
  const opening = text.toString('utf8', 0, OPENING_BYTES);
  if (!PRINTED_VALUES.test(opening)) return undefined;
  const split = (all: string) => (/^\s*\[/.test(opening) ? [all] : all.split(NEXT_PRINTED));
  if (PRINTED_BYTES.test(split(opening)[0]!)) return undefined;
  const printed = split(text.toString());
  const tensors = printed.map((one, index) =>
    printed.length > 1 ? within(`tensor ${index + 1}`, () => parseTensorValues(one)) : parseTensorValues(one),
  );
  return tensors.every(holdsSerializedTensor) ? undefined : tensors.map(encodeTensor);
}

/** Two bytes can only be a bare dtype, which no writer sends. */
function holdsSerializedTensor({ dtype, shape, data }: Tensor): boolean {
  const isBytes = /^u?int8$/.test(dtype.name) && shape.length === 1 && data.length > 2;
  return isBytes && fitsType(builtInType(TENSOR_PROTO), data) && tensorIn(data) !== undefined;
}

function readProse(text: Buffer, format: Prose): Pick<MessageInput, 'isStream' | 'batches'> {
  return { isStream: false, batches: proseRecords(sourceOf(text), format) };
}

/** Tensors in our JSON, or a TensorProto in text format or ProtoJSON, which has no key called "values". */
async function* proseRecords(source: ByteSource, format: Prose): AsyncGenerator<MessageRecord[]> {
  const { createParser } = await import('../../proto/encode/parse-message.ts');
  const { splitSource } = await import('../../proto/encode/split-source.ts');
  let parse: MessageParser | undefined;
  for (const texts of splitSource(source, format)) {
    for (const { text, origin } of texts) {
      if (format === 'json' && /"values"\s*:/.test(text)) {
        yield listRecords(Array.from(tensorsInJson(Buffer.from(text), origin.line), encodeTensor));
      } else {
        parse ??= createParser(builtInType(TENSOR_PROTO), format);
        yield listRecords([parse(text, origin)]);
      }
    }
  }
}

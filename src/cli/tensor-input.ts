import { TfwireError, within } from '../common/error.ts';
import { plural } from '../common/text.ts';
import { codec } from '../schema/codec.ts';
import { tensorsInJson } from '../tensor/json-stream.ts';
import { decodeNpyArrays, isNpy } from '../tensor/npy-read.ts';
import type { Tensor } from '../tensor/tensor.ts';
import { decodeTensor, encodeTensor } from '../tensor/tensor-proto.ts';
import type { Prose } from '../wire/pasted/choose.ts';
import { checkMessage, fitsType } from '../wire/walk/check.ts';
import { notice } from './io/notice.ts';
import { type InputOptions, type MessageRecord, openMessages, placeOf } from './messages-input.ts';

const TENSOR_PROTO = codec('tensorflow.TensorProto');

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
  const input = openMessages(file, options, { fits: (bytes) => fitsType(type, bytes), isWhole: isNpy, readProse });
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

function readProse(text: Buffer, format: Prose): { isStream: boolean; batches: Iterable<MessageRecord[]> } {
  if (format === 'text' || !text.includes('"values"')) {
    throw new TfwireError('input', 'this is text, but neither a pasted TensorProto nor a tensor in JSON', {
      hint: '`tfwire encode TensorProto` reads text format and ProtoJSON, and its output can be piped in here',
    });
  }
  function* batches(): Generator<MessageRecord[]> {
    for (const tensor of tensorsInJson(text)) {
      yield [{ bytes: Buffer.from(encodeTensor(tensor)), number: 1, offset: 0, payloadOffset: 0 }];
    }
  }
  return { isStream: false, batches: batches() };
}

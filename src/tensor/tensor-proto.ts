import { messageOf, TfwireError } from '../common/error.ts';
import { codec, enumName, type Init } from '../schema/codec.ts';
import { DataType, type TensorProto, type TensorShapeProto } from '../schema/generated/messages.ts';
import { dtypeById } from './dtype.ts';
import { cutList, forEachField, joinParts, PIECE_BYTES } from './long-list.ts';
import { SIZE_PAST_LIMIT, shapeProblem } from './spec.ts';
import { contentOf, elementCount, fromContent, PastLimit, storedCount, type Tensor } from './tensor.ts';
import { checkMessages, fromValueList, toValueList } from './value-list.ts';

const TENSOR = codec('tensorflow.TensorProto');

const MAX_SPEC_BYTES = 2 ** 20;

/** Reads a serialized TensorProto. The tensor may be a view of `bytes`. */
export function decodeTensor(bytes: Uint8Array): Tensor {
  try {
    return (bytes.length > PIECE_BYTES ? decodeInPieces(bytes) : undefined) ?? fromTensorProto(TENSOR.decode(bytes));
  } catch (cause) {
    if (cause instanceof TfwireError) throw cause;
    throw new TfwireError('input', `not a TensorProto: ${messageOf(cause)}`, {
      hint: '`tfwire decode TensorProto` shows where it breaks, and `tfwire inspect` what else it could be',
      cause,
    });
  }
}

/** Undefined for a TensorProto that TensorFlow would refuse. */
export function tensorIn(bytes: Uint8Array): Tensor | undefined {
  try {
    return decodeTensor(bytes);
  } catch (error) {
    if (error instanceof TfwireError) return undefined;
    throw error;
  }
}

/** Reads a large message without ever holding a long list as an array. Lists of messages are left to the caller. */
function decodeInPieces(bytes: Uint8Array): Tensor | undefined {
  const { fields, fieldsById } = TENSOR.type;
  const proto = TENSOR.decode(new Uint8Array());
  const spec: Uint8Array[] = [];
  let specBytes = 0;
  forEachField(bytes, ({ number, start, end, payloadStart }) => {
    const name = fieldsById[number]?.name;
    if (name === 'tensorContent' || name === 'float8Val') {
      if (payloadStart !== undefined) proto[name] = bytes.subarray(payloadStart, end);
    } else if (name === 'dtype' || name === 'tensorShape') {
      specBytes += end - start;
      if (specBytes > MAX_SPEC_BYTES) throw new PastLimit('the dtype and shape are past the limit of 1 MiB');
      spec.push(bytes.subarray(start, end));
    }
  });
  const { dtype: id, tensorShape } = TENSOR.decode(Buffer.concat(spec));
  const dtype = dtypeById(id);
  if (dtype?.message) return undefined;
  const withoutList = fromTensorProto(Object.assign(proto, { dtype: id, tensorShape }));
  if (!dtype || proto.tensorContent.length > 0 || dtype.list === 'float8Val') return withoutList;

  // The two parts of a complex number may fall in different pieces.
  const entry = dtype.kind === 'complex' ? { ...dtype, kind: 'float' as const, byteSize: dtype.byteSize / 2 } : dtype;
  const parts: Tensor[] = [];
  cutList(bytes, fields[dtype.list]!, {
    fixed: (entries) => parts.push(fromContent(entry, [entries.length / entry.byteSize], entries)),
    piece(message) {
      const piece = TENSOR.decode(message);
      parts.push(fromValueList(entry, [piece[dtype.list].length], piece));
    },
  });
  const tensor = joinParts(withoutList, parts);
  return storedCount(tensor) > 0 ? tensor : withoutList;
}

/** A serialized TensorProto. A tensor that repeats its last element is written as a short list, and stays small. */
export function encodeTensor(tensor: Tensor): Uint8Array {
  const { dtype, shape } = tensor;
  if (storedCount(tensor) === elementCount(shape) || dtype.message) return TENSOR.encode(toTensorProto(tensor));
  return TENSOR.encode({ dtype: dtype.id, tensorShape: shapeToProto(shape), [dtype.list]: toValueList(tensor) });
}

/** Reads as TensorFlow's `Tensor::FromProto` does, except that a variant may be of any type. */
export function fromTensorProto(proto: TensorProto): Tensor {
  const dtype = dtypeById(proto.dtype);
  if (!dtype) throw unusableDType(proto.dtype);
  const shape = shapeFromProto(proto.tensorShape);
  // TensorFlow does not look at the content of a tensor that has no elements.
  if (proto.tensorContent.length === 0 || elementCount(shape) === 0) return fromValueList(dtype, shape, proto);
  return checkMessages(fromContent(dtype, shape, proto.tensorContent));
}

/** Uses tensor_content, as TensorFlow's eager runtime does. */
export function toTensorProto(tensor: Tensor): Init<TensorProto> {
  return { dtype: tensor.dtype.id, tensorShape: shapeToProto(tensor.shape), tensorContent: contentOf(tensor) };
}

/** The shape of a tensor, so every size must be known. Like TensorFlow, this takes no notice of unknown_rank. */
export function shapeFromProto(proto: TensorShapeProto | null | undefined): number[] {
  // Pushing small integers gives every shape one representation in V8, where `map` would give several in turn.
  const shape: number[] = [];
  for (const { size } of proto?.dim ?? []) shape.push(size.high === 0 && size.low >= 0 ? size.low : size.toNumber());
  const problem = shapeProblem(shape);
  if (problem === SIZE_PAST_LIMIT) throw new PastLimit(problem);
  if (problem) throw new TfwireError('input', problem);
  return shape;
}

export function shapeToProto(shape: readonly number[]): Init<TensorShapeProto> {
  return { dim: shape.map((size) => ({ size })) };
}

function unusableDType(id: number): TfwireError {
  if (id === DataType.DT_INVALID) return new TfwireError('input', 'the tensor has no dtype');
  const name = enumName(DataType, id);
  if (!name.endsWith('_REF')) return new TfwireError('input', `dtype ${id} is not one of TensorFlow's`);
  return new TfwireError('input', `${name} is the type of a reference in a graph, which a tensor cannot have`, {
    hint: `use ${name.replace(/_REF$/, '')}`,
  });
}

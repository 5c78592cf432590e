import { Cursor } from '../../../base/cursor.ts';
import { messageOf, TfwireError } from '../../../base/error.ts';
import { codec, enumName, type Init } from '../../../schema/codec.ts';
import { DataType, type TensorProto, type TensorShapeProto } from '../../../schema/generated/messages.ts';
import { type DType, dtypeById } from '../../core/dtype.ts';
import { SIZE_PAST_LIMIT, shapeProblem } from '../../core/spec.ts';
import { contentOf, elementCount, fromContent, PastLimit, storedCount, type Tensor } from '../../core/tensor.ts';
import { readList } from './read-list.ts';
import { readOutline } from './read-outline.ts';
import { checkMessages, fromValueList, toValueList } from './value-list.ts';

const TENSOR = codec('tensorflow.TensorProto');

/**
 * Reads a serialized TensorProto, of which the tensor may be a view. protobufjs's decoder would take longer to generate
 * than a small command takes to run, and would hold a list in an array many times its size.
 */
export function decodeTensor(bytes: Uint8Array): Tensor {
  try {
    const cursor = new Cursor(bytes);
    const { id, sizes, content } = readOutline(cursor);
    const dtype = usableDType(id);
    const shape = checkedShape(sizes);
    if (dtype.message) return fromTensorProto(TENSOR.decode(bytes));
    if (hasContent(content, shape)) return fromContent(dtype, shape, content);
    return readList(cursor, { dtype, shape });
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

/** A serialized TensorProto. A tensor that repeats its last element is written as a short list, and stays small. */
export function encodeTensor(tensor: Tensor): Uint8Array {
  const { dtype, shape } = tensor;
  if (storedCount(tensor) === elementCount(shape) || dtype.message) return TENSOR.encode(toTensorProto(tensor));
  return TENSOR.encode({ dtype: dtype.id, tensorShape: shapeToProto(shape), [dtype.list]: toValueList(tensor) });
}

/** Reads as TensorFlow's `Tensor::FromProto` does, except that a variant may be of any type. */
export function fromTensorProto(proto: TensorProto): Tensor {
  const dtype = usableDType(proto.dtype);
  const shape = shapeFromProto(proto.tensorShape);
  if (!hasContent(proto.tensorContent, shape)) return fromValueList(dtype, shape, proto);
  return checkMessages(fromContent(dtype, shape, proto.tensorContent));
}

/** TensorFlow does not look at the content of a tensor that has no elements. */
function hasContent(content: Uint8Array, shape: readonly number[]): boolean {
  return content.length > 0 && elementCount(shape) > 0;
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
  return checkedShape(shape);
}

function checkedShape(shape: number[]): number[] {
  const problem = shapeProblem(shape);
  if (problem === SIZE_PAST_LIMIT) throw new PastLimit(problem);
  if (problem) throw new TfwireError('input', problem);
  return shape;
}

export function shapeToProto(shape: readonly number[]): Init<TensorShapeProto> {
  return { dim: shape.map((size) => ({ size })) };
}

export function usableDType(id: number): DType {
  const dtype = dtypeById(id);
  if (dtype) return dtype;
  if (id === DataType.DT_INVALID) throw new TfwireError('input', 'the tensor has no dtype');
  const name = enumName(DataType, id);
  if (!name.endsWith('_REF')) throw new TfwireError('input', `dtype ${id} is not one of TensorFlow's`);
  throw new TfwireError('input', `${name} is the type of a reference in a graph, which a tensor cannot have`, {
    hint: `use ${name.replace(/_REF$/, '')}`,
  });
}

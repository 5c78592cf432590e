import { Cursor, Wire } from '../../../base/cursor.ts';
import { checkedFieldAt } from '../../../base/each-field.ts';
import { messageOf, TfwireError } from '../../../base/error.ts';
import { codec, enumName, type Init } from '../../../schema/codec.ts';
import { DataType, type TensorProto, type TensorShapeProto } from '../../../schema/generated/messages.ts';
import { type DType, dtypeById } from '../../core/dtype.ts';
import { checkMessages } from '../../core/fit.ts';
import { SIZE_PAST_LIMIT, shapeProblem } from '../../core/spec.ts';
import { contentOf, elementCount, fromContent, PastLimit, storedCount, type Tensor } from '../../core/tensor.ts';
import { type OnListLength, readList, toValueList } from './value-list.ts';

const TENSOR = codec('tensorflow.TensorProto');

const DTYPE = (1 << 3) | Wire.Varint;
const SHAPE = (2 << 3) | Wire.Length;
const CONTENT = (4 << 3) | Wire.Length;
const SHAPE_DIM = (2 << 3) | Wire.Length;
const DIM_SIZE = (1 << 3) | Wire.Varint;

const MAX_SHAPE_BYTES = 2 ** 20;

/**
 * Reads a serialized TensorProto as TensorFlow's `Tensor::FromProto` does, except that a variant may be of any type.
 * The tensor may be a view of `bytes`.
 */
export function decodeTensor(bytes: Uint8Array, onListLength?: OnListLength): Tensor {
  try {
    return readTensorProto(new Cursor(bytes), onListLength);
  } catch (cause) {
    if (cause instanceof TfwireError) throw cause;
    throw new TfwireError('input', `not a TensorProto: ${messageOf(cause)}`, {
      hint: '`tfwire decode TensorProto` shows where it breaks, and `tfwire inspect` what else it could be',
      cause,
    });
  }
}

/** As in any parser, the last value of a field counts, and shapes given twice are joined. */
function readTensorProto(cursor: Cursor, onListLength: OnListLength | undefined): Tensor {
  const { bytes } = cursor;
  const shape: number[] = [];
  let id = 0;
  let content: Uint8Array | undefined;
  let shapeBytes = 0;
  /** Where the fields that can be lists begin. */
  let listsStart = 0;
  for (let at = 0; at < bytes.length; ) {
    const tag = checkedFieldAt(cursor, at, bytes.length);
    const { start, end } = cursor;
    if (tag === DTYPE) id = cursor.low;
    else if (tag === CONTENT) content = bytes.subarray(start, end);
    else if (tag === SHAPE && start < end) {
      shapeBytes += end - start;
      if (shapeBytes > MAX_SHAPE_BYTES) throw new PastLimit('the serialized shape is past the limit of 1 MiB');
      readSizes(cursor, start, end, shape);
    }
    if (tag <= CONTENT && at === listsStart) listsStart = end;
    at = end;
  }
  const dtype = usableDType(id);
  checkedShape(shape);
  if (content && hasContent(content, shape)) return checkMessages(fromContent(dtype, shape, content));
  return readList(cursor, listsStart, { dtype, shape }, onListLength);
}

function readSizes(cursor: Cursor, from: number, to: number, sizes: number[]): void {
  for (let at = from; at < to; ) {
    const tag = checkedFieldAt(cursor, at, to);
    at = cursor.end;
    if (tag === SHAPE_DIM) sizes.push(readSize(cursor, cursor.start, at));
  }
}

function readSize(cursor: Cursor, from: number, to: number): number {
  let size = 0;
  for (let at = from; at < to; at = cursor.end) {
    if (checkedFieldAt(cursor, at, to) !== DIM_SIZE) continue;
    // A small integer where one will do, which gives every shape one representation in V8.
    size = cursor.low >= 0 && cursor.high === 0 ? cursor.low : cursor.int64();
  }
  return size;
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

/** `decodeTensor` for a message that has been decoded, as gRPC hands them over. */
export function fromTensorProto(proto: TensorProto): Tensor {
  const dtype = usableDType(proto.dtype);
  const shape = shapeFromProto(proto.tensorShape);
  if (!hasContent(proto.tensorContent, shape)) return decodeTensor(TENSOR.encode(proto));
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

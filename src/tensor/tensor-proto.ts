import type Long from 'long';
import { messageOf, TfwireError } from '../common/error.ts';
import { codec, enumName, type Init } from '../schema/codec.ts';
import { DataType, type TensorProto, type TensorShapeProto } from '../schema/generated/messages.ts';
import { type DType, dtypeById, dtypeByName } from './dtype.ts';
import { fromElements, storedElements } from './elements.ts';
import { shapeProblem } from './spec.ts';
import {
  bytesAt,
  contentOf,
  elementCount,
  fromContent,
  fromStrings,
  storedCount,
  stringsOf,
  type Tensor,
} from './tensor.ts';

const TENSOR = codec('tensorflow.TensorProto');
const RESOURCE = codec('tensorflow.ResourceHandleProto');
const VARIANT = codec('tensorflow.VariantTensorDataProto');

/** Reads a serialized TensorProto. The tensor may be a view of `bytes`. */
export function decodeTensor(bytes: Uint8Array): Tensor {
  let proto: TensorProto;
  try {
    proto = TENSOR.decode(bytes);
  } catch (cause) {
    throw new TfwireError('input', `not a TensorProto: ${messageOf(cause)}`, {
      hint: '`tfwire decode TensorProto` shows where it breaks, and `tfwire inspect` what else it could be',
      cause,
    });
  }
  return fromTensorProto(proto);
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
  const tensor = fromContent(dtype, shape, proto.tensorContent);
  if (dtype.message) checkMessages(tensor);
  return tensor;
}

/** Uses tensor_content, as TensorFlow's eager runtime does. */
export function toTensorProto(tensor: Tensor): Init<TensorProto> {
  return { dtype: tensor.dtype.id, tensorShape: shapeToProto(tensor.shape), tensorContent: contentOf(tensor) };
}

/** The shape of a tensor, so every size must be known. Like TensorFlow, this takes no notice of unknown_rank. */
export function shapeFromProto(proto: TensorShapeProto | null | undefined): number[] {
  const shape = proto ? proto.dim.map(({ size }) => size.toNumber()) : [];
  const problem = shapeProblem(shape);
  if (problem) throw new TfwireError('input', problem);
  return shape;
}

export function shapeToProto(shape: readonly number[]): Init<TensorShapeProto> {
  return { dim: shape.map((size) => ({ size })) };
}

function fromValueList(dtype: DType, shape: readonly number[], proto: TensorProto): Tensor {
  switch (dtype.list) {
    case 'stringVal':
      return fromStrings(shape, proto.stringVal, dtype);
    // These two lists do not repeat: the elements past their end are empty messages.
    case 'resourceHandleVal':
      return fromStrings(shape, [...proto.resourceHandleVal, {}].map(RESOURCE.encode), dtype);
    case 'variantVal':
      return fromStrings(shape, [...proto.variantVal, {}].map(VARIANT.encode), dtype);
    case 'boolVal':
      return fromElements(dtype, shape, proto.boolVal.map(Number));
    case 'int64Val':
    case 'uint64Val':
      return fromElements(dtype, shape, joinLongs(proto[dtype.list]));
    // These two lists hold bit patterns, not values.
    case 'halfVal':
      return { ...fromElements(dtypeByName('uint16'), shape, proto.halfVal), dtype };
    case 'float8Val':
      return { ...fromElements(dtypeByName('uint8'), shape, proto.float8Val), dtype };
    default:
      return fromElements(dtype, shape, proto[dtype.list]);
  }
}

function toValueList(tensor: Tensor): ArrayLike<unknown> {
  switch (tensor.dtype.list) {
    case 'stringVal':
      return stringsOf({ ...tensor, shape: [storedCount(tensor)] });
    case 'int64Val':
    case 'uint64Val':
      return Array.from<number | bigint, string>(storedElements(tensor), String);
    case 'halfVal':
      return storedElements({ ...tensor, dtype: dtypeByName('uint16') });
    case 'float8Val':
      return tensor.data;
    default:
      return storedElements(tensor);
  }
}

function checkMessages(tensor: Tensor): void {
  const element = tensor.dtype.kind === 'resource' ? RESOURCE : VARIANT;
  for (let index = 0; index < storedCount(tensor); index++) {
    try {
      element.decode(bytesAt(tensor, index));
    } catch (cause) {
      throw new TfwireError('input', `element ${index} is not a ${element.type.name}: ${messageOf(cause)}`, { cause });
    }
  }
}

function joinLongs(longs: readonly Long[]): BigInt64Array {
  const halves = new Int32Array(2 * longs.length);
  longs.forEach(({ low, high }, index) => {
    halves[2 * index] = low;
    halves[2 * index + 1] = high;
  });
  return new BigInt64Array(halves.buffer);
}

function unusableDType(id: number): TfwireError {
  if (id === DataType.DT_INVALID) return new TfwireError('input', 'the tensor has no dtype');
  const name = enumName(DataType, id);
  if (!name.endsWith('_REF')) return new TfwireError('input', `dtype ${id} is not one of TensorFlow's`);
  return new TfwireError('input', `${name} is the type of a reference in a graph, which a tensor cannot have`, {
    hint: `use ${name.replace(/_REF$/, '')}`,
  });
}

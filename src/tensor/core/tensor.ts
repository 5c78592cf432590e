import { TfwireError } from '../../base/error.ts';
import { MAX_EXPANDED_BYTES } from '../../base/limits.ts';
import { formatBytes, formatCount, plural } from '../../base/text.ts';
import { type DType, dtypeByName } from './dtype.ts';
import { formatSpec } from './spec.ts';
import { joinStringContent, splitStringContent, stringContentLength } from './string-content.ts';

export interface TensorSpec {
  readonly dtype: DType;
  readonly shape: readonly number[];
}

/**
 * An immutable tensor. It may store fewer elements than its shape has, though at least one unless it is empty.
 * The last stored element then stands for all the rest, so a huge constant takes no room.
 */
export interface Tensor extends TensorSpec {
  /** The stored elements, little-endian and row-major. Often a view of a message, at any alignment. */
  readonly data: Uint8Array;
  /** Where each stored element ends in `data`, for dtypes whose elements vary in length. */
  readonly ends: Uint32Array | undefined;
}

/** The tensor may be valid, but is past one of our limits. */
export class PastLimit extends TfwireError {
  constructor(message: string) {
    super('input', message);
  }
}

/** The most strings that are ever held as separate objects. */
const MAX_LISTED_STRINGS = 2 ** 22;

export function elementCount(shape: readonly number[]): number {
  let count = 1;
  for (const size of shape) count *= size;
  return count;
}

export function storedCount({ dtype, data, ends }: Tensor): number {
  return ends ? ends.length : data.length / dtype.byteSize;
}

/** The length of `contentOf(tensor)`, found without expanding anything. */
export function byteLengthOf({ dtype, shape, ends }: Tensor): number {
  return ends ? stringContentLength(ends, elementCount(shape)) : elementCount(shape) * dtype.byteSize;
}

/** Refuses a tensor that would take more than MAX_EXPANDED_BYTES once written out. */
export function checkExpandable(spec: TensorSpec, bytes: number): void {
  if (bytes <= MAX_EXPANDED_BYTES) return;
  throw new PastLimit(`${formatSpec(spec)} would expand to ${formatBytes(bytes)}, past the limit of 2 GiB`);
}

/** Views `bytes`, which are laid out as tensor_content is, as a tensor. */
export function fromContent(dtype: DType, shape: readonly number[], bytes: Uint8Array): Tensor {
  const count = elementCount(shape);
  if (dtype.byteSize === 0) {
    const { data, ends } = splitStringContent(bytes, count);
    return { dtype, shape, data, ends };
  }
  if (bytes.length !== count * dtype.byteSize) {
    const wanted = `${formatSpec({ dtype, shape })} takes ${plural(count * dtype.byteSize, 'byte')}`;
    throw new TfwireError('input', `${wanted}, but its content has ${formatCount(bytes.length)}`);
  }
  if (dtype.kind === 'bool') checkBools(bytes);
  return { dtype, shape, data: bytes, ends: undefined };
}

function checkBools(bytes: Uint8Array): void {
  for (let index = 0; index < bytes.length; index++) {
    if (bytes[index]! > 1) throw new TfwireError('input', `bool ${index} is stored as ${bytes[index]}, not as 0 or 1`);
  }
}

/** Every element, laid out as tensor_content is. A numeric tensor that is stored whole is not copied. */
export function contentOf(tensor: Tensor): Uint8Array {
  const { dtype, shape, data, ends } = tensor;
  const length = byteLengthOf(tensor);
  if (!ends && length === data.length) return data;
  checkExpandable(tensor, length);
  if (ends) return joinStringContent(data, ends, elementCount(shape));
  const content = Buffer.allocUnsafeSlow(length);
  content.set(data);
  return content.fill(data.subarray(-dtype.byteSize), data.length);
}

/** As in a TensorProto, a short list repeats its last string, an empty one means empty strings, and a surplus is cut. */
export function fromStrings(
  shape: readonly number[],
  strings: readonly Uint8Array[],
  dtype: DType = dtypeByName('string'),
): Tensor {
  const kept = (strings.length > 0 ? strings : [new Uint8Array()]).slice(0, elementCount(shape));
  const ends = new Uint32Array(kept.length);
  let length = 0;
  for (let index = 0; index < kept.length; index++) {
    length += kept[index]!.length;
    ends[index] = length;
  }
  checkExpandable({ dtype, shape }, length);
  if (kept.length === 1) return { dtype, shape, data: kept[0]!, ends };
  // Buffer.concat takes several times as long over many short strings.
  const data = Buffer.allocUnsafe(length);
  for (let index = 0; index < kept.length; index++) data.set(kept[index]!, index === 0 ? 0 : ends[index - 1]);
  return { dtype, shape, data, ends };
}

/** The bytes of the element at a row-major index: a string, a serialized message or a little-endian number. */
export function bytesAt(tensor: Tensor, index: number): Uint8Array {
  const { dtype, data, ends } = tensor;
  const stored = Math.min(index, storedCount(tensor) - 1);
  if (ends) return data.subarray(stored === 0 ? 0 : ends[stored - 1], ends[stored]);
  return data.subarray(stored * dtype.byteSize, (stored + 1) * dtype.byteSize);
}

/** Every element of a string tensor. Those of a resource or variant tensor are serialized messages. */
export function stringsOf(tensor: Tensor): Uint8Array[] {
  const length = elementCount(tensor.shape);
  if (length > MAX_LISTED_STRINGS) {
    throw new PastLimit(`${formatSpec(tensor)} is past the limit of ${plural(MAX_LISTED_STRINGS, 'string')}`);
  }
  return Array.from({ length }, (_, index) => bytesAt(tensor, index));
}

/** How many elements apart the neighbours along each axis are, in row-major order. */
export function stridesOf(shape: readonly number[]): number[] {
  const strides = new Array<number>(shape.length);
  if (shape.length > 0) strides[shape.length - 1] = 1;
  for (let axis = shape.length - 1; axis > 0; axis--) strides[axis - 1] = strides[axis]! * shape[axis]!;
  return strides;
}

/** A row-major index as one index an axis. */
export function unravel(index: number, shape: readonly number[]): number[] {
  return stridesOf(shape).map((stride, axis) => Math.floor(index / stride) % shape[axis]!);
}

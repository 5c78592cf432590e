import { bufferView } from '../../../../../base/bytes.ts';
import { formatBytes, formatCount } from '../../../../../base/text.ts';
import type { DType, Elements, NumberArray } from '../../../../../tensor/core/dtype.ts';
import { elementsOf, fromElements, isBig, lanesOf } from '../../../../../tensor/core/elements.ts';
import { formatShape, formatSpec, shapeProblem } from '../../../../../tensor/core/spec.ts';
import { elementCount, fromStrings, stringsOf, type Tensor } from '../../../../../tensor/core/tensor.ts';
import { exhausted, invalid } from '../../../errors.ts';
import { MAX_REQUEST_BYTES } from '../../../limits.ts';
import type { PartialShape } from '../../attrs.ts';
import { BOOL } from './dtypes.ts';

export type Shape = readonly number[];

/** The most indices or strings that an op holds one by one. */
const MAX_LISTED = 2 ** 22;

/** In one tensor. JavaScript's longest string is twice this. */
const MAX_TEXT_BYTES = 2 ** 28;

/** An empty axis counts as 1, since ops still loop over the other axes. */
function extentOf(shape: Shape): number {
  let extent = 1;
  for (const size of shape) extent *= size || 1;
  return extent;
}

/** Refuses a tensor that is too large to compute with, before any memory is taken for it. */
export function checkSize(dtype: DType, shape: Shape): void {
  if (dtype.byteSize === 0) checkListable(shape);
  if (extentOf(shape) * dtype.byteSize <= MAX_REQUEST_BYTES) return;
  throw exhausted(
    `an op to compute with tensors of up to ${formatBytes(MAX_REQUEST_BYTES)}`,
    `${formatSpec({ dtype, shape })} is larger.`,
  );
}

export function checkListable(shape: Shape): void {
  if (extentOf(shape) <= MAX_LISTED) return;
  throw exhausted(
    `an op to take ${formatCount(MAX_LISTED)} indices or strings`,
    `Shape ${formatShape(shape)} has more.`,
  );
}

export function checkTextBytes(bytes: number): void {
  if (bytes > MAX_TEXT_BYTES) throw exhausted(`an op to work on ${formatBytes(MAX_TEXT_BYTES)} of strings`);
}

/** Gives `shape` back, if a tensor can have it. */
export function validShape(shape: Shape): Shape {
  const negative = shape.find((size) => size < 0);
  const problem = negative === undefined ? shapeProblem(shape) : `Dimension ${negative} must be >= 0`;
  if (problem) throw invalid(problem);
  return shape;
}

const SMALL_BYTES = 2048;
const SLAB_BYTES = 8192;
let slab = new ArrayBuffer(SLAB_BYTES);
let slabUsed = 0;

/** Zeros. Small arrays share a buffer, since making one costs more than most small ops do. */
export function newArray<Array>(
  type: { BYTES_PER_ELEMENT: number; new (buffer: ArrayBuffer, offset: number, length: number): Array },
  length: number,
): Array {
  const bytes = length * type.BYTES_PER_ELEMENT;
  if (bytes > SMALL_BYTES) return new type(new ArrayBuffer(bytes), 0, length);
  if (slabUsed + bytes > SLAB_BYTES) {
    slab = new ArrayBuffer(SLAB_BYTES);
    slabUsed = 0;
  }
  const array = new type(slab, slabUsed, length);
  slabUsed += (bytes + 7) & ~7;
  return array;
}

/** Zeros for a result, laid out as `valuesOf` gives them. */
export function newValues(dtype: DType, shape: Shape): Elements {
  checkSize(dtype, shape);
  return newArray<Elements>(dtype.narrow ? Float32Array : dtype.storage, elementCount(shape) * lanesOf(dtype));
}

/** Like `newValues`, for sums: floats are doubles, so that a long sum does not drift. */
export function newTotals(dtype: DType, shape: Shape): Elements {
  if (dtype.kind !== 'float' && dtype.kind !== 'complex') return newValues(dtype, shape);
  checkSize(dtype, shape);
  return newArray(Float64Array, elementCount(shape) * lanesOf(dtype));
}

const VALUES = Symbol('values');

/** A tensor that keeps its `valuesOf`, since making that typed array costs more than a small op does. */
type ViewedTensor = Tensor & { [VALUES]?: Elements };

/** Every value of a numeric tensor, not to be written to. Narrow floats are float32, and complex parts interleave. */
export function valuesOf(tensor: ViewedTensor): Elements {
  const known = tensor[VALUES];
  if (known) return known;
  checkSize(tensor.dtype, tensor.shape);
  const values = elementsOf(tensor);
  if (values.byteLength <= SMALL_BYTES) tensor[VALUES] = values;
  return values;
}

/** Like `valuesOf`, with 64-bit integers rounded to doubles. */
export function numbersOf(tensor: Tensor): NumberArray {
  const values = valuesOf(tensor);
  return isBig(values) ? Float64Array.from(values, Number) : values;
}

/** Takes over `values`, which hold every element. */
export function toTensor(dtype: DType, shape: Shape, values: Elements): ViewedTensor {
  if (values instanceof dtype.storage && !dtype.narrow) {
    const data = new Uint8Array(values.buffer, values.byteOffset, values.byteLength);
    // A unary op on a repeated element gives that one element.
    if (values.length !== elementCount(shape) * lanesOf(dtype)) return { dtype, shape, data, ends: undefined };
    return { dtype, shape, data, ends: undefined, [VALUES]: values };
  }
  if (dtype.storage !== Float32Array) return fromElements(dtype, shape, values);
  const rounded = newArray(Float32Array, values.length);
  rounded.set(values as NumberArray);
  return toTensor(dtype, shape, rounded);
}

/** A tensor of one value, which takes no room whatever its shape. */
export function constant(dtype: DType, value: number, shape: Shape = []): Tensor {
  if (dtype.byteSize === 0) return fromStrings(shape, [], dtype);
  return fromElements(dtype, shape, dtype.kind === 'complex' ? [value, 0] : [value]);
}

export function vector(dtype: DType, values: readonly number[]): Tensor {
  return fromElements(dtype, [values.length], values);
}

const [FALSE, TRUE] = [constant(BOOL, 0), constant(BOOL, 1)];

export function boolScalar(value: boolean): Tensor {
  return value ? TRUE : FALSE;
}

/** The same elements. A shape with more of them repeats the last. */
export function withShape(tensor: Tensor, shape: Shape): Tensor {
  const { dtype, data, ends } = tensor;
  return elementCount(shape) === 0 ? constant(dtype, 0, shape) : { dtype, shape, data, ends };
}

/** `name` is the input's, for the error. */
export function checkRank(tensor: Tensor, name: string, least: number, most = least): Tensor {
  const { shape } = tensor;
  if (shape.length >= least && shape.length <= most) return tensor;
  const range = most === Infinity ? `at least ${least}` : least === most ? least : `${least} to ${most}`;
  throw invalid(
    `${name} must ${most === 0 ? 'be a scalar' : `have rank ${range}`}, but has shape ${formatShape(shape)}`,
  );
}

/** The elements of an integer tensor of any shape. */
export function indicesOf(tensor: Tensor): number[] {
  checkListable(tensor.shape);
  const values = valuesOf(tensor);
  const indices = new Array<number>(values.length);
  for (let at = 0; at < values.length; at++) indices[at] = Number(values[at]);
  return indices;
}

export function listOf(tensor: Tensor, name: string): number[] {
  return indicesOf(checkRank(tensor, name, 1));
}

export function scalarOf(tensor: Tensor, name: string): number {
  return Number(valuesOf(checkRank(tensor, name, 0))[0]);
}

/** For the inputs that TensorFlow takes in any shape of one element. */
export function onlyValueOf(tensor: Tensor, name: string): number {
  if (elementCount(tensor.shape) === 1) return Number(valuesOf(tensor)[0]);
  throw invalid(`${name} must have a single value, but has shape ${formatShape(tensor.shape)}`);
}

/** An axis of a tensor of this rank, which counts from the end when negative. */
export function axisIn(rank: number, axis: number): number {
  if (axis < -rank || axis >= rank) throw invalid(`Expected an axis in the range [${-rank}, ${rank}), but got ${axis}`);
  return axis < 0 ? axis + rank : axis;
}

export function checkIndices(indices: readonly number[], size: number, name = 'indices'): void {
  const at = indices.findIndex((index) => index < 0 || index >= size);
  if (at >= 0) throw invalid(`${name}[${at}] = ${indices[at]} is not in [0, ${size})`);
}

export function bytesOf(tensor: Tensor): Uint8Array[] {
  checkListable(tensor.shape);
  const strings = stringsOf(tensor);
  checkTextBytes(strings.reduce((total, { length }) => total + length, 0));
  return strings;
}

/** `latin1` keeps bytes that are no UTF-8. */
export function textsOf(tensor: Tensor, encoding: 'utf8' | 'latin1' = 'utf8'): string[] {
  return bytesOf(tensor).map((bytes) => bufferView(bytes).toString(encoding));
}

export function textOf(tensor: Tensor, name: string): string {
  return textsOf(checkRank(tensor, name, 0))[0]!;
}

export function fromTexts(shape: Shape, texts: readonly string[], encoding: 'utf8' | 'latin1' = 'utf8'): Tensor {
  return fromStrings(
    shape,
    texts.map((text) => Buffer.from(text, encoding)),
  );
}

/** One value for each element of any dtype, such that `===` compares them as TensorFlow does. */
export function keysOf(tensor: Tensor): ArrayLike<number | bigint | string> {
  if (tensor.ends) return textsOf(tensor, 'latin1');
  if (tensor.dtype.kind !== 'complex') return valuesOf(tensor);
  checkListable(tensor.shape);
  const parts = numbersOf(tensor);
  return Array.from({ length: parts.length / 2 }, (_, at) => {
    const [re, im] = [parts[2 * at], parts[2 * at + 1]];
    return Number.isNaN(re) || Number.isNaN(im) ? Number.NaN : `${re},${im}`;
  });
}

/** How many of the `sorted` numbers are not above `value`. */
export function countUpTo(sorted: ArrayLike<number>, value: number): number {
  let low = 0;
  for (let high = sorted.length; low < high; ) {
    const middle = (low + high) >>> 1;
    if (value < sorted[middle]!) high = middle;
    else low = middle + 1;
  }
  return low;
}

export function isZeroKey(key: number | bigint | string): boolean {
  return key === 0 || key === 0n || key === '0,0';
}

export function fitsShape(partial: PartialShape, shape: Shape): boolean {
  return (
    !partial || (partial.length === shape.length && partial.every((size, axis) => size < 0 || size === shape[axis]))
  );
}

export function formatPartialShape(shape: Shape): string {
  return formatShape(shape).replaceAll('-1', '?');
}

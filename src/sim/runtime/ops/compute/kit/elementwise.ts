import type { DType, Elements, NumberArray } from '../../../../../tensor/core/dtype.ts';
import { fromElements, isBig, lanesOf, storedElements } from '../../../../../tensor/core/elements.ts';
import { formatShape, sameShape } from '../../../../../tensor/core/spec.ts';
import { elementCount, storedCount, type Tensor } from '../../../../../tensor/core/tensor.ts';
import { invalid } from '../../../errors.ts';
import * as complex from './complex.ts';
import { FLOAT32 } from './dtypes.ts';
import { broadcastShape, eachElement, forEachBroadcastRun, type Run } from './strides.ts';
import { checkSize, newValues, toTensor, valuesOf } from './values.ts';

/**
 * A function of one or two numbers, for each kind of number that its ops have kernels for. Storing a result in its
 * typed array rounds or wraps it as C++ would.
 */
export interface Operation {
  float?(x: number, y: number): number;
  /** For integers of any width, which is `bits`. */
  integer?(x: bigint, y: bigint, bits: number): bigint;
  /** A quicker `integer`, for bools and integers of up to 32 bits. */
  small?(x: number, y: number): number;
  complex?(x: complex.Complex, y: complex.Complex): complex.Complex;
}

const sum = (x: number, y: number) => x + y;
const difference = (x: number, y: number) => x - y;

export const ADD: Operation = { float: sum, small: sum, integer: (x, y) => x + y, complex: complex.add };
export const SUBTRACT: Operation = {
  float: difference,
  small: difference,
  integer: (x, y) => x - y,
  complex: complex.subtract,
};
// The product of two 32-bit integers does not fit a double.
export const MULTIPLY: Operation = {
  float: (x, y) => x * y,
  small: Math.imul,
  integer: (x, y) => x * y,
  complex: complex.multiply,
};
export const DIVIDE: Operation = { float: (x, y) => x / y, integer: (x, y) => x / divisor(y), complex: complex.divide };
export const MAXIMUM: Operation = { float: Math.max, small: Math.max, integer: (x, y) => (x - y < 0n ? y : x) };
export const MINIMUM: Operation = { float: Math.min, small: Math.min, integer: (x, y) => (x - y < 0n ? x : y) };
export const SQUARE_ROOT: Operation = { float: Math.sqrt, complex: complex.sqrt };
const CONJUGATE: Operation = { complex: complex.conjugate };

export function divisor(y: bigint): bigint {
  if (y === 0n) throw invalid('Integer division by zero');
  return y;
}

/** Sets `out` to `operation` of `xs` and `ys`, a run at a time. `out` may be `xs`, which makes it accumulate. */
export function runOf(operation: Operation, dtype: DType, out: Elements, xs: Elements, ys: Elements): Run {
  if (isBig(out)) {
    return eachElement((at, i, j) => {
      out[at] = operation.integer!(xs[i] as bigint, ys[j] as bigint, 64);
    });
  }
  const p = xs as NumberArray;
  const q = ys as NumberArray;
  if (dtype.kind === 'float') return floatRun(operation, out, p, q);
  if (dtype.kind === 'complex') {
    return eachElement((at, i, j) => {
      [out[2 * at], out[2 * at + 1]] = operation.complex!([p[2 * i]!, p[2 * i + 1]!], [q[2 * j]!, q[2 * j + 1]!]);
    });
  }
  const apply =
    operation.small ?? ((x, y) => Number(BigInt.asIntN(32, operation.integer!(BigInt(x), BigInt(y), dtype.bits))));
  return (count, at, step, i, iStep, j, jStep) => {
    for (; count > 0; count--, at += step, i += iStep, j += jStep) out[at] = apply(p[i]!, q[j]!);
  };
}

/** Training is mostly these four operations, and a loop of their own is several times as quick as a call an element. */
function floatRun(operation: Operation, out: NumberArray, xs: NumberArray, ys: NumberArray): Run {
  const apply = operation.float!;
  // biome-ignore format: the loops differ in one sign, which shows when each is a line
  return (count, at, step, i, iStep, j, jStep) => {
    if (operation === ADD) for (; count > 0; count--, at += step, i += iStep, j += jStep) out[at] = xs[i]! + ys[j]!;
    else if (operation === SUBTRACT) for (; count > 0; count--, at += step, i += iStep, j += jStep) out[at] = xs[i]! - ys[j]!;
    else if (operation === MULTIPLY) for (; count > 0; count--, at += step, i += iStep, j += jStep) out[at] = xs[i]! * ys[j]!;
    else if (operation === DIVIDE) for (; count > 0; count--, at += step, i += iStep, j += jStep) out[at] = xs[i]! / ys[j]!;
    else for (; count > 0; count--, at += step, i += iStep, j += jStep) out[at] = apply(xs[i]!, ys[j]!);
  };
}

/** Applies an operation of one number. A repeated last element stays one element. */
export function map(operation: Operation, x: Tensor): Tensor {
  const count = storedCount(x);
  const xs = count === elementCount(x.shape) ? valuesOf(x) : storedElements(x);
  const out = newValues(x.dtype, [count]);
  runOf(operation, x.dtype, out, xs, xs)(count, 0, 1, 0, 1, 0, 1);
  return toTensor(x.dtype, x.shape, out);
}

/** Element by element, with numpy's broadcasting. The two tensors have one dtype. */
export function combine(operation: Operation, x: Tensor, y: Tensor): Tensor {
  const isPlain = y.shape.length === 0 || sameShape(x.shape, y.shape);
  const shape = isPlain ? x.shape : broadcastShape(x.shape, y.shape);
  const out = newValues(x.dtype, shape);
  const run = runOf(operation, x.dtype, out, valuesOf(x), valuesOf(y));
  if (isPlain) run(elementCount(shape), 0, 1, 0, 1, 0, y.shape.length === 0 ? 0 : 1);
  else forEachBroadcastRun(shape, x.shape, y.shape, run);
  return toTensor(x.dtype, shape, out);
}

export const add = (x: Tensor, y: Tensor): Tensor => combine(ADD, x, y);
export const subtract = (x: Tensor, y: Tensor): Tensor => combine(SUBTRACT, x, y);
export const multiply = (x: Tensor, y: Tensor): Tensor => combine(MULTIPLY, x, y);
export const divide = (x: Tensor, y: Tensor): Tensor => combine(DIVIDE, x, y);
export const conjugate = (x: Tensor): Tensor => (x.dtype.kind === 'complex' ? map(CONJUGATE, x) : x);

/** `what` names the two, for the error. */
export function checkSameShape(x: Tensor, y: Tensor, what = 'The inputs'): void {
  if (sameShape(x.shape, y.shape)) return;
  throw invalid(`${what} must have the same shape: ${formatShape(x.shape)} != ${formatShape(y.shape)}`);
}

/** TensorFlow makes these from a float32, which rounds twice. */
const VIA_FLOAT32 = ['float16', 'bfloat16'];

/** Converts between numeric dtypes. A complex number becomes a real one by losing its imaginary part. */
export function cast(tensor: Tensor, dtype: DType): Tensor {
  if (tensor.dtype === dtype) return tensor;
  const [from, to] = [lanesOf(tensor.dtype), lanesOf(dtype)];
  const via = VIA_FLOAT32.includes(dtype.name) || (dtype.name === 'complex64' && from === 1) ? FLOAT32 : tensor.dtype;
  if (via !== tensor.dtype) return cast(cast(tensor, via), dtype);
  const count = storedCount(tensor);
  checkSize(dtype, [count]);
  const values = storedElements(tensor);
  if (from === to) return fromElements(dtype, tensor.shape, values);
  const reals = new Float64Array(count * to);
  for (let index = 0; index < count; index++) reals[index * to] = Number(values[index * from]);
  return fromElements(dtype, tensor.shape, reals);
}

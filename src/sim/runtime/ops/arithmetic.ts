import { type DType, dtypeByName, type ElementsConstructor } from '../../../tensor/core/dtype.ts';
import { elementsOf, fromElements, isBig } from '../../../tensor/core/elements.ts';
import { formatShape } from '../../../tensor/core/spec.ts';
import { elementCount, type Tensor } from '../../../tensor/core/tensor.ts';
import { invalid } from '../errors.ts';
import type { Allowance } from '../state/memory.ts';

/** The dtypes that TensorFlow's arithmetic takes, in the order it lists them. */
export const NUMBER_DTYPES: readonly DType[] =
  'bfloat16 float16 float32 float64 uint8 uint16 uint32 uint64 int8 int16 int32 int64 complex64 complex128'
    .split(' ')
    .map(dtypeByName);

/** One operation for each kind of number. Storing a result in its typed array rounds or wraps it as C++ would. */
export interface Arithmetic {
  float(x: number, y: number): number;
  int(x: number, y: number): number;
  big(x: bigint, y: bigint): bigint;
  /** (a + bi) with (c + di). */
  complex(a: number, b: number, c: number, d: number): readonly [number, number];
}

export const ADD: Arithmetic = {
  float: (x, y) => x + y,
  int: (x, y) => x + y,
  big: (x, y) => x + y,
  complex: (a, b, c, d) => [a + c, b + d],
};

export const SUBTRACT: Arithmetic = {
  float: (x, y) => x - y,
  int: (x, y) => x - y,
  big: (x, y) => x - y,
  complex: (a, b, c, d) => [a - c, b - d],
};

export const MULTIPLY: Arithmetic = {
  float: (x, y) => x * y,
  // The product of two 32-bit integers does not fit a double.
  int: Math.imul,
  big: (x, y) => x * y,
  complex: (a, b, c, d) => [a * c - b * d, a * d + b * c],
};

/** These two take only a shape from their right operand. */
export const LEFT: Arithmetic = { float: (x) => x, int: (x) => x, big: (x) => x, complex: (a, b) => [a, b] };
export const NEGATE_LEFT: Arithmetic = {
  float: (x) => -x,
  int: (x) => -x,
  big: (x) => -x,
  complex: (a, b) => [-a, -b],
};

/** Element by element, with numpy's broadcasting. The two tensors have one dtype. */
export function combine(arithmetic: Arithmetic, x: Tensor, y: Tensor, allowance: Allowance): Tensor {
  const { dtype } = x;
  const shape = broadcastShape(x.shape, y.shape);
  const count = elementCount(shape);
  if (count === 0) return fromElements(dtype, shape, []);
  allowance.spendBytes(count * dtype.byteSize);

  const [xs, ys] = [elementsOf(x), elementsOf(y)];
  const result = new (xs.constructor as ElementsConstructor)(dtype.kind === 'complex' ? 2 * count : count);
  if (isBig(result)) {
    forEachPair(shape, x.shape, y.shape, (at, i, j) => {
      result[at] = arithmetic.big(xs[i] as bigint, ys[j] as bigint);
    });
  } else if (dtype.kind === 'complex') {
    const [p, q] = [xs as Float64Array, ys as Float64Array];
    forEachPair(shape, x.shape, y.shape, (at, i, j) => {
      [result[2 * at], result[2 * at + 1]] = arithmetic.complex(p[2 * i]!, p[2 * i + 1]!, q[2 * j]!, q[2 * j + 1]!);
    });
  } else {
    const apply = dtype.kind === 'float' ? arithmetic.float : arithmetic.int;
    forEachPair(shape, x.shape, y.shape, (at, i, j) => {
      result[at] = apply(xs[i] as number, ys[j] as number);
    });
  }
  return fromElements(dtype, shape, result);
}

function broadcastShape(x: readonly number[], y: readonly number[]): number[] {
  const length = Math.max(x.length, y.length);
  return Array.from({ length }, (_, axis) => {
    const [a = 1, b = 1] = [x.at(axis - length), y.at(axis - length)];
    if (a !== b && a !== 1 && b !== 1) throw invalid(`Incompatible shapes: ${formatShape(x)} vs. ${formatShape(y)}`);
    return a === 1 ? b : a;
  });
}

/** Visits each index of `shape` in order, with the indices of the two operands that meet there. */
function forEachPair(
  shape: readonly number[],
  x: readonly number[],
  y: readonly number[],
  visit: (at: number, i: number, j: number) => void,
): void {
  const stride = (operand: readonly number[], fromEnd: number) =>
    (operand.at(fromEnd) ?? 1) === 1 ? 0 : elementCount(operand.slice(operand.length + fromEnd + 1));
  const axes = shape
    .map((size, axis) => ({ size, x: stride(x, axis - shape.length), y: stride(y, axis - shape.length) }))
    .filter(({ size }) => size > 1);
  let at = 0;
  const walk = (depth: number, i: number, j: number): void => {
    const axis = axes[depth] ?? { size: 1, x: 0, y: 0 };
    const innermost = depth >= axes.length - 1;
    for (let index = 0; index < axis.size; index++) {
      if (innermost) visit(at++, i + index * axis.x, j + index * axis.y);
      else walk(depth + 1, i + index * axis.x, j + index * axis.y);
    }
  };
  walk(0, 0, 0);
}

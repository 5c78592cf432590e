import type { DType, Elements } from '../../../../../tensor/core/dtype.ts';
import { isBig } from '../../../../../tensor/core/elements.ts';
import { elementCount, type Tensor } from '../../../../../tensor/core/tensor.ts';
import { invalid } from '../../../errors.ts';
import { ADD, MAXIMUM, MINIMUM, MULTIPLY, type Operation, runOf } from './elementwise.ts';
import { broadcastView, forEachRun, wholeView } from './strides.ts';
import { axisIn, newTotals, type Shape, toTensor, valuesOf } from './values.ts';

/** An operation that folds any number of elements into one. */
export interface Reduction {
  readonly operation: Operation;
  /** What no elements reduce to. An infinity stands for that end of an integer dtype's range. */
  readonly identity: number;
}

export const SUM: Reduction = { operation: ADD, identity: 0 };
export const PRODUCT: Reduction = { operation: MULTIPLY, identity: 1 };
export const MAX: Reduction = { operation: MAXIMUM, identity: -Infinity };
export const MIN: Reduction = { operation: MINIMUM, identity: Infinity };

/** Totals of this shape that each hold `value`. */
export function startTotals(dtype: DType, shape: Shape, value: number): Elements {
  const totals = newTotals(dtype, shape);
  if (value === 0) return totals;
  if (dtype.kind === 'complex') return (totals as Float64Array).map((_, at) => (at % 2 === 0 ? value : 0));
  const start = dtype.kind === 'float' || Number.isFinite(value) ? value : endOfRange(dtype, value > 0);
  return isBig(totals) ? totals.fill(BigInt(start)) : totals.fill(Number(start));
}

function endOfRange({ kind, bits }: DType, upper: boolean): bigint {
  if (kind === 'uint') return upper ? 2n ** BigInt(bits) - 1n : 0n;
  return upper ? 2n ** BigInt(bits - 1) - 1n : -(2n ** BigInt(bits - 1));
}

/** Each of `axes` counted from the front, with none given twice. */
export function distinctAxes(rank: number, axes: readonly number[]): number[] {
  const fromFront = axes.map((axis) => axisIn(rank, axis));
  if (new Set(fromFront).size < axes.length) throw invalid(`Axes [${axes}] name a dimension more than once`);
  return fromFront;
}

export function reducedShape(shape: Shape, axes: readonly number[], keepAxes: boolean): Shape {
  return keepAxes
    ? shape.map((size, axis) => (axes.includes(axis) ? 1 : size))
    : shape.filter((_, axis) => !axes.includes(axis));
}

/** The totals over `axes`, not yet rounded to the tensor's dtype. */
export function totalsOver({ operation, identity }: Reduction, tensor: Tensor, axes: readonly number[]): Elements {
  const { dtype, shape } = tensor;
  const kept = reducedShape(shape, axes, true);
  const totals = startTotals(dtype, kept, identity);
  const view = broadcastView(kept, shape.length);
  forEachRun(shape, view, view, wholeView(shape), runOf(operation, dtype, totals, totals, valuesOf(tensor)));
  return totals;
}

export function reduce(reduction: Reduction, tensor: Tensor, axes: readonly number[], keepAxes = false): Tensor {
  return toTensor(tensor.dtype, reducedShape(tensor.shape, axes, keepAxes), totalsOver(reduction, tensor, axes));
}

/** Folds each row of `rows` into the row of `totals` that `targets` names. A negative target drops the row. */
export function foldRows(operation: Operation, totals: Elements, rows: Tensor, targets: readonly number[]): void {
  const size = elementCount(rows.shape) / targets.length;
  const run = runOf(operation, rows.dtype, totals, totals, valuesOf(rows));
  targets.forEach((target, row) => {
    if (target >= 0) run(size, target * size, 1, target * size, 1, row * size, 1);
  });
}

/** How many elements come before an axis, along it, and after it. */
export function aroundAxis(shape: Shape, axis: number): [outer: number, size: number, inner: number] {
  return [elementCount(shape.slice(0, axis)), shape[axis]!, elementCount(shape.slice(axis + 1))];
}

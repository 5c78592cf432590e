import type { DType, Elements, NumberArray } from '../../../../../tensor/core/dtype.ts';
import { formatShape } from '../../../../../tensor/core/spec.ts';
import { elementCount, type Tensor } from '../../../../../tensor/core/tensor.ts';
import { invalid } from '../../../errors.ts';
import type { Environment } from '../../op.ts';
import { type Computed, inRounds } from './define.ts';
import { ADD, MULTIPLY, runOf } from './elementwise.ts';
import { transpose } from './rearrange.ts';
import { broadcastShape, broadcastView } from './strides.ts';
import { newTotals, newValues, type Shape, toTensor, valuesOf } from './values.ts';

/** About a millisecond's work. */
const MULTIPLICATIONS_PER_ROUND = 2 ** 19;

/** Multiplies the matrices in the last two axes, and broadcasts over the others. */
export function multiplyMatrices(
  a: Tensor,
  b: Tensor,
  transposeA: boolean,
  transposeB: boolean,
  env: Environment,
): Computed {
  // Each result is then a dot product of two rows, which lie in order in memory.
  const left = transposeA ? swapLastAxes(a) : a;
  const right = transposeB ? b : swapLastAxes(b);
  const [rows, depth] = left.shape.slice(-2) as [number, number];
  const [columns, rightDepth] = right.shape.slice(-2) as [number, number];
  if (depth !== rightDepth)
    throw invalid(`Matrix size-incompatible: In[0]: ${formatShape(a.shape)}, In[1]: ${formatShape(b.shape)}`);
  const [leftBatch, rightBatch] = [a.shape.slice(0, -2), b.shape.slice(0, -2)];
  const batch = broadcastShape(leftBatch, rightBatch);
  const shape = [...batch, rows, columns];
  const out = a.dtype.kind === 'float' ? newValues(a.dtype, shape) : newTotals(a.dtype, shape);
  const dotRow = (a.dtype.kind === 'float' ? floatDots : anyDots)(
    out,
    valuesOf(left),
    valuesOf(right),
    columns,
    depth,
    a.dtype,
  );
  const [leftAt, rightAt] = [matrixFinder(leftBatch, batch), matrixFinder(rightBatch, batch)];
  const fillRows = (from: number, to: number) => {
    for (let row = from; row < to; row++) {
      const matrix = Math.floor(row / rows);
      dotRow(row * columns, (leftAt(matrix) * rows + (row % rows)) * depth, rightAt(matrix) * columns * depth);
    }
  };
  const rowsPerRound = Math.ceil(MULTIPLICATIONS_PER_ROUND / (columns * depth + 1));
  return inRounds(env, elementCount(batch) * rows, rowsPerRound, fillRows, () => toTensor(a.dtype, shape, out));
}

/** For each place in `batch`, which matrix of an operand is broadcast to it. */
function matrixFinder(own: Shape, batch: Shape): (place: number) => number {
  const { strides } = broadcastView(own, batch.length);
  return (place) => {
    let matrix = 0;
    for (let axis = batch.length - 1; axis >= 0; place = Math.floor(place / batch[axis--]!))
      matrix += (place % batch[axis]!) * strides[axis]!;
    return matrix;
  };
}

function swapLastAxes(tensor: Tensor): Tensor {
  const { length } = tensor.shape;
  return transpose(tensor, [...tensor.shape.keys()].toSpliced(-2, 2, length - 1, length - 2));
}

/** Fills the row of the result at `at`, from the row of the left matrix at `i` and the right matrix at `j`. */
type DotRow = (at: number, i: number, j: number) => void;

function floatDots(out: Elements, left: Elements, right: Elements, columns: number, depth: number): DotRow {
  return (at, i, j) =>
    dotFloats(out as NumberArray, at, left as NumberArray, i, right as NumberArray, j, columns, depth);
}

function dotFloats(
  out: NumberArray,
  at: number,
  xs: NumberArray,
  i: number,
  ys: NumberArray,
  j: number,
  columns: number,
  depth: number,
): void {
  const end = at + columns;
  // Four sums at once share each load of the left row, and do not wait for one another.
  for (; at + 4 <= end; at += 4, j += 4 * depth) {
    let first = 0;
    let second = 0;
    let third = 0;
    let fourth = 0;
    for (let k = 0; k < depth; k++) {
      const x = xs[i + k]!;
      first += x * ys[j + k]!;
      second += x * ys[j + depth + k]!;
      third += x * ys[j + 2 * depth + k]!;
      fourth += x * ys[j + 3 * depth + k]!;
    }
    out[at] = first;
    out[at + 1] = second;
    out[at + 2] = third;
    out[at + 3] = fourth;
  }
  for (; at < end; at++, j += depth) {
    let sum = 0;
    for (let k = 0; k < depth; k++) sum += xs[i + k]! * ys[j + k]!;
    out[at] = sum;
  }
}

function anyDots(out: Elements, left: Elements, right: Elements, columns: number, depth: number, dtype: DType): DotRow {
  const products = newTotals(dtype, [depth]);
  const multiply = runOf(MULTIPLY, dtype, products, left, right);
  const add = runOf(ADD, dtype, out, out, products);
  return (at, i, j) => {
    for (let column = 0; column < columns; column++) {
      multiply(depth, 0, 1, i, 1, j + column * depth, 1);
      add(depth, at + column, 0, at + column, 0, 0, 1);
    }
  };
}

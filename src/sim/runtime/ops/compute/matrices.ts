import { formatShape, sameShape } from '../../../../tensor/core/spec.ts';
import { elementCount, type Tensor } from '../../../../tensor/core/tensor.ts';
import { invalid } from '../../errors.ts';
import { attr } from '../attrs.ts';
import type { Environment, Op } from '../op.ts';
import { einsum } from './einsum.ts';
import { type Computed, op } from './kit/define.ts';
import {
  INDEX_TYPE_INT64,
  INDICES,
  INDICES_AND_INT16,
  INEXACT,
  NUMBER_OR_BOOL_TYPE,
  SIGNED,
  typeWithKernels,
  UINT8,
  UNSIGNED,
} from './kit/dtypes.ts';
import { cast, conjugate } from './kit/elementwise.ts';
import { multiplyMatrices } from './kit/matrix.ts';
import { cellsOf, TensorBuilder } from './kit/rearrange.ts';
import { checkRank, indicesOf, type Shape, scalarOf } from './kit/values.ts';

const KERNELS = [...INEXACT, ...INDICES_AND_INT16];
const BATCH_ATTRS = {
  adj_x: attr.bool(false),
  adj_y: attr.bool(false),
  grad_x: attr.bool(false),
  grad_y: attr.bool(false),
};
const DIAGONAL_ATTRS = {
  T: NUMBER_OR_BOOL_TYPE,
  align: attr.choice('RIGHT_LEFT', 'LEFT_RIGHT', 'LEFT_LEFT', 'RIGHT_RIGHT'),
};
const MIXED_TYPE = attr.type([...INEXACT, ...SIGNED, UINT8]);

function multiplyBatches(
  x: Tensor,
  y: Tensor,
  { adj_x, adj_y }: { adj_x: boolean; adj_y: boolean },
  env: Environment,
): Computed {
  checkRank(x, 'x', 2, Infinity);
  checkRank(y, 'y', 2, Infinity);
  return multiplyMatrices(adj_x ? conjugate(x) : x, adj_y ? conjugate(y) : y, adj_x, adj_y, env);
}

/** The lowest and the highest of some diagonals, of which the main one is 0. */
type Band = readonly [lower: number, upper: number];

function bandIn(k: Tensor): Band {
  const band = indicesOf(checkRank(k, 'k', 0, 1));
  if (band.length < 1 || band.length > 2) throw invalid(`k must have one or two elements, but has ${band.length}`);
  return [band[0]!, band.at(-1)!];
}

/** Matrices that have `diagonals` from the `upper` one down to the `lower` one, and `padding` elsewhere. */
function fromDiagonals(
  diagonals: Tensor,
  [lower, upper]: Band,
  [rows, columns]: [number, number],
  padding: Tensor,
  align: string,
): Tensor {
  const count = upper - lower + 1;
  const length = diagonals.shape.at(-1)!;
  if (count < 1 || (count > 1 && diagonals.shape.at(-2) !== count)) {
    throw invalid(`Shape ${formatShape(diagonals.shape)} does not hold the diagonals from ${lower} to ${upper}`);
  }
  const [leastRows, leastColumns] = [length - Math.min(upper, 0), length + Math.max(lower, 0)];
  const side = Math.max(leastRows, leastColumns);
  if (rows === -1 && columns === -1) [rows, columns] = [side, side];
  if (rows === -1) rows = leastRows;
  if (columns === -1) columns = leastColumns;
  if (rows < leastRows || columns < leastColumns || (rows > leastRows && columns > leastColumns)) {
    throw invalid(`Diagonals ${lower} to ${upper} of length ${length} do not fit ${rows} rows and ${columns} columns`);
  }
  const batch = diagonals.shape.slice(0, count > 1 ? -2 : -1);
  const builder = TensorBuilder.from(checkRank(padding, 'padding_value', 0), [...batch, rows, columns]);
  const cells = cellsOf(diagonals);
  forEachDiagonal(builder.shape, [lower, upper], length, align, (size, inMatrix, inList) =>
    builder.copy(cells, size, inMatrix, inList, columns + 1),
  );
  return builder.finish();
}

function toDiagonals(matrices: Tensor, [lower, upper]: Band, padding: Tensor, align: string): Tensor {
  const [rows, columns] = checkRank(matrices, 'input', 2, Infinity).shape.slice(-2) as [number, number];
  if (lower > upper || [lower, upper].some((k) => k !== 0 && (k <= -rows || k >= columns))) {
    throw invalid(`Shape ${formatShape(matrices.shape)} has no diagonals from ${lower} to ${upper}`);
  }
  const length = Math.min(rows + Math.min(upper, 0), columns - Math.max(lower, 0));
  const shape = [...matrices.shape.slice(0, -2), ...(lower < upper ? [upper - lower + 1] : []), length];
  const [builder, cells] = [TensorBuilder.from(checkRank(padding, 'padding_value', 0), shape), cellsOf(matrices)];
  forEachDiagonal(matrices.shape, [lower, upper], length, align, (size, inMatrix, inList) =>
    builder.copy(cells, size, inList, inMatrix, 1, columns + 1),
  );
  return builder.finish();
}

/** Gives each diagonal's size, and where it starts in the matrices and in a list of diagonals that are padded to `length`. */
function forEachDiagonal(
  shape: Shape,
  [lower, upper]: Band,
  length: number,
  align: string,
  visit: (size: number, inMatrix: number, inList: number) => void,
): void {
  const [rows, columns] = shape.slice(-2) as [number, number];
  const count = upper - lower + 1;
  for (let at = 0; at < elementCount(shape.slice(0, -2)) * count; at++) {
    const k = upper - (at % count);
    const size = Math.min(rows + Math.min(k, 0), columns - Math.max(k, 0));
    const isLeft = (k >= 0 && align.startsWith('LEFT')) || (k <= 0 && align.endsWith('LEFT'));
    const start = Math.floor(at / count) * rows * columns + (k < 0 ? -k * columns : k);
    visit(size, start, at * length + (isLeft ? 0 : length - size));
  }
}

export const MATRIX_OPS: Record<string, Op> = {
  MatMul: op(
    'The product of two matrices',
    'a: T, b: T -> product: T',
    {
      transpose_a: attr.bool(false),
      transpose_b: attr.bool(false),
      T: typeWithKernels([...INEXACT, ...INDICES, ...UNSIGNED], KERNELS),
      grad_a: attr.bool(false),
      grad_b: attr.bool(false),
    },
    ([a, b], { transpose_a, transpose_b }, { env }) =>
      multiplyMatrices(checkRank(a, 'a', 2), checkRank(b, 'b', 2), transpose_a, transpose_b, env),
  ),

  BatchMatMul: op(
    'The products of two equal batches of matrices',
    'x: T, y: T -> output: T',
    { T: attr.type([...INEXACT, ...INDICES]), ...BATCH_ATTRS },
    ([x, y], attrs, { env }) => {
      if (sameShape(x.shape.slice(0, -2), y.shape.slice(0, -2))) return multiplyBatches(x, y, attrs, env);
      throw invalid(`x and y must have the same batch dimensions: ${formatShape(x.shape)} vs. ${formatShape(y.shape)}`);
    },
  ),

  BatchMatMulV2: op(
    'The products of batches of matrices, with broadcasting',
    'x: T, y: T -> output: T',
    { T: typeWithKernels([...KERNELS, ...UNSIGNED], KERNELS), ...BATCH_ATTRS },
    ([x, y], attrs, { env }) => multiplyBatches(x, y, attrs, env),
  ),

  BatchMatMulV3: op(
    'BatchMatMulV2 into a wider dtype',
    'x: Ta, y: Tb -> output: Tout',
    {
      Ta: MIXED_TYPE,
      Tb: MIXED_TYPE,
      Tout: typeWithKernels(
        KERNELS,
        KERNELS.filter(({ name }) => name !== 'float16'),
      ),
      ...BATCH_ATTRS,
    },
    ([x, y], attrs, { env }) => multiplyBatches(cast(x, attrs.Tout), cast(y, attrs.Tout), attrs, env),
  ),

  Einsum: op(
    'A sum of products, in Einstein notation',
    'inputs: N*T -> output: T',
    { equation: attr.string(), N: attr.count(1), T: typeWithKernels(undefined, [...INEXACT, ...INDICES]) },
    (inputs, { equation }, { env }) => einsum(equation, inputs, env),
  ),

  MatrixDiagV3: op(
    'Makes matrices of their diagonals, as tf.eye does',
    'diagonal: T, k: int32, num_rows: int32, num_cols: int32, padding_value: T -> output: T',
    DIAGONAL_ATTRS,
    ([diagonal, k, rows, columns, padding], { align }) => {
      checkRank(diagonal, 'diagonal', 1, Infinity);
      return fromDiagonals(
        diagonal,
        bandIn(k),
        [scalarOf(rows, 'num_rows'), scalarOf(columns, 'num_cols')],
        padding,
        align,
      );
    },
  ),

  MatrixDiagPartV3: op(
    'Some diagonals of each matrix',
    'input: T, k: int32, padding_value: T -> diagonal: T',
    DIAGONAL_ATTRS,
    ([x, k, padding], { align }) => toDiagonals(x, bandIn(k), padding, align),
  ),

  MatrixBandPart: op(
    'Zeroes all but a band around the diagonal',
    'input: T, num_lower: Tindex, num_upper: Tindex -> band: T',
    { T: NUMBER_OR_BOOL_TYPE, Tindex: INDEX_TYPE_INT64 },
    ([x, numLower, numUpper]) => {
      const [rows, columns] = checkRank(x, 'input', 2, Infinity).shape.slice(-2) as [number, number];
      const [lower, upper] = [scalarOf(numLower, 'num_lower'), scalarOf(numUpper, 'num_upper')];
      if (lower > rows || upper > columns)
        throw invalid(`A band of ${lower} and ${upper} diagonals does not fit shape ${formatShape(x.shape)}`);
      const [builder, cells] = [new TensorBuilder(x.dtype, x.shape), cellsOf(x)];
      for (let line = 0; line * columns < elementCount(x.shape); line++) {
        const row = line % rows;
        const first = lower < 0 ? 0 : Math.max(0, row - lower);
        const end = upper < 0 ? columns : Math.min(columns, row + upper + 1);
        builder.copy(cells, end - first, line * columns + first, line * columns + first);
      }
      return builder.finish();
    },
  ),
};

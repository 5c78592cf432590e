import type { DType } from '../../../../tensor/core/dtype.ts';
import { formatShape, sameShape } from '../../../../tensor/core/spec.ts';
import { elementCount, type Tensor } from '../../../../tensor/core/tensor.ts';
import { invalid } from '../../errors.ts';
import { type Attr, attr } from '../attrs.ts';
import type { Op } from '../op.ts';
import { sliceShape } from './gather.ts';
import { op } from './kit/define.ts';
import {
  FLOAT_TYPE,
  FLOAT32,
  FLOAT64,
  INDEX_TYPE,
  INDEX_TYPE_INT32,
  INDICES,
  INDICES_AND_INT16,
  NUMBER_TYPE,
  REAL_TYPE,
} from './kit/dtypes.ts';
import { cast, divide } from './kit/elementwise.ts';
import { takeRows } from './kit/rearrange.ts';
import { foldRows, MAX, MIN, PRODUCT, type Reduction, SUM, startTotals } from './kit/reduce.ts';
import {
  checkIndices,
  checkListable,
  checkRank,
  constant,
  indicesOf,
  listOf,
  type Shape,
  scalarOf,
  toTensor,
  validShape,
  vector,
  withShape,
} from './kit/values.ts';

const LARGEST_FLOAT: Record<string, number> = {
  float16: 65504,
  bfloat16: 3.3895313892515355e38,
  float32: 3.4028234663852886e38,
  float64: Number.MAX_VALUE,
};

/** Reduces the slices of `data` that have the same id. */
function reduceSegments(
  { operation, identity }: Reduction,
  data: Tensor,
  ids: readonly number[],
  shape: Shape,
): Tensor {
  const totals = startTotals(data.dtype, validShape(shape), identity);
  foldRows(operation, totals, data, ids);
  return toTensor(data.dtype, shape, totals);
}

function unsorted(summary: string, reduction: Reduction, T: Attr<DType>, Tindices = INDEX_TYPE): Op {
  const args = 'data: T, segment_ids: Tindices, num_segments: Tnumsegments -> output: T';
  return op(
    `${summary} of the slices with each id`,
    args,
    { T, Tindices, Tnumsegments: INDEX_TYPE_INT32 },
    ([data, segmentIds, segments]) => {
      const [count, ids] = [scalarOf(segments, 'num_segments'), indicesOf(segmentIds)];
      // A negative id drops its slice.
      checkIndices(
        ids.filter((id) => id >= 0),
        count,
        'segment_ids',
      );
      // The maximum of an empty segment is the lowest finite value, and not an infinity.
      const largest = LARGEST_FLOAT[data.dtype.name] ?? Infinity;
      const identity = Math.max(-largest, Math.min(largest, reduction.identity));
      return reduceSegments({ ...reduction, identity }, data, ids, [count, ...sliceShape(data, segmentIds)]);
    },
  );
}

/** Ids in order, one for each of `rows`, and how many rows each segment has. */
function sortedIds(segmentIds: Tensor, rows: number): { ids: number[]; counts: number[] } {
  const ids = listOf(segmentIds, 'segment_ids');
  if (ids.length !== rows) throw invalid(`Expected ${rows} segment ids, but got ${ids.length}`);
  if (ids.some((id, at) => id < (ids[at - 1] ?? 0))) throw invalid('segment ids must be >= 0 and increasing');
  return { ids, counts: countsOf(ids, (ids.at(-1) ?? -1) + 1) };
}

function countsOf(ids: readonly number[], segments: number): number[] {
  checkListable([segments]);
  const counts = new Array<number>(segments).fill(0);
  for (const id of ids) counts[id]!++;
  return counts;
}

/** What to divide a segment's sum by, given how many rows it has. */
type Divisor = (count: number) => number;

const MEAN: Divisor = (count) => count;

function divideRows(sums: Tensor, counts: readonly number[], divisor: Divisor | undefined): Tensor {
  if (!divisor) return sums;
  const divisors = vector(
    FLOAT64,
    counts.map((count) => divisor(count || 1)),
  );
  return divide(sums, withShape(cast(divisors, sums.dtype), [...sums.shape].fill(1, 1)));
}

function reduceSorted(reduction: Reduction, data: Tensor, segmentIds: Tensor, divisor?: Divisor): Tensor {
  const { ids, counts } = sortedIds(segmentIds, checkRank(data, 'data', 1, Infinity).shape[0]!);
  const totals = reduceSegments(reduction, data, ids, data.shape.with(0, counts.length));
  if (Number.isFinite(reduction.identity)) return divideRows(totals, counts, divisor);
  // These ops give 0 as the maximum or minimum of no rows.
  return takeRows(
    totals,
    counts.map((count, id) => (count > 0 ? id : -1)),
    totals.shape,
  );
}

function sorted(summary: string, reduction: Reduction, T: Attr<DType>, divisor?: Divisor): Op {
  return op(
    `${summary} of each run of rows with one id`,
    'data: T, segment_ids: Tindices -> output: T',
    { T, Tindices: INDEX_TYPE },
    ([data, ids]) => reduceSorted(reduction, data, ids, divisor),
  );
}

const SPARSE_ATTRS = { Tidx: INDEX_TYPE_INT32, Tsegmentids: INDEX_TYPE_INT32 };
const SPARSE_ARGS = 'indices: Tidx, segment_ids: Tsegmentids';

function rowsAt(data: Tensor, rows: readonly number[]): Tensor {
  checkIndices(rows, checkRank(data, 'data', 1, Infinity).shape[0]!);
  return takeRows(data, rows, data.shape.with(0, rows.length));
}

/** `SparseSegmentNAME` and its two gradient ops. */
function sparse(name: string, summary: string, T: Attr<DType>, divisor?: Divisor): Record<string, Op> {
  const rowGradients = (grad: Tensor, indices: Tensor, segmentIds: Tensor, size: number) => {
    const [rows, ids] = [listOf(indices, 'indices'), listOf(segmentIds, 'segment_ids')];
    if (rows.length !== ids.length) throw invalid('segment_ids and indices should have same size.');
    checkIndices(rows, validShape([size])[0]!);
    const gradients = rowsAt(grad, ids);
    const counts = countsOf(ids, grad.shape[0]!);
    return {
      rows,
      gradients: divideRows(
        gradients,
        ids.map((id) => counts[id]!),
        divisor,
      ),
    };
  };
  const gradientAttrs = { T: FLOAT_TYPE, ...SPARSE_ATTRS };
  return {
    [name]: op(
      `${summary} of some rows for each id`,
      `data: T, ${SPARSE_ARGS} -> output: T`,
      { T, ...SPARSE_ATTRS, sparse_gradient: attr.bool(false) },
      ([data, indices, ids]) => reduceSorted(SUM, rowsAt(data, listOf(indices, 'indices')), ids, divisor),
    ),

    [`${name}Grad`]: op(
      `The gradient of ${name}`,
      `grad: T, ${SPARSE_ARGS}, output_dim0: int32 -> output: T`,
      gradientAttrs,
      ([grad, indices, ids, dim]) => {
        const size = scalarOf(dim, 'output_dim0');
        const { rows, gradients } = rowGradients(grad, indices, ids, size);
        return reduceSegments(SUM, gradients, rows, grad.shape.with(0, size));
      },
    ),

    [`${name}GradV2`]: op(
      `The gradient of ${name}, for the rows that it took`,
      `grad: T, ${SPARSE_ARGS}, dense_output_dim0: int32 -> output: T, sorted_unique_indices: Tidx`,
      gradientAttrs,
      ([grad, indices, ids, dim]) => {
        const { rows, gradients } = rowGradients(grad, indices, ids, scalarOf(dim, 'dense_output_dim0'));
        const distinct = [...new Set(rows)].sort((a, b) => a - b);
        const places = new Map(distinct.map((row, at) => [row, at]));
        const sums = reduceSegments(
          SUM,
          gradients,
          rows.map((row) => places.get(row)!),
          grad.shape.with(0, distinct.length),
        );
        return [sums, vector(indices.dtype, distinct)];
      },
    ),
  };
}

const WEIGHT_TYPE = attr.type([...INDICES, FLOAT32, FLOAT64]);

/** Counts the values below `size` in each of `rows` equal parts of `input`. No weights means weights of 1. */
function countBins(input: Tensor, rows: Shape, size: number, weights: Tensor, reduction = SUM): Tensor {
  const values = indicesOf(input);
  if (values.some((value) => value < 0)) throw invalid('Input arr must be non-negative!');
  const isWeighted = elementCount(weights.shape) > 0;
  if (isWeighted && !sameShape(weights.shape, input.shape))
    throw invalid(`weights must be empty or have shape ${formatShape(input.shape)}`);
  const perRow = values.length / elementCount(rows);
  const bins = values.map((value, at) => (value < size ? Math.floor(at / perRow) * size + value : -1));
  return reduceSegments(
    reduction,
    isWeighted && reduction === SUM ? weights : constant(weights.dtype, 1, input.shape),
    bins,
    [...rows, size],
  );
}

export const SEGMENT_OPS: Record<string, Op> = {
  UnsortedSegmentSum: unsorted('The sum', SUM, NUMBER_TYPE, attr.type(INDICES_AND_INT16)),
  UnsortedSegmentProd: unsorted('The product', PRODUCT, NUMBER_TYPE),
  UnsortedSegmentMax: unsorted('The maximum', MAX, REAL_TYPE),
  UnsortedSegmentMin: unsorted('The minimum', MIN, REAL_TYPE),
  SegmentSum: sorted('The sum', SUM, NUMBER_TYPE),
  SegmentProd: sorted('The product', PRODUCT, NUMBER_TYPE),
  SegmentMean: sorted('The mean', SUM, NUMBER_TYPE, MEAN),
  SegmentMax: sorted('The maximum', MAX, REAL_TYPE),
  SegmentMin: sorted('The minimum', MIN, REAL_TYPE),
  ...sparse('SparseSegmentSum', 'The sum', REAL_TYPE),
  ...sparse('SparseSegmentMean', 'The mean', FLOAT_TYPE, MEAN),
  ...sparse('SparseSegmentSqrtN', 'The sum, divided by the root of the count,', FLOAT_TYPE, Math.sqrt),

  Bincount: op(
    'How often each value occurs',
    'arr: int32, size: int32, weights: T -> bins: T',
    { T: WEIGHT_TYPE },
    ([values, size, weights]) => countBins(values, [], scalarOf(size, 'size'), weights),
  ),

  DenseBincount: op(
    'How often each value occurs in a vector, or in each row',
    'input: Tidx, size: Tidx, weights: T -> output: T',
    { Tidx: INDEX_TYPE, T: WEIGHT_TYPE, binary_output: attr.bool(false) },
    ([values, size, weights], { binary_output }) =>
      countBins(
        checkRank(values, 'input', 0, 2),
        values.shape.slice(0, -1),
        scalarOf(size, 'size'),
        weights,
        binary_output ? { ...MAX, identity: 0 } : SUM,
      ),
  ),
};

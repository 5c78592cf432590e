import type { DType } from '../../../../tensor/core/dtype.ts';
import { fromElements } from '../../../../tensor/core/elements.ts';
import { formatShape, sameShape } from '../../../../tensor/core/spec.ts';
import { elementCount, stridesOf, type Tensor } from '../../../../tensor/core/tensor.ts';
import { invalid } from '../../errors.ts';
import { attr } from '../attrs.ts';
import type { Op } from '../op.ts';
import { op } from './kit/define.ts';
import {
  ANY_TYPE,
  BOOL,
  dtypes,
  INDEX_TYPE,
  INDEX_TYPE_INT32,
  INDICES,
  INDICES_AND_INT16,
  INT64,
  NUMBER_OR_BOOL_TYPE,
  NUMBERS,
  QUANTIZED,
  REALS,
  STRING,
  typeWithKernels,
} from './kit/dtypes.ts';
import { ADD, MAXIMUM, MINIMUM, type Operation, SUBTRACT } from './kit/elementwise.ts';
import { putRows, type Scatter, scatter, TensorBuilder, takeRows } from './kit/rearrange.ts';
import {
  axisIn,
  checkIndices,
  checkListable,
  checkRank,
  constant,
  indicesOf,
  isZeroKey,
  keysOf,
  listOf,
  type Shape,
  scalarOf,
  validShape,
  vector,
  withShape,
} from './kit/values.ts';

const SHORT_INDEX_TYPE = attr.type(INDICES_AND_INT16);
export const POLICY = { bad_indices_policy: attr.choice('', 'DEFAULT', 'ERROR', 'IGNORE') };
const KEY_ATTRS = { T: typeWithKernels(undefined, [...REALS, BOOL, STRING]), out_idx: INDEX_TYPE_INT32 };

/** The first `batchAxes` axes of `params` and `indices` are paired, and not crossed. */
export function gather(params: Tensor, indices: Tensor, axis: number, batchAxes = 0): Tensor {
  const batch = params.shape.slice(0, batchAxes);
  if (batchAxes < 0 || batchAxes > axis || !sameShape(batch, indices.shape.slice(0, batchAxes))) {
    throw invalid(
      `params ${formatShape(params.shape)} and indices ${formatShape(indices.shape)} do not share ${batchAxes} batch dimensions before axis ${axis}`,
    );
  }
  const size = params.shape[axisIn(params.shape.length, axis)]!;
  const shape = params.shape.toSpliced(axis, 1, ...indices.shape.slice(batchAxes));
  if (shape.includes(0)) return constant(params.dtype, 0, shape);
  const list = indicesOf(indices);
  checkIndices(list, size);
  if (axis === 0) return takeRows(params, list, shape);

  const [outer, perBatch] = [elementCount(params.shape.slice(0, axis)), list.length / elementCount(batch)];
  const outerPerBatch = outer / elementCount(batch);
  checkListable([outer, perBatch]);
  const rows = Array.from({ length: outer * perBatch }, (_, at) => {
    const block = Math.floor(at / perBatch);
    return block * size + list[Math.floor(block / outerPerBatch) * perBatch + (at % perBatch)]!;
  });
  return takeRows(params, rows, shape);
}

/** The slices of a tensor of shape `whole` that the vectors in the last axis of `indices` name. One out of range is -1. */
function slicesAt(whole: Shape, indices: Tensor, policy: string): { rows: number[]; shape: Shape } {
  const depth = checkRank(indices, 'indices', 1, Infinity).shape.at(-1)!;
  if (depth > whole.length) throw invalid(`An index of ${depth} numbers is too long for shape ${formatShape(whole)}`);
  const [list, strides] = [indicesOf(indices), stridesOf(whole.slice(0, depth))];
  const rows = Array.from({ length: elementCount(indices.shape.slice(0, -1)) }, (_, at) => {
    const index = list.slice(at * depth, (at + 1) * depth);
    if (index.every((place, axis) => place >= 0 && place < whole[axis]!))
      return index.reduce((row, place, axis) => row + place * strides[axis]!, 0);
    if (policy === 'IGNORE') return -1;
    throw invalid(`indices[${at}] = [${index.join(', ')}] does not index into shape ${formatShape(whole)}`);
  });
  return { rows, shape: [...indices.shape.slice(0, -1), ...whole.slice(depth)] };
}

export function gatherNd(params: Tensor, indices: Tensor, policy = ''): Tensor {
  const { rows, shape } = slicesAt(checkRank(params, 'params', 1, Infinity).shape, indices, policy);
  if (rows.length > 0 && params.shape.includes(0))
    throw invalid(`Requested more than 0 entries, but params is empty: ${formatShape(params.shape)}`);
  return takeRows(params, rows, shape);
}

/** The scatter of `updates` to the slices of `target` that `indices` name. */
export function atSlices(
  target: Tensor,
  indices: Tensor,
  updates: Tensor,
  policy: string,
  operation?: Operation,
): Scatter {
  // A vector of indices is taken as a column.
  const column = indices.shape.length === 1 ? withShape(indices, [...indices.shape, 1]) : indices;
  const { rows, shape } = slicesAt(target.shape, column, policy);
  if (sameShape(shape, updates.shape) && (rows.length === 0 || !target.shape.includes(0)))
    return { rows, updates, operation };
  throw invalid(
    `Cannot scatter updates ${formatShape(updates.shape)} at indices ${formatShape(indices.shape)} into shape ${formatShape(target.shape)}`,
  );
}

const scatterNd = (...args: Parameters<typeof atSlices>) => scatter(args[0], atSlices(...args));

const tensorScatter = (summary: string, operation: Operation, kernels: readonly DType[]) =>
  op(
    `A tensor with some slices ${summary}`,
    'tensor: T, indices: Tindices, updates: T -> output: T',
    { T: typeWithKernels(undefined, kernels), Tindices: INDEX_TYPE, ...POLICY },
    ([x, indices, updates], { bad_indices_policy }) => scatterNd(x, indices, updates, bad_indices_policy, operation),
  );

/** The shape of one slice of `data`, which has a slice for each element of `indices`. */
export function sliceShape(data: Tensor, indices: Tensor): Shape {
  const { length } = indices.shape;
  if (sameShape(data.shape.slice(0, length), indices.shape)) return data.shape.slice(length);
  throw invalid(
    `data.shape = ${formatShape(data.shape)} does not start with the shape of its indices, ${formatShape(indices.shape)}`,
  );
}

const STITCH = op(
  'Puts the slices of several tensors at given rows of one',
  'indices: N*int32, data: N*T -> merged: T',
  { N: attr.count(1), T: ANY_TYPE },
  (inputs, { N, T }) => {
    const parts = inputs.slice(0, N).map((indices, at) => ({
      rows: indicesOf(indices),
      data: inputs[N + at]!,
      slice: sliceShape(inputs[N + at]!, indices),
    }));
    const length = parts.reduce((most, { rows }) => rows.reduce((end, row) => Math.max(end, row + 1), most), 0);
    const builder = new TensorBuilder(T, [length, ...parts[0]!.slice]);
    for (const { rows, data, slice } of parts) {
      if (!sameShape(slice, parts[0]!.slice))
        throw invalid(`Slices of shape ${formatShape(slice)} and ${formatShape(parts[0]!.slice)} cannot be stitched`);
      checkIndices(rows, length);
      putRows(builder, rows, data);
    }
    return builder.finish();
  },
);

/** The distinct elements of a vector in the order of their first appearance, which of them each element is, and their counts. */
function unique(x: Tensor): { values: Tensor; positions: number[]; counts: number[] } {
  checkListable(checkRank(x, 'x', 1).shape);
  const seen = new Map<unknown, number>();
  const [firsts, counts]: [number[], number[]] = [[], []];
  const positions = Array.from(keysOf(x), (key, at) => {
    // No NaN equals another.
    const position = (Number.isNaN(key) ? undefined : seen.get(key)) ?? firsts.push(at) - 1;
    seen.set(key, position);
    counts[position] = (counts[position] ?? 0) + 1;
    return position;
  });
  return { values: takeRows(x, firsts, [firsts.length]), positions, counts };
}

/** Ops that find elements, or move them by their indices. */
export const GATHER_OPS: Record<string, Op> = {
  Gather: op(
    'The rows at some indices',
    'params: Tparams, indices: Tindices -> output: Tparams',
    { validate_indices: attr.bool(true), Tparams: ANY_TYPE, Tindices: INDEX_TYPE },
    ([params, indices]) => gather(params, indices, 0),
  ),

  GatherV2: op(
    'The slices at some indices along an axis',
    'params: Tparams, indices: Tindices, axis: Taxis -> output: Tparams',
    { batch_dims: attr.smallInt(0), Tparams: ANY_TYPE, Tindices: SHORT_INDEX_TYPE, Taxis: INDEX_TYPE },
    ([params, indices, axis], { batch_dims }) =>
      gather(
        params,
        indices,
        axisIn(params.shape.length, scalarOf(axis, 'axis')),
        batch_dims < 0 ? batch_dims + indices.shape.length : batch_dims,
      ),
  ),

  GatherNd: op(
    'The slices at indices of several axes',
    'params: Tparams, indices: Tindices -> output: Tparams',
    { Tparams: ANY_TYPE, Tindices: SHORT_INDEX_TYPE, ...POLICY },
    ([params, indices], { bad_indices_policy }) => gatherNd(params, indices, bad_indices_policy),
  ),

  ScatterNd: op(
    'Sums slices into a tensor of zeros',
    'indices: Tindices, updates: T, shape: Tindices -> output: T',
    {
      T: NUMBER_OR_BOOL_TYPE,
      Tindices: typeWithKernels(INDICES_AND_INT16, INDICES),
      ...POLICY,
    },
    ([indices, updates, shape], { T, bad_indices_policy }) =>
      scatterNd(
        constant(T, 0, validShape(listOf(shape, 'shape'))),
        indices,
        updates,
        bad_indices_policy,
        T === BOOL ? MAXIMUM : ADD,
      ),
  ),

  TensorScatterUpdate: op(
    'A tensor with some slices replaced',
    'tensor: T, indices: Tindices, updates: T -> output: T',
    { T: ANY_TYPE, Tindices: typeWithKernels([...INDICES_AND_INT16, ...dtypes('uint16')], INDICES), ...POLICY },
    ([x, indices, updates], { bad_indices_policy }) => scatterNd(x, indices, updates, bad_indices_policy),
  ),

  TensorScatterAdd: tensorScatter('added to', ADD, NUMBERS),
  TensorScatterSub: tensorScatter('subtracted from', SUBTRACT, NUMBERS),
  TensorScatterMax: tensorScatter('raised', MAXIMUM, REALS),
  TensorScatterMin: tensorScatter('lowered', MINIMUM, REALS),

  DynamicStitch: STITCH,
  ParallelDynamicStitch: STITCH,

  DynamicPartition: op(
    'Deals slices out to several tensors',
    'data: T, partitions: int32 -> outputs: num_partitions*T',
    { num_partitions: attr.count(1), T: ANY_TYPE },
    ([data, partitions], { num_partitions }) => {
      const [slice, targets] = [sliceShape(data, partitions), indicesOf(partitions)];
      checkIndices(targets, num_partitions, 'partitions');
      const parts = Array.from({ length: num_partitions }, (): number[] => []);
      for (const [row, target] of targets.entries()) parts[target]!.push(row);
      return parts.map((rows) => takeRows(data, rows, [rows.length, ...slice]));
    },
  ),

  Where: op(
    'The indices of the elements that are not 0',
    'input: T -> index: int64',
    { T: typeWithKernels([...NUMBERS, ...QUANTIZED, BOOL], [...NUMBERS, BOOL], BOOL) },
    ([x]) => {
      checkListable([elementCount(x.shape), checkRank(x, 'input', 1, Infinity).shape.length]);
      const [keys, strides] = [keysOf(x), stridesOf(x.shape)];
      const found = Array.from(keys, (key, at) => (isZeroKey(key) ? -1 : at)).filter((at) => at >= 0);
      return fromElements(
        INT64,
        [found.length, strides.length],
        found.flatMap((at) => strides.map((stride, axis) => Math.floor(at / stride) % x.shape[axis]!)),
      );
    },
  ),

  Unique: op(
    'The distinct elements, and which of them each element is',
    'x: T -> y: T, idx: out_idx',
    KEY_ATTRS,
    ([x], { out_idx }) => {
      const { values, positions } = unique(x);
      return [values, vector(out_idx, positions)];
    },
  ),

  UniqueWithCounts: op(
    'Unique, and how often each occurs',
    'x: T -> y: T, idx: out_idx, count: out_idx',
    KEY_ATTRS,
    ([x], { out_idx }) => {
      const { values, positions, counts } = unique(x);
      return [values, vector(out_idx, positions), vector(out_idx, counts)];
    },
  ),

  ListDiff: op(
    'The elements of x that are not in y, and where they are',
    'x: T, y: T -> out: T, idx: out_idx',
    { ...KEY_ATTRS, T: typeWithKernels(undefined, [...REALS, STRING]) },
    ([x, y], { out_idx }) => {
      for (const list of [x, y]) checkListable(checkRank(list, 'x and y', 1).shape);
      const unwanted = new Set(Array.from(keysOf(y)));
      const kept = Array.from(keysOf(x), (key, at) => (unwanted.has(key) && !Number.isNaN(key) ? -1 : at)).filter(
        (at) => at >= 0,
      );
      return [takeRows(x, kept, [kept.length]), vector(out_idx, kept)];
    },
  ),
};

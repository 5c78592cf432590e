import { fromElements } from '../../../../tensor/core/elements.ts';
import { formatShape, sameShape } from '../../../../tensor/core/spec.ts';
import { elementCount, stridesOf, type Tensor, unravel } from '../../../../tensor/core/tensor.ts';
import { invalid } from '../../errors.ts';
import { attr } from '../attrs.ts';
import type { Op } from '../op.ts';
import { op } from './kit/define.ts';
import { ANY_TYPE, BOOL, INDEX_TYPE, INT64 } from './kit/dtypes.ts';
import { broadcastTo, concatenate, putRows, TensorBuilder, takeRows } from './kit/rearrange.ts';
import {
  checkIndices,
  checkListable,
  checkRank,
  indicesOf,
  listOf,
  type Shape,
  validShape,
  vector,
  withShape,
} from './kit/values.ts';
import { inferShape } from './shapes.ts';

/** The index of each element of a sparse tensor. */
function coordinatesOf(indices: Tensor, rank: number): number[][] {
  const [count = 1, depth = 1] = indices.shape;
  if (depth !== rank)
    throw invalid(`Indices of shape ${formatShape(indices.shape)} do not fit a tensor of rank ${rank}`);
  const list = indicesOf(indices);
  return Array.from({ length: count }, (_, at) => list.slice(at * depth, (at + 1) * depth));
}

function offsetsOf(indices: Tensor, shape: Shape): number[] {
  const strides = stridesOf(shape);
  return coordinatesOf(indices, shape.length).map((index) => {
    if (index.every((place, axis) => place >= 0 && place < shape[axis]!))
      return index.reduce((sum, place, axis) => sum + place * strides[axis]!, 0);
    throw invalid(`Index ${formatShape(index)} is out of bounds for shape ${formatShape(shape)}`);
  });
}

/** The ops on sparse tensors that feature columns and sparse embedding look-ups use. */
export const SPARSE_OPS: Record<string, Op> = {
  SparseToDense: op(
    'Writes out a sparse tensor',
    'sparse_indices: Tindices, output_shape: Tindices, sparse_values: T, default_value: T -> dense: T',
    { validate_indices: attr.bool(true), T: ANY_TYPE, Tindices: INDEX_TYPE },
    ([indices, shape, values, fallback], { validate_indices }) => {
      const builder = TensorBuilder.from(checkRank(fallback, 'default_value', 0), listOf(shape, 'output_shape'));
      const offsets = offsetsOf(checkRank(indices, 'sparse_indices', 0, 2), builder.shape);
      if (values.shape.length > 0 && !sameShape(values.shape, [offsets.length])) {
        throw invalid(`sparse_values has shape ${formatShape(values.shape)}, should be [] or [${offsets.length}]`);
      }
      if (validate_indices && offsets.some((offset, at) => offset <= (offsets[at - 1] ?? -1)))
        throw invalid('indices are out of order or repeated');
      return putRows(builder, offsets, broadcastTo(values, [offsets.length])).finish();
    },
  ),

  SparseReshape: op(
    "A sparse tensor's indices in another shape",
    'input_indices: int64, input_shape: int64, new_shape: int64 -> output_indices: int64, output_shape: int64',
    {},
    ([indices, from, to]) => {
      const old = validShape(listOf(from, 'input_shape'));
      const shape = inferShape(listOf(to, 'new_shape'), elementCount(old));
      const offsets = offsetsOf(checkRank(indices, 'input_indices', 2), old);
      return [
        fromElements(
          INT64,
          [offsets.length, shape.length],
          offsets.flatMap((offset) => unravel(offset, shape)),
        ),
        vector(INT64, shape),
      ];
    },
  ),

  SparseFillEmptyRows: op(
    'Gives each empty row of a sparse tensor one element',
    'indices: int64, values: T, dense_shape: int64, default_value: T -> output_indices: int64, output_values: T, empty_row_indicator: bool, reverse_index_map: int64',
    { T: ANY_TYPE },
    ([indices, values, denseShape, fallback]) => {
      const shape = listOf(denseShape, 'dense_shape');
      const coordinates = coordinatesOf(checkRank(indices, 'indices', 2), shape.length);
      if (shape.length === 0 || !sameShape(values.shape, [coordinates.length]))
        throw invalid('A sparse tensor needs an axis, and one value for each index.');
      checkListable(validShape([shape[0]!]));
      checkIndices(
        coordinates.map(([row]) => row!),
        shape[0]!,
      );
      const rows = Array.from({ length: shape[0]! }, (): number[] => []);
      for (const [at, [row]] of coordinates.entries()) rows[row!]!.push(at);

      // The default value comes after the others, so its place stands for the element of an empty row.
      const pool = concatenate([values, withShape(checkRank(fallback, 'default_value', 0), [1])], 0);
      const order = rows.flatMap((members) => (members.length > 0 ? members : coordinates.length));
      const filled = rows.flatMap((members, row) =>
        members.length > 0 ? members.flatMap((at) => coordinates[at]!) : shape.map((_, axis) => (axis === 0 ? row : 0)),
      );
      const places = new Map(order.map((from, to) => [from, to]));
      return [
        fromElements(INT64, [order.length, shape.length], filled),
        takeRows(pool, order, [order.length]),
        vector(
          BOOL,
          rows.map((members) => Number(members.length === 0)),
        ),
        vector(
          INT64,
          coordinates.map((_, at) => places.get(at)!),
        ),
      ];
    },
  ),
};

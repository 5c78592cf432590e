import { formatShape, sameShape } from '../../../../tensor/core/spec.ts';
import { stridesOf, type Tensor } from '../../../../tensor/core/tensor.ts';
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
  INDICES_AND_INT16,
  INT64,
  NUMBERS,
  STRING,
} from './kit/dtypes.ts';
import { checkSameShape, conjugate } from './kit/elementwise.ts';
import { concatenate, split, TensorBuilder, takeView, transpose, viewFrom } from './kit/rearrange.ts';
import { distinctAxes } from './kit/reduce.ts';
import {
  axisIn,
  checkIndices,
  checkRank,
  constant,
  indicesOf,
  listOf,
  onlyValueOf,
  type Shape,
  scalarOf,
  validShape,
  vector,
  withShape,
} from './kit/values.ts';
import { SLICE_MASKS, selectStrided } from './strided-slice.ts';

const PAD_ATTRS = { T: ANY_TYPE, Tpaddings: INDEX_TYPE_INT32 };
const TRANSPOSE_ATTRS = { T: ANY_TYPE, Tperm: INDEX_TYPE_INT32 };

/** An input that has one number for each axis of `tensor`. */
function perAxis(tensor: Tensor, input: Tensor, name: string): number[] {
  const list = listOf(input, name);
  if (list.length === tensor.shape.length) return list;
  throw invalid(`Expected ${name} to be a vector of length ${tensor.shape.length}, but got length ${list.length}`);
}

function checkPermutation(order: readonly number[]): readonly number[] {
  checkIndices(order, order.length, 'perm');
  if (new Set(order).size < order.length) throw invalid(`[${order}] is not a permutation: a number is in it twice`);
  return order;
}

function permute(x: Tensor, perm: Tensor): Tensor {
  return transpose(x, checkPermutation(perAxis(x, perm, 'perm').map((axis) => axisIn(x.shape.length, axis))));
}

/** The axis, counted from the front, along which tensors of these shapes are to be joined. */
function concatAxis(shapes: readonly Shape[], given: number): number {
  const first = shapes[0]!;
  const axis = axisIn(first.length, given);
  const odd = shapes.find(
    (shape) => shape.length !== first.length || !sameShape(shape.with(axis, 0), first.with(axis, 0)),
  );
  if (odd)
    throw invalid(
      `ConcatOp : Shapes must be equal but for dimension ${axis}: ${formatShape(first)} vs. ${formatShape(odd)}`,
    );
  return axis;
}

function concat(values: readonly Tensor[], axis: Tensor): Tensor {
  return concatenate(
    values,
    concatAxis(
      values.map(({ shape }) => shape),
      onlyValueOf(checkRank(axis, 'axis', 0, 1), 'axis'),
    ),
  );
}

function pad(x: Tensor, paddings: Tensor, value: Tensor): Tensor {
  const widths = indicesOf(paddings);
  if (!sameShape(paddings.shape, [x.shape.length, 2]) || widths.some((width) => width < 0)) {
    throw invalid(
      `paddings must be ${x.shape.length} pairs of sizes, but are [${widths}] in shape ${formatShape(paddings.shape)}`,
    );
  }
  const shape = x.shape.map((size, axis) => widths[2 * axis]! + size + widths[2 * axis + 1]!);
  const begin = x.shape.map((_, axis) => widths[2 * axis]!);
  return TensorBuilder.from(checkRank(value, 'constant_values', 0), shape)
    .place(x.shape, viewFrom(shape, begin), x)
    .finish();
}

/** Ops that cut tensors, join them or reorder their elements. */
export const SLICE_OPS: Record<string, Op> = {
  Slice: op(
    'A block of a tensor',
    'input: T, begin: Index, size: Index -> output: T',
    { T: ANY_TYPE, Index: INDEX_TYPE },
    ([x, begins, sizes]) => {
      const begin = perAxis(x, begins, 'begin');
      const shape = perAxis(x, sizes, 'size').map((size, axis) => (size === -1 ? x.shape[axis]! - begin[axis]! : size));
      if (shape.some((size, axis) => size < 0 || begin[axis]! < 0 || begin[axis]! + size > x.shape[axis]!)) {
        throw invalid(
          `A block of size ${formatShape(shape)} at ${formatShape(begin)} is not within shape ${formatShape(x.shape)}`,
        );
      }
      return takeView(x, shape, viewFrom(x.shape, begin));
    },
  ),

  StridedSlice: op(
    "A slice as Python's subscripts give it",
    'input: T, begin: Index, end: Index, strides: Index -> output: T',
    { T: ANY_TYPE, Index: attr.type(INDICES_AND_INT16), ...SLICE_MASKS },
    ([x, begin, end, strides], masks) => {
      const { shape, view } = selectStrided(x.shape, begin, end, strides, masks);
      return takeView(x, shape, view);
    },
  ),

  StridedSliceGrad: op(
    'The gradient of StridedSlice',
    'shape: Index, begin: Index, end: Index, strides: Index, dy: T -> output: T',
    { T: ANY_TYPE, Index: INDEX_TYPE, ...SLICE_MASKS },
    ([sizes, begin, end, strides, dy], masks) => {
      const builder = new TensorBuilder(dy.dtype, listOf(sizes, 'shape'));
      const { shape, view } = selectStrided(builder.shape, begin, end, strides, masks);
      if (!sameShape(shape, dy.shape))
        throw invalid(`shape of dy was ${formatShape(dy.shape)} instead of ${formatShape(shape)}`);
      return builder.place(shape, view, dy).finish();
    },
  ),

  Pack: op(
    'Stacks tensors along a new axis',
    'values: N*T -> output: T',
    { N: attr.count(1), T: ANY_TYPE, axis: attr.smallInt(0) },
    (values, attrs) => {
      const axis = axisIn(values[0].shape.length + 1, attrs.axis);
      for (const value of values) checkSameShape(values[0], value, 'All inputs');
      const shape = values[0].shape.toSpliced(axis, 0, 1);
      return concatenate(
        values.map((value) => withShape(value, shape)),
        axis,
      );
    },
  ),

  Unpack: op(
    'The slices along an axis',
    'value: T -> output: num*T',
    { num: attr.count(0), T: ANY_TYPE, axis: attr.smallInt(0) },
    ([x], attrs) => {
      const axis = axisIn(x.shape.length, attrs.axis);
      if (x.shape[axis] !== attrs.num)
        throw invalid(`Input shape axis ${axis} must equal ${attrs.num}, got shape ${formatShape(x.shape)}`);
      return split(x, axis, new Array(attrs.num).fill(1)).map((part) => withShape(part, x.shape.toSpliced(axis, 1)));
    },
  ),

  ConcatV2: op(
    'Joins tensors along an axis',
    'values: N*T, axis: Tidx -> output: T',
    { N: attr.count(2), T: ANY_TYPE, Tidx: INDEX_TYPE_INT32 },
    (inputs) => concat(inputs.slice(0, -1), inputs.at(-1)!),
  ),
  Concat: op(
    'The older ConcatV2',
    'concat_dim: int32, values: N*T -> output: T',
    { N: attr.count(2), T: ANY_TYPE },
    ([axis, ...values]) => concat(values, axis),
  ),

  ConcatOffset: op(
    'Where each input of a Concat starts in its result',
    'concat_dim: int32, shape: N*shape_type -> offset: N*shape_type',
    { N: attr.count(2), shape_type: INDEX_TYPE_INT32 },
    ([dim, ...inputs], { shape_type }) => {
      const shapes = inputs.map((input) => listOf(input, 'shape'));
      const axis = concatAxis(shapes, scalarOf(dim, 'concat_dim'));
      let end = 0;
      return shapes.map((shape) => {
        end += shape[axis]!;
        return vector(
          shape_type,
          shape.map((size, each) => (each === axis ? end - size : 0)),
        );
      });
    },
  ),

  Split: op(
    'Cuts a tensor into equal parts',
    'split_dim: int32, value: T -> output: num_split*T',
    { num_split: attr.count(1), T: ANY_TYPE },
    ([dim, x], { num_split }) => {
      const axis = axisIn(x.shape.length, scalarOf(dim, 'split_dim'));
      const size = x.shape[axis]! / num_split;
      if (Number.isInteger(size)) return split(x, axis, new Array(num_split).fill(size));
      throw invalid(
        `Number of ways to split should evenly divide the split dimension, but got size ${x.shape[axis]} and num_split ${num_split}`,
      );
    },
  ),

  SplitV: op(
    'Cuts a tensor into parts of given sizes',
    'value: T, size_splits: Tlen, split_dim: int32 -> output: num_split*T',
    { num_split: attr.count(1), T: ANY_TYPE, Tlen: attr.type(dtypes('int8 int32 int64'), INT64) },
    ([x, sizeSplits, dim], { num_split }) => {
      const axis = axisIn(x.shape.length, onlyValueOf(dim, 'split_dim'));
      const given = listOf(sizeSplits, 'size_splits');
      const rest = given.reduce((left, size) => left - Math.max(size, 0), x.shape[axis]!);
      const sizes = given.includes(-1) ? given.with(given.indexOf(-1), rest) : given;
      if (sizes.length === num_split && sizes.every((size) => size >= 0) && (given.includes(-1) || rest === 0))
        return split(x, axis, sizes);
      throw invalid(`Sizes [${given}] do not cut a dimension of ${x.shape[axis]} into ${num_split} parts`);
    },
  ),

  Tile: op(
    'Repeats a tensor along each axis',
    'input: T, multiples: Tmultiples -> output: T',
    { T: ANY_TYPE, Tmultiples: INDEX_TYPE_INT32 },
    ([x, multiples]) => {
      const counts = validShape(perAxis(x, multiples, 'multiples'));
      const view = { offset: 0, strides: stridesOf(x.shape).flatMap((stride) => [0, stride]) };
      return takeView(
        x,
        x.shape.flatMap((size, axis) => [counts[axis]!, size]),
        view,
        x.shape.map((size, axis) => counts[axis]! * size),
      );
    },
  ),

  Pad: op('Surrounds a tensor with zeros', 'input: T, paddings: Tpaddings -> output: T', PAD_ATTRS, ([x, paddings]) =>
    pad(x, paddings, constant(x.dtype, 0)),
  ),
  PadV2: op(
    'Surrounds a tensor with a value',
    'input: T, paddings: Tpaddings, constant_values: T -> output: T',
    PAD_ATTRS,
    ([x, paddings, value]) => pad(x, paddings, value),
  ),
  Transpose: op('Reorders the axes', 'x: T, perm: Tperm -> y: T', TRANSPOSE_ATTRS, ([x, perm]) => permute(x, perm)),
  ConjugateTranspose: op(
    'Transpose, of the complex conjugate',
    'x: T, perm: Tperm -> y: T',
    TRANSPOSE_ATTRS,
    ([x, perm]) => permute(conjugate(x), perm),
  ),

  InvertPermutation: op(
    'The permutation that undoes this one',
    'x: T -> y: T',
    { T: INDEX_TYPE_INT32 },
    ([x], { T }) => {
      const order = checkPermutation(listOf(x, 'x'));
      return vector(
        T,
        [...order.keys()].sort((i, j) => order[i]! - order[j]!),
      );
    },
  ),

  ReverseV2: op(
    'Reverses some axes',
    'tensor: T, axis: Tidx -> output: T',
    { Tidx: INDEX_TYPE_INT32, T: attr.type([...NUMBERS, BOOL, STRING]) },
    ([x, axis]) => {
      if (x.shape.length === 0 || x.shape.includes(0)) return x;
      const axes = distinctAxes(x.shape.length, listOf(axis, 'axis'));
      const { offset, strides } = viewFrom(
        x.shape,
        x.shape.map((size, each) => (axes.includes(each) ? size - 1 : 0)),
      );
      return takeView(x, x.shape, {
        offset,
        strides: strides.map((stride, each) => (axes.includes(each) ? -stride : stride)),
      });
    },
  ),
};

import type { DType } from '../../../../tensor/core/dtype.ts';
import { isBig, roundTo } from '../../../../tensor/core/elements.ts';
import { formatShape, sameShape } from '../../../../tensor/core/spec.ts';
import { elementCount, type Tensor } from '../../../../tensor/core/tensor.ts';
import { invalid } from '../../errors.ts';
import { attr } from '../attrs.ts';
import { zerosLike } from '../data/tensor-list.ts';
import type { Op } from '../op.ts';
import { op } from './kit/define.ts';
import {
  ANY_TYPE,
  BOOL,
  dtypes,
  FLOAT32,
  FLOAT64,
  FLOATS,
  INDEX_TYPE_INT32,
  INDICES,
  INT32,
  INT64,
  NUMBERS,
  SIGNED,
  typeWithKernels,
} from './kit/dtypes.ts';
import { broadcastTo, cellsOf, TensorBuilder } from './kit/rearrange.ts';
import { broadcastShape } from './kit/strides.ts';
import {
  axisIn,
  checkRank,
  constant,
  indicesOf,
  listOf,
  newValues,
  onlyValueOf,
  type Shape,
  scalarOf,
  toTensor,
  validShape,
  valuesOf,
  vector,
  withShape,
} from './kit/values.ts';

const SHAPE_ATTRS = { T: ANY_TYPE, out_type: INDEX_TYPE_INT32 };

function checkFits(dtype: DType, size: number): number {
  if (dtype === INT32 && size >= 2 ** 31) throw invalid(`A size of ${size} does not fit the int32 output type`);
  return size;
}

export function shapeTensor({ shape }: Tensor, dtype: DType): Tensor {
  return vector(
    dtype,
    shape.map((size) => checkFits(dtype, size)),
  );
}

/** `wanted`, with a size of -1 worked out so that it has `count` elements. */
export function inferShape(wanted: Shape, count: number): Shape {
  const unknown = wanted.indexOf(-1);
  if (wanted.lastIndexOf(-1) !== unknown)
    throw invalid(`Only one input size may be -1, but the shape is ${formatShape(wanted)}`);
  const known = elementCount(validShape(wanted.filter((size) => size !== -1)));
  const shape = unknown < 0 ? wanted : wanted.with(unknown, Math.floor(count / (known || 1)));
  if (elementCount(shape) === count) return validShape(shape);
  throw invalid(`Input to reshape is a tensor with ${count} values, but the requested shape is ${formatShape(wanted)}`);
}

function reshape(tensor: Tensor, wanted: Shape): Tensor {
  // With a 0 among the sizes, TensorFlow works out the -1 from the others, as if neither shape had its zeros.
  const nonzero = (shape: Shape) => elementCount(shape.filter((size) => size > 0));
  const isOpen = wanted.includes(0) && wanted.includes(-1);
  const shape = isOpen ? wanted.with(wanted.indexOf(-1), Math.floor(nonzero(tensor.shape) / nonzero(wanted))) : wanted;
  return withShape(tensor, inferShape(shape, elementCount(tensor.shape)));
}

/** The axes over which the gradient of a broadcast must be summed to have the shape `own`. */
function gradientAxes(own: Shape, other: Shape): number[] {
  if (sameShape(own, other)) return [];
  const { length } = broadcastShape(own, other);
  return Array.from({ length }, (_, axis) => axis).filter((axis) => (own.at(axis - length) ?? 1) === 1);
}

function range(start: Tensor, limit: Tensor, delta: Tensor): Tensor {
  const { dtype } = start;
  const [first, end, step] = [start, limit, delta].map((each) => {
    onlyValueOf(checkRank(each, 'start, limit and delta', 0, 1), 'start, limit and delta');
    return valuesOf(each)[0]!;
  }) as [number, number, number] | [bigint, bigint, bigint];
  if (!(step > 0 ? first <= end : step < 0 && first >= end)) {
    throw invalid(`A delta of ${step} does not lead from start ${first} to limit ${end}`);
  }
  const round = (value: number) => (dtype.kind === 'float' ? roundTo(dtype, value) : value);
  const span = typeof end === 'bigint' ? Number(end - BigInt(first)) : end - Number(first);
  const shape = validShape([Math.ceil(round(round(span) / Number(step)))]);
  const values = newValues(dtype, shape);
  for (let n = 0; n < values.length; n++) {
    values[n] = isBig(values) ? BigInt(first) + BigInt(n) * BigInt(step) : Number(first) + round(n * Number(step));
  }
  return toTensor(dtype, shape, values);
}

/** Ops that read or change a shape, or fill one. */
export const SHAPE_OPS: Record<string, Op> = {
  Shape: op("A tensor's shape", 'input: T -> output: out_type', SHAPE_ATTRS, ([x], { out_type }) =>
    shapeTensor(x, out_type),
  ),
  ShapeN: op(
    "Each tensor's shape",
    'input: N*T -> output: N*out_type',
    { N: attr.count(1), ...SHAPE_ATTRS },
    (inputs, { out_type }) => inputs.map((x) => shapeTensor(x, out_type)),
  ),
  Size: op('How many elements a tensor has', 'input: T -> output: out_type', SHAPE_ATTRS, ([x], { out_type }) =>
    constant(out_type, checkFits(out_type, elementCount(x.shape))),
  ),
  Rank: op('How many axes a tensor has', 'input: T -> output: int32', { T: ANY_TYPE }, ([x]) =>
    constant(INT32, x.shape.length),
  ),

  Reshape: op(
    'The same elements in another shape',
    'tensor: T, shape: Tshape -> output: T',
    { T: ANY_TYPE, Tshape: INDEX_TYPE_INT32 },
    ([x, shape]) => reshape(x, indicesOf(checkRank(shape, 'shape', 0, 1))),
  ),

  ExpandDims: op(
    'Adds an axis of size 1',
    'input: T, dim: Tdim -> output: T',
    { T: ANY_TYPE, Tdim: INDEX_TYPE_INT32 },
    ([x, dim]) =>
      withShape(x, validShape(x.shape.toSpliced(axisIn(x.shape.length + 1, onlyValueOf(dim, 'dim')), 0, 1))),
  ),

  Squeeze: op(
    'Removes axes of size 1',
    'input: T -> output: T',
    { T: ANY_TYPE, squeeze_dims: attr.ints([]) },
    ([x], { squeeze_dims }) => {
      const axes = squeeze_dims.map((axis) => axisIn(x.shape.length, axis));
      const wide = axes.find((axis) => x.shape[axis] !== 1);
      if (wide !== undefined)
        throw invalid(`Can not squeeze dim[${wide}], expected a dimension of 1, got ${x.shape[wide]}`);
      return withShape(
        x,
        x.shape.filter((size, axis) => (axes.length > 0 ? !axes.includes(axis) : size !== 1)),
      );
    },
  ),

  BroadcastArgs: op(
    'The shape that two shapes broadcast to',
    's0: T, s1: T -> r0: T',
    { T: INDEX_TYPE_INT32 },
    ([s0, s1], { T }) => vector(T, broadcastShape(listOf(s0, 's0'), listOf(s1, 's1'))),
  ),

  BroadcastGradientArgs: op(
    'The axes along which each of two shapes is broadcast',
    's0: T, s1: T -> r0: T, r1: T',
    { T: INDEX_TYPE_INT32 },
    ([s0, s1], { T }) => {
      const [x, y] = [validShape(listOf(s0, 's0')), validShape(listOf(s1, 's1'))];
      return [vector(T, gradientAxes(x, y)), vector(T, gradientAxes(y, x))];
    },
  ),

  BroadcastTo: op(
    'Repeats a tensor to fill a shape',
    'input: T, shape: Tidx -> output: T',
    { T: ANY_TYPE, Tidx: INDEX_TYPE_INT32 },
    ([x, sizes]) => {
      const shape = validShape(listOf(sizes, 'shape'));
      if (sameShape(broadcastShape(x.shape, shape), shape)) return broadcastTo(x, shape);
      throw invalid(`Unable to broadcast tensor of shape ${formatShape(x.shape)} to ${formatShape(shape)}`);
    },
  ),

  Fill: op(
    'A tensor of one value, as tf.zeros gives',
    'dims: index_type, value: T -> output: T',
    { T: ANY_TYPE, index_type: INDEX_TYPE_INT32 },
    ([dims, value]) => {
      if (value.shape.length > 0 && !sameShape(value.shape, [1])) checkRank(value, 'value', 0);
      return withShape(value, validShape(indicesOf(checkRank(dims, 'dims', 0, 1))));
    },
  ),

  ZerosLike: op('Zeros of the same dtype and shape', 'x: T -> y: T', { T: ANY_TYPE }, ([x]) => zerosLike(x)),
  OnesLike: op('Ones of the same dtype and shape', 'x: T -> y: T', { T: attr.type([...NUMBERS, BOOL]) }, ([x]) =>
    constant(x.dtype, 1, x.shape),
  ),

  Range: op(
    'Numbers from start up to limit',
    'start: Tidx, limit: Tidx, delta: Tidx -> output: Tidx',
    { Tidx: typeWithKernels([...FLOATS, ...SIGNED, ...dtypes('uint16 uint32')], [...FLOATS, ...INDICES], INT32) },
    ([start, limit, delta]) => range(start, limit, delta),
  ),

  LinSpace: op(
    'Evenly spaced numbers from start to stop',
    'start: T, stop: T, num: Tidx -> output: T',
    { T: typeWithKernels(FLOATS, [FLOAT32, FLOAT64]), Tidx: INDEX_TYPE_INT32 },
    ([start, stop, num], { T }) => {
      const [first, last, count] = [scalarOf(start, 'start'), scalarOf(stop, 'stop'), scalarOf(num, 'num')];
      if (count <= 0) throw invalid(`Requires num > 0: ${count}`);
      const values = newValues(T, [count]) as Float64Array;
      return toTensor(
        T,
        [count],
        values.map((_, n) => (n === 0 ? first : n === count - 1 ? last : first + (n * (last - first)) / (count - 1))),
      );
    },
  ),

  OneHot: op(
    'Adds an axis that is on_value at each index and off_value elsewhere',
    'indices: TI, depth: int32, on_value: T, off_value: T -> output: T',
    { axis: attr.smallInt(-1), T: ANY_TYPE, TI: attr.type(dtypes('uint8 int8 int32 int64'), INT64) },
    ([indices, depthInput, on, off], attrs) => {
      const rank = indices.shape.length;
      if (attrs.axis < -1) throw invalid(`Expected axis to be -1 or in [0, ${rank}], but got ${attrs.axis}`);
      const [axis, depth] = [axisIn(rank + 1, attrs.axis), scalarOf(depthInput, 'depth')];
      const inner = elementCount(indices.shape.slice(axis));
      const builder = TensorBuilder.from(checkRank(off, 'off_value', 0), indices.shape.toSpliced(axis, 0, depth));
      const cells = cellsOf(checkRank(on, 'on_value', 0));
      indicesOf(indices).forEach((index, at) => {
        if (index >= 0 && index < depth)
          builder.copy(cells, 1, (at - (at % inner)) * depth + index * inner + (at % inner), 0);
      });
      return builder.finish();
    },
  ),
};

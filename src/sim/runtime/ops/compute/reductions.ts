import type { DType } from '../../../../tensor/core/dtype.ts';
import { fromElements } from '../../../../tensor/core/elements.ts';
import { formatShape } from '../../../../tensor/core/spec.ts';
import { elementCount, type Tensor } from '../../../../tensor/core/tensor.ts';
import { invalid } from '../../errors.ts';
import { type Attr, attr } from '../attrs.ts';
import type { Op } from '../op.ts';
import { op } from './kit/define.ts';
import {
  BOOL,
  dtypes,
  INDEX_TYPE_INT32,
  INDEX_TYPE_INT64,
  INDICES_AND_INT16,
  INT32,
  INT64,
  NUMBER_TYPE,
  QUANTIZED,
  REAL_TYPE,
  REALS,
  typeWithKernels,
  UINT64,
} from './kit/dtypes.ts';
import { cast, divide, runOf } from './kit/elementwise.ts';
import { takeRows } from './kit/rearrange.ts';
import {
  aroundAxis,
  distinctAxes,
  MAX,
  MIN,
  PRODUCT,
  type Reduction,
  reduce,
  reducedShape,
  SUM,
  startTotals,
  totalsOver,
} from './kit/reduce.ts';
import {
  axisIn,
  checkListable,
  checkRank,
  constant,
  indicesOf,
  newValues,
  scalarOf,
  toTensor,
  valuesOf,
} from './kit/values.ts';

const ORDERED_TYPE = typeWithKernels([...REALS, ...QUANTIZED], REALS);
const AXIS_ATTRS = { keep_dims: attr.bool(false), Tidx: INDEX_TYPE_INT32 };

type Reducer = (tensor: Tensor, axes: readonly number[], keepAxes: boolean) => Tensor;

const by =
  (reduction: Reduction): Reducer =>
  (tensor, axes, keepAxes) =>
    reduce(reduction, tensor, axes, keepAxes);

/** Without `T` it takes bools. */
function overAxes(summary: string, reducer: Reducer, T?: Attr<DType>): Op {
  const type = T ? 'T' : 'bool';
  return op(
    `${summary} over some axes`,
    `input: ${type}, reduction_indices: Tidx -> output: ${type}`,
    { ...AXIS_ATTRS, ...(T && { T }) },
    ([x, axes], { keep_dims }) => reducer(x, distinctAxes(x.shape.length, indicesOf(axes)), keep_dims),
  );
}

function mean(tensor: Tensor, axes: readonly number[], keepAxes: boolean): Tensor {
  const { dtype } = tensor;
  const count = elementCount(axes.map((axis) => tensor.shape[axis]!));
  if (dtype.kind === 'int' || dtype.kind === 'uint') {
    const wide = dtype.kind === 'int' ? INT64 : UINT64;
    return cast(divide(reduce(SUM, cast(tensor, wide), axes, keepAxes), constant(wide, count || 1)), dtype);
  }
  const totals = totalsOver(SUM, tensor, axes) as Float64Array;
  for (let at = 0; at < totals.length; at++) totals[at]! /= count;
  return toTensor(dtype, reducedShape(tensor.shape, axes, keepAxes), totals);
}

function cumulative(summary: string, { operation, identity }: Reduction): Op {
  const attrs = { exclusive: attr.bool(false), reverse: attr.bool(false), T: NUMBER_TYPE, Tidx: INDEX_TYPE_INT32 };
  return op(summary, 'x: T, axis: Tidx -> out: T', attrs, ([x, axis], { exclusive, reverse }) => {
    const [outer, size, inner] = aroundAxis(x.shape, axisIn(x.shape.length, scalarOf(axis, 'axis')));
    const totals = startTotals(x.dtype, x.shape, identity);
    const run = runOf(operation, x.dtype, totals, totals, valuesOf(x));
    const step = reverse ? -inner : inner;
    for (let block = 0; block < outer; block++) {
      let at = (block * size + (reverse ? size - 1 : 0)) * inner;
      if (!exclusive && size > 0) run(inner, at, 1, at, 1, at, 1);
      for (let n = 1; n < size; n++, at += step) run(inner, at + step, 1, at, 1, exclusive ? at : at + step, 1);
    }
    return toTensor(x.dtype, x.shape, totals);
  });
}

function position(summary: string, sign: 1 | -1, Tidx: Attr<DType>, output_type: Attr<DType>): Op {
  const T = typeWithKernels([...REALS, ...QUANTIZED, BOOL], [...REALS, BOOL]);
  return op(
    `Where the ${summary} value along an axis first is`,
    'input: T, dimension: Tidx -> output: output_type',
    { T, Tidx, output_type },
    ([x, dimension], attrs) => {
      const axis = axisIn(x.shape.length, scalarOf(dimension, 'dimension'));
      const [, size, inner] = aroundAxis(x.shape, axis);
      if (size === 0) throw invalid(`Reduction axis ${axis} is empty in shape ${formatShape(x.shape)}`);
      const shape = x.shape.toSpliced(axis, 1);
      const [values, positions] = [valuesOf(x), newValues(INT32, shape)];
      for (let at = 0; at < positions.length; at++) {
        const first = (at - (at % inner)) * size + (at % inner);
        let best: number | bigint = -sign * Infinity;
        for (let n = 0; n < size; n++) {
          const value = values[first + n * inner]!;
          if (sign > 0 ? value > best : value < best) {
            best = value;
            positions[at] = n;
          }
        }
      }
      return cast(toTensor(INT32, shape, positions), attrs.output_type);
    },
  );
}

const SHORT_INDEX_TYPE = attr.type(INDICES_AND_INT16, INT32);

export const REDUCTION_OPS: Record<string, Op> = {
  Sum: overAxes('The sum', by(SUM), NUMBER_TYPE),
  Prod: overAxes('The product', by(PRODUCT), NUMBER_TYPE),
  Mean: overAxes('The mean', mean, NUMBER_TYPE),
  Max: overAxes('The largest value', by(MAX), ORDERED_TYPE),
  Min: overAxes('The smallest value', by(MIN), ORDERED_TYPE),
  All: overAxes('Whether all are true', by({ ...MIN, identity: 1 })),
  Any: overAxes('Whether any is true', by({ ...MAX, identity: 0 })),
  Cumsum: cumulative('The running sum along an axis', SUM),
  Cumprod: cumulative('The running product along an axis', PRODUCT),
  ArgMax: position('largest', 1, SHORT_INDEX_TYPE, attr.type(dtypes('int16 uint16 int32 int64'), INT64)),
  ArgMin: position('smallest', -1, INDEX_TYPE_INT32, INDEX_TYPE_INT64),

  TopKV2: op(
    'The k largest values along the last axis, and where they are',
    'input: T, k: Tk -> values: T, indices: index_type',
    { sorted: attr.bool(true), T: REAL_TYPE, Tk: SHORT_INDEX_TYPE, index_type: SHORT_INDEX_TYPE },
    ([x, count], { index_type }) => {
      const k = scalarOf(count, 'k');
      const size = checkRank(x, 'input', 1, Infinity).shape.at(-1)!;
      if (k < 0 || k > size) throw invalid(`k must be in [0, ${size}], but is ${k}`);
      checkListable(x.shape);
      const values = valuesOf(x);
      const picked: number[] = [];
      for (let start = 0; start < values.length; start += size) {
        const order = Array.from({ length: size }, (_, n) => start + n).sort(
          (i, j) => Number(values[i]! < values[j]!) - Number(values[i]! > values[j]!),
        );
        for (let n = 0; n < k; n++) picked.push(order[n]!);
      }
      const shape = x.shape.with(-1, k);
      return [
        takeRows(x, picked, shape),
        fromElements(
          index_type,
          shape,
          picked.map((at) => at % size),
        ),
      ];
    },
  ),
};

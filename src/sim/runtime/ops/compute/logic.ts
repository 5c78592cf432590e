import type { DType } from '../../../../tensor/core/dtype.ts';
import { formatShape, sameShape } from '../../../../tensor/core/spec.ts';
import type { Tensor } from '../../../../tensor/core/tensor.ts';
import { invalid } from '../../errors.ts';
import { attr } from '../attrs.ts';
import type { Op } from '../op.ts';
import { op } from './kit/define.ts';
import {
  ANY_TYPE,
  BOOL,
  FLOAT_TYPE,
  FLOAT32,
  FLOAT64,
  INDICES,
  INT32,
  NUMBERS,
  QUANTIZED,
  REAL_TYPE,
  STRING,
  typeWithKernels,
} from './kit/dtypes.ts';
import { checkSameShape, combine, MAXIMUM, MINIMUM, map } from './kit/elementwise.ts';
import { cellsOf, TensorBuilder } from './kit/rearrange.ts';
import { broadcastShape, eachElement, findBroadcastShape, forEachBroadcastRun } from './kit/strides.ts';
import { boolScalar, countUpTo, keysOf, newValues, numbersOf, type Shape, toTensor, withShape } from './kit/values.ts';

type Test = (x: number | bigint | string, y: number | bigint | string) => boolean;

const COMPARABLE: readonly DType[] = [...NUMBERS, ...QUANTIZED, BOOL, STRING];

function compare(test: Test, x: Tensor, y: Tensor): Tensor {
  // The condition of nearly every loop and branch.
  if (x.shape.length + y.shape.length === 0) return boolScalar(test(keysOf(x)[0]!, keysOf(y)[0]!));
  const isPlain = sameShape(x.shape, y.shape);
  const shape = isPlain ? x.shape : broadcastShape(x.shape, y.shape);
  const out = newValues(BOOL, shape);
  const xs = keysOf(x);
  const ys = keysOf(y);
  const run = eachElement((at, i, j) => {
    out[at] = test(xs[i]!, ys[j]!) ? 1 : 0;
  });
  if (isPlain) run(out.length, 0, 1, 0, 1, 0, 1);
  else forEachBroadcastRun(shape, x.shape, y.shape, run);
  return toTensor(BOOL, shape, out);
}

function ordering(summary: string, test: Test): Op {
  return op(`${summary}, with broadcasting`, 'x: T, y: T -> z: bool', { T: REAL_TYPE }, ([x, y]) =>
    compare(test, x, y),
  );
}

function equality(summary: string, wanted: boolean): Op {
  const attrs = { T: typeWithKernels(undefined, COMPARABLE), incompatible_shape_error: attr.bool(true) };
  return op(`${summary}, with broadcasting`, 'x: T, y: T -> z: bool', attrs, ([x, y], { incompatible_shape_error }) =>
    incompatible_shape_error || findBroadcastShape(x.shape, y.shape)
      ? compare((a, b) => (a === b) === wanted, x, y)
      : boolScalar(!wanted),
  );
}

function floatTest(summary: string, test: (x: number) => boolean): Op {
  return op(summary, 'x: T -> y: bool', { T: FLOAT_TYPE }, ([x]) => compare((value) => test(value as number), x, x));
}

/** All three tensors broadcast to `shape`. */
function select(condition: Tensor, chosen: Tensor, otherwise: Tensor, shape: Shape): Tensor {
  const builder = TensorBuilder.from(otherwise, shape);
  const flags = numbersOf(condition);
  const cells = cellsOf(chosen);
  const choose = (at: number, i: number, j: number) => {
    if (flags[i]) builder.copy(cells, 1, at, j);
  };
  forEachBroadcastRun(shape, condition.shape, chosen.shape, eachElement(choose));
  return builder.finish();
}

const SELECTION = 'condition: bool, t: T, e: T -> output: T';

export const LOGIC_OPS: Record<string, Op> = {
  Equal: equality('x == y', true),
  NotEqual: equality('x != y', false),
  Less: ordering('x < y', (x, y) => x < y),
  LessEqual: ordering('x <= y', (x, y) => x <= y),
  Greater: ordering('x > y', (x, y) => x > y),
  GreaterEqual: ordering('x >= y', (x, y) => x >= y),
  IsNan: floatTest('Whether x is NaN', Number.isNaN),
  IsInf: floatTest('Whether x is infinite', (x) => Math.abs(x) === Infinity),
  IsFinite: floatTest('Whether x is neither infinite nor NaN', Number.isFinite),
  LogicalNot: op('not x', 'x: bool -> y: bool', {}, ([x]) => map({ small: (flag) => 1 - flag }, x)),
  LogicalAnd: op('x and y, with broadcasting', 'x: bool, y: bool -> z: bool', {}, ([x, y]) => combine(MINIMUM, x, y)),
  LogicalOr: op('x or y, with broadcasting', 'x: bool, y: bool -> z: bool', {}, ([x, y]) => combine(MAXIMUM, x, y)),

  Bucketize: op(
    'How many of the boundaries each value has reached',
    'input: T -> output: int32',
    { T: attr.type([...INDICES, FLOAT32, FLOAT64]), boundaries: attr.floats() },
    ([x], { boundaries }) => {
      if (boundaries.some((boundary, at) => boundary < boundaries[at - 1]!))
        throw invalid('Expected sorted boundaries');
      return toTensor(
        INT32,
        x.shape,
        Int32Array.from(numbersOf(x), (value) => countUpTo(boundaries, value)),
      );
    },
  ),

  SelectV2: op(
    't where the condition holds and e elsewhere, with broadcasting',
    SELECTION,
    { T: ANY_TYPE },
    ([condition, t, e]) => select(condition, t, e, broadcastShape(condition.shape, broadcastShape(t.shape, e.shape))),
  ),

  Select: op('t or e: as a whole, by rows or by elements', SELECTION, { T: ANY_TYPE }, ([condition, t, e]) => {
    checkSameShape(t, e, "'then' and 'else'");
    const { shape } = condition;
    if (shape.length > 1 ? !sameShape(shape, t.shape) : shape.length === 1 && shape[0] !== t.shape[0]) {
      throw invalid(
        `A condition of shape ${formatShape(shape)} cannot select from tensors of shape ${formatShape(t.shape)}`,
      );
    }
    return select(
      withShape(
        condition,
        t.shape.map((_, axis) => shape[axis] ?? 1),
      ),
      t,
      e,
      t.shape,
    );
  }),
};

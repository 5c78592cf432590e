import type { DType } from '../../../../tensor/core/dtype.ts';
import { elementCount } from '../../../../tensor/core/tensor.ts';
import { invalid } from '../../errors.ts';
import { type Attr, attr } from '../attrs.ts';
import { sumOf } from '../data/tensor-list.ts';
import type { Op } from '../op.ts';
import * as z from './kit/complex.ts';
import { op } from './kit/define.ts';
import {
  dtypes,
  FLOAT_TYPE,
  FLOAT32,
  FLOAT64,
  FLOATS,
  INDICES,
  INEXACT,
  INTEGERS,
  NUMBER_TYPE,
  NUMBERS,
  QUANTIZED,
  REAL_TYPE,
  REALS,
  SIGNED,
  STRING,
  typeWithKernels,
  UINT8,
  VARIANT,
} from './kit/dtypes.ts';
import {
  ADD,
  add,
  checkSameShape,
  combine,
  DIVIDE,
  divisor,
  MAXIMUM,
  MINIMUM,
  MULTIPLY,
  map,
  type Operation,
  SQUARE_ROOT,
  SUBTRACT,
} from './kit/elementwise.ts';
import { erf, erfc } from './kit/error-function.ts';
import { broadcastBoth } from './kit/rearrange.ts';
import { withShape } from './kit/values.ts';
import { joinStrings } from './strings.ts';

const INEXACT_TYPE = attr.type(INEXACT);
const INTEGER_TYPE = attr.type(INTEGERS);
const PLAIN_NUMBER_TYPE = attr.type(NUMBERS);
const SIGNED_NUMBERS = [...INEXACT, ...SIGNED];
const PARTS = [FLOAT32, FLOAT64];
const MOD_TYPE = typeWithKernels([...FLOATS, ...INDICES], [...PARTS, ...INDICES]);

function unary(summary: string, T: Attr<DType>, operation: Operation): Op {
  return op(summary, 'x: T -> y: T', { T }, ([x]) => map(operation, x));
}

function analytic(summary: string, float: (x: number) => number, complex: (x: z.Complex) => z.Complex): Op {
  return unary(summary, INEXACT_TYPE, { float, complex });
}

function binary(summary: string, T: Attr<DType>, operation: Operation, args = 'x: T, y: T -> z: T'): Op {
  return op(`${summary}, with broadcasting`, args, { T }, ([x, y]) => combine(operation, x, y));
}

/** Gives 0 wherever one operand is 0, whatever the other is. */
function unlessZero(operand: 'x' | 'y', summary: string, { float, complex }: Operation): Op {
  return binary(`${summary}, or 0 where ${operand} is 0`, INEXACT_TYPE, {
    float: (x, y) => ((operand === 'x' ? x : y) === 0 ? 0 : float!(x, y)),
    complex: (x, y) => (z.isZero(operand === 'x' ? x : y) ? z.ZERO : complex!(x, y)),
  });
}

/**
 * For a function whose slope is easiest to find from its result, y. TensorFlow's kernels for those with a pole keep a
 * gradient of 0 from becoming NaN there, and take y's conjugate, which callers of the others do themselves.
 */
function gradient(
  of: string,
  slope: (y: number) => number,
  complexSlope: (y: z.Complex) => z.Complex,
  hasPole = true,
): Op {
  const operation: Operation = {
    float: (y, dy) => (hasPole && dy === 0 ? 0 : dy * slope(y)),
    complex: (y, dy) => z.multiply(dy, complexSlope(hasPole ? z.conjugate(y) : y)),
  };
  return op(`The gradient of ${of}`, 'y: T, dy: T -> z: T', { T: INEXACT_TYPE }, ([y, dy]) => {
    if (elementCount(y.shape) !== elementCount(dy.shape)) checkSameShape(y, dy);
    return combine(operation, y, withShape(dy, y.shape));
  });
}

function roundToEven(x: number): number {
  const rounded = Math.round(x);
  return rounded - x === 0.5 && rounded % 2 !== 0 ? rounded - 1 : rounded;
}

function floorModulo(x: bigint, y: bigint): bigint {
  return ((x % divisor(y)) + y) % y;
}

function integerPower(base: bigint, exponent: bigint): bigint {
  if (exponent < 0n) throw invalid('Integers to negative integer powers are not allowed');
  let result = 1n;
  for (; exponent > 0n; exponent >>= 1n, base = BigInt.asIntN(64, base * base)) {
    if (exponent & 1n) result = BigInt.asIntN(64, result * base);
  }
  return result;
}

/** TensorFlow keeps a shift within the integer's width. */
function shiftOf(y: bigint, bits: number): bigint {
  return BigInt(Math.max(0, Math.min(Number(y), bits - 1)));
}

/** Applies an operation on real numbers to each part of complex ones. */
function byParts(operation: Operation): Operation {
  return { ...operation, complex: ([a, b], [c, d]) => [operation.float!(a, c), operation.float!(b, d)] };
}

export const sigmoid = (x: number): number => 1 / (1 + Math.exp(-x));

const square = (x: z.Complex) => z.multiply(x, x);

const RECIPROCAL = unary('1 / x', typeWithKernels(SIGNED_NUMBERS, INEXACT), {
  float: (x) => 1 / x,
  complex: z.reciprocal,
});
const RECIPROCAL_GRADIENT = gradient(
  '1 / x',
  (y) => -y * y,
  (y) => z.scale(square(y), -1),
);
const REMAINDER = binary('The remainder with the sign of x', MOD_TYPE, {
  float: (x, y) => x % y,
  integer: (x, y) => x % divisor(y),
});

// biome-ignore format: a table reads best with one row a line
const ONE_OPERAND: Record<string, Op> = {
  Abs: unary('|x|', attr.type([...FLOATS, ...SIGNED]), { float: Math.abs, integer: (x) => (x < 0n ? -x : x) }),
  Neg: unary('-x', attr.type(SIGNED_NUMBERS), { float: (x) => -x, integer: (x) => -x, complex: (x) => z.scale(x, -1) }),
  Square: unary('x * x', PLAIN_NUMBER_TYPE, MULTIPLY),
  Reciprocal: RECIPROCAL,
  Inv: RECIPROCAL,
  Sqrt: unary('The square root', INEXACT_TYPE, SQUARE_ROOT),
  Rsqrt: analytic('1 / sqrt(x)', (x) => 1 / Math.sqrt(x), (x) => z.reciprocal(z.sqrt(x))),
  Exp: analytic('e to the power of x', Math.exp, z.exp),
  Expm1: analytic('exp(x) - 1', Math.expm1, (x) => z.subtract(z.exp(x), z.ONE)),
  Log: analytic('The natural logarithm', Math.log, z.log),
  Log1p: analytic('log(1 + x)', Math.log1p, z.log1p),
  Sin: analytic('The sine', Math.sin, z.circular(z.sinh)),
  Cos: analytic('The cosine', Math.cos, z.cos),
  Tan: analytic('The tangent', Math.tan, z.circular(z.tanh)),
  Asin: analytic('The inverse sine', Math.asin, z.circular(z.asinh)),
  Acos: analytic('The inverse cosine', Math.acos, z.acos),
  Atan: analytic('The inverse tangent', Math.atan, z.circular(z.atanh)),
  Sinh: analytic('The hyperbolic sine', Math.sinh, z.sinh),
  Cosh: analytic('The hyperbolic cosine', Math.cosh, z.cosh),
  Tanh: analytic('The hyperbolic tangent', Math.tanh, z.tanh),
  Asinh: analytic('The inverse hyperbolic sine', Math.asinh, z.asinh),
  Acosh: analytic('The inverse hyperbolic cosine', Math.acosh, z.acosh),
  Atanh: analytic('The inverse hyperbolic tangent', Math.atanh, z.atanh),
  Sigmoid: analytic('1 / (1 + exp(-x))', sigmoid, (x) => z.reciprocal(z.add(z.ONE, z.exp(z.scale(x, -1))))),
  Erf: unary('The error function', FLOAT_TYPE, { float: erf }),
  Erfc: unary('1 - erf(x)', FLOAT_TYPE, { float: erfc }),
  Floor: unary('Rounds down', FLOAT_TYPE, { float: Math.floor }),
  Ceil: unary('Rounds up', FLOAT_TYPE, { float: Math.ceil }),
  Round: unary('Rounds, with halves to even', typeWithKernels(SIGNED_NUMBERS, [...FLOATS, ...INDICES]), { float: roundToEven, integer: (x) => x }),
  Rint: unary('Rounds, with halves to even', typeWithKernels(FLOATS, PARTS), { float: roundToEven }),
  Invert: unary('Flips every bit', INTEGER_TYPE, { integer: (x) => ~x }),
  Sign: unary('x / |x|, or 0', attr.type(SIGNED_NUMBERS), {
    float: Math.sign,
    integer: (x) => BigInt(Math.sign(Number(x))),
    complex: (x) => (z.isZero(x) ? x : z.scale(x, 1 / Math.hypot(...x))),
  }),
};

// biome-ignore format: a table reads best with one row a line
const TWO_OPERANDS: Record<string, Op> = {
  AddV2: binary('x + y', PLAIN_NUMBER_TYPE, ADD),
  Sub: binary('x - y', PLAIN_NUMBER_TYPE, SUBTRACT),
  Mul: binary('x * y', PLAIN_NUMBER_TYPE, MULTIPLY),
  Div: binary('x / y, with integers rounded towards 0', PLAIN_NUMBER_TYPE, DIVIDE),
  RealDiv: binary('x / y', typeWithKernels(NUMBERS, INEXACT), DIVIDE),
  TruncateDiv: binary('x / y rounded towards 0', typeWithKernels(NUMBERS, REALS), { ...DIVIDE, float: (x, y) => Math.trunc(x / y) }),
  Mod: REMAINDER,
  TruncateMod: REMAINDER,
  Maximum: binary('The larger of x and y', REAL_TYPE, MAXIMUM),
  Minimum: binary('The smaller of x and y', REAL_TYPE, MINIMUM),
  Atan2: binary('The angle of the point (x, y)', FLOAT_TYPE, { float: Math.atan2 }, 'y: T, x: T -> z: T'),
  MulNoNan: unlessZero('y', 'x * y', MULTIPLY),
  DivNoNan: unlessZero('y', 'x / y', DIVIDE),
  Xdivy: unlessZero('x', 'x / y', DIVIDE),
  Xlogy: unlessZero('x', 'x * log(y)', { float: (x, y) => x * Math.log(y), complex: (x, y) => z.multiply(x, z.log(y)) }),
  Xlog1py: unlessZero('x', 'x * log(1 + y)', { float: (x, y) => x * Math.log1p(y), complex: (x, y) => z.multiply(x, z.log1p(y)) }),
  BitwiseAnd: binary('x & y', INTEGER_TYPE, { integer: (x, y) => x & y }),
  BitwiseOr: binary('x | y', INTEGER_TYPE, { integer: (x, y) => x | y }),
  BitwiseXor: binary('x ^ y', INTEGER_TYPE, { integer: (x, y) => x ^ y }),
  LeftShift: binary('x << y', INTEGER_TYPE, { integer: (x, y, bits) => x << shiftOf(y, bits) }),
  RightShift: binary('x >> y', INTEGER_TYPE, { integer: (x, y, bits) => x >> shiftOf(y, bits) }),
  SqrtGrad: gradient('Sqrt', (y) => 0.5 / y, (y) => z.scale(z.reciprocal(y), 0.5)),
  RsqrtGrad: gradient('Rsqrt', (y) => -0.5 * y * y * y, (y) => z.scale(z.multiply(square(y), y), -0.5)),
  TanhGrad: gradient('Tanh', (y) => 1 - y * y, (y) => z.subtract(z.ONE, square(y)), false),
  SigmoidGrad: gradient('Sigmoid', (y) => y * (1 - y), (y) => z.subtract(y, square(y)), false),
  ReciprocalGrad: RECIPROCAL_GRADIENT,
  InvGrad: RECIPROCAL_GRADIENT,
};

export const MATH_OPS: Record<string, Op> = {
  ...ONE_OPERAND,
  ...TWO_OPERANDS,

  Add: op(
    'The older AddV2, which also joins strings',
    'x: T, y: T -> z: T',
    { T: attr.type([...SIGNED_NUMBERS, UINT8, STRING]) },
    ([x, y]) => (x.dtype === STRING ? joinStrings(broadcastBoth(x, y), '') : add(x, y)),
  ),

  // TensorFlow rounds the quotient to the dtype before it takes the floor, so 1 // 0.1 is 10.
  FloorDiv: op(
    'x / y rounded down, with broadcasting',
    'x: T, y: T -> z: T',
    { T: typeWithKernels(NUMBERS, REALS) },
    ([x, y]) =>
      x.dtype.kind === 'float'
        ? map({ float: Math.floor }, combine(DIVIDE, x, y))
        : combine({ integer: (a, b) => (a - floorModulo(a, b)) / b }, x, y),
  ),

  FloorMod: binary('The remainder with the sign of y', REAL_TYPE, {
    float: (x, y) => (x % y !== 0 && x % y < 0 !== y < 0 ? (x % y) + y : x % y),
    integer: floorModulo,
  }),

  Pow: binary('x to the power of y', attr.type(SIGNED_NUMBERS), {
    // Unlike C's, JavaScript's power of 1 or -1 is NaN when the exponent is not finite.
    float: (x, y) => (x === 1 || (x === -1 && Math.abs(y) === Infinity) ? 1 : x ** y),
    integer: integerPower,
    complex: z.power,
  }),

  SquaredDifference: binary('|x - y| squared', attr.type([...INEXACT, ...INDICES]), {
    float: (x, y) => (x - y) * (x - y),
    integer: (x, y) => (x - y) * (x - y),
    complex: ([a, b], [c, d]) => [(a - c) ** 2 + (b - d) ** 2, 0],
  }),

  AddN: op(
    'Sums tensors of one shape',
    'inputs: N*T -> sum: T',
    { N: attr.count(1), T: typeWithKernels([...NUMBERS, ...QUANTIZED, VARIANT], [...NUMBERS, VARIANT]) },
    (inputs) => inputs.reduce((sum, next) => sumOf(sum, next)),
  ),

  ClipByValue: op(
    'Keeps values between two bounds',
    't: T, clip_value_min: T, clip_value_max: T -> output: T',
    { T: { ...NUMBER_TYPE, kernels: [...SIGNED_NUMBERS, ...dtypes('uint8 uint16')] } },
    ([t, least, most]) => {
      for (const bound of [least, most])
        if (bound.shape.length > 0) checkSameShape(t, bound, 'A tensor and a bound that is no scalar');
      return combine(byParts(MAXIMUM), combine(byParts(MINIMUM), t, most), least);
    },
  ),
};

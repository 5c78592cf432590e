// A client optimizes a function before a worker sees its part, and so puts these in place of the ops that the program
// wrote. Those named _Mkl come from TensorFlow's builds with oneDNN, which are the usual ones for x86.
import { Code, RpcError } from '../../../../rpc/status.ts';
import type { Tensor } from '../../../../tensor/core/tensor.ts';
import { invalid } from '../../errors.ts';
import { type Attr, attr } from '../attrs.ts';
import type { AttrValues, Invocation, Op } from '../op.ts';
import { BATCH_NORM_OPS, normalizeRows } from './batch-norm.ts';
import { andThen, type Computed, op } from './kit/define.ts';
import { dtypes, FLOAT32 } from './kit/dtypes.ts';
import { map } from './kit/elementwise.ts';
import { erfc } from './kit/error-function.ts';
import { MATH_OPS, sigmoid } from './math.ts';
import { MATRIX_OPS } from './matrices.ts';
import { NEURAL_NET_OPS, softplus } from './neural-net.ts';
import { SLICE_OPS } from './slices.ts';

const PLAIN_OPS = new Map(
  Object.entries({ ...MATH_OPS, ...MATRIX_OPS, ...NEURAL_NET_OPS, ...BATCH_NORM_OPS, ...SLICE_OPS }),
);

const SMALL_FLOATS = dtypes('bfloat16 float16 float32');
const T = attr.type(SMALL_FLOATS);
const T_OR_FLOAT32 = attr.type(SMALL_FLOATS, FLOAT32);

const mish = (x: number) => x * Math.tanh(softplus(x));
const swish = (x: number) => x * sigmoid(x);

/** The steps of a fusion that are no op by themselves. */
const ACTIVATIONS = new Map(
  Object.entries({
    GeluExact: (x: number) => (x * erfc(-x / Math.SQRT2)) / 2,
    GeluApproximate: (x: number) => x * sigmoid(Math.sqrt(8 / Math.PI) * (x + 0.044715 * x ** 3)),
    _FusedHardSwish: (x: number) => (x * Math.min(Math.max(x + 3, 0), 6)) / 6,
    _MklFusedMish: mish,
    _MklSwish: swish,
  }),
);

const STEPS_WITH_ARGUMENT = ['BiasAdd', 'Add', 'Mul'];
const STEPS = [...STEPS_WITH_ARGUMENT, ...ACTIVATIONS.keys(), 'Relu', 'Relu6', 'Elu', 'LeakyRelu', 'Tanh', 'Sigmoid'];

function runPlain(
  name: string,
  inputs: readonly Tensor[],
  attrs: AttrValues,
  invocation: Invocation<unknown>,
): Computed {
  const outputs = PLAIN_OPS.get(name)!.run({ ...invocation, inputs, attrs });
  return outputs instanceof Promise ? outputs.then(([output]) => output!) : outputs[0]!;
}

/** The op `product`, and then each of the `fused_ops`, of which some take the next of `args`. */
function fusedProduct(product: string, args: string, flags: Record<string, Attr<boolean>>): Op {
  const attrs = {
    ...flags,
    T,
    num_args: attr.count(0),
    fused_ops: attr.strings([]),
    epsilon: attr.float(0.0001),
    leakyrelu_alpha: attr.float(0.2),
  };
  return op(`${product} and the steps after it`, args, attrs, ([a, b, ...extras], values, invocation) => {
    const steps = values.fused_ops;
    if (!steps.every((step) => STEPS.includes(step)))
      throw new RpcError(Code.UNIMPLEMENTED, `Fusion is not implemented: [${steps}]`);
    if (steps.length === 0 || steps.filter((step) => STEPS_WITH_ARGUMENT.includes(step)).length !== extras.length) {
      throw invalid(`The fused ops [${steps}] do not take ${extras.length} extra arguments.`);
    }
    const plainAttrs = { ...values, data_format: 'NHWC', alpha: values.leakyrelu_alpha };
    const apply = (step: string) => (value: Tensor) => {
      const float = ACTIVATIONS.get(step);
      if (float) return map({ float }, value);
      return runPlain(
        step,
        STEPS_WITH_ARGUMENT.includes(step) ? [value, extras.shift()!] : [value],
        plainAttrs,
        invocation,
      );
    };
    return steps.map(apply).reduce<Computed>(andThen, runPlain(product, [a, b], plainAttrs, invocation));
  });
}

/** A plain op under another name, with some of its type attrs narrowed. */
function renamed(name: string, types: Record<string, Attr<unknown>> = { T }): Op {
  const plain = PLAIN_OPS.get(name)!;
  return {
    ...plain,
    summary: `oneDNN's ${name}`,
    attrs: plain.attrs.map((each) => ({ ...each, ...types[each.name] })),
  };
}

function isUnaryOnFloats(name: string): boolean {
  const { inputs = [], outputs = [], attrs = [] } = PLAIN_OPS.get(name) ?? {};
  return (
    inputs.length === 1 &&
    outputs[0]?.type === 'T' &&
    attrs.length === 1 &&
    attrs[0]!.allowed?.includes(FLOAT32) === true
  );
}

const MATRIX_ARGS = 'a: T, b: T, args: num_args*T -> product: T';
const TRANSPOSES = { transpose_a: attr.bool(false), transpose_b: attr.bool(false) };
const BATCH_NORM_TYPES = { T, U: attr.type([FLOAT32]) };

export const FUSED_OPS: Record<string, Op> = {
  _UnaryOpsComposition: op(
    'Several ops of one input, one after another',
    'x: T -> y: T',
    { T: attr.type(dtypes('float16 float32 float64')), op_names: attr.strings() },
    ([x], attrs, invocation) => {
      if (attrs.op_names.length === 0 || !attrs.op_names.every(isUnaryOnFloats))
        throw invalid(`Cannot compose the ops [${attrs.op_names}]`);
      return attrs.op_names
        .map((name) => (value: Tensor) => runPlain(name, [value], attrs, invocation))
        .reduce<Computed>(andThen, x);
    },
  ),

  _FusedMatMul: fusedProduct('MatMul', MATRIX_ARGS, TRANSPOSES),
  _MklNativeFusedMatMul: fusedProduct('MatMul', MATRIX_ARGS, { is_filter_const: attr.bool(false), ...TRANSPOSES }),
  _MklFusedBatchMatMulV2: fusedProduct('BatchMatMulV2', 'x: T, y: T, args: num_args*T -> output: T', {
    adj_x: attr.bool(false),
    adj_y: attr.bool(false),
  }),
  _MklSwish: op('x * sigmoid(x)', 'features: T -> activations: T', { T: T_OR_FLOAT32 }, ([x]) =>
    map({ float: swish }, x),
  ),
  _MklFusedMish: op('x * tanh(softplus(x))', 'features: T -> activations: T', { T }, ([x]) => map({ float: mish }, x)),
  _MklLayerNorm: op(
    'Normalizes along the last axis, then scales and shifts',
    'x: T, scale: T, offset: T -> y: T',
    { T, epsilon: attr.float(0.001) },
    ([x, scale, offset], { epsilon }) => normalizeRows(x, scale, offset, epsilon),
  ),
  _MklMatMul: renamed('MatMul'),
  _MklBatchMatMul: renamed('BatchMatMul'),
  _MklBatchMatMulV2: renamed('BatchMatMulV2'),
  _MklEinsum: renamed('Einsum'),
  _MklSoftmax: renamed('Softmax', { T: T_OR_FLOAT32 }),
  _MklTranspose: renamed('Transpose', {}),
  _MklConjugateTranspose: renamed('ConjugateTranspose', {}),
  _MklNativeFusedBatchNormV3: renamed('FusedBatchNormV3', BATCH_NORM_TYPES),
  _MklNativeFusedBatchNormGradV3: renamed('FusedBatchNormGradV3', BATCH_NORM_TYPES),
};

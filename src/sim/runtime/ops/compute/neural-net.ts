import type { DType, NumberArray } from '../../../../tensor/core/dtype.ts';
import { formatShape } from '../../../../tensor/core/spec.ts';
import type { Tensor } from '../../../../tensor/core/tensor.ts';
import { invalid } from '../../errors.ts';
import { type Attr, attr } from '../attrs.ts';
import type { Op } from '../op.ts';
import { op } from './kit/define.ts';
import {
  BOOL,
  dtypes,
  FLOAT_TYPE,
  FLOAT32,
  FLOATS,
  INDEX_TYPE_INT32,
  INDEX_TYPE_INT64,
  NUMBER_TYPE,
  REAL_TYPE,
  REALS,
  typeWithKernels,
} from './kit/dtypes.ts';
import { add, checkSameShape, combine, map, type Operation } from './kit/elementwise.ts';
import { broadcastBoth } from './kit/rearrange.ts';
import { reduce, SUM } from './kit/reduce.ts';
import {
  checkIndices,
  checkRank,
  constant,
  listOf,
  newTotals,
  newValues,
  numbersOf,
  scalarOf,
  toTensor,
  withShape,
} from './kit/values.ts';

import { sigmoid } from './math.ts';

const SELU_SCALE = 1.0507009873554805;
const SELU_SCALE_ALPHA = 1.7580993408473768;

const RELU: Operation = { float: (x) => Math.max(x, 0), integer: (x) => (x > 0n ? x : 0n) };
const RELU6: Operation = { float: (x) => Math.min(Math.max(x, 0), 6), integer: (x) => (x < 0n ? 0n : x > 6n ? 6n : x) };
const ELU: Operation = { float: (x) => (x < 0 ? Math.expm1(x) : x) };
const leakyRelu = (alpha: number): Operation => ({ float: (x) => (x > 0 ? x : alpha * x) });
export const softplus = (x: number): number => Math.max(x, 0) + Math.log1p(Math.exp(-Math.abs(x)));

const ACTIVATION = 'features: T -> activations: T';
const LEAKY_ATTRS = { alpha: attr.float(0.2), T: attr.type(FLOATS, FLOAT32) };
const BIAS_ATTRS = { T: NUMBER_TYPE, data_format: attr.choice('NHWC', 'NCHW') };

function activation(summary: string, T: Attr<DType>, operation: Operation): Op {
  return op(summary, ACTIVATION, { T }, ([x]) => map(operation, x));
}

/** `slope` takes the activation's input (`features`) or its result (`outputs`). */
function gradient(of: string, T: Attr<DType>, from: 'features' | 'outputs', slope: (x: number) => number): Op {
  return op(`The gradient of ${of}`, `gradients: T, ${from}: T -> backprops: T`, { T }, ([dy, x]) =>
    timesSlope(dy, x, slope),
  );
}

function timesSlope(gradients: Tensor, at: Tensor, slope: (x: number) => number): Tensor {
  checkSameShape(gradients, at);
  return combine({ float: (dy, x) => dy * slope(x), integer: (dy, x) => dy * BigInt(slope(Number(x))) }, gradients, at);
}

/** The logarithm of the softmax of each row, in double precision. */
function logSoftmax(logits: Tensor): Float64Array {
  const size = checkRank(logits, 'logits', 1, Infinity).shape.at(-1)!;
  const values = numbersOf(logits);
  const logs = newTotals(logits.dtype, logits.shape) as Float64Array;
  for (let start = 0; start < values.length; start += size) {
    let largest = -Infinity;
    let total = 0;
    for (let at = start; at < start + size; at++) largest = Math.max(largest, values[at]!);
    for (let at = start; at < start + size; at++) total += Math.exp(values[at]! - largest);
    const logTotal = Math.log(total);
    for (let at = start; at < start + size; at++) logs[at] = values[at]! - largest - logTotal;
  }
  return logs;
}

/** The loss of each row and its gradient. `labelAt` gives the wanted probability, or undefined to leave a class out of the loss. */
function crossEntropy(logits: Tensor, labelAt: (row: number, column: number) => number | undefined): Tensor[] {
  const { dtype, shape } = logits;
  const [rows, columns] = shape as [number, number];
  const logs = logSoftmax(logits);
  const losses = newTotals(dtype, [rows]) as Float64Array;
  for (let row = 0, at = 0; row < rows; row++) {
    for (let column = 0; column < columns; column++, at++) {
      const label = labelAt(row, column);
      if (label !== undefined) losses[row]! -= label * logs[at]!;
      logs[at] = Math.exp(logs[at]!) - (label ?? 0);
    }
  }
  return [toTensor(dtype, [rows], losses), toTensor(dtype, shape, logs)];
}

function channelAxis(value: Tensor, format: 'NHWC' | 'NCHW'): number {
  checkRank(value, 'The input', 2, Infinity);
  return format === 'NCHW' ? 1 : value.shape.length - 1;
}

function addBias(value: Tensor, bias: Tensor, format: 'NHWC' | 'NCHW'): Tensor {
  const axis = channelAxis(value, format);
  if (checkRank(bias, 'bias', 1).shape[0] !== value.shape[axis]) {
    throw invalid(
      `Must provide as many biases as the input has channels: ${formatShape(bias.shape)} vs. ${formatShape(value.shape)}`,
    );
  }
  return add(value, withShape(bias, value.shape.slice(axis).fill(1, 1)));
}

/** The labels of a matrix of scores, one for each row. */
function labelsOf(scores: Tensor, labels: Tensor): number[] {
  const list = listOf(labels, 'labels');
  if (checkRank(scores, 'logits', 2).shape[0] === list.length) return list;
  throw invalid(
    `logits and labels must have the same first dimension, got shapes ${formatShape(scores.shape)} and ${formatShape(labels.shape)}`,
  );
}

function isInTop(scores: NumberArray, target: number, k: number): boolean {
  const own = scores[target];
  return own !== undefined && scores.every(Number.isFinite) && scores.filter((score) => score > own).length < k;
}

export const NEURAL_NET_OPS: Record<string, Op> = {
  Relu: activation('max(x, 0)', typeWithKernels([...REALS, ...dtypes('qint8')], REALS), RELU),
  Relu6: activation('min(max(x, 0), 6)', REAL_TYPE, RELU6),
  Elu: activation('x, or exp(x) - 1 below 0', FLOAT_TYPE, ELU),
  Selu: activation('A scaled Elu', FLOAT_TYPE, {
    float: (x) => (x < 0 ? SELU_SCALE_ALPHA * Math.expm1(x) : SELU_SCALE * x),
  }),
  Softplus: activation('log(1 + exp(x))', FLOAT_TYPE, { float: softplus }),
  Softsign: activation('x / (1 + |x|)', FLOAT_TYPE, { float: (x) => x / (1 + Math.abs(x)) }),
  LeakyRelu: op('x, or alpha * x below 0', ACTIVATION, LEAKY_ATTRS, ([x], { alpha }) => map(leakyRelu(alpha), x)),

  ReluGrad: gradient('Relu', REAL_TYPE, 'features', (x) => (x > 0 ? 1 : 0)),
  Relu6Grad: gradient('Relu6', REAL_TYPE, 'features', (x) => (x > 0 && x < 6 ? 1 : 0)),
  EluGrad: gradient('Elu', FLOAT_TYPE, 'outputs', (y) => (y < 0 ? y + 1 : 1)),
  SeluGrad: gradient('Selu', FLOAT_TYPE, 'outputs', (y) => (y < 0 ? y + SELU_SCALE_ALPHA : SELU_SCALE)),
  SoftplusGrad: gradient('Softplus', FLOAT_TYPE, 'features', sigmoid),
  SoftsignGrad: gradient('Softsign', FLOAT_TYPE, 'features', (x) => 1 / (1 + Math.abs(x)) ** 2),
  LeakyReluGrad: op(
    'The gradient of LeakyRelu',
    'gradients: T, features: T -> backprops: T',
    LEAKY_ATTRS,
    ([dy, x], { alpha }) => timesSlope(dy, x, (value) => (value > 0 ? 1 : alpha)),
  ),

  Softmax: op('exp(x) / sum(exp(x)) along the last axis', 'logits: T -> softmax: T', { T: FLOAT_TYPE }, ([x]) =>
    toTensor(x.dtype, x.shape, logSoftmax(x).map(Math.exp)),
  ),

  LogSoftmax: op('The logarithm of Softmax', 'logits: T -> logsoftmax: T', { T: FLOAT_TYPE }, ([x]) =>
    toTensor(x.dtype, x.shape, logSoftmax(x)),
  ),

  SoftmaxCrossEntropyWithLogits: op(
    'The loss against a distribution for each row, and its gradient',
    'features: T, labels: T -> loss: T, backprop: T',
    { T: FLOAT_TYPE },
    ([logits, labels]) => {
      const [scores, distributions] = broadcastBoth(logits, labels);
      const wanted = numbersOf(distributions);
      return crossEntropy(checkRank(scores, 'logits', 2), (row, column) => wanted[row * scores.shape[1]! + column]);
    },
  ),

  SparseSoftmaxCrossEntropyWithLogits: op(
    'The loss against a class for each row, and its gradient',
    'features: T, labels: Tlabels -> loss: T, backprop: T',
    { T: FLOAT_TYPE, Tlabels: INDEX_TYPE_INT64 },
    ([logits, labels]) => {
      const classes = labelsOf(logits, labels);
      if (logits.shape[1] === 0)
        throw invalid(`Must have at least one class, but got logits shape ${formatShape(logits.shape)}`);
      checkIndices(classes, logits.shape[1]!, 'labels');
      return crossEntropy(logits, (row, column) => (classes[row] === column ? 1 : undefined));
    },
  ),

  L2Loss: op('sum(t * t) / 2', 't: T -> output: T', { T: FLOAT_TYPE }, ([t]) =>
    constant(t.dtype, (numbersOf(t) as Float64Array).reduce((sum, x) => sum + x * x, 0) / 2),
  ),

  InTopKV2: op(
    "Whether each target is among its row's k best predictions",
    'predictions: float32, targets: T, k: T -> precision: bool',
    { T: INDEX_TYPE_INT32 },
    ([predictions, targets, k]) => {
      const [classes, most, size] = [labelsOf(predictions, targets), scalarOf(k, 'k'), predictions.shape[1]!];
      const [scores, out] = [numbersOf(predictions), newValues(BOOL, targets.shape)];
      for (const [row, target] of classes.entries())
        out[row] = Number(isInTop(scores.subarray(row * size, (row + 1) * size), target, most));
      return toTensor(BOOL, targets.shape, out);
    },
  ),

  BiasAdd: op(
    'Adds a vector along the channel axis',
    'value: T, bias: T -> output: T',
    BIAS_ATTRS,
    ([value, bias], { data_format }) => addBias(value, bias, data_format),
  ),

  BiasAddGrad: op(
    "The gradient of BiasAdd's bias",
    'out_backprop: T -> output: T',
    BIAS_ATTRS,
    ([dy], { data_format }) => reduce(SUM, dy, [...dy.shape.keys()].toSpliced(channelAxis(dy, data_format), 1)),
  ),
};

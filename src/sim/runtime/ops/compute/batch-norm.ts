import { formatShape, sameShape } from '../../../../tensor/core/spec.ts';
import { elementCount, type Tensor } from '../../../../tensor/core/tensor.ts';
import { invalid } from '../../errors.ts';
import { attr } from '../attrs.ts';
import type { Op } from '../op.ts';
import { op } from './kit/define.ts';
import { dtypes, FLOAT32 } from './kit/dtypes.ts';
import { add, cast, checkSameShape, divide, map, multiply, subtract } from './kit/elementwise.ts';
import { reduce, reducedShape, SUM } from './kit/reduce.ts';
import { checkRank, constant, withShape } from './kit/values.ts';

const ATTRS = {
  T: attr.type(dtypes('float16 bfloat16 float32')),
  U: attr.type([FLOAT32]),
  epsilon: attr.float(0.0001),
  data_format: attr.choice('NHWC', 'NCHW', 'NDHWC', 'NCDHW'),
  is_training: attr.bool(true),
};

const scalar = (value: number) => constant(FLOAT32, value);

/** A tensor's channels. Figures for each channel are kept in a shape that broadcasts against it. */
class Channels {
  readonly values: Tensor;
  /** How many elements each channel has. */
  readonly count: number;
  private readonly length: number;
  private readonly otherAxes: number[];

  constructor(tensor: Tensor, format: string) {
    const { shape } = checkRank(tensor, 'x', 4, 5);
    const axis = format.startsWith('NC') ? 1 : shape.length - 1;
    this.values = cast(tensor, FLOAT32);
    this.length = shape[axis]!;
    this.otherAxes = [...shape.keys()].toSpliced(axis, 1);
    this.count = elementCount(shape.toSpliced(axis, 1));
  }

  fromVector(vector: Tensor, name: string): Tensor {
    if (sameShape(vector.shape, [this.length]))
      return withShape(vector, reducedShape(this.values.shape, this.otherAxes, true));
    throw invalid(
      `${name} must have one element for each of ${this.length} channels, but has shape ${formatShape(vector.shape)}`,
    );
  }

  toVector(figures: Tensor): Tensor {
    return withShape(figures, [this.length]);
  }

  sum(tensor: Tensor): Tensor {
    return reduce(SUM, tensor, this.otherAxes, true);
  }

  mean(tensor: Tensor): Tensor {
    return divide(this.sum(tensor), scalar(this.count));
  }
}

function inverseDeviation(variance: Tensor, epsilon: number): Tensor {
  return map({ float: (value) => 1 / Math.sqrt(value + epsilon) }, variance);
}

/** Layer normalization: each row along the last axis gets a mean of 0 and a variance of 1. */
export function normalizeRows(x: Tensor, scale: Tensor, offset: Tensor, epsilon: number): Tensor {
  const axis = checkRank(x, 'x', 2, 3).shape.length - 1;
  for (const vector of [scale, offset])
    checkSameShape(vector, constant(x.dtype, 0, [x.shape[axis]!]), 'A row, scale and offset');
  const mean = (values: Tensor) => divide(reduce(SUM, values, [axis], true), scalar(x.shape[axis]!));
  const values = cast(x, FLOAT32);
  const centred = subtract(values, mean(values));
  const normalized = multiply(centred, inverseDeviation(mean(multiply(centred, centred)), epsilon));
  return cast(add(multiply(normalized, cast(scale, FLOAT32)), cast(offset, FLOAT32)), x.dtype);
}

/** Keras 2 builds its LayerNormalization from these, for dense layers too. */
export const BATCH_NORM_OPS: Record<string, Op> = {
  FusedBatchNormV3: op(
    'Normalizes each channel, then scales and shifts it',
    'x: T, scale: U, offset: U, mean: U, variance: U -> y: T, batch_mean: U, batch_variance: U, reserve_space_1: U, reserve_space_2: U, reserve_space_3: U',
    {
      ...ATTRS,
      U: { ...attr.type(dtypes('bfloat16 float32')), kernels: [FLOAT32] },
      exponential_avg_factor: attr.float(1),
    },
    ([x, scale, offset, oldMean, oldVariance], { epsilon, data_format, is_training, exponential_avg_factor: rate }) => {
      for (const old of [oldMean, oldVariance]) checkRank(old, 'mean and variance', 1);
      const channels = new Channels(x, data_format);
      const mean = is_training ? channels.mean(channels.values) : channels.fromVector(oldMean, 'mean');
      const centred = subtract(channels.values, mean);
      const variance = is_training
        ? channels.mean(multiply(centred, centred))
        : channels.fromVector(oldVariance, 'variance');
      const factor = multiply(channels.fromVector(scale, 'scale'), inverseDeviation(variance, epsilon));
      const y = cast(add(multiply(centred, factor), channels.fromVector(offset, 'offset')), x.dtype);

      const average = (old: Tensor, now: Tensor) =>
        rate === 1
          ? now
          : add(multiply(channels.fromVector(old, 'mean and variance'), scalar(1 - rate)), multiply(now, scalar(rate)));
      const unbiased = multiply(variance, scalar(channels.count / Math.max(1, channels.count - 1)));
      const running = is_training ? [average(oldMean, mean), average(oldVariance, unbiased)] : [mean, variance];
      return [y, ...[...running, mean, variance].map((figures) => channels.toVector(figures)), scalar(0)];
    },
  ),

  FusedBatchNormGradV3: op(
    'The gradient of FusedBatchNormV3',
    'y_backprop: T, x: T, scale: float32, reserve_space_1: U, reserve_space_2: U, reserve_space_3: U -> x_backprop: T, scale_backprop: U, offset_backprop: U, reserve_space_4: U, reserve_space_5: U',
    ATTRS,
    ([gradient, x, scale, mean, variance], { epsilon, data_format, is_training }) => {
      checkSameShape(gradient, x);
      const channels = new Channels(x, data_format);
      const inverse = inverseDeviation(channels.fromVector(variance, 'reserve_space_2'), epsilon);
      const normalized = multiply(subtract(channels.values, channels.fromVector(mean, 'reserve_space_1')), inverse);
      const dy = cast(gradient, FLOAT32);
      const weighted = multiply(dy, normalized);
      // In training the mean and the variance depend on x too.
      const slope = is_training
        ? subtract(subtract(dy, channels.mean(dy)), multiply(normalized, channels.mean(weighted)))
        : dy;
      const dx = cast(multiply(slope, multiply(channels.fromVector(scale, 'scale'), inverse)), x.dtype);
      const unused = constant(FLOAT32, 0, [0]);
      return [dx, channels.toVector(channels.sum(weighted)), channels.toVector(channels.sum(dy)), unused, unused];
    },
  ),
};

import { createHash } from 'node:crypto';
import type Long from 'long';
import type { DType } from '../../../../tensor/core/dtype.ts';
import { fromElements } from '../../../../tensor/core/elements.ts';
import { formatShape, sameShape } from '../../../../tensor/core/spec.ts';
import { elementCount, type Tensor } from '../../../../tensor/core/tensor.ts';
import { invalid } from '../../errors.ts';
import { attr } from '../attrs.ts';
import type { Environment, Invocation, Op } from '../op.ts';
import { andThen, type Computed, inRounds, op, STATEFUL } from './kit/define.ts';
import {
  ANY_TYPE,
  dtypes,
  FLOAT_TYPE,
  FLOAT32,
  FLOAT64,
  FLOATS,
  INDEX_TYPE,
  INDEX_TYPE_INT32,
  INDEX_TYPE_INT64,
  INDICES,
  INT32,
  INT64,
  REALS,
  typeWithKernels,
  UINT64,
} from './kit/dtypes.ts';
import { cast } from './kit/elementwise.ts';
import {
  BLOCKS_PER_VALUE,
  type Distribution,
  NORMAL,
  Philox,
  TRUNCATED_NORMAL,
  UNIFORM,
  uniformIntegers,
} from './kit/philox.ts';
import { takeRows } from './kit/rearrange.ts';
import {
  checkListable,
  checkRank,
  constant,
  countUpTo,
  listOf,
  newValues,
  numbersOf,
  type Shape,
  scalarOf,
  toTensor,
  validShape,
  valuesOf,
} from './kit/values.ts';

import { NOT_FOUND, ON_RESOURCE, readVariable, writeVariable } from './kit/variable.ts';

const SEEDS = { seed: attr.int(0), seed2: attr.int(0) };
const FLOAT_RESULT = attr.type(FLOATS, FLOAT32);

/** The numbers of TensorFlow's `Algorithm`. Its CPU kernels have Philox alone. */
const PHILOX = 1;
const AUTO_SELECT = 3;

/** The key with which TensorFlow scrambles the seed of a stateless op. */
const SCRAMBLING_KEY = 0x02461e29_3ec8f720n;

/** A whole number of the groups in which each distribution draws, so that rounds do not change the values. */
const VALUES_PER_ROUND = 4096;

type Seeded = Invocation<{ seed: Long; seed2: Long }>;

/** How many nodes of each name have been seeded in a session, since functions reuse their nodes' names. */
const seededNodes = new WeakMap<object, Map<string, number>>();

/** Where TensorFlow would take a seed from the system, one that follows the cluster's. */
function unseededGenerator({ env, device, node }: Seeded): Philox {
  const counts = seededNodes.get(env.session) ?? new Map<string, number>();
  const name = `${device.name} ${node}`;
  seededNodes.set(env.session, counts.set(name, (counts.get(name) ?? 0) + 1));
  const digest = createHash('sha256')
    .update(`${env.seed} ${counts.get(name)} ${name}`)
    .digest();
  return new Philox(digest.readBigUInt64LE(0), 0n, digest.readBigUInt64LE(8));
}

/** The node's next `blocks`. */
function reserve(invocation: Seeded, blocks: number): Philox {
  const { seed, seed2 } = invocation.attrs;
  const create = () =>
    seed.isZero() && seed2.isZero()
      ? unseededGenerator(invocation)
      : new Philox(BigInt(String(seed)), 0n, BigInt(String(seed2)));
  return invocation.state.get(create).reserve(blocks);
}

function draw(distribution: Distribution, generator: Philox, dtype: DType, shape: Shape, env: Environment): Computed {
  const values = newValues(dtype, shape);
  const fill = (from: number, to: number) => distribution(generator, dtype, values.subarray(from, to));
  return inRounds(env, values.length, VALUES_PER_ROUND, fill, () => toTensor(dtype, shape, values));
}

function drawNext(distribution: Distribution, invocation: Seeded, dtype: DType, shape: Shape): Computed {
  return draw(distribution, reserve(invocation, elementCount(shape) * BLOCKS_PER_VALUE), dtype, shape, invocation.env);
}

const shapeIn = (sizes: Tensor) => validShape(listOf(sizes, 'shape'));

function integersBetween(minval: Tensor, maxval: Tensor, shape: Shape): Distribution {
  const [least, end] = [minval, maxval].map((bound) =>
    BigInt(valuesOf(checkRank(bound, 'minval and maxval', 0))[0]!),
  ) as [bigint, bigint];
  if (least >= end && !shape.includes(0)) throw invalid(`Need minval < maxval, got ${least} >= ${end}`);
  return uniformIntegers(least, end);
}

function keyAndCounter(seed: Tensor): [key: bigint, low: bigint, high: bigint] {
  if (!sameShape(seed.shape, [2])) throw invalid(`seed must have shape [2], not ${formatShape(seed.shape)}`);
  const [low, high] = valuesOf(seed);
  const scrambler = new Philox(SCRAMBLING_KEY, BigInt(low!), BigInt(high!));
  return [scrambler.next64(), 0n, scrambler.next64()];
}

function checkAlgorithm(alg: Tensor): void {
  const algorithm = scalarOf(alg, 'alg');
  if (algorithm !== PHILOX && algorithm !== AUTO_SELECT) throw invalid(`Unsupported algorithm id: ${algorithm}`);
}

function generatorOf(key: Tensor, counter: Tensor, alg: Tensor): Philox {
  checkAlgorithm(alg);
  if (!sameShape(key.shape, [1]) || checkRank(counter, 'counter', 1).shape[0]! < 2) {
    throw invalid(
      `key must have shape [1] and counter at least [2], not ${formatShape(key.shape)} and ${formatShape(counter.shape)}`,
    );
  }
  const [low, high] = valuesOf(counter) as BigUint64Array;
  return new Philox(valuesOf(key)[0] as bigint, low!, high!);
}

/** For each of a row's `fractions`, the class that lies that far through the row's distribution. */
function classesAt(logits: Tensor, fractions: Tensor): Tensor {
  const [[rows = 0, classes = 0], [, samples = 0]] = [logits.shape, fractions.shape];
  const [scores, places, drawn] = [numbersOf(logits), numbersOf(fractions), newValues(INT32, fractions.shape)];
  for (let row = 0; row < rows; row++) {
    const finite = Float64Array.from(scores.subarray(row * classes, (row + 1) * classes), (score) =>
      Number.isFinite(score) ? score : -Infinity,
    );
    const largest = finite.reduce((most, score) => Math.max(most, score), -Number.MAX_VALUE);
    let total = 0;
    const ends = finite.map((score) => {
      total += Math.exp(score - largest);
      return total;
    });
    for (let at = row * samples; at < (row + 1) * samples; at++) drawn[at] = countUpTo(ends, places[at]! * total);
  }
  return toTensor(INT32, fractions.shape, drawn);
}

const KEYED_ARGS = 'shape: Tshape, key: uint64, counter: uint64, alg: int32';

/** A distribution's stateful op, and its two stateless ones. */
function floatOps(
  stateful: string,
  stateless: string,
  summary: string,
  distribution: Distribution,
): Record<string, Op> {
  return {
    [stateful]: op(
      summary,
      'shape: T -> output: dtype',
      { ...SEEDS, dtype: FLOAT_TYPE, T: INDEX_TYPE },
      ([shape], { dtype }, invocation) => drawNext(distribution, invocation, dtype, shapeIn(shape)),
      STATEFUL,
    ),

    [stateless]: op(
      `${summary}, from a seed`,
      'shape: T, seed: Tseed -> output: dtype',
      { dtype: FLOAT_RESULT, T: INDEX_TYPE_INT32, Tseed: INDEX_TYPE_INT64 },
      ([shape, seed], { dtype }, { env }) =>
        draw(distribution, new Philox(...keyAndCounter(seed)), dtype, shapeIn(shape), env),
    ),

    [`${stateless}V2`]: op(
      `${summary}, from a key and a counter`,
      `${KEYED_ARGS} -> output: dtype`,
      { dtype: FLOAT_RESULT, Tshape: INDEX_TYPE_INT32 },
      ([shape, key, counter, alg], { dtype }, { env }) =>
        draw(distribution, generatorOf(key, counter, alg), dtype, shapeIn(shape), env),
    ),
  };
}

export const RANDOM_OPS: Record<string, Op> = {
  ...floatOps('RandomUniform', 'StatelessRandomUniform', 'Uniform numbers in [0, 1)', UNIFORM),
  ...floatOps('RandomStandardNormal', 'StatelessRandomNormal', 'Normally distributed numbers', NORMAL),
  ...floatOps('TruncatedNormal', 'StatelessTruncatedNormal', 'Normal numbers within two deviations', TRUNCATED_NORMAL),

  RandomUniformInt: op(
    'Uniform integers in [minval, maxval)',
    'shape: T, minval: Tout, maxval: Tout -> output: Tout',
    { ...SEEDS, Tout: INDEX_TYPE, T: INDEX_TYPE },
    ([sizes, minval, maxval], { Tout }, invocation) =>
      drawNext(integersBetween(minval, maxval, shapeIn(sizes)), invocation, Tout, shapeIn(sizes)),
    STATEFUL,
  ),

  StatelessRandomUniformInt: op(
    'Uniform integers, from a seed',
    'shape: T, seed: Tseed, minval: dtype, maxval: dtype -> output: dtype',
    { dtype: INDEX_TYPE, T: INDEX_TYPE, Tseed: INDEX_TYPE_INT64 },
    ([sizes, seed, minval, maxval], { dtype }, { env }) =>
      draw(
        integersBetween(minval, maxval, shapeIn(sizes)),
        new Philox(...keyAndCounter(seed)),
        dtype,
        shapeIn(sizes),
        env,
      ),
  ),

  StatelessRandomUniformIntV2: op(
    'Uniform integers, from a key and a counter',
    `${KEYED_ARGS}, minval: dtype, maxval: dtype -> output: dtype`,
    { dtype: typeWithKernels([...INDICES, ...dtypes('uint32 uint64')], INDICES), Tshape: INDEX_TYPE_INT32 },
    ([sizes, key, counter, alg, minval, maxval], { dtype }, { env }) =>
      draw(integersBetween(minval, maxval, shapeIn(sizes)), generatorOf(key, counter, alg), dtype, shapeIn(sizes), env),
  ),

  StatelessRandomUniformFullIntV2: op(
    'Random bits, from a key and a counter',
    `${KEYED_ARGS} -> output: dtype`,
    { dtype: attr.type([...INDICES, ...dtypes('uint32 uint64')], UINT64), Tshape: INDEX_TYPE_INT32 },
    ([shape, key, counter, alg], { dtype }, { env }) =>
      draw(uniformIntegers(0n, 2n ** BigInt(dtype.bits)), generatorOf(key, counter, alg), dtype, shapeIn(shape), env),
  ),

  RngReadAndSkip: op(
    'Gives the state of a tf.random.Generator, and moves it past some values',
    'resource: resource, alg: int32, delta: uint64 -> value: int64',
    {},
    ([resource, alg, delta], _, { env }) => {
      checkAlgorithm(alg);
      const state = checkRank(readVariable(env, resource, INT64, NOT_FOUND), 'The state', 1);
      const [low, high, key, ...rest] = valuesOf(state) as BigInt64Array;
      if (key === undefined) throw invalid('The state of the Philox algorithm must have at least 3 elements');
      const blocks = BigInt.asUintN(
        64,
        (valuesOf(checkRank(delta, 'delta', 0))[0] as bigint) * BigInt(BLOCKS_PER_VALUE),
      );
      const counter = (high! << 64n) + BigInt.asUintN(64, low!) + blocks;
      writeVariable(env, resource, fromElements(INT64, state.shape, [counter, counter >> 64n, key, ...rest]));
      return fromElements(INT64, [3], [low!, high!, key]);
    },
    ON_RESOURCE,
  ),

  StatelessRandomGetKeyCounter: op(
    'The key and counter for a seed',
    'seed: Tseed -> key: uint64, counter: uint64',
    { Tseed: INDEX_TYPE_INT64 },
    ([seed]) => {
      const [key, ...counter] = keyAndCounter(seed);
      return [fromElements(UINT64, [1], [key]), fromElements(UINT64, [2], counter)];
    },
  ),

  StatelessRandomGetAlg: op(
    "The device's generator, which is Philox",
    '-> alg: int32',
    {},
    () => constant(INT32, PHILOX),
    STATEFUL,
  ),

  Multinomial: op(
    'Classes drawn by the logits of each row',
    'logits: T, num_samples: int32 -> output: output_dtype',
    { ...SEEDS, T: typeWithKernels(REALS, FLOATS), output_dtype: INDEX_TYPE_INT64 },
    ([logits, samples], { output_dtype }, invocation) => {
      const [rows, classes] = checkRank(logits, 'logits', 2).shape as [number, number];
      const shape = validShape([rows, scalarOf(samples, 'num_samples')]);
      if (shape.includes(0)) return constant(output_dtype, 0, shape);
      if (classes === 0) throw invalid('num_classes should be positive, got 0');
      // TensorFlow sets aside two words for each sample, in whole blocks of samples.
      const perRow = Math.ceil(shape[1]! / 4) * 4 * 2;
      const fractions = draw(
        UNIFORM,
        reserve(invocation, rows * perRow * BLOCKS_PER_VALUE),
        FLOAT64,
        shape,
        invocation.env,
      );
      return andThen(fractions, (drawn) => cast(classesAt(logits, drawn), output_dtype));
    },
    STATEFUL,
  ),

  RandomShuffle: op(
    'The rows in a random order',
    'value: T -> output: T',
    { ...SEEDS, T: ANY_TYPE },
    ([x], _, invocation) => {
      const [count = 1] = x.shape;
      if (count <= 1 || x.shape.includes(0)) return x;
      checkListable([count]);
      const generator = reserve(invocation, Math.ceil((count - 1) / 4));
      const rows = Array.from({ length: count }, (_, row) => row);
      for (let at = 0; at < count - 1; at++) {
        const other = at + (generator.nextWord() % (count - at));
        [rows[at], rows[other]] = [rows[other]!, rows[at]!];
      }
      return takeRows(x, rows, x.shape);
    },
    STATEFUL,
  ),
};

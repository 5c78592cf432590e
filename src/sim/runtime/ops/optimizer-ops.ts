import { dtypeByName } from '../../../tensor/core/dtype.ts';
import { elementsOf, fromElements } from '../../../tensor/core/elements.ts';
import { formatShape, formatSpec, MAX_RANK, sameShape, shapeProblem } from '../../../tensor/core/spec.ts';
import { elementCount, type Tensor } from '../../../tensor/core/tensor.ts';
import { reshape } from '../../../tensor/formats/printed/parse-values.ts';
import { invalid } from '../errors.ts';
import { ADD, combine, LEFT, MULTIPLY, NEGATE_LEFT, NUMBER_DTYPES, SUBTRACT } from './arithmetic.ts';
import { attr } from './attrs.ts';
import { defineOp, type Op } from './op.ts';

const T = attr.type(NUMBER_DTYPES);
const INDEX_TYPE = attr.type(['int32', 'int64'].map(dtypeByName), dtypeByName('int32'));
const UNARY = { inputs: { x: 'T' }, outputs: { y: 'T' }, attrs: { T } };

/** A client's graph optimizer rewrites plain + - * and constants into these before a worker sees them. */
export const OPTIMIZER_OPS: Record<string, Op> = {
  AddN: defineOp({
    summary: 'Sums tensors of one shape',
    inputs: { inputs: 'N*T' },
    outputs: { sum: 'T' },
    attrs: { N: attr.int(), T },
    run: ({ inputs, env }) => [
      inputs.reduce((sum, next) => {
        if (sameShape(sum.shape, next.shape)) return combine(ADD, sum, next, env.allowance);
        throw invalid(
          `Inputs to AddN must have the same shape: ${formatShape(sum.shape)} != ${formatShape(next.shape)}`,
        );
      }),
    ],
  }),

  Neg: defineOp({
    summary: '-x',
    ...UNARY,
    attrs: { T: attr.type(NUMBER_DTYPES.filter(({ kind }) => kind !== 'uint')) },
    run: ({ inputs: [x], env }) => [combine(NEGATE_LEFT, x!, x!, env.allowance)],
  }),

  Square: defineOp({
    summary: 'x * x',
    ...UNARY,
    run: ({ inputs: [x], env }) => [combine(MULTIPLY, x!, x!, env.allowance)],
  }),

  SquaredDifference: defineOp({
    summary: '(x - y) * (x - y), with broadcasting',
    inputs: { x: 'T', y: 'T' },
    outputs: { z: 'T' },
    attrs: {
      T: attr.type(NUMBER_DTYPES.filter(({ kind, bits }) => kind === 'float' || (kind === 'int' && bits >= 32))),
    },
    run({ inputs: [x, y], env }) {
      const difference = combine(SUBTRACT, x!, y!, env.allowance);
      return [combine(MULTIPLY, difference, difference, env.allowance)];
    },
  }),

  Fill: defineOp({
    summary: 'Gives a tensor of one value, as tf.zeros does',
    inputs: { dims: 'index_type', value: 'T' },
    outputs: { output: 'T' },
    attrs: { T: attr.type(), index_type: INDEX_TYPE },
    run({ inputs: [sizes, value] }) {
      if (value!.shape.length > 0) throw invalid(`value must be a scalar, got shape ${formatShape(value!.shape)}`);
      return [reshape(value!, shapeIn(sizes!))];
    },
  }),

  BroadcastTo: defineOp({
    summary: 'Repeats a tensor to fill a shape',
    inputs: { input: 'T', shape: 'Tidx' },
    outputs: { output: 'T' },
    attrs: { T: attr.type([...NUMBER_DTYPES, dtypeByName('bool')]), Tidx: INDEX_TYPE },
    run({ inputs: [input, sizes], env }) {
      const shape = shapeIn(sizes!);
      const output = combine(LEFT, input!, fromElements(input!.dtype, shape, []), env.allowance);
      if (sameShape(output.shape, shape)) return [output];
      throw invalid(`Unable to broadcast tensor of shape ${formatShape(input!.shape)} to ${formatShape(shape)}`);
    },
  }),
};

function shapeIn(sizes: Tensor): number[] {
  if (sizes.shape.length !== 1 || elementCount(sizes.shape) > MAX_RANK) {
    throw invalid(`A shape is a list of at most ${MAX_RANK} sizes, and not ${formatSpec(sizes)}.`);
  }
  const shape = Array.from<number | bigint, number>(elementsOf(sizes), Number);
  const problem = shapeProblem(shape);
  if (problem) throw invalid(problem);
  return shape;
}

import { formatShape } from '../../../../tensor/core/spec.ts';
import { elementCount, stridesOf, type Tensor } from '../../../../tensor/core/tensor.ts';
import { invalid } from '../../errors.ts';
import type { Environment } from '../op.ts';
import { andThen, type Computed } from './kit/define.ts';
import { multiplyMatrices } from './kit/matrix.ts';
import { TensorBuilder, takeView } from './kit/rearrange.ts';
import { reduce, SUM } from './kit/reduce.ts';
import { broadcastShape, type View } from './kit/strides.ts';
import type { Shape } from './kit/values.ts';

/** An axis's letter, or for one that `...` stands for, its place from the end of them as a negative number. */
type Label = string | number;

/** Evaluates an equation such as `...ij,jk->...ik`, of one or two operands, as one batch of matrix products. */
export function einsum(equation: string, operands: readonly Tensor[], env: Environment): Computed {
  const [, left, right] = /^([^>]*)->([^>,]*)$/.exec(equation) ?? [];
  const terms = left?.split(',') ?? [];
  if (right === undefined || terms.length > 2 || terms.length !== operands.length) {
    throw invalid(`"${equation}" is not an equation of ${operands.length} inputs, of at most two, and one output`);
  }
  const inputs = terms.map((term, at) => labelsOf(term, operands[at]!.shape.length - term.replace('...', '').length));
  const sizes = sizesOf(inputs, operands);
  const dots = [...sizes.keys()].filter((label) => typeof label === 'number').length;
  const output = labelsOf(right, dots);
  const unknown = output.find((label) => !sizes.has(label));
  if (unknown !== undefined) throw invalid(`Output label ${unknown} of "${equation}" is in no input`);

  const shapeOf = (labels: readonly Label[]) => labels.map((label) => sizes.get(label)!);
  const [first = [], second = []] = inputs;
  const all = [...sizes.keys()];
  const labelsIn = (inFirst: boolean, inSecond: boolean, inOutput: boolean) =>
    all.filter(
      (label) =>
        first.includes(label) === inFirst && second.includes(label) === inSecond && output.includes(label) === inOutput,
    );
  const [batch, contracted] = [labelsIn(true, true, true), labelsIn(true, true, false)];
  const free = [labelsIn(true, false, true), labelsIn(false, true, true)];
  const summed = [labelsIn(true, false, false), labelsIn(false, true, false)];

  const [a, b] = operands.map((operand, at) => {
    const groups = [batch, free[at]!, contracted, summed[at]!];
    const order = groups.flat();
    const grouped = groups.map((group) => elementCount(shapeOf(group)));
    return reduce(SUM, takeView(operand, shapeOf(order), viewBy(order, inputs[at]!, operand.shape), grouped), [3]);
  });
  const order = [...batch, ...free.flat()];
  const builder = new TensorBuilder(a!.dtype, shapeOf(output));
  return andThen(b ? multiplyMatrices(a!, b, false, true, env) : a!, (product) =>
    builder.place(shapeOf(order), viewBy(order, output, builder.shape), product).finish(),
  );
}

/** `dots` is how many axes `...` stands for. */
function labelsOf(term: string, dots: number): Label[] {
  const [before = '', after, ...rest] = term.split('...');
  if (dots < 0 || rest.length > 0 || (after === undefined && dots > 0)) {
    throw invalid(`The subscripts "${term}" do not fit the rank of their tensor`);
  }
  return [...before, ...Array.from({ length: dots }, (_, at) => at - dots), ...(after ?? '')];
}

/** Only the axes of `...` broadcast. */
function sizesOf(inputs: readonly Label[][], operands: readonly Tensor[]): Map<Label, number> {
  const sizes = new Map<Label, number>();
  for (const [at, { shape }] of operands.entries()) {
    for (const [axis, label] of inputs[at]!.entries()) {
      const [size, known = size] = [shape[axis]!, sizes.get(label)];
      if (typeof label === 'string' && size !== known)
        throw invalid(`Expected dimension ${known} at axis ${axis} of shape ${formatShape(shape)}`);
      sizes.set(label, broadcastShape([size], [known])[0]!);
    }
  }
  return sizes;
}

/** A tensor with its axes in the given order. A label that it has twice walks a diagonal. */
function viewBy(order: readonly Label[], labels: readonly Label[], shape: Shape): View {
  const strides = stridesOf(shape);
  const strideOf = (label: Label) =>
    labels.reduce<number>((sum, each, axis) => sum + (each === label && shape[axis] !== 1 ? strides[axis]! : 0), 0);
  return { offset: 0, strides: order.map(strideOf) };
}

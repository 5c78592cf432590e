import type { DType } from '../../../../tensor/core/dtype.ts';
import { formatShape, sameShape } from '../../../../tensor/core/spec.ts';
import type { Tensor } from '../../../../tensor/core/tensor.ts';
import { invalid } from '../../errors.ts';
import { attr } from '../attrs.ts';
import type { Op } from '../op.ts';
import { type AttrsOf, op } from './kit/define.ts';
import { INDEX_TYPE, INEXACT, NUMBER_TYPE } from './kit/dtypes.ts';
import { add, checkSameShape, divide, map, multiply, SQUARE_ROOT, subtract } from './kit/elementwise.ts';
import { concatenate, type Scatter, takeRows } from './kit/rearrange.ts';
import { checkIndices, checkRank, constant, listOf } from './kit/values.ts';
import {
  NOT_FOUND,
  ON_REFERENCE,
  ON_RESOURCE,
  peekVariable,
  readVariable,
  scatterVariable,
  UNINITIALIZED,
  writeVariable,
} from './kit/variable.ts';

type Named<Name extends string> = Record<Name, Tensor>;

/** An update rule, from which its dense and sparse ops for references and resources are all made. */
interface Optimizer<Variable extends string, Input extends string, Flag extends string> {
  readonly summary: string;
  /** The variable, then its slots. */
  readonly variables: readonly Variable[];
  /** The op's other inputs. All but the gradient are scalars. */
  readonly inputs: readonly Input[];
  readonly flags?: Record<Flag, boolean>;
  /** Gives the new value of each of `variables`. */
  step(values: Named<Variable | Input>, flags: Record<Flag, boolean>): Tensor[];
}

type Form = 'Apply' | 'ResourceApply' | 'SparseApply' | 'ResourceSparseApply';

const DENSE: readonly Form[] = ['Apply', 'ResourceApply'];
const EVERY_FORM: readonly Form[] = [...DENSE, 'SparseApply', 'ResourceSparseApply'];

const isGradient = (input: string) => input === 'grad' || input === 'delta';

function optimizerOps<const Variable extends string, const Input extends string, Flag extends string = never>(
  name: string,
  forms: readonly Form[],
  optimizer: Optimizer<Variable, Input, Flag>,
): Record<string, Op> {
  return Object.fromEntries(
    forms.map((form) => [form + name, optimizerOp(optimizer, form.startsWith('Resource'), form.includes('Sparse'))]),
  );
}

function optimizerOp(
  { summary, variables, inputs, flags, step }: Optimizer<string, string, string>,
  isResource: boolean,
  isSparse: boolean,
): Op {
  const names = [
    ...variables,
    ...inputs.flatMap((input) => (isSparse && isGradient(input) ? [input, 'indices'] : input)),
  ];
  const typeOf = (name: string) =>
    variables.includes(name) ? (isResource ? 'resource' : 'Ref(T)') : name === 'indices' ? 'Tindices' : 'T';
  const args = `${names.map((name) => `${name}: ${typeOf(name)}`).join(', ')} -> ${isResource ? '' : 'out: Ref(T)'}`;
  const attrs: AttrsOf<Record<string, unknown>> = {
    T: { ...NUMBER_TYPE, kernels: INEXACT },
    ...(isSparse && { Tindices: INDEX_TYPE }),
    ...Object.fromEntries(
      Object.entries({ use_locking: false, ...flags }).map(([flag, fallback]) => [flag, attr.bool(fallback)]),
    ),
  };
  const gradient = inputs.find(isGradient)!;
  const target = `${isSparse ? 'some rows of ' : ''}a ${isResource ? '' : 'v1 '}variable`;

  return op(
    `One step of ${summary} on ${target}`,
    args,
    attrs,
    (given, attrValues, { env }) => {
      const values: Named<string> = {};
      for (const [at, name] of names.entries()) values[name] = given[at]!;
      const olds = variables.map((name) =>
        (isSparse ? peekVariable : readVariable)(
          env,
          values[name]!,
          attrValues.T as DType,
          isResource ? NOT_FOUND : UNINITIALIZED,
        ),
      );
      for (const old of olds) checkSameShape(olds[0]!, old, 'A variable and its slots');
      for (const input of inputs) if (input !== gradient) checkRank(values[input]!, input, 0);
      const stepOn = (current: readonly Tensor[], grad: Tensor) => {
        checkSameShape(current[0]!, grad, 'A variable and its gradient');
        const named = { ...values, [gradient]: grad };
        for (const [at, name] of variables.entries()) named[name] = current[at]!;
        return step(named, attrValues as Record<string, boolean>);
      };
      if (isSparse) {
        const changes = stepOnRows(olds, values[gradient]!, listOf(values.indices!, 'indices'), stepOn);
        for (const [at, change] of changes.entries()) scatterVariable(env, given[at]!, olds[at]!, change);
      } else {
        for (const [at, value] of stepOn(olds, values[gradient]!).entries()) writeVariable(env, given[at]!, value);
      }
      return isResource ? [] : given[0];
    },
    isResource ? ON_RESOURCE : ON_REFERENCE,
  );
}

/** A row that is named again takes another step, from where the last one left it. */
function stepOnRows(
  olds: readonly Tensor[],
  grad: Tensor,
  rows: readonly number[],
  stepOn: (current: readonly Tensor[], grad: Tensor) => Tensor[],
): Scatter[] {
  const { shape } = checkRank(olds[0]!, 'var', 1, Infinity);
  if (!sameShape(grad.shape, shape.with(0, rows.length))) {
    throw invalid(
      `grad ${formatShape(grad.shape)} must have a row of var ${formatShape(shape)} for each of ${rows.length} indices`,
    );
  }
  checkIndices(rows, shape[0]!);
  const stepped = new Map<number, Tensor[]>();
  const rowOf = (tensor: Tensor, row: number) => takeRows(tensor, [row], shape.with(0, 1));
  const isEachOnce = new Set(rows).size === rows.length;
  if (isEachOnce) {
    return stepOn(
      olds.map((old) => takeRows(old, rows, grad.shape)),
      grad,
    ).map((updates) => ({ rows, updates }));
  }
  for (const [at, row] of rows.entries())
    stepped.set(row, stepOn(stepped.get(row) ?? olds.map((old) => rowOf(old, row)), rowOf(grad, at)));
  return olds.map((_, at) => ({
    rows: [...stepped.keys()],
    updates: concatenate(
      [...stepped.values()].map((each) => each[at]!),
      0,
    ),
  }));
}

const sqrt = (x: Tensor) => map(SQUARE_ROOT, x);
const oneMinus = (x: Tensor) => subtract(constant(x.dtype, 1), x);

/** Moves a running average towards `value`. */
const decay = (average: Tensor, value: Tensor, rate: Tensor) =>
  add(average, multiply(subtract(value, average), oneMinus(rate)));

export const OPTIMIZER_OPS: Record<string, Op> = {
  ...optimizerOps('GradientDescent', DENSE, {
    summary: 'gradient descent',
    variables: ['var'],
    inputs: ['alpha', 'delta'],
    step: ({ var: weights, alpha, delta }) => [subtract(weights, multiply(delta, alpha))],
  }),

  ...optimizerOps('Momentum', EVERY_FORM, {
    summary: 'descent with momentum',
    variables: ['var', 'accum'],
    inputs: ['lr', 'grad', 'momentum'],
    flags: { use_nesterov: false },
    step({ var: weights, accum, lr, grad, momentum }, { use_nesterov }) {
      const velocity = add(multiply(accum, momentum), grad);
      const direction = use_nesterov ? add(multiply(velocity, momentum), grad) : velocity;
      return [subtract(weights, multiply(direction, lr)), velocity];
    },
  }),

  ...optimizerOps('KerasMomentum', ['ResourceApply', 'ResourceSparseApply'], {
    summary: "descent with Keras's momentum",
    variables: ['var', 'accum'],
    inputs: ['lr', 'grad', 'momentum'],
    flags: { use_nesterov: false },
    step({ var: weights, accum, lr, grad, momentum }, { use_nesterov }) {
      const advance = (velocity: Tensor) => subtract(multiply(velocity, momentum), multiply(grad, lr));
      const velocity = advance(accum);
      return [add(weights, use_nesterov ? advance(velocity) : velocity), velocity];
    },
  }),

  // TensorFlow has no sparse Adam op: its optimizers build that from scatters.
  ...optimizerOps('Adam', DENSE, {
    summary: 'Adam',
    variables: ['var', 'm', 'v'],
    inputs: ['beta1_power', 'beta2_power', 'lr', 'beta1', 'beta2', 'epsilon', 'grad'],
    flags: { use_nesterov: false },
    step({ var: weights, m, v, beta1_power, beta2_power, lr, beta1, beta2, epsilon, grad }, { use_nesterov }) {
      const rate = divide(multiply(lr, sqrt(oneMinus(beta2_power))), oneMinus(beta1_power));
      const [mean, square] = [decay(m, grad, beta1), decay(v, multiply(grad, grad), beta2)];
      const direction = use_nesterov ? decay(mean, grad, beta1) : mean;
      return [subtract(weights, divide(multiply(direction, rate), add(sqrt(square), epsilon))), mean, square];
    },
  }),

  ...optimizerOps('Adagrad', EVERY_FORM, {
    summary: 'Adagrad',
    variables: ['var', 'accum'],
    inputs: ['lr', 'grad'],
    flags: { update_slots: true },
    step: (values, flags) => adagrad({ ...values, epsilon: constant(values.lr.dtype, 0) }, flags),
  }),

  ...optimizerOps('AdagradV2', EVERY_FORM, {
    summary: 'Adagrad with an epsilon',
    variables: ['var', 'accum'],
    inputs: ['lr', 'epsilon', 'grad'],
    flags: { update_slots: true },
    step: adagrad,
  }),

  ...optimizerOps('RMSProp', EVERY_FORM, {
    summary: 'RMSProp',
    variables: ['var', 'ms', 'mom'],
    inputs: ['lr', 'rho', 'momentum', 'epsilon', 'grad'],
    step({ var: weights, ms, mom, lr, rho, momentum, epsilon, grad }) {
      const square = decay(ms, multiply(grad, grad), rho);
      const velocity = add(multiply(mom, momentum), divide(multiply(grad, lr), sqrt(add(square, epsilon))));
      return [subtract(weights, velocity), square, velocity];
    },
  }),
};

function adagrad(
  { var: weights, accum, lr, epsilon, grad }: Named<'var' | 'accum' | 'lr' | 'epsilon' | 'grad'>,
  { update_slots }: { update_slots: boolean },
): Tensor[] {
  const squares = update_slots ? add(accum, multiply(grad, grad)) : accum;
  return [subtract(weights, divide(multiply(grad, lr), add(sqrt(squares), epsilon))), squares];
}

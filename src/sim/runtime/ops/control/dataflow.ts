import type { Tensor } from '../../../../tensor/core/tensor.ts';
import { attr } from '../attrs.ts';
import { INT32 } from '../compute/kit/dtypes.ts';
import { constant, onlyValueOf } from '../compute/kit/values.ts';
import { readVariable, UNINITIALIZED } from '../compute/kit/variable.ts';
import { type ControlFlowRole, DEAD, defineOp, type Op } from '../op.ts';

const ENTER_ATTRS = {
  frame_name: attr.string(),
  is_constant: attr.bool(false),
  parallel_iterations: attr.smallInt(10),
};

/** A Merge nearly always has two inputs, and runs in every iteration of a loop. */
const FIRST_INDEXES = [constant(INT32, 0), constant(INT32, 1)];

function isSet(pred: Tensor): boolean {
  return (pred.shape.length === 0 ? pred.data[0] : onlyValueOf(pred, 'pred')) !== 0;
}

/** The ops for values or, with the prefix `Ref`, for references. The graph runner does most of their work. */
function dataflowOps(prefix: '' | 'Ref'): Record<string, Op> {
  const typed = (type: string) => (prefix ? `Ref(${type})` : type);
  const passOn = (summary: string, flow: ControlFlowRole, attrs = {}) =>
    defineOp({
      summary,
      flow,
      runs: 'here',
      inputs: { data: typed('T') },
      outputs: { output: typed('T') },
      attrs: { T: attr.type(), ...attrs },
      run: ({ inputs }) => inputs,
    });
  return {
    [`${prefix}Enter`]: passOn('Takes its input into a v1 loop', 'enter', ENTER_ATTRS),
    [`${prefix}NextIteration`]: passOn("Carries its input to a v1 loop's next iteration", 'next'),
    [`${prefix}Exit`]: passOn('Takes its input out of a v1 loop', 'exit'),

    [`${prefix}Switch`]: defineOp({
      summary: 'Passes its input to one of two outputs, and what depends on the other does not run',
      runs: 'here',
      inputs: { data: typed('T'), pred: 'bool' },
      outputs: { output_false: typed('T'), output_true: typed('T') },
      attrs: { T: attr.type() },
      run: ({ inputs }) => (isSet(inputs[1]!) ? [DEAD, inputs[0]!] : [inputs[0]!, DEAD]),
    }),

    [`${prefix}Merge`]: defineOp({
      summary: 'Gives the first of its inputs to arrive',
      flow: 'merge',
      runs: 'here',
      inputs: { inputs: typed('N*T') },
      outputs: { output: typed('T'), value_index: 'int32' },
      attrs: { T: attr.type(), N: attr.count(1) },
      run({ inputs }) {
        const index = inputs.findIndex((input) => input !== DEAD);
        return [inputs[index]!, FIRST_INDEXES[index] ?? constant(INT32, index)];
      },
    }),
  };
}

/** Control flow as TensorFlow 1 writes it, and as a client lowers If and While before it splits a function up. */
export const DATAFLOW_OPS: Record<string, Op> = {
  ...dataflowOps(''),
  ...dataflowOps('Ref'),

  _SwitchN: defineOp({
    summary: 'As Switch, with the output chosen by an index',
    runs: 'here',
    inputs: { data: 'T', output_index: 'int32' },
    outputs: { outputs: 'num_outs*T' },
    attrs: { num_outs: attr.count(1), T: attr.type() },
    run({ inputs, attrs }) {
      const outputs = new Array<Tensor>(attrs.num_outs).fill(DEAD);
      const index = onlyValueOf(inputs[1]!, 'output_index');
      return outputs.with(index in outputs ? index : -1, inputs[0]!);
    },
  }),

  LoopCond: defineOp({
    summary: 'Marks the condition of a v1 loop',
    runs: 'here',
    inputs: { input: 'bool' },
    outputs: { output: 'bool' },
    run: ({ inputs }) => inputs,
  }),

  ControlTrigger: defineOp({
    summary: 'As NoOp, but it also runs after a branch that was not taken',
    flow: 'transfer',
    runs: 'here',
    run: () => [],
  }),

  RefIdentity: defineOp({
    summary: 'Gives the reference that is its input',
    runs: 'here',
    inputs: { input: 'Ref(T)' },
    outputs: { output: 'Ref(T)' },
    attrs: { T: attr.type() },
    run: ({ inputs }) => inputs,
  }),

  _TfwireReadReference: defineOp({
    summary: "Gives a v1 variable's value, for a node that does not take references",
    stateful: true,
    runs: 'resource',
    inputs: { reference: 'resource' },
    outputs: { value: 'any' },
    run: ({ inputs, env }) => [readVariable(env, inputs[0]!, undefined, UNINITIALIZED)],
  }),
};

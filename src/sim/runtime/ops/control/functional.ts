import { bytesAt, elementCount, type Tensor } from '../../../../tensor/core/tensor.ts';
import { invalid } from '../../errors.ts';
import { type Attr, attr } from '../attrs.ts';
import { onlyValueOf } from '../compute/kit/values.ts';
import { defineOp, type Invocation, type Op, type Outputs } from '../op.ts';
import { nextRound, perform, type Routine } from '../routine.ts';

const IN_AND_OUT = { Tin: attr.types(0), Tout: attr.types(0) };
const FUNCTIONS: Attr<readonly string[]> = {
  type: 'list(func)',
  read: ({ list }) => list?.func.map(({ name }) => name),
};

function call(site: Invocation<unknown>, name: string, inputs: readonly Tensor[]): Outputs {
  return site.env.callFunction(site.env.library.get(name), inputs, site);
}

/** As in Python: a scalar is true unless it is zero or an empty string, and any other tensor unless it is empty. */
function isTrue(tensor: Tensor): boolean {
  if (tensor.shape.length > 0) return elementCount(tensor.shape) > 0;
  if (tensor.dtype.kind === 'bool') return tensor.data[0] !== 0;
  return tensor.ends ? bytesAt(tensor, 0).length > 0 : onlyValueOf(tensor, 'cond') !== 0;
}

function* loop(site: Invocation<{ cond: string; body: string }>): Routine<readonly Tensor[]> {
  const { attrs, env } = site;
  const [cond, body] = [env.library.get(attrs.cond), env.library.get(attrs.body)];
  let values = site.inputs;
  for (;;) {
    const verdict = yield env.callFunction(cond, values, site);
    if (verdict.length !== 1)
      throw invalid(`Expected a single scalar return value from WhileOp cond, got ${verdict.length} tensors.`);
    if (!isTrue(verdict[0]!)) return values;
    values = yield env.callFunction(body, values, site);
    yield nextRound(env);
  }
}

const partitionedCall = (stateful: boolean) =>
  defineOp({
    summary: 'Calls a function',
    stateful,
    runs: 'here',
    inputs: { args: 'Tin' },
    outputs: { output: 'Tout' },
    attrs: {
      ...IN_AND_OUT,
      f: attr.func(),
      config: attr.string(''),
      config_proto: attr.string(''),
      executor_type: attr.string(''),
    },
    run: (site) => call(site, site.attrs.f, site.inputs),
  });

const ifOp = (stateful: boolean) =>
  defineOp({
    summary: 'Calls one of two functions',
    stateful,
    runs: 'here',
    inputs: { cond: 'Tcond', input: 'Tin' },
    outputs: { output: 'Tout' },
    attrs: {
      Tcond: attr.type(),
      ...IN_AND_OUT,
      then_branch: attr.func(),
      else_branch: attr.func(),
      output_shapes: attr.shapes([]),
    },
    run(site) {
      const { inputs, attrs } = site;
      return call(site, isTrue(inputs[0]!) ? attrs.then_branch : attrs.else_branch, inputs.slice(1));
    },
  });

const caseOp = (stateful: boolean) =>
  defineOp({
    summary: 'Calls the function at an index, or the last if there is none there',
    stateful,
    runs: 'here',
    inputs: { branch_index: 'int32', input: 'Tin' },
    outputs: { output: 'Tout' },
    attrs: { ...IN_AND_OUT, branches: FUNCTIONS, output_shapes: attr.shapes([]) },
    run(site) {
      const { inputs, attrs } = site;
      const branch = attrs.branches[onlyValueOf(inputs[0]!, 'branch_index')] ?? attrs.branches.at(-1);
      if (branch === undefined) throw invalid('A Case needs at least one branch.');
      return call(site, branch, inputs.slice(1));
    },
  });

const whileOp = (stateful: boolean) =>
  defineOp({
    summary: 'Calls one function on its own results for as long as another says so',
    stateful,
    runs: 'here',
    inputs: { input: 'T' },
    outputs: { output: 'T' },
    attrs: {
      T: attr.types(0),
      cond: attr.func(),
      body: attr.func(),
      output_shapes: attr.shapes([]),
      parallel_iterations: attr.smallInt(10),
    },
    run: (site) => perform(loop(site)),
  });

/** Control flow through functions. Each op has a form for functions with side effects, and one for those without. */
export const FUNCTIONAL_OPS: Record<string, Op> = {
  PartitionedCall: partitionedCall(false),
  StatefulPartitionedCall: partitionedCall(true),
  If: ifOp(true),
  StatelessIf: ifOp(false),
  Case: caseOp(true),
  StatelessCase: caseOp(false),
  While: whileOp(true),
  StatelessWhile: whileOp(false),
};

import { formatShape } from '../../../../tensor/core/spec.ts';
import { invalid } from '../../errors.ts';
import { readTensor } from '../../state/memory.ts';
import { attr, cppName } from '../attrs.ts';
import { defineOp, type Op } from '../op.ts';
import { type AttrsOf, op, signature } from './kit/define.ts';
import { ANY_TYPE } from './kit/dtypes.ts';
import { fitsShape, formatPartialShape } from './kit/values.ts';

function identity<Values>(summary: string, attrs: AttrsOf<Values>, type = 'T'): Op {
  return defineOp({ summary, ...signature(`input: ${type} -> output: ${type}`), attrs, run: ({ inputs }) => inputs });
}

/** Ops that give a tensor which exists already. */
export const IDENTITY_OPS: Record<string, Op> = {
  Identity: identity('Gives its input', { T: ANY_TYPE }),
  IdentityN: identity('Gives each of its inputs', { T: attr.types(1) }),
  _EagerConst: identity("Puts a Python literal on the op's device", { T: ANY_TYPE }),
  Snapshot: identity('Gives its input; an optimizer leaves it in place of x + 0 or x * 1', { T: ANY_TYPE }),
  StopGradient: identity('Gives its input, which has no gradient', { T: ANY_TYPE }),
  PreventGradient: identity('Gives its input, whose gradient is an error', { T: ANY_TYPE, message: attr.string('') }),
  PlaceholderWithDefault: identity(
    'Gives its input, unless a step feeds it',
    { dtype: ANY_TYPE, shape: attr.shape() },
    'dtype',
  ),
  NoOp: defineOp({ summary: 'Does nothing; it joins control inputs', runs: 'here', run: () => [] }),

  SyncDevice: defineOp({
    summary: 'Does nothing, since no op here ends before its work does',
    stateful: true,
    run: () => [],
  }),

  EnsureShape: op(
    'Gives its input, if it has this shape',
    'input: T -> output: T',
    { shape: attr.shape(), T: ANY_TYPE },
    ([x], { shape }) => {
      if (fitsShape(shape, x.shape)) return x;
      throw invalid(
        `Shape of tensor ${formatShape(x.shape)} is not compatible with expected shape ${formatPartialShape(shape!)}.`,
      );
    },
  ),

  Const: defineOp({
    summary: 'Gives the tensor in its value attr',
    runs: 'here',
    outputs: { output: 'dtype' },
    attrs: { value: attr.tensor(), dtype: ANY_TYPE },
    run: ({ attrs: { value, dtype }, state }) =>
      state.get(() => {
        const tensor = readTensor(value);
        if (tensor.dtype === dtype) return [tensor];
        throw invalid(`Type mismatch between value (${cppName(tensor.dtype)}) and dtype (${cppName(dtype)})`);
      }),
  }),

  Placeholder: defineOp({
    summary: 'Stands for a tensor that a step must feed',
    runs: 'here',
    outputs: { output: 'dtype' },
    attrs: { dtype: ANY_TYPE, shape: attr.shape(null) },
    run({ attrs: { dtype, shape }, node }) {
      const ofShape = shape?.length ? ` and shape ${formatPartialShape(shape)}` : '';
      throw invalid(`You must feed a value for placeholder tensor '${node}' with dtype ${cppName(dtype)}${ofShape}`);
    },
  }),
};

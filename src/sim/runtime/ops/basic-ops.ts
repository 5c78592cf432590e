import { formatShape } from '../../../tensor/core/spec.ts';
import { invalid } from '../errors.ts';
import { readTensor } from '../state/memory.ts';
import { attr, cppName } from './attrs.ts';
import { defineOp, type Op } from './op.ts';

function identity(summary: string): Op {
  return defineOp({
    summary,
    inputs: { input: 'T' },
    outputs: { output: 'T' },
    attrs: { T: attr.type() },
    run: ({ inputs }) => inputs,
  });
}

export const BASIC_OPS: Record<string, Op> = {
  Const: defineOp({
    summary: 'Gives the tensor in its value attr',
    runs: 'here',
    outputs: { output: 'dtype' },
    attrs: { value: attr.tensor(), dtype: attr.type() },
    run({ attrs: { value, dtype } }) {
      const tensor = readTensor(value);
      if (tensor.dtype === dtype) return [tensor];
      throw invalid(`Type mismatch between value (${cppName(tensor.dtype)}) and dtype (${cppName(dtype)})`);
    },
  }),

  Identity: identity('Gives its input'),

  IdentityN: defineOp({
    summary: 'Gives each of its inputs',
    inputs: { input: 'T' },
    outputs: { output: 'T' },
    attrs: { T: attr.types(1) },
    run: ({ inputs }) => inputs,
  }),

  _EagerConst: identity("Puts a Python literal on the op's device"),

  Snapshot: identity('Gives its input; an optimizer leaves it in place of x + 0 or x * 1'),

  NoOp: defineOp({ summary: 'Does nothing; it joins control inputs', runs: 'here', run: () => [] }),

  Placeholder: defineOp({
    summary: 'Stands for a tensor that a step must feed',
    runs: 'here',
    outputs: { output: 'dtype' },
    attrs: { dtype: attr.type(), shape: attr.shape(null) },
    run({ attrs: { dtype, shape }, node }) {
      const ofShape = shape?.length ? ` and shape ${formatShape(shape).replaceAll('-1', '?')}` : '';
      throw invalid(`You must feed a value for placeholder tensor '${node}' with dtype ${cppName(dtype)}${ofShape}`);
    },
  }),
};

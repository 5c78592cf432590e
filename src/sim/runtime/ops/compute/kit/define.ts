import { Code, RpcError } from '../../../../../rpc/status.ts';
import type { DType } from '../../../../../tensor/core/dtype.ts';
import type { Tensor } from '../../../../../tensor/core/tensor.ts';
import { type Attr, cppName } from '../../attrs.ts';
import { defineOp, type Invocation, type Op } from '../../op.ts';

/** The runner has checked that the inputs are as many as the signature says, so any of them may be taken by position. */
export type Inputs = readonly [Tensor, Tensor, Tensor, Tensor, Tensor, Tensor, ...Tensor[]];

export type AttrsOf<Values> = { readonly [Name in keyof Values]: Attr<Values[Name]> };

type Compute<Values> = (inputs: Inputs, attrs: Values, invocation: Invocation<Values>) => Tensor | readonly Tensor[];

export type Traits = Pick<Op, 'stateful' | 'runs'>;

export const STATEFUL: Traits = { stateful: true };

/** Reads `x: T, y: T -> z: bool`. */
export function signature(text: string): { inputs: Record<string, string>; outputs: Record<string, string> } {
  const [inputs = '', outputs = ''] = text.split('->');
  const args = (list: string) => Object.fromEntries(list.match(/\w+: [^\s,]+/g)?.map((arg) => arg.split(': ')) ?? []);
  return { inputs: args(inputs), outputs: args(outputs) };
}

/** An op that never waits. The tensors that it makes are charged to the request. */
export function op<Values>(
  summary: string,
  args: string,
  attrs: AttrsOf<Values>,
  compute: Compute<Values>,
  traits: Traits = {},
): Op {
  const limited = Object.entries<Attr<unknown>>(attrs).filter(([, { kernels }]) => kernels);
  return defineOp<Values>({
    summary,
    ...signature(args),
    attrs,
    ...traits,
    run(invocation) {
      const { inputs, env } = invocation;
      for (const [name, { kernels }] of limited) {
        const dtype = invocation.attrs[name as keyof Values] as DType;
        if (!kernels!.includes(dtype))
          throw noKernel(name, dtype, kernels!, !invocation.loop && traits.runs !== 'resource');
      }
      const result = compute(inputs as Inputs, invocation.attrs, invocation);
      const outputs = 'dtype' in result ? [result] : result;
      // An op on a variable mostly gives what the worker holds already.
      if (traits.runs === 'resource') return outputs;
      for (const { data } of outputs) if (data !== inputs[0]?.data) env.allowance.spendBytes(data.length);
      return outputs;
    },
  });
}

/** TensorFlow's placer, which eager ops on plain tensors do not pass through, has another code for this. */
function noKernel(name: string, dtype: DType, kernels: readonly DType[], isPlainEager: boolean): RpcError {
  const known = kernels.map(cppName).join(', ');
  return new RpcError(
    isPlainEager ? Code.NOT_FOUND : Code.INVALID_ARGUMENT,
    `No kernel is registered for ${name}=${cppName(dtype)}. There are kernels for ${known}.`,
  );
}

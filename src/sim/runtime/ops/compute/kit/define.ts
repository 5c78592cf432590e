import { Code, RpcError } from '../../../../../rpc/status.ts';
import type { DType } from '../../../../../tensor/core/dtype.ts';
import type { Tensor } from '../../../../../tensor/core/tensor.ts';
import { type Attr, cppName } from '../../attrs.ts';
import { defineOp, type Environment, type Invocation, type Op } from '../../op.ts';

/** The runner has checked that the inputs are as many as the signature says, so any of them may be taken by position. */
export type Inputs = readonly [Tensor, Tensor, Tensor, Tensor, Tensor, Tensor, ...Tensor[]];

export type AttrsOf<Values> = { readonly [Name in keyof Values]: Attr<Values[Name]> };

/** A promise only from an op that takes so long that it lets the worker answer other calls part way. */
export type Computed = Tensor | Promise<Tensor>;

type Compute<Values> = (inputs: Inputs, attrs: Values, invocation: Invocation<Values>) => Computed | readonly Tensor[];

export function andThen(computed: Computed, next: (tensor: Tensor) => Computed): Computed {
  return computed instanceof Promise ? computed.then(next) : next(computed);
}

/** Calls `fill` on `count` items, `perRound` at a time, and between rounds lets the worker answer other calls. */
export function inRounds(
  { control }: Environment,
  count: number,
  perRound: number,
  fill: (from: number, to: number) => void,
  finish: () => Tensor,
): Computed {
  const resume = (first: number): Computed => {
    for (let from = first; from < count; from += perRound) {
      if (control.failure) throw control.failure;
      const paused = from > first && control.pause();
      if (paused) return paused.then(() => resume(from));
      fill(from, Math.min(from + perRound, count));
    }
    return finish();
  };
  return resume(0);
}

export type Traits = Pick<Op, 'stateful' | 'runs'>;

export const STATEFUL: Traits = { stateful: true };

/** Reads `x: T, y: T -> z: bool`. */
export function signature(text: string): { inputs: Record<string, string>; outputs: Record<string, string> } {
  const [inputs = '', outputs = ''] = text.split('->');
  const args = (list: string) => Object.fromEntries(list.match(/\w+: [^\s,]+/g)?.map((arg) => arg.split(': ')) ?? []);
  return { inputs: args(inputs), outputs: args(outputs) };
}

/** An op that waits for nothing but its own arithmetic. The tensors that it makes are charged to the request. */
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
      for (const [name, { kernels }] of limited) {
        const dtype = invocation.attrs[name as keyof Values] as DType;
        if (!kernels!.includes(dtype))
          throw noKernel(name, dtype, kernels!, !invocation.loop && traits.runs !== 'resource');
      }
      const result = compute(invocation.inputs as Inputs, invocation.attrs, invocation);
      if (result instanceof Promise) return result.then((tensor) => charged([tensor], invocation));
      const outputs = 'dtype' in result ? [result] : result;
      // An op on a variable or a list mostly gives what the worker holds already.
      return traits.runs ? outputs : charged(outputs, invocation);
    },
  });
}

function charged(outputs: readonly Tensor[], { inputs, env }: Invocation<unknown>): readonly Tensor[] {
  for (const output of outputs) {
    // Asking for a variant's bytes would serialize it.
    if (output.dtype.kind !== 'variant' && !sharesBytes(output, inputs[0])) env.control.charge(output.data.length);
  }
  return outputs;
}

function sharesBytes(output: Tensor, input: Tensor | undefined): boolean {
  return input?.dtype === output.dtype && input.data === output.data;
}

/** TensorFlow's placer, which eager ops on plain tensors do not pass through, has another code for this. */
function noKernel(name: string, dtype: DType, kernels: readonly DType[], isPlainEager: boolean): RpcError {
  const known = kernels.map(cppName).join(', ');
  return new RpcError(
    isPlainEager ? Code.NOT_FOUND : Code.INVALID_ARGUMENT,
    `No kernel is registered for ${name}=${cppName(dtype)}. There are kernels for ${known}.`,
  );
}

import { Code, RpcError } from '../../../rpc/status.ts';
import { type DType, dtypeByName } from '../../../tensor/core/dtype.ts';
import { fromElements, lanesOf, storedElements } from '../../../tensor/core/elements.ts';
import { storedCount, type Tensor } from '../../../tensor/core/tensor.ts';
import type { Allowance } from '../state/memory.ts';
import { ADD, type Arithmetic, combine, MULTIPLY, NUMBER_DTYPES, SUBTRACT } from './arithmetic.ts';
import { attr, cppName } from './attrs.ts';
import { defineOp, type Op } from './op.ts';

export const MATH_OPS: Record<string, Op> = {
  AddV2: binary('x + y, with broadcasting', ADD),
  Add: binary('The older name of AddV2', ADD),
  Sub: binary('x - y, with broadcasting', SUBTRACT),
  Mul: binary('x * y, with broadcasting', MULTIPLY),

  Cast: defineOp({
    summary: 'Converts to another dtype',
    inputs: { x: 'SrcT' },
    outputs: { y: 'DstT' },
    attrs: { SrcT: attr.type(), DstT: attr.type(), Truncate: attr.bool(false) },
    run({ inputs, attrs: { SrcT, DstT, Truncate }, env }) {
      if (SrcT === DstT) return inputs;
      const truncates = Truncate && isInexact(SrcT) && isInexact(DstT);
      if (SrcT.byteSize === 0 || DstT.byteSize === 0 || truncates) {
        const how = truncates ? ' with Truncate' : '';
        throw new RpcError(Code.UNIMPLEMENTED, `Cast ${cppName(SrcT)} to ${cppName(DstT)}${how} is not supported`);
      }
      return [cast(inputs[0]!, DstT, env.allowance)];
    },
  }),
};

function binary(summary: string, arithmetic: Arithmetic): Op {
  return defineOp({
    summary,
    inputs: { x: 'T', y: 'T' },
    outputs: { z: 'T' },
    attrs: { T: attr.type(NUMBER_DTYPES) },
    run: ({ inputs, env }) => [combine(arithmetic, inputs[0]!, inputs[1]!, env.allowance)],
  });
}

function isInexact({ kind }: DType): boolean {
  return kind === 'float' || kind === 'complex';
}

const FLOAT32 = dtypeByName('float32');
/** TensorFlow makes these from a float32, which rounds twice. */
const VIA_FLOAT32 = ['float16', 'bfloat16'];

/** A complex number becomes a real one by losing its imaginary part. */
function cast(tensor: Tensor, dtype: DType, allowance: Allowance): Tensor {
  const [from, to] = [lanesOf(tensor.dtype), lanesOf(dtype)];
  const via = VIA_FLOAT32.includes(dtype.name) || (dtype.name === 'complex64' && from === 1) ? FLOAT32 : tensor.dtype;
  if (via !== tensor.dtype) return cast(cast(tensor, via, allowance), dtype, allowance);
  const count = storedCount(tensor);
  allowance.spendBytes(count * dtype.byteSize);
  const values = storedElements(tensor);
  if (from === to) return fromElements(dtype, tensor.shape, values);
  const reals = new Float64Array(count * to);
  for (let index = 0; index < count; index++) reals[index * to] = Number(values[index * from]);
  return fromElements(dtype, tensor.shape, reals);
}

import { Code, RpcError } from '../../../../rpc/status.ts';
import type { DType } from '../../../../tensor/core/dtype.ts';
import { fromElements } from '../../../../tensor/core/elements.ts';
import { formatShape } from '../../../../tensor/core/spec.ts';
import { contentOf, type Tensor } from '../../../../tensor/core/tensor.ts';
import { invalid } from '../../errors.ts';
import { attr, cppName } from '../attrs.ts';
import type { Op } from '../op.ts';
import { op } from './kit/define.ts';
import {
  ANY_TYPE,
  COMPLEX,
  dtypes,
  FLOAT32,
  FLOAT64,
  FRACTION_BITS,
  NUMBERS,
  QUANTIZED,
  typeWithKernels,
} from './kit/dtypes.ts';
import { cast, conjugate, map } from './kit/elementwise.ts';
import { broadcastBoth, concatenate } from './kit/rearrange.ts';
import { checkSize, numbersOf, withShape } from './kit/values.ts';

const PARTS = [FLOAT32, FLOAT64];
const BITCAST_TYPE = attr.type([...NUMBERS, ...QUANTIZED]);

function complexPart(
  summary: string,
  args: string,
  part: (re: number, im: number) => number,
  mismatch: number = Code.NOT_FOUND,
): Op {
  return op(summary, args, { T: attr.type(COMPLEX, COMPLEX[0]), Tout: attr.type(PARTS, FLOAT32) }, ([x], { Tout }) => {
    checkPartType(x.dtype, Tout, mismatch);
    const parts = numbersOf(x);
    const values = Float64Array.from({ length: parts.length / 2 }, (_, at) => part(parts[2 * at]!, parts[2 * at + 1]!));
    return fromElements(Tout, x.shape, values);
  });
}

function checkPartType(whole: DType, part: DType, code: number = Code.NOT_FOUND): void {
  if (whole.storage === part.storage) return;
  throw new RpcError(code, `No kernel is registered for a ${cppName(whole)} with ${cppName(part)} parts.`);
}

/** Clears the low bits of each float's fraction that `dtype` has no room for, so that a cast to it does not round. */
function dropFractionBits(x: Tensor, dtype: DType): Tensor {
  const kept = FRACTION_BITS[dtype.name];
  if (kept === undefined || kept >= (FRACTION_BITS[x.dtype.name] ?? 0)) return x;
  const cell = new DataView(new ArrayBuffer(8));
  const float = (value: number) => {
    cell.setFloat64(0, value);
    cell.setBigUint64(0, cell.getBigUint64(0) & (-1n << BigInt(52 - kept)));
    return cell.getFloat64(0);
  };
  return map({ float, complex: ([re, im]) => [float(re), float(im)] }, x);
}

/** A narrower dtype adds a last axis, and a wider one takes it away. */
function bitcast(x: Tensor, dtype: DType): Tensor {
  const [from, to] = [x.dtype.byteSize, dtype.byteSize];
  if (from < to && x.shape.at(-1) !== to / from) {
    throw invalid(
      `Cannot bitcast from ${cppName(x.dtype)} to ${cppName(dtype)}: shape ${formatShape(x.shape)} must end in ${to / from}`,
    );
  }
  checkSize(x.dtype, x.shape);
  const shape = from === to ? x.shape : from > to ? [...x.shape, from / to] : x.shape.slice(0, -1);
  return { dtype, shape, data: contentOf(x), ends: undefined };
}

/** Ops that give a tensor in another dtype. */
export const CONVERSION_OPS: Record<string, Op> = {
  Conj: op(
    'The complex conjugate',
    'input: T -> output: T',
    { T: typeWithKernels([...COMPLEX, ...dtypes('variant')], COMPLEX, COMPLEX[0]) },
    ([x]) => conjugate(x),
  ),
  Real: complexPart('The real part', 'input: T -> output: Tout', (re) => re),
  Imag: complexPart('The imaginary part', 'input: T -> output: Tout', (_, im) => im),
  ComplexAbs: complexPart('The magnitude', 'x: T -> y: Tout', Math.hypot, Code.INVALID_ARGUMENT),

  Complex: op(
    'Makes complex numbers of their parts',
    'real: T, imag: T -> out: Tout',
    { T: attr.type(PARTS, FLOAT32), Tout: attr.type(COMPLEX, COMPLEX[0]) },
    ([real, imag], { T, Tout }) => {
      checkPartType(Tout, T);
      const columns = broadcastBoth(real, imag).map((part) => withShape(part, [...part.shape, 1]));
      return bitcast(concatenate(columns, columns[0]!.shape.length - 1), Tout);
    },
  ),

  Cast: op(
    'Converts to another dtype',
    'x: SrcT -> y: DstT',
    { SrcT: ANY_TYPE, DstT: ANY_TYPE, Truncate: attr.bool(false) },
    ([x], { SrcT, DstT, Truncate }) => {
      if (SrcT === DstT) return x;
      if (SrcT.byteSize === 0 || DstT.byteSize === 0)
        throw new RpcError(Code.UNIMPLEMENTED, `Cast ${cppName(SrcT)} to ${cppName(DstT)} is not supported`);
      return cast(Truncate ? dropFractionBits(x, DstT) : x, DstT);
    },
  ),

  Bitcast: op(
    'Reads the same bytes as another dtype',
    'input: T -> output: type',
    { T: BITCAST_TYPE, type: BITCAST_TYPE },
    ([x], { type }) => bitcast(x, type),
  ),
};

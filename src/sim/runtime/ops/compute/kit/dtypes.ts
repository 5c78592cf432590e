import { type DType, dtypeByName } from '../../../../../tensor/core/dtype.ts';
import { type Attr, attr } from '../../attrs.ts';

/** Takes names with spaces between. */
export function dtypes(names: string): DType[] {
  return names.split(' ').map(dtypeByName);
}

export const BOOL = dtypeByName('bool');
export const STRING = dtypeByName('string');
export const VARIANT = dtypeByName('variant');
export const INT32 = dtypeByName('int32');
export const INT64 = dtypeByName('int64');
export const UINT8 = dtypeByName('uint8');
export const UINT64 = dtypeByName('uint64');
export const FLOAT32 = dtypeByName('float32');
export const FLOAT64 = dtypeByName('float64');

export const FLOATS = dtypes('bfloat16 float16 float32 float64');
export const SIGNED = dtypes('int8 int16 int32 int64');
export const UNSIGNED = dtypes('uint8 uint16 uint32 uint64');
export const COMPLEX = dtypes('complex64 complex128');
export const QUANTIZED = dtypes('qint8 quint8 qint16 quint16 qint32');
export const INDICES = [INT32, INT64];
export const INDICES_AND_INT16 = dtypes('int16 int32 int64');
export const INTEGERS = [...UNSIGNED, ...SIGNED];
export const INEXACT = [...FLOATS, ...COMPLEX];
export const REALS = [...FLOATS, ...INTEGERS];
export const NUMBERS = [...REALS, ...COMPLEX];

export const FRACTION_BITS: Record<string, number> = {
  bfloat16: 7,
  float16: 10,
  float32: 23,
  complex64: 23,
  float64: 52,
  complex128: 52,
};

/** A type attr whose definition allows more dtypes than TensorFlow has kernels for. */
export function typeWithKernels(
  allowed: readonly DType[] | undefined,
  kernels: readonly DType[],
  fallback?: DType,
): Attr<DType> {
  return { ...attr.type(allowed, fallback), kernels };
}

export const ANY_TYPE = attr.type();
export const FLOAT_TYPE = attr.type(FLOATS);
export const REAL_TYPE = attr.type(REALS);
/** What TensorFlow's definitions call `numbertype`. */
export const NUMBER_TYPE = typeWithKernels([...NUMBERS, ...QUANTIZED], NUMBERS);
export const NUMBER_OR_BOOL_TYPE = typeWithKernels(undefined, [...NUMBERS, BOOL]);
export const INDEX_TYPE = attr.type(INDICES);
export const INDEX_TYPE_INT32 = attr.type(INDICES, INT32);
export const INDEX_TYPE_INT64 = attr.type(INDICES, INT64);

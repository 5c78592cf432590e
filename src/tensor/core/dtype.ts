import { TfwireError } from '../../base/error.ts';
import { didYouMean } from '../../base/suggest.ts';
import { type NarrowFloat, narrowFloat } from './narrow-float.ts';

export type NumberArray =
  Int8Array | Uint8Array | Int16Array | Uint16Array | Int32Array | Uint32Array | Float32Array | Float64Array;

export type Elements = NumberArray | BigInt64Array | BigUint64Array;

export interface ElementsConstructor {
  readonly BYTES_PER_ELEMENT: number;
  new (length: number): Elements;
  new (buffer: ArrayBufferLike, byteOffset: number, length: number): Elements;
}

/** The TensorProto field that holds a dtype's elements when tensor_content does not. */
export type ValueList =
  | `${'float' | 'double' | 'half' | 'float8' | 'scomplex' | 'dcomplex'}Val`
  | `${'bool' | 'int' | 'int64' | 'uint32' | 'uint64'}Val`
  | `${'string' | 'resourceHandle' | 'variant'}Val`;

export interface DType {
  /** As Python spells it: `float32`. */
  readonly name: string;
  /** Its number in `tensorflow.DataType`. */
  readonly id: number;
  readonly kind: 'bool' | 'int' | 'uint' | 'float' | 'complex' | 'string' | 'resource' | 'variant';
  /** Bytes in one stored element, or 0 when elements vary in length. */
  readonly byteSize: number;
  /** Bits that carry the value. The 2-bit and 4-bit integers are stored a byte each. */
  readonly bits: number;
  /** Whether a TPU can hold it, and so whether it can pass through an outfeed. */
  readonly onTpu: boolean;
  readonly list: ValueList;
  /** The typed array of the stored bits. A complex element takes two entries. */
  readonly storage: ElementsConstructor;
  readonly narrow: NarrowFloat | undefined;
  /** The full name of the message that each element serializes. */
  readonly message: 'tensorflow.ResourceHandleProto' | 'tensorflow.VariantTensorDataProto' | undefined;
  /** The dtype that holds its values in numpy: its own name, unless numpy lacks it. */
  readonly numpy: string;
  /** Other names that C++, numpy or the DataType enum give it. */
  readonly aliases: readonly string[];
}

function entry(
  name: string,
  id: number,
  kind: DType['kind'],
  storage: ElementsConstructor,
  list: ValueList,
  rest: Partial<DType> = {},
): DType {
  const byteSize = rest.byteSize ?? storage.BYTES_PER_ELEMENT * (kind === 'complex' ? 2 : 1);
  const usual = { bits: 8 * byteSize, onTpu: byteSize > 0, narrow: undefined, message: undefined, aliases: [] };
  return { name, id, kind, storage, list, byteSize, numpy: name, ...usual, ...rest };
}

/** Every TensorFlow dtype. Nothing else in the program lists them. */
// biome-ignore format: a table reads best with one row a line
export const DTYPES: readonly DType[] = [
  entry('float32', 1, 'float', Float32Array, 'floatVal', { aliases: ['float'] }),
  entry('float64', 2, 'float', Float64Array, 'doubleVal', { aliases: ['double'] }),
  entry('float16', 19, 'float', Uint16Array, 'halfVal', { narrow: narrowFloat(5, 10, 15, 'ieee'), aliases: ['half'] }),
  entry('bfloat16', 14, 'float', Uint16Array, 'halfVal', { narrow: narrowFloat(8, 7, 127, 'ieee'), numpy: 'float32' }),
  entry('float8_e5m2', 24, 'float', Uint8Array, 'float8Val', { narrow: narrowFloat(5, 2, 15, 'ieee'), numpy: 'float32' }),
  entry('float8_e4m3fn', 25, 'float', Uint8Array, 'float8Val', { narrow: narrowFloat(4, 3, 7, 'fn'), numpy: 'float32' }),
  entry('float8_e4m3fnuz', 26, 'float', Uint8Array, 'float8Val', { narrow: narrowFloat(4, 3, 8, 'fnuz'), numpy: 'float32' }),
  entry('float8_e4m3b11fnuz', 27, 'float', Uint8Array, 'float8Val', { narrow: narrowFloat(4, 3, 11, 'fnuz'), numpy: 'float32' }),
  entry('float8_e5m2fnuz', 28, 'float', Uint8Array, 'float8Val', { narrow: narrowFloat(5, 2, 16, 'fnuz'), numpy: 'float32' }),
  entry('float4_e2m1fn', 33, 'float', Uint8Array, 'float8Val', { narrow: narrowFloat(2, 1, 1, 'none'), numpy: 'float32' }),
  entry('complex64', 8, 'complex', Float32Array, 'scomplexVal'),
  entry('complex128', 18, 'complex', Float64Array, 'dcomplexVal', { onTpu: false }),
  entry('int2', 31, 'int', Int8Array, 'intVal', { bits: 2, numpy: 'int8' }),
  entry('int4', 29, 'int', Int8Array, 'intVal', { bits: 4, numpy: 'int8' }),
  entry('int8', 6, 'int', Int8Array, 'intVal'),
  entry('int16', 5, 'int', Int16Array, 'intVal'),
  entry('int32', 3, 'int', Int32Array, 'intVal'),
  entry('int64', 9, 'int', BigInt64Array, 'int64Val'),
  entry('uint2', 32, 'uint', Uint8Array, 'intVal', { bits: 2, numpy: 'uint8' }),
  entry('uint4', 30, 'uint', Uint8Array, 'intVal', { bits: 4, numpy: 'uint8' }),
  entry('uint8', 4, 'uint', Uint8Array, 'intVal'),
  entry('uint16', 17, 'uint', Uint16Array, 'intVal'),
  entry('uint32', 22, 'uint', Uint32Array, 'uint32Val'),
  entry('uint64', 23, 'uint', BigUint64Array, 'uint64Val'),
  entry('qint8', 11, 'int', Int8Array, 'intVal', { numpy: 'int8' }),
  entry('qint16', 15, 'int', Int16Array, 'intVal', { onTpu: false, numpy: 'int16' }),
  entry('qint32', 13, 'int', Int32Array, 'intVal', { numpy: 'int32' }),
  entry('quint8', 12, 'uint', Uint8Array, 'intVal', { numpy: 'uint8' }),
  entry('quint16', 16, 'uint', Uint16Array, 'intVal', { onTpu: false, numpy: 'uint16' }),
  entry('bool', 10, 'bool', Uint8Array, 'boolVal', { aliases: ['bool_'] }),
  entry('string', 7, 'string', Uint8Array, 'stringVal', { byteSize: 0 }),
  entry('resource', 20, 'resource', Uint8Array, 'resourceHandleVal', { byteSize: 0, message: 'tensorflow.ResourceHandleProto' }),
  entry('variant', 21, 'variant', Uint8Array, 'variantVal', { byteSize: 0, message: 'tensorflow.VariantTensorDataProto' }),
];

const BY_ID = new Map(DTYPES.map((dtype) => [dtype.id, dtype]));

/** Undefined for DT_INVALID, for the `_REF` types, which no tensor has, and for numbers TensorFlow has not assigned. */
export function dtypeById(id: number): DType | undefined {
  return BY_ID.get(id);
}

/** The same values in a dtype that numpy has. */
export function numpyDType(dtype: DType): DType {
  return dtype.numpy === dtype.name ? dtype : dtypeByName(dtype.numpy);
}

/** Takes `float32`, `float`, `DT_FLOAT`, `tf.float32` or `np.float32`, in any letter case. */
export function dtypeByName(name: string): DType {
  const bare = name
    .trim()
    .toLowerCase()
    .replace(/^(dt_|(tf|np|jnp|numpy)\.(dtypes\.)?(experimental\.)?)/, '');
  const found = DTYPES.find((dtype) => dtype.name === bare || dtype.aliases.includes(bare));
  if (found) return found;
  const names = DTYPES.map((dtype) => dtype.name);
  throw new TfwireError('usage', `"${name}" is not a dtype`, {
    hint: didYouMean(bare, names) ?? `the dtypes are ${names.join(', ')}`,
  });
}

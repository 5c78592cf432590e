import { wordAt } from '../../base/cursor.ts';
import type { DType, Elements, ElementsConstructor, NumberArray } from './dtype.ts';
import { checkExpandable, contentOf, elementCount, storedCount, type Tensor } from './tensor.ts';

/** Numbers in one element: a complex one has two. */
export function lanesOf(dtype: DType): number {
  return dtype.kind === 'complex' ? 2 : 1;
}

export function isBig(values: Elements): values is BigInt64Array | BigUint64Array {
  return values instanceof BigInt64Array || values instanceof BigUint64Array;
}

/**
 * Every value of a numeric tensor: narrow floats as float32, 64-bit integers as BigInt, complex parts interleaved.
 * The result may be a view of the tensor, so it must not be written to.
 */
export function elementsOf(tensor: Tensor): Elements {
  return decodeElements(tensor.dtype, contentOf(tensor));
}

/** Like `elementsOf`, for the stored elements from `start` up to `end`. A repeated last element appears once. */
export function storedElements(tensor: Tensor, start = 0, end = storedCount(tensor)): Elements {
  const { dtype, data } = tensor;
  return decodeElements(dtype, data.subarray(start * dtype.byteSize, end * dtype.byteSize));
}

/** Gives the value of the element at a row-major index. Lane 1 is the imaginary part. */
export type ElementReader = (index: number, lane?: number) => number | bigint;

/** One number is copied here to be read, which costs less than a view of a small tensor does. */
const cell = new Int32Array(2);
const cellViews: (Elements | undefined)[] = [];

/** Reads any element of a numeric tensor, at any alignment. */
export function elementReader(tensor: Tensor): ElementReader {
  const { dtype, data } = tensor;
  const { byteSize, storage } = dtype;
  const size = byteSize / lanesOf(dtype);
  const last = storedCount(tensor) - 1;
  const table = dtype.narrow?.values();
  cellViews[dtype.id] ??= new storage(cell.buffer, 0, 1);
  const view = cellViews[dtype.id]!;
  return (index, lane = 0) => {
    const start = Math.min(index, last) * byteSize + lane * size;
    if (size < 4) cell[0] = data[start]! | (data[start + size - 1]! << 8);
    else cell[0] = wordAt(data, start);
    if (size === 8) cell[1] = wordAt(data, start + 4);
    const stored = view[0]!;
    return table ? table[stored as number]! : dtype.bits < 8 ? fromLowBits(dtype, stored as number) : stored;
  };
}

function fromLowBits({ kind, bits }: DType, stored: number): number {
  return kind === 'int' ? (stored << (32 - bits)) >> (32 - bits) : stored & ((1 << bits) - 1);
}

/** The value nearest to `value` that a float dtype, or one part of a complex dtype, can hold. */
export function roundTo({ narrow, storage }: DType, value: number): number {
  if (narrow) return narrow.values()[narrow.encode(value)]!;
  return storage === Float32Array ? Math.fround(value) : value;
}

/** The values of little-endian elements. Narrow floats are written into `spare`, if there is one. */
export function decodeElements(dtype: DType, bytes: Uint8Array, spare?: Float32Array): Elements {
  const stored = viewAs(dtype.storage, bytes);
  if (dtype.narrow) {
    const values = spare?.subarray(0, stored.length) ?? new Float32Array(stored.length);
    return lookUp(stored as NumberArray, dtype.narrow.values(), values);
  }
  return dtype.bits < 8 ? (stored as NumberArray).map((bits) => fromLowBits(dtype, bits)) : stored;
}

function lookUp(patterns: NumberArray, table: Float32Array, into: Float32Array): Float32Array {
  for (let index = 0; index < into.length; index++) into[index] = table[patterns[index]!]!;
  return into;
}

/** A typed array cannot start at an odd address, so such bytes are copied. */
function viewAs(storage: ElementsConstructor, bytes: Uint8Array): Elements {
  const length = bytes.length / storage.BYTES_PER_ELEMENT;
  if (bytes.byteOffset % storage.BYTES_PER_ELEMENT === 0) return new storage(bytes.buffer, bytes.byteOffset, length);
  // Node aligns these to 8 bytes, and takes small ones from a pool, which is far quicker than a new ArrayBuffer.
  const copy = Buffer.allocUnsafe(bytes.length);
  copy.set(bytes);
  return new storage(copy.buffer, copy.byteOffset, length);
}

/**
 * Converts as a C++ cast does: floats round to the nearest even, and integers lose their fraction and wrap.
 * Complex parts are interleaved. As in a TensorProto, a short list repeats its last element, an empty one means
 * zeros, and a surplus is cut.
 */
export function fromElements(dtype: DType, shape: readonly number[], values: ArrayLike<number | bigint>): Tensor {
  const lanes = lanesOf(dtype);
  const given = Math.floor(values.length / lanes);
  const kept = Math.min(elementCount(shape), Math.max(1, given));
  checkExpandable({ dtype, shape }, kept * dtype.byteSize);
  const data = Buffer.allocUnsafe(kept * dtype.byteSize);
  if (given === 0) data.fill(0);
  else convert(dtype, values, viewAs(dtype.storage, data));
  return { dtype, shape, data, ends: undefined };
}

function convert(dtype: DType, values: ArrayLike<number | bigint>, into: Elements): void {
  const { length } = into;
  const { kind, narrow, bits, storage } = dtype;
  if (isBig(into)) {
    for (let index = 0; index < length; index++) into[index] = toBigInt(values[index]!);
  } else if (kind === 'bool') {
    for (let index = 0; index < length; index++) into[index] = Number(values[index]) === 0 ? 0 : 1;
  } else if (narrow) {
    for (let index = 0; index < length; index++) into[index] = narrow.encode(forRounding(values[index]!));
  } else if (storage === Float64Array) {
    for (let index = 0; index < length; index++) into[index] = Number(values[index]);
  } else if (storage === Float32Array) {
    for (let index = 0; index < length; index++) into[index] = forRounding(values[index]!);
  } else {
    const mask = -1 >>> (32 - bits);
    for (let index = 0; index < length; index++) {
      const value = values[index]!;
      into[index] = (typeof value === 'number' ? value : Number(BigInt.asIntN(32, value))) & mask;
    }
  }
}

function toBigInt(value: number | bigint): bigint {
  if (typeof value === 'bigint') return value;
  return Number.isFinite(value) ? BigInt(Math.trunc(value)) : 0n;
}

/**
 * A double that rounds to a narrower float as `value` itself would. Rounding a large integer twice could land on a tie
 * that it is not on, so its low bits are replaced by one that is set.
 */
function forRounding(value: number | bigint): number {
  if (typeof value === 'number') return value;
  const nearest = Number(value);
  if (Number.isSafeInteger(nearest) || (value & 0xfffn) === 0n) return nearest;
  return Number((value & ~0xfffn) | 0x800n);
}

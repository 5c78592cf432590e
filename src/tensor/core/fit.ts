// Gives values a dtype, and refuses any that it cannot hold. Floats may round; nothing may wrap, be cut or overflow.
import { messageOf, TfwireError } from '../../base/error.ts';
import { formatCount, plural } from '../../base/text.ts';
import { codec } from '../../schema/codec.ts';
import type { DType } from './dtype.ts';
import { elementReader, fromElements, lanesOf, roundTo } from './elements.ts';
import { pythonBytes } from './python-bytes.ts';
import { formatShape } from './spec.ts';
import {
  bytesAt,
  checkExpandable,
  elementCount,
  fromStrings,
  storedCount,
  type Tensor,
  type TensorSpec,
  unravel,
} from './tensor.ts';

export class WrittenComplex {
  constructor(
    readonly real: number,
    readonly imaginary: number,
  ) {}
}

/** A value as it was written, before it has a dtype. */
export type WrittenValue = number | bigint | boolean | string | Uint8Array | WrittenComplex;

/** Why one value does not fit. The caller adds the value and its place. */
class DoesNotFit extends Error {}

/** A tensor of the first `count` elements that `valueAt` gives, of which the last repeats to fill the shape. */
export function fitValues(
  { dtype, shape }: TensorSpec,
  count: number,
  valueAt: (index: number) => WrittenValue,
): Tensor {
  let index = 0;
  try {
    if (dtype.byteSize === 0) {
      const strings: Uint8Array[] = [];
      for (; index < count; index++) strings.push(fitString(valueAt(index)));
      return checkMessages(fromStrings(shape, strings, dtype));
    }
    checkExpandable({ dtype, shape }, count * dtype.byteSize);
    const lanes = lanesOf(dtype);
    const isFloat = dtype.kind === 'float' || dtype.kind === 'complex';
    const fit = isFloat ? floatFitter(dtype) : integerFitter(dtype);
    const fitted: Record<number, number | bigint> & ArrayLike<number | bigint> = new (
      dtype.narrow ? Float32Array : dtype.storage
    )(count * lanes);
    for (; index < count; index++) {
      const value = valueAt(index);
      const isComplex = value instanceof WrittenComplex;
      fitted[index * lanes] = fit(isComplex ? value.real : value);
      if (isComplex && lanes === 2) fitted[index * lanes + 1] = fit(value.imaginary);
      else if (isComplex && value.imaginary !== 0) throw new DoesNotFit('it has an imaginary part');
    }
    return fromElements(dtype, shape, fitted);
  } catch (error) {
    if (!(error instanceof DoesNotFit)) throw error;
    const place = shape.length > 0 && count > 1 ? ` at ${formatShape(unravel(index, shape))}` : '';
    throw new TfwireError('input', `${describe(valueAt(index))}${place} does not fit ${dtype.name}: ${error.message}`);
  }
}

/** The same values in another dtype. */
export function convertTensor(tensor: Tensor, dtype: DType): Tensor {
  if (dtype === tensor.dtype) return tensor;
  const spec = { dtype, shape: tensor.shape };
  if (tensor.ends) return fitValues(spec, storedCount(tensor), (index) => bytesAt(tensor, index));
  const read = elementReader(tensor);
  const isComplex = tensor.dtype.kind === 'complex';
  // A float past 2^53 is an exact whole number here. In text it may have been rounded, and there it is refused.
  const wantsWhole = dtype.kind === 'int' || dtype.kind === 'uint';
  return fitValues(spec, storedCount(tensor), (index) => {
    const value = read(index);
    if (isComplex) return new WrittenComplex(Number(value), Number(read(index, 1)));
    return wantsWhole && Number.isInteger(value) && !Number.isSafeInteger(value) ? BigInt(value) : value;
  });
}

/** The same elements in another shape. A single element fills any shape. */
export function reshape(tensor: Tensor, shape: readonly number[]): Tensor {
  const [has, takes] = [elementCount(tensor.shape), elementCount(shape)];
  if (has === takes || (has === 1 && takes > 1)) return { ...tensor, shape };
  if (has === 1) return { ...tensor, shape, data: tensor.data.subarray(0, 0), ends: tensor.ends?.subarray(0, 0) };
  const counts = `${plural(takes, 'value')}, not ${formatCount(has)}`;
  throw new TfwireError('input', `shape ${formatShape(shape)} takes ${counts}`, {
    hint: 'give every value, or a single one to fill the shape',
  });
}

/** Refuses a resource or variant tensor whose elements do not parse. */
export function checkMessages(tensor: Tensor): Tensor {
  if (!tensor.dtype.message) return tensor;
  const element = codec(tensor.dtype.message);
  for (let index = 0; index < storedCount(tensor); index++) {
    try {
      element.decode(bytesAt(tensor, index));
    } catch (cause) {
      const reason = `element ${index} is not a ${element.type.shortName}: ${messageOf(cause)}`;
      throw new TfwireError('input', reason, { cause });
    }
  }
  return tensor;
}

function fitString(value: WrittenValue): Uint8Array {
  if (value instanceof Uint8Array) return value;
  if (typeof value !== 'string') throw new DoesNotFit('it is not in quotes');
  if (/\p{Surrogate}/u.test(value)) throw new DoesNotFit('it holds half of a surrogate pair, which UTF-8 cannot');
  return Buffer.from(value);
}

/** JSON has to put 64-bit integers, NaN and the infinities in quotes. */
function numberOf(value: WrittenValue): number | bigint {
  if (typeof value === 'number' || typeof value === 'bigint') return value;
  if (typeof value === 'string' && /^-?\d{1,400}$/.test(value)) return BigInt(value);
  if (value === 'NaN' || value === 'Infinity' || value === '-Infinity') return Number(value);
  throw new DoesNotFit('it is not a number');
}

function floatFitter(dtype: DType): (value: WrittenValue) => number {
  return (value) => {
    const given = numberOf(value);
    const rounded = roundTo(dtype, Number(given));
    const isHeld = Number.isFinite(rounded) ? !dtype.narrow?.saturates(Number(given)) : Object.is(rounded, given);
    if (isHeld) return rounded;
    if (Number.isNaN(given)) throw new DoesNotFit('that dtype has no NaN');
    const isInfinite = typeof given === 'number' && !Number.isFinite(given);
    throw new DoesNotFit(isInfinite ? 'that dtype has no infinity' : `the largest is ${largestFloat(dtype)}`);
  };
}

function largestFloat({ narrow, storage }: DType): number {
  if (narrow)
    return narrow.values().reduce((most, value) => (Number.isFinite(value) ? Math.max(most, value) : most), 0);
  return storage === Float32Array ? 3.4028235e38 : Number.MAX_VALUE;
}

function integerFitter({ kind, bits }: DType): (value: WrittenValue) => number | bigint {
  const span = kind === 'bool' ? 2n : 1n << BigInt(bits);
  const min = kind === 'int' ? -span / 2n : 0n;
  const max = min + span - 1n;
  return (value) => {
    const given = kind === 'bool' && typeof value === 'boolean' ? Number(value) : numberOf(value);
    if (given < min || given > max) throw new DoesNotFit(`the range is ${min} to ${max}`);
    if (typeof given === 'number' && !Number.isSafeInteger(given)) {
      const isWhole = Number.isInteger(given);
      throw new DoesNotFit(
        isWhole ? 'past 2^53 it is exact only with all its digits, quoted in JSON' : 'it is not a whole number',
      );
    }
    return bits === 64 ? BigInt(given) : Number(given);
  };
}

function describe(value: WrittenValue): string {
  if (value instanceof WrittenComplex) return `${value.real}${value.imaginary < 0 ? '' : '+'}${value.imaginary}j`;
  if (value instanceof Uint8Array) return pythonBytes(value.subarray(0, 40));
  return typeof value === 'string' ? JSON.stringify(value.slice(0, 40)) : String(value).slice(0, 40);
}

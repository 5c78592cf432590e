// Numbers as a summary or a legend gives them.
import { powerOfTen } from '../../base/digits.ts';
import { type Out, spell } from '../../base/out.ts';
import { type DType, numpyDType } from '../core/dtype.ts';
import {
  isNegative,
  roundToDigits,
  roundToPlaces,
  shortestDigits,
  writeGeneral,
  writeInteger,
} from '../core/float-text.ts';

export const SIGNIFICANT_DIGITS = 3;

const MOST_DIGITS = 17;
const MINUS = 0x2d;

/** Values that are close together, such as 1000.1 and 1000.2, need more than the usual digits. */
export function digitsToTellApart(min: number | bigint, max: number | bigint): number {
  const range = typeof min === 'bigint' ? Number(BigInt(max) - min) : Number(max) - min;
  const ratio = Math.max(-Number(min), Number(max)) / range;
  const shared = ratio < 10 ? 0 : Math.floor(Math.log10(ratio));
  return Math.min(MOST_DIGITS, SIGNIFICANT_DIGITS + shared);
}

/** Every digit that the dtype needs to give this value back. */
export function writeExact(out: Out, dtype: DType, value: number | bigint): void {
  if (typeof value === 'bigint' || dtype.kind === 'int' || dtype.kind === 'uint') writeInteger(out, value);
  else if (!Number.isFinite(value)) out.text(String(value).replace('Infinity', 'inf'));
  else {
    if (isNegative(value)) out.byte(MINUS);
    writeGeneral(out, shortestDigits(numpyDType(dtype), Math.abs(value)), -6, 21);
  }
}

/** To `digits` significant digits, except that 12345 is written whole, since 1.23e+4 would be no shorter. */
export function writeRounded(out: Out, value: number, digits: number): void {
  const size = Math.abs(value);
  const count = Math.min(MOST_DIGITS, Math.max(1, digits));
  if (value < 0) out.byte(MINUS);
  if (size === 0 || (size >= powerOfTen(count - 1) && size < Math.min(2 ** 53, powerOfTen(count + 3)))) {
    writeGeneral(out, roundToPlaces(size, 0), 0, 21);
  } else writeGeneral(out, roundToDigits(size, count), -4, count);
}

/** Rounded, unless so many digits are wanted that the exact value has fewer. */
export function writeClose(out: Out, dtype: DType, value: number, digits: number): void {
  const isExactShorter =
    digits > SIGNIFICANT_DIGITS &&
    dtype.kind === 'float' &&
    shortestDigits(numpyDType(dtype), Math.abs(value)).count <
      roundToDigits(Math.abs(value), Math.min(MOST_DIGITS, digits)).count;
  if (isExactShorter) writeExact(out, dtype, value);
  else writeRounded(out, value, digits);
}

export function roundedText(value: number, digits: number): string {
  return spell((out) => writeRounded(out, value, digits));
}

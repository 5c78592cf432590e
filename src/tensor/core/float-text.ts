// The decimal digits of a float: the fewest that read back, or rounded as numpy rounds them.
import {
  decimalExponent,
  decimalValue,
  digitCount,
  placePoint,
  powerOfTen,
  writeDecimal,
  writeExponent,
  writeWhole,
} from '../../base/digits.ts';
import { type Out, spell } from '../../base/out.ts';
import type { DType } from './dtype.ts';
import {
  type Decimal,
  float16Digits,
  float32Bits,
  float32Digits,
  float32FromBits,
  paddedFloat32Digits,
} from './shortest.ts';

/** The magnitude d.ddd × 10^`exponent`, in `count` digits with no trailing zero. More than nine are held as text. */
export interface Digits {
  readonly digits: number | string;
  readonly count: number;
  readonly exponent: number;
}

const MINUS = 0x2d;

const NONE: Digits = { digits: 0, count: 1, exponent: 0 };

/** The fewest digits that tell a magnitude from its neighbours in one of numpy's own float or complex dtypes. */
export function shortestDigits({ storage }: DType, magnitude: number): Digits {
  if (storage === Float64Array) return float64Digits(magnitude);
  return fromDecimal(storage === Float32Array ? float32Digits(magnitude) : float16Digits(magnitude));
}

export function float64Digits(magnitude: number): Digits {
  return parse(magnitude.toExponential());
}

/** The nearest multiple of 10^-`places`, or the even one of a tie. */
export function roundToPlaces(magnitude: number, places: number): Digits {
  const scaled = magnitude * powerOfTen(places);
  let digits = Math.round(scaled);
  if (!(scaled < 1e9 && Math.abs(scaled - digits) < 0.499999)) return roundExactly(magnitude, places);
  if (digits === 0) return NONE;
  let exponent = -places;
  for (digits |= 0; digits % 10 === 0; exponent++) digits = (digits / 10) | 0;
  return fromDecimal({ digits, exponent });
}

export function roundToDigits(magnitude: number, count: number): Digits {
  if (magnitude < 1e-290) return parse(magnitude.toExponential(count - 1));
  return roundToPlaces(magnitude, count - 1 - leadingExponent(magnitude));
}

export function toNumber({ digits, count, exponent }: Digits): number {
  const last = exponent - count + 1;
  return typeof digits === 'number' ? decimalValue(digits, last) : Number(`${digits}e${last}`);
}

/** Writes `120`, `1.25` or `0.012`, taking the first digit to stand for 10^`exponent`. */
export function writePlain(out: Out, { digits, count }: Digits, exponent: number): void {
  if (typeof digits === 'number') {
    writeDecimal(out, digits, count, exponent + 1);
    return;
  }
  const start = out.pos++;
  for (let at = 0; at < count; at++) out.byte(digits.charCodeAt(at));
  placePoint(out, start, exponent + 1);
}

/** Writes plainly a number whose exponent is from `least` up to `end`, and any other as `1.5e+30`. */
export function writeGeneral(out: Out, digits: Digits, least: number, end: number, exponentDigits = 1): void {
  const { exponent } = digits;
  const isPlain = exponent >= least && exponent < end;
  writePlain(out, digits, isPlain ? exponent : 0);
  if (!isPlain) writeExponent(out, exponent, exponentDigits);
}

export function isNegative(value: number): boolean {
  // The branch is on zero, which is rare, and not on the sign, which the processor cannot foresee.
  return (value === 0 ? 1 / value : value) < 0;
}

/** Writes a finite float32 in the layout of JavaScript's own numbers: `0.1`, `100`, `1e-7`, `1.5e+30`, but `-0`. */
export function writeFloat32(out: Out, value: number): void {
  writeFloat32Bits(out, float32Bits(value));
}

/** `writeFloat32` from the float's bits. Signs and lengths vary at random, so it avoids branching on them. */
export function writeFloat32Bits(out: Out, bits: number): void {
  out.bytes[out.pos] = MINUS;
  out.pos += bits >>> 31;
  const { digits, exponent } = paddedFloat32Digits(bits, true);
  const count = digitCount(digits);
  const whole = count + exponent;
  if (digits > 0 && whole > -6 && whole <= 21) writeDecimal(out, digits, count, whole);
  else writeGeneral(out, fromDecimal(float32Digits(float32FromBits(bits), true)), -6, 21);
}

export function writeInteger(out: Out, value: number | bigint): void {
  const near = Number(value);
  if (Math.abs(near) >= 2 ** 31) {
    out.text(String(value));
    return;
  }
  out.bytes[out.pos] = MINUS;
  out.pos += Number(near < 0);
  writeWhole(out, Math.abs(near));
}

function fromDecimal({ digits, exponent }: Decimal): Digits {
  const count = digitCount(digits);
  return { digits, count, exponent: exponent + count - 1 };
}

/** The exponent of the first digit. The double nearest to a power of ten may be just below it, and so start with 9s. */
function leadingExponent(magnitude: number): number {
  const exponent = decimalExponent(magnitude);
  return magnitude === powerOfTen(exponent) ? parse(magnitude.toExponential(30)).exponent : exponent;
}

/** JavaScript rounds an exact tie up, so that case is put right here. */
function roundExactly(magnitude: number, places: number): Digits {
  const after = leadingExponent(magnitude) + places;
  if (after < 0)
    return isTie(magnitude, places) || Number(magnitude.toFixed(places)) === 0 ? NONE : parse(`1e${-places}`);
  const cut = isTie(magnitude, places) ? magnitude.toExponential(after + 1) : '';
  return parse(/[02468]\.?5e/.test(cut) ? cut.replace('5e', 'e') : magnitude.toExponential(after));
}

/** Whether `magnitude` lies exactly halfway between two multiples of 10^-`places`. */
function isTie(magnitude: number, places: number): boolean {
  if ((magnitude * 2 ** (places + 1)) % 2 !== 1) return false;
  return places >= 0 || BigInt(magnitude) % 5n ** BigInt(-places) === 0n;
}

function parse(text: string): Digits {
  const e = text.indexOf('e');
  let end = e;
  while (end > 2 && text[end - 1] === '0') end--;
  const digits = text[0] + text.slice(2, Math.max(2, end));
  return { digits, count: digits.length, exponent: Number(text.slice(e + 1)) };
}

/** `writeFloat32` as a string. NaN and the infinities are spelt as JavaScript spells them. */
export function formatFloat32(value: number): string {
  return Number.isFinite(value) ? spell((out) => writeFloat32(out, value)) : String(value);
}

// The decimal digits of a float: the fewest that read back, or rounded as numpy rounds them.
import {
  decimalExponent,
  digitCount,
  placePoint,
  powerOfTen,
  writeDigits,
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
const POINT = 0x2e;
const ZERO = 0x30;
/** `0.00` and `0000`, little-endian. */
const POINT_ZEROS = 0x30302e30;
const ZEROS = 0x30303030;
const TO_NINE_DIGITS = Int32Array.of(1, 10, 100);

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
  return Number(`${digits}e${exponent - count + 1}`);
}

/** Writes `120`, `1.25` or `0.012`, taking the first digit to stand for 10^`exponent`. */
export function writePlain(out: Out, { digits, count }: Digits, exponent: number): void {
  const start = out.pos++;
  if (typeof digits === 'number') writeDigits(out, digits, count);
  else for (let at = 0; at < count; at++) out.byte(digits.charCodeAt(at));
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
  return value < 0 || Object.is(value, -0);
}

/** Writes a finite float32 in the layout of JavaScript's own numbers: `0.1`, `100`, `1e-7`, `1.5e+30`, but `-0`. */
export function writeFloat32(out: Out, value: number): void {
  writeFloat32Bits(out, float32Bits(value));
}

/** `writeFloat32` from the float's bits. Signs and lengths vary at random, so it avoids branching on them. */
export function writeFloat32Bits(out: Out, bits: number): void {
  const { bytes, view } = out;
  bytes[out.pos] = MINUS;
  const start = out.pos + (bits >>> 31);
  const { digits, exponent } = paddedFloat32Digits(bits, true);
  const missing = +(digits < 1e7) + +(digits < 1e8);
  /** How many digits go before the point. */
  const whole = 9 - missing + exponent;
  if (digits < 1e6 || whole <= -6 || whole > 8) {
    out.pos = start;
    writeGeneral(out, fromDecimal(float32Digits(float32FromBits(bits), true)), -6, 21);
    return;
  }
  const nine = Math.imul(digits, TO_NINE_DIGITS[missing]!);
  const first = (nine / 1e8) | 0;
  const upper = (((nine - first * 1e8) | 0) / 1e4) | 0;
  const high = fourDigits(upper);
  const low = fourDigits((nine - first * 1e8 - upper * 1e4) | 0);
  const zeros = low !== 0 ? Math.clz32(low) >> 3 : 4 + (Math.clz32(high) >> 3);
  // `0.000` and the first digit, or the first digit and the point; then the other eight.
  const isFraction = +(whole <= 0);
  const rest = start + 2 + isFraction * (1 - whole);
  view.setInt32(start, POINT_ZEROS, true);
  view.setInt32(start + 4, ZEROS, true);
  bytes[rest - 2 + isFraction] = ZERO + first;
  view.setInt32(rest, high | ZEROS, true);
  view.setInt32(rest + 4, low | ZEROS, true);
  for (let at = start + 1; at < start + whole; at++) {
    bytes[at] = bytes[at + 1]!;
    bytes[at + 1] = POINT;
  }
  out.pos = 9 - zeros > whole ? rest + 8 - zeros : start + whole;
}

/** The four digits of a number below 10,000, a byte each, with the first in the lowest. */
function fourDigits(value: number): number {
  const hundreds = Math.imul(value, 5243) >> 19;
  const pairs = hundreds | ((value - 100 * hundreds) << 16);
  const tens = (Math.imul(pairs, 103) >> 10) & 0x000f000f;
  return tens | ((pairs - 10 * tens) << 8);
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

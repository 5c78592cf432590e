// protoc prints a float as C's %.6g, or %.9g when that does not read back the same; a double as %.15g, or else %.17g.
// Digits come from double arithmetic wherever that is provably right, and from `toExponential` elsewhere.
import { decimalExponent, placePoint, powerOfTen, writeDigits, writeExponent } from '../../common/digits.ts';
import type { Out } from '../../common/out.ts';
import { type Digits, float64Digits, roundToDigits, writeGeneral } from '../../tensor/float-text.ts';

const MINUS = 0x2d;

/** The last power of ten that a double holds exactly. */
const EXACT_POWER = 22;
const LEAST_NORMAL_FLOAT = 2 ** -126;
const LEAST_NORMAL_DOUBLE = 2 ** -1022;

export function writeFloat(out: Out, value: number): void {
  if (!writeSign(out, value)) return;
  const size = Math.abs(value);
  const exponent = decimalExponent(size);
  const start = out.pos;
  const short = Math.round(size * powerOfTen(5 - exponent));
  // protoc's check fails on any subnormal, because strtof reports those as out of range.
  const isShort = size >= LEAST_NORMAL_FLOAT && Math.fround(scale(short, exponent - 5)) === size;
  const precision = isShort ? 6 : 9;
  const scaled = size * powerOfTen(precision - 1 - exponent);
  const digits = Math.floor(scaled + 0.5);
  if (Math.abs(scaled - digits) > 0.499999 || digits >= powerOfTen(precision)) {
    writeLikeC(out, roundToDigits(size, precision), precision);
    return;
  }
  out.pos++;
  writeDigits(out, digits, precision);
  layOut(out, start, exponent, precision);
}

export function writeDouble(out: Out, value: number): void {
  if (!writeSign(out, value)) return;
  const size = Math.abs(value);
  if (size < 1e-5 || size >= 1e14) {
    const shortest = float64Digits(size);
    const precision = shortest.count > 15 ? 17 : 15;
    const isAsRounded = shortest.count <= 15 && size >= LEAST_NORMAL_DOUBLE;
    writeLikeC(out, isAsRounded ? shortest : roundToDigits(size, precision), precision);
    return;
  }
  const exponent = decimalExponent(size);
  const start = out.pos++;
  // Both operands of the division are exact, so it rounds just as reading the digits back would.
  const short = Math.floor(size * powerOfTen(14 - exponent) + 0.5);
  if (short / powerOfTen(14 - exponent) === size) {
    writeHalves(out, short, 0, 15);
    layOut(out, start, exponent, 15);
    return;
  }
  const factor = powerOfTen(16 - exponent);
  const product = size * factor;
  // The product is above 2^53 and so even, which makes rounding its error to even the rounding of the whole.
  const error = productError(size, factor, product);
  const nearest = Math.floor(error + 0.5);
  writeHalves(out, product, nearest - error === 0.5 ? nearest - (nearest & 1) : nearest, 17);
  layOut(out, start, exponent, 17);
}

/** Writes the sign, or all of a value that has no digits to work out. Returns whether digits are still to come. */
function writeSign(out: Out, value: number): boolean {
  if (value !== 0 && Number.isFinite(value)) {
    if (value < 0) out.byte(MINUS);
    return true;
  }
  if (value === 0) out.text(Object.is(value, 0) ? '0' : '-0');
  else out.text(Number.isNaN(value) ? 'nan' : value > 0 ? 'inf' : '-inf');
  return false;
}

/** The double nearest to `digits` times a power of ten. */
function scale(digits: number, exponent: number): number {
  if (Math.abs(exponent) > EXACT_POWER) return Number(`${digits}e${exponent}`);
  return exponent < 0 ? digits / powerOfTen(-exponent) : digits * powerOfTen(exponent);
}

/** What rounding took from `a * b`, exactly (Dekker, 1971). */
function productError(a: number, b: number, product: number): number {
  const aHigh = highBits(a);
  const bHigh = highBits(b);
  return aHigh * bHigh - product + aHigh * (b - bHigh) + (a - aHigh) * bHigh + (a - aHigh) * (b - bHigh);
}

function highBits(value: number): number {
  const spread = value * (2 ** 27 + 1);
  return spread - (spread - value);
}

/** Writes the integer `whole + adjustment`, which a double may be too narrow to hold, as `count` digits. */
function writeHalves(out: Out, whole: number, adjustment: number, count: number): void {
  const upper = Math.floor(whole / 1e8);
  const lower = whole - upper * 1e8 + adjustment;
  const carry = lower < 0 ? -1 : lower >= 1e8 ? 1 : 0;
  writeDigits(out, upper + carry, count - 8);
  writeDigits(out, lower - carry * 1e8, 8);
}

function writeLikeC(out: Out, digits: Digits, precision: number): void {
  writeGeneral(out, digits, -4, precision, 2);
}

/** Turns the digits just written, which follow one spare byte at `start`, into the form that %g gives them. */
function layOut(out: Out, start: number, exponent: number, precision: number): void {
  const isScientific = exponent < -4 || exponent >= precision;
  placePoint(out, start, isScientific ? 1 : exponent + 1);
  if (isScientific) writeExponent(out, exponent, 2);
}

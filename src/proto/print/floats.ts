// protoc prints a float as C's %.6g, or %.9g when that does not read back the same; a double as %.15g, or else %.17g.
// Digits come from double arithmetic wherever that is provably right, and from `toExponential` elsewhere.
import {
  decimalExponent,
  decimalValue,
  placePoint,
  powerOfTen,
  writeDecimal,
  writeDigits,
  writeEightDigits,
  writeExponent,
} from '../../base/digits.ts';
import type { Out } from '../../base/out.ts';
import { type Digits, float64Digits, roundToDigits, writeGeneral } from '../../tensor/core/float-text.ts';
import { lostFromPower, productError } from './rounding-error.ts';

const MINUS = 0x2d;

const LEAST_NORMAL_FLOAT = 2 ** -126;
const LEAST_NORMAL_DOUBLE = 2 ** -1022;
/** Beyond this, or its inverse, the halves of a product could overflow or vanish. */
const LARGEST_SCALED = 1e270;
/** Far above the error of the arithmetic here, as a share of the last digit. */
const TOO_CLOSE = 1e-6;

export function writeFloat(out: Out, value: number): void {
  if (!writeSign(out, value)) return;
  const size = Math.abs(value);
  const exponent = decimalExponent(size);
  const short = Math.round(size * powerOfTen(5 - exponent));
  // protoc's check fails on any subnormal, because strtof reports those as out of range.
  const isShort = size >= LEAST_NORMAL_FLOAT && Math.fround(decimalValue(short, exponent - 5)) === size;
  const precision = isShort ? 6 : 9;
  const scaled = size * powerOfTen(precision - 1 - exponent);
  const digits = Math.floor(scaled + 0.5);
  if (Math.abs(scaled - digits) > 0.5 - TOO_CLOSE || digits >= powerOfTen(precision)) {
    writeLikeC(out, roundToDigits(size, precision), precision);
    return;
  }
  const hasExponent = isScientific(exponent, precision);
  writeDecimal(out, digits, precision, hasExponent ? 1 : exponent + 1);
  if (hasExponent) writeExponent(out, exponent, 2);
}

export function writeDouble(out: Out, value: number): void {
  if (!writeSign(out, value)) return;
  const size = Math.abs(value);
  if (size > 1 / LARGEST_SCALED && size < LARGEST_SCALED && writeScaled(out, size, false)) return;
  const shortest = float64Digits(size);
  const precision = shortest.count > 15 ? 17 : 15;
  const isAsRounded = shortest.count <= 15 && size >= LEAST_NORMAL_DOUBLE;
  writeLikeC(out, isAsRounded ? shortest : roundToDigits(size, precision), precision);
}

/** Writes a finite double as JavaScript does, in the fewest digits that read back the same. */
export function writeShortestDouble(out: Out, value: number): void {
  const size = Math.abs(value);
  const start = out.pos;
  // In this range %g and JavaScript lay a number out alike.
  if (size >= 1e-4 && size < 1e15 && writeSign(out, value) && writeScaled(out, size, true)) return;
  out.pos = start;
  out.text(Object.is(value, -0) ? '-0' : String(value));
}

/** Scales a double to 17 whole digits, in twice a double's precision. Writes nothing if the call is too close. */
function writeScaled(out: Out, size: number, mayTakeSixteen: boolean): boolean {
  const exponent = decimalExponent(size);
  const factor = powerOfTen(16 - exponent);
  const lost = lostFromPower(16 - exponent);
  const product = size * factor;
  const error = productError(size, factor, product) + size * lost;
  const upper = Math.floor(product * 1e-8);
  const lower = product - upper * 1e8;

  const unit = powerOfTen(exponent - 16);
  let rounded = Math.floor((lower + error) * 0.01 + 0.5) * 100;
  // Adding the step to 15 digits rounds just as reading them back would.
  let step = (rounded - lower - error) * unit;
  let isShort = size + step * (1 + TOO_CLOSE) === size;
  if (!isShort && mayTakeSixteen && size + step * (1 - TOO_CLOSE) !== size) {
    rounded = Math.floor((lower + error) * 0.1 + 0.5) * 10;
    if (Math.abs(rounded - lower - error) > 5 - TOO_CLOSE) return false;
    step = (rounded - lower - error) * unit;
    isShort = size + step * (1 + TOO_CLOSE) === size;
  }
  if (!isShort) {
    const nearest = Math.floor(error + 0.5);
    if (size + step * (1 - TOO_CLOSE) === size) return false;
    if (lost !== 0 && Math.abs(nearest - error) > 0.5 - TOO_CLOSE) return false;
    // The product is above 2^53 and so even, which makes rounding its error to even the rounding of the whole.
    rounded = lower + (nearest - error === 0.5 ? nearest - (nearest & 1) : nearest);
  }
  const carry = rounded < 0 ? -1 : rounded >= 1e8 ? 1 : 0;
  const start = out.pos++;
  writeDigits(out, upper + carry, 9);
  writeEightDigits(out, (rounded - carry * 1e8) | 0);
  const hasExponent = isScientific(exponent, isShort ? 15 : 17);
  placePoint(out, start, hasExponent ? 1 : exponent + 1);
  if (hasExponent) writeExponent(out, exponent, 2);
  return true;
}

/** Writes the sign, or all of a value that has no digits to work out. Returns whether digits are still to come. */
function writeSign(out: Out, value: number): boolean {
  if (value !== 0 && Number.isFinite(value)) {
    out.bytes[out.pos] = MINUS;
    out.pos += +(value < 0);
    return true;
  }
  if (value === 0) out.text(Object.is(value, 0) ? '0' : '-0');
  else out.text(Number.isNaN(value) ? 'nan' : value > 0 ? 'inf' : '-inf');
  return false;
}

function writeLikeC(out: Out, digits: Digits, precision: number): void {
  writeGeneral(out, digits, -4, precision, 2);
}

/** Whether %g writes an exponent. */
function isScientific(exponent: number, precision: number): boolean {
  return exponent < -4 || exponent >= precision;
}

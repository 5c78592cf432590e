// The shortest decimal that reads back as a float32 or a float16. JavaScript offers this only for doubles.

/** The number `digits` × 10^`exponent`. */
export interface Decimal {
  /** At most nine digits, with no trailing zero. */
  readonly digits: number;
  readonly exponent: number;
}

/** The most bytes that `writeFloat32` writes. */
export const MAX_FLOAT32_TEXT = 24;

/** Scaled values are below 2^28 and carry three roundings, so a comparison this close is redone exactly. */
const TOO_CLOSE = 1e-6;

const ZERO = 0x30;
const float = new Float32Array(1);
const floatBits = new Int32Array(float.buffer);

/** For each power of two that the gap between floats can be: the gap, and the scale that brings it to [1, 10). */
const gaps = new Float64Array(256);
const scales = new Float64Array(256);
const GAP_BIAS = 149;

/** The shortest digits of the magnitude of a finite float32: the nearest such, and the even one of a tie. */
export function float32Digits(value: number): Decimal {
  return shortest(Math.abs(value), 23, -126, false);
}

export function float16Digits(value: number): Decimal {
  return shortest(Math.abs(value), 10, -14, false);
}

/**
 * Scales the value so that the decimals which round to it span less than 10 and at least 1. The answer is then the
 * one multiple of 10 among them, or else the nearest whole number.
 */
function shortest(value: number, fractionBits: number, minExponent: number, viaDouble: boolean): Decimal {
  if (value === 0) return { digits: 0, exponent: 0 };
  float[0] = value;
  const bits = floatBits[0]!;
  const binaryExponent = Math.max((bits >> 23) - 127, minExponent);
  const gapExponent = binaryExponent - fractionBits;
  const slot = gapExponent + GAP_BIAS;
  // 315653 / 2^20 is log10(2).
  let exponent = (gapExponent * 315653) >> 20;
  if (gaps[slot] === 0) {
    gaps[slot] = 2 ** gapExponent;
    scales[slot] = Number(`1e${-exponent}`);
  }
  const gap = gaps[slot]!;
  // Floats are twice as dense just below a power of two.
  const gapBelow = (bits & 0x7fffff) === 0 && binaryExponent > minExponent ? gap / 2 : gap;
  let scale = scales[slot]!;
  if ((gap + gapBelow) * scale < 2) {
    scale *= 10;
    exponent--;
  }

  const scaled = value * scale;
  const low = value - gapBelow / 2;
  const high = value + gap / 2;
  const whole = scaled | 0;
  let digits = ((((high * scale + TOO_CLOSE) | 0) / 10) | 0) * 10;
  const room = Math.min(digits - low * scale, high * scale - digits);
  if (room < -TOO_CLOSE || (room < TOO_CLOSE && !readsBack(digits, exponent, value, low, high, gap, viaDouble))) {
    const pastHalf = scaled - whole - 0.5;
    const side =
      Math.abs(pastHalf) > TOO_CLOSE ? pastHalf : -compare(10 * whole + 5, exponent - 1, value) || (whole & 1) - 0.5;
    digits = side > 0 || whole < low * scale ? whole + 1 : whole;
  }
  for (; digits % 10 === 0; exponent++) digits = (digits / 10) | 0;
  return { digits, exponent };
}

/** Whether a decimal at the very edge of the span from `low` to `high` rounds to `value`. */
function readsBack(
  digits: number,
  exponent: number,
  value: number,
  low: number,
  high: number,
  gap: number,
  viaDouble: boolean,
): boolean {
  if (viaDouble && Math.fround(Number(`${digits}e${exponent}`)) !== value) return false;
  const inside = Math.min(compare(digits, exponent, low), -compare(digits, exponent, high));
  return inside > 0 || (inside === 0 && (value / gap) % 2 === 0);
}

/** The exact sign of `digits` × 10^`exponent` − `binary`, which is a multiple of 2^-151. */
function compare(digits: number, exponent: number, binary: number): number {
  const power = 10n ** BigInt(Math.abs(exponent));
  const left = BigInt(digits) << 151n;
  const right = BigInt(binary * 2 ** 151);
  return Math.sign(Number(exponent < 0 ? left - right * power : left * power - right));
}

/**
 * Writes a finite float32 as ASCII in the layout of JavaScript's own numbers (`0.1`, `100`, `1e-7`, `1.5e+30`, but
 * `-0`), and returns the offset after it. The text also reads back right in a parser that goes through a double.
 */
export function writeFloat32(value: number, into: Uint8Array, offset: number): number {
  let at = offset;
  if (value < 0 || Object.is(value, -0)) into[at++] = 0x2d;
  const { digits, exponent } = shortest(Math.abs(value), 23, -126, true);
  const count = digitCount(digits);
  const point = count + exponent;
  if (point > 21 || point < -5) {
    at = writeDigits(digits, count, 1, into, at);
    into[at++] = 0x65;
    into[at++] = point > 0 ? 0x2b : 0x2d;
    const power = Math.abs(point - 1);
    return writeDigits(power, digitCount(power), 2, into, at);
  }
  // Below 1, the zeros in front are written as digits.
  if (point <= 0) return writeDigits(digits, 1 - exponent, 1, into, at);
  at = writeDigits(digits, count, point, into, at);
  for (let zeros = exponent; zeros > 0; zeros--) into[at++] = ZERO;
  return at;
}

/** `writeFloat32` as a string. NaN and the infinities are spelt as JavaScript spells them. */
export function formatFloat32(value: number): string {
  if (!Number.isFinite(value)) return String(value);
  const text = Buffer.allocUnsafe(MAX_FLOAT32_TEXT);
  return text.toString('latin1', 0, writeFloat32(value, text, 0));
}

function digitCount(digits: number): number {
  if (digits >= 1e6) return digits >= 1e8 ? 9 : digits >= 1e7 ? 8 : 7;
  if (digits >= 1e3) return digits >= 1e5 ? 6 : digits >= 1e4 ? 5 : 4;
  return digits >= 100 ? 3 : digits >= 10 ? 2 : 1;
}

/** Writes `count` digits, with a decimal point after the first `point` of them if more follow. */
function writeDigits(digits: number, count: number, point: number, into: Uint8Array, offset: number): number {
  const end = offset + count + (point < count ? 1 : 0);
  const pointAt = point < count ? offset + point : -1;
  let rest = digits | 0;
  for (let at = end - 1; at >= offset; at--) {
    if (at === pointAt) into[at--] = 0x2e;
    const next = (rest / 10) | 0;
    into[at] = ZERO + rest - next * 10;
    rest = next;
  }
  return end;
}

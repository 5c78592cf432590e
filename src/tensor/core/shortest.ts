// The shortest decimal that reads back as a float32 or a float16. JavaScript offers this only for doubles.

/** The number `digits` × 10^`exponent`. */
export interface Decimal {
  /** At most nine digits, with no trailing zero. */
  readonly digits: number;
  readonly exponent: number;
}

/** Scaled values are below 2^28 and carry three roundings, so a comparison this close is redone exactly. */
const TOO_CLOSE = 1e-6;

const float = new Float32Array(1);
const floatBits = new Int32Array(float.buffer);

/** For each power of two that the gap between floats can be: the gap, and the scale that brings it to [1, 10). */
const gaps = new Float64Array(256);
const scales = new Float64Array(256);
const GAP_BIAS = 149;

/**
 * The shortest digits of the magnitude of a finite float32: the nearest such, and the even one of a tie.
 * With `viaDouble` they also read back right in a parser that rounds them to a double first.
 */
export function float32Digits(value: number, viaDouble = false): Decimal {
  return shortest(Math.abs(value), 23, -126, viaDouble);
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

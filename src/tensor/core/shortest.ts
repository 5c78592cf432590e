// The shortest decimal that reads back as a float32 or a float16. JavaScript offers this only for doubles.

/** The number `digits` × 10^`exponent`. */
export interface Decimal {
  /** At most nine digits. */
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
  return withoutZeros(paddedFloat32Digits(float32Bits(value), viaDouble));
}

export function float16Digits(value: number): Decimal {
  return withoutZeros(shortest(float32Bits(value), 10, -14, false));
}

/**
 * `float32Digits` for a loop. It takes the float's bits, which unlike a double are passed without being allocated,
 * and its result is good only until the next call. The digits may end in zeros: a normal float gets 7 to 9.
 */
export function paddedFloat32Digits(bits: number, viaDouble: boolean): Decimal {
  return shortest(bits, 23, -126, viaDouble);
}

export function float32Bits(value: number): number {
  float[0] = value;
  return floatBits[0]!;
}

export function float32FromBits(bits: number): number {
  floatBits[0] = bits;
  return float[0]!;
}

function withoutZeros({ digits, exponent }: Decimal): Decimal {
  if (digits === 0) return { digits, exponent: 0 };
  for (; digits % 10 === 0; exponent++) digits = (digits / 10) | 0;
  return { digits, exponent };
}

const result = { digits: 0, exponent: 0 };

/**
 * Scales the value so that the decimals which round to it span less than 10 and at least 1. The answer is then the
 * one multiple of 10 among them, or else the nearest whole number.
 */
function shortest(signedBits: number, fractionBits: number, minExponent: number, viaDouble: boolean): Decimal {
  const bits = signedBits & 0x7fffffff;
  result.digits = 0;
  if (bits === 0) return result;
  floatBits[0] = bits;
  const value = float[0]!;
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
  const tens = ((((high * scale + TOO_CLOSE) | 0) / 10) | 0) * 10;
  const roomBelow = tens - low * scale;
  const roomAbove = high * scale - tens;
  const whole = scaled | 0;
  const pastHalf = scaled - whole - 0.5;
  let takesTens = +(roomBelow > 0);
  let roundsUp = +(pastHalf > 0);
  if (Math.abs(roomBelow) < TOO_CLOSE || roomAbove < TOO_CLOSE) {
    takesTens = +readsBack(tens, exponent, value, low, high, gap, viaDouble);
  }
  if (Math.abs(pastHalf) <= TOO_CLOSE) roundsUp = +((-compare(10 * whole + 5, exponent - 1, value) || whole & 1) > 0);
  // Which of the two it is cannot be foreseen, so arithmetic chooses, where a branch would often be mispredicted.
  const nearest = whole + (roundsUp | +(whole < low * scale));
  result.digits = nearest + ((tens - nearest) & (0 - takesTens));
  result.exponent = exponent;
  return result;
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

// Decimal digits, written straight into the output buffer.
import type { Out } from './out.ts';

const ZERO = 0x30;
const POINT = 0x2e;

/** "00" to "99", each as a little-endian pair of characters. */
const PAIRS = new Uint16Array(100);
for (let n = 0; n < 100; n++) PAIRS[n] = ZERO + ((n / 10) | 0) + ((ZERO + (n % 10)) << 8);

const LEAST_POWER = -350;
/** Filled in on demand. */
const POWERS = new Float64Array(-2 * LEAST_POWER);

/** The double nearest to 10^`exponent`, which `**` does not always give. */
export function powerOfTen(exponent: number): number {
  const slot = exponent - LEAST_POWER;
  if (POWERS[slot] === 0) POWERS[slot] = Number(`1e${exponent}`);
  return POWERS[slot]!;
}

const bits = new DataView(new ArrayBuffer(8));

/** The floor of log10 of a normal double, from its binary exponent: 315653 / 2^20 is log10(2). */
export function decimalExponent(size: number): number {
  bits.setFloat64(0, size, true);
  const estimate = (((bits.getInt32(4, true) >> 20) - 1023) * 315653) >> 20;
  return size >= powerOfTen(estimate + 1) ? estimate + 1 : estimate;
}

/** Of a number below 2^31. */
export function digitCount(value: number): number {
  if (value < 1e5) return value < 10 ? 1 : value < 100 ? 2 : value < 1000 ? 3 : value < 1e4 ? 4 : 5;
  return value < 1e6 ? 6 : value < 1e7 ? 7 : value < 1e8 ? 8 : value < 1e9 ? 9 : 10;
}

/** Writes a number below 2^31 as exactly `count` digits. */
export function writeDigits(out: Out, value: number, count: number): void {
  const { view, pos } = out;
  let left = count;
  let rest = value | 0;
  for (; left > 3; left -= 4) {
    const quotient = (rest / 10000) | 0;
    view.setInt32(pos + left - 4, fourDigits((rest - quotient * 10000) | 0), true);
    rest = quotient;
  }
  if (left > 1) {
    const quotient = (rest / 100) | 0;
    view.setUint16(pos + left - 2, PAIRS[rest - quotient * 100]!, true);
    rest = quotient;
  }
  if (left & 1) view.setUint8(pos, ZERO + rest);
  out.pos = pos + count;
}

/** Writes a number below 10^8 as exactly eight digits. */
export function writeEightDigits(out: Out, value: number): void {
  const { view, pos } = out;
  const upper = (value / 10000) | 0;
  view.setInt32(pos, fourDigits(upper), true);
  view.setInt32(pos + 4, fourDigits((value - upper * 10000) | 0), true);
  out.pos = pos + 8;
}

/** Splits a number below 10^4 into its hundreds and the rest, and both of those into tens and ones at once. */
function fourDigits(value: number): number {
  const hundreds = Math.imul(value, 5243) >> 19;
  const pairs = hundreds | ((value - Math.imul(hundreds, 100)) << 16);
  const tens = (Math.imul(pairs, 103) >> 10) & 0x000f000f;
  return tens | ((pairs - Math.imul(tens, 10)) << 8) | 0x30303030;
}

/** Writes a count, which may be any safe integer that is not negative. */
export function writeWhole(out: Out, count: number): void {
  if (count < 2 ** 31) writeDigits(out, count, digitCount(count));
  else out.text(String(count));
}

/**
 * Gives a decimal point to the digits just written, which follow one spare byte at `start`. The first `whole` of them
 * go before it; if that is 0 or less, zeros go in front. The fraction loses its trailing zeros.
 */
export function placePoint(out: Out, start: number, whole: number): void {
  const { bytes } = out;
  let end = out.pos;
  while (bytes[end - 1] === ZERO && end > start + 1 + whole) end--;
  if (whole > 0) {
    while (end < start + 1 + whole) bytes[end++] = ZERO;
    for (let at = start; at < start + whole; at++) bytes[at] = bytes[at + 1]!;
    bytes[start + whole] = POINT;
    out.pos = end === start + 1 + whole ? end - 1 : end;
  } else {
    const shift = 1 - whole;
    for (let at = end - 1; at > start; at--) bytes[at + shift] = bytes[at]!;
    for (let at = start; at <= start + shift; at++) bytes[at] = ZERO;
    bytes[start + 1] = POINT;
    out.pos = end + shift;
  }
}

/** Writes `e+7` or `e-07`. */
export function writeExponent(out: Out, exponent: number, leastDigits: number): void {
  const size = Math.abs(exponent);
  out.byte(0x65);
  out.byte(exponent < 0 ? 0x2d : 0x2b);
  writeDigits(out, size, Math.max(leastDigits, digitCount(size)));
}

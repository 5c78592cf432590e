// Decimal digits, written straight into the output buffer.
import type { Out } from './out.ts';

const ZERO = 0x30;
const POINT = 0x2e;

/** `0000` and `0.00`, as big-endian words. */
const ZEROS = 0x30303030;
const POINT_ZEROS = 0x302e3030;

/** "0000" to "9999", each as a big-endian word. Filled in on demand. */
const QUADS = new Int32Array(10000);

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

/** The last power of ten that a double holds exactly. */
export const EXACT_POWER = 22;

/** The double nearest to `digits`, a safe integer, times 10^`exponent`. */
export function decimalValue(digits: number, exponent: number): number {
  if (Math.abs(exponent) > EXACT_POWER) return Number(`${digits}e${exponent}`);
  return exponent < 0 ? digits / powerOfTen(-exponent) : digits * powerOfTen(exponent);
}

const TENS = Int32Array.of(1, 10, 100, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9);

/** Of a number below 2^31. Its bits give the count to within one: 1233 / 2^12 is log10(2). */
export function digitCount(value: number): number {
  const estimate = ((32 - Math.clz32(value | 1)) * 1233) >> 12;
  return estimate + +((value | 1) >= TENS[estimate]!);
}

/** Writes a number below 2^31 as exactly `count` digits. */
export function writeDigits(out: Out, value: number, count: number): void {
  // This lets V8 divide integers, and not doubles.
  value |= 0;
  if (count <= 4) writeLastDigits(out, fourDigits(value), count);
  else if (count <= 8) {
    const upper = (value / 1e4) | 0;
    writeLastDigits(out, fourDigits(upper), count - 4);
    writeLastDigits(out, fourDigits((value - upper * 1e4) | 0), 4);
  } else {
    const upper = (value / 1e8) | 0;
    writeLastDigits(out, fourDigits(upper), count - 8);
    writeEightDigits(out, (value - upper * 1e8) | 0);
  }
}

/** Writes a number below 10^8 as exactly eight digits. */
export function writeEightDigits(out: Out, value: number): void {
  const { view, pos } = out;
  const upper = ((value | 0) / 1e4) | 0;
  view.setInt32(pos, fourDigits(upper));
  view.setInt32(pos + 4, fourDigits((value - upper * 1e4) | 0));
  out.pos = pos + 8;
}

/** Writes a count, which may be any safe integer that is not negative. */
export function writeWhole(out: Out, count: number): void {
  if (count < 1e4) {
    const digits = fourDigits(count);
    writeLastDigits(out, digits, 4 - (Math.clz32((digits ^ ZEROS) | 1) >> 3));
  } else if (count < 2 ** 31) writeDigits(out, count, digitCount(count));
  else out.text(String(count));
}

function writeLastDigits(out: Out, digits: number, count: number): void {
  out.view.setInt32(out.pos, digits << (32 - 8 * count));
  out.pos += count;
}

/** The characters of a number below 10^4, with the first in the top byte. */
function fourDigits(value: number): number {
  if (QUADS[value] === 0) learnDigits(value);
  return QUADS[value]!;
}

function learnDigits(value: number): void {
  let digits = ZEROS;
  for (let rest = value, shift = 0; rest > 0; rest = (rest / 10) | 0, shift += 8) digits |= (rest % 10) << shift;
  QUADS[value] = digits;
}

/**
 * Writes `count` digits, at most nine, with `whole` of them before the point, as `placePoint` lays them out.
 * Lengths vary at random, so the usual sizes are written without branching on them.
 */
export function writeDecimal(out: Out, digits: number, count: number, whole: number): void {
  const { bytes, view, pos: start } = out;
  if (whole <= -6 || whole > 8) {
    out.pos++;
    writeDigits(out, digits, count);
    placePoint(out, start, whole);
    return;
  }
  const nine = Math.imul(digits, TENS[9 - count]!);
  const first = (nine / 1e8) | 0;
  const five = (nine / 1e4) | 0;
  const high = fourDigits((five - first * 1e4) | 0);
  const low = fourDigits((nine - five * 1e4) | 0);
  const lowZeros = trailingZeros(low);
  const zeros = lowZeros + (lowZeros >> 2) * trailingZeros(high);
  // `0.000` and the first digit, or the first digit and the point; then the other eight.
  const isFraction = +(whole <= 0);
  const rest = start + 2 + ((1 - whole) & (0 - isFraction));
  view.setInt32(start, POINT_ZEROS);
  view.setInt32(start + 4, ZEROS);
  bytes[rest - 2 + isFraction] = ZERO + first;
  view.setInt32(rest, high);
  view.setInt32(rest + 4, low);
  for (let at = start + 1; at < start + whole; at++) {
    bytes[at] = bytes[at + 1]!;
    bytes[at + 1] = POINT;
  }
  out.pos = 9 - zeros > whole ? rest + 8 - zeros : start + whole;
}

/** How many of the four characters in a word are zeros at its end. */
function trailingZeros(digits: number): number {
  const values = digits ^ ZEROS;
  return (32 - Math.clz32((values - 1) & ~values)) >> 3;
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

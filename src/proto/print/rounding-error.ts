// What double arithmetic rounds away. Carrying that along doubles the precision.
import { EXACT_POWER, powerOfTen } from '../../base/digits.ts';

const LEAST_POWER = -300;
/** Filled in on demand. */
const LOST = new Float64Array(-2 * LEAST_POWER);

/** 10^`exponent` less the double nearest to it. */
export function lostFromPower(exponent: number): number {
  if (exponent >= 0 && exponent <= EXACT_POWER) return 0;
  const slot = exponent - LEAST_POWER;
  if (LOST[slot] === 0) LOST[slot] = measureLoss(exponent);
  return LOST[slot]!;
}

function measureLoss(exponent: number): number {
  const power = powerOfTen(exponent);
  if (exponent > 0) return Number(10n ** BigInt(exponent) - BigInt(power));
  // The true power and its true inverse multiply to exactly 1.
  const inverse = powerOfTen(-exponent);
  const product = power * inverse;
  return (1 - product - productError(power, inverse, product) - power * lostFromPower(-exponent)) / inverse;
}

/** What rounding took from `a * b`, exactly (Dekker, 1971). */
export function productError(a: number, b: number, product: number): number {
  const aHigh = highBits(a);
  const bHigh = highBits(b);
  return aHigh * bHigh - product + aHigh * (b - bHigh) + (a - aHigh) * bHigh + (a - aHigh) * (b - bHigh);
}

function highBits(value: number): number {
  const spread = value * (2 ** 27 + 1);
  return spread - (spread - value);
}

/** Below this the series for erf converges quickly, and above it the continued fraction for erfc does. */
const CROSSOVER = 1.5;

const FRACTION_TERMS = 100;

export function erf(x: number): number {
  if (!(Math.abs(x) < CROSSOVER)) return Math.sign(x) * (1 - erfc(Math.abs(x)));
  let sum = x;
  for (let term = x, odd = 3; Math.abs(term) > Math.abs(sum) * Number.EPSILON; odd += 2) {
    term *= (2 * x * x) / odd;
    sum += term;
  }
  return (2 / Math.sqrt(Math.PI)) * Math.exp(-x * x) * sum;
}

export function erfc(x: number): number {
  if (x < CROSSOVER) return 1 - erf(x);
  let fraction = x;
  for (let n = FRACTION_TERMS; n > 0; n--) fraction = x + n / 2 / fraction;
  return Math.exp(-x * x) / Math.sqrt(Math.PI) / fraction;
}

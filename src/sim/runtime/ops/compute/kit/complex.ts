/** The real and the imaginary part. */
export type Complex = readonly [number, number];

export const ZERO: Complex = [0, 0];
export const ONE: Complex = [1, 0];

export const isZero = ([a, b]: Complex): boolean => a === 0 && b === 0;
export const add = ([a, b]: Complex, [c, d]: Complex): Complex => [a + c, b + d];
export const subtract = ([a, b]: Complex, [c, d]: Complex): Complex => [a - c, b - d];
export const multiply = ([a, b]: Complex, [c, d]: Complex): Complex => [a * c - b * d, a * d + b * c];
export const scale = ([a, b]: Complex, by: number): Complex => [a * by, b * by];
export const conjugate = ([a, b]: Complex): Complex => [a, -b];

export function divide([a, b]: Complex, [c, d]: Complex): Complex {
  const size = Math.max(Math.abs(c), Math.abs(d));
  if (size === 0) return [a / 0, b / 0];
  // Scaling the divisor keeps its square from overflowing.
  const [p, q] = [c / size, d / size];
  return scale(multiply([a, b], [p, -q]), 1 / (p * c + q * d));
}

export const reciprocal = (z: Complex): Complex => divide(ONE, z);
export const exp = ([a, b]: Complex): Complex => scale([Math.cos(b), Math.sin(b)], Math.exp(a));
export const log = ([a, b]: Complex): Complex => [Math.log(Math.hypot(a, b)), Math.atan2(b, a)];
export const log1p = (z: Complex): Complex => log(add(z, ONE));
export const power = (z: Complex, w: Complex): Complex =>
  isZero(z) ? (isZero(w) ? ONE : ZERO) : exp(multiply(w, log(z)));

export function sqrt([a, b]: Complex): Complex {
  const larger = Math.sqrt((Math.abs(a) + Math.hypot(a, b)) / 2);
  if (larger === 0) return [0, b];
  if (a >= 0) return [larger, b / (2 * larger)];
  return [Math.abs(b) / (2 * larger), b < 0 || Object.is(b, -0) ? -larger : larger];
}

export const sinh = ([a, b]: Complex): Complex => [Math.sinh(a) * Math.cos(b), Math.cosh(a) * Math.sin(b)];
export const cosh = ([a, b]: Complex): Complex => [Math.cosh(a) * Math.cos(b), Math.sinh(a) * Math.sin(b)];
export const tanh = (z: Complex): Complex => divide(sinh(z), cosh(z));
export const acosh = (z: Complex): Complex => log(add(z, multiply(sqrt(add(z, ONE)), sqrt(subtract(z, ONE)))));
export const asinh = (z: Complex): Complex => log(add(z, sqrt(add(multiply(z, z), ONE))));
export const atanh = (z: Complex): Complex => scale(subtract(log1p(z), log1p(scale(z, -1))), 0.5);

/** Makes sin of sinh, tan of tanh, asin of asinh and atan of atanh: -i f(iz). */
export function circular(hyperbolic: (z: Complex) => Complex): (z: Complex) => Complex {
  return ([a, b]) => {
    const [c, d] = hyperbolic([-b, a]);
    return [d, -c];
  };
}

export const cos = ([a, b]: Complex): Complex => cosh([-b, a]);
export const acos = (z: Complex): Complex => subtract([Math.PI / 2, 0], circular(asinh)(z));

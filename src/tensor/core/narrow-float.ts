/** A float of 16 bits or fewer, which JavaScript has no array for. Every value of one is also a float32. */
export interface NarrowFloat {
  /** The value of each bit pattern. */
  values(): Float32Array;
  /** The pattern nearest to `value`, ties to even. Overflow gives infinity, else NaN, else the largest value. */
  encode(value: number): number;
  /** Whether `encode` gives an ordinary number for a value that the format cannot hold. */
  saturates(value: number): boolean;
}

/**
 * `ieee` keeps its top exponent for infinity and NaN. `fn` is finite, with all ones as NaN.
 * `fnuz` is finite with an unsigned zero, and the pattern of -0 is its only NaN. `none` has no NaN either.
 */
type Specials = 'ieee' | 'fn' | 'fnuz' | 'none';

const double = new DataView(new ArrayBuffer(8));

export function narrowFloat(exponentBits: number, fractionBits: number, bias: number, specials: Specials): NarrowFloat {
  const sign = 1 << (exponentBits + fractionBits);
  const unit = 1 << fractionBits;
  const infinity = sign - unit;
  const largest = { ieee: infinity - 1, fn: sign - 2, fnuz: sign - 1, none: sign - 1 }[specials];
  const nan = { ieee: infinity + unit / 2, fn: sign - 1, fnuz: sign, none: sign }[specials];
  const overflow = { ieee: infinity, fn: nan, fnuz: nan, none: largest }[specials];
  let table: Float32Array | undefined;

  function tabulate(): Float32Array {
    const values = new Float32Array(Math.max(256, 2 * sign)).fill(Number.NaN);
    for (let first = 0; first <= largest; first += unit) {
      const step = 2 ** (Math.max(1, first / unit) - bias - fractionBits);
      for (let bits = first; bits < first + unit && bits <= largest; bits++) {
        values[bits] = (first === 0 ? bits : bits - first + unit) * step;
        values[sign + bits] = -values[bits]!;
      }
    }
    if (specials === 'ieee') {
      values[infinity] = Number.POSITIVE_INFINITY;
      values[sign + infinity] = Number.NEGATIVE_INFINITY;
    }
    if (specials !== 'none') values[nan] = Number.NaN;
    // A format of fewer than 8 bits is stored in a byte, whose upper bits mean nothing.
    for (let bits = 2 * sign; bits < values.length; bits++) values[bits] = values[bits % (2 * sign)]!;
    return values;
  }

  /** The pattern of the magnitude, which is above `largest` if it overflows. */
  function round(value: number): number {
    double.setFloat64(0, value);
    const exponent = Math.max(((double.getUint16(0) >> 4) & 0x7ff) - 1023, 1 - bias);
    // Adding a number whose last place is one step of this format makes the hardware do the rounding.
    double.setUint32(0, Math.min(2046, exponent - fractionBits + 52 + 1023) << 20);
    double.setUint32(4, 0);
    double.setFloat64(0, double.getFloat64(0) + Math.abs(value));
    return (exponent + bias - 1) * unit + double.getUint32(4);
  }

  function encode(value: number): number {
    if (Number.isNaN(value)) return nan;
    const magnitude = round(value);
    const signBit = value < 0 || Object.is(value, -0) ? sign : 0;
    if (magnitude > largest) return signBit | overflow;
    return magnitude === 0 && specials === 'fnuz' ? 0 : signBit | magnitude;
  }

  return {
    values() {
      table ??= tabulate();
      return table;
    },
    encode,
    saturates: (value) => specials === 'none' && round(value) > largest,
  };
}

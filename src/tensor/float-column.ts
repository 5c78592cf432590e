// numpy writes all the floats of an array in one style and width, chosen from the values that are shown.
import type { DType } from './dtype.ts';
import { roundTo } from './elements.ts';
import { float16Digits, float32Digits } from './float-text.ts';

/** The magnitude d.ddd × 10^`exponent`. */
interface Digits {
  readonly digits: string;
  readonly exponent: number;
}

/** The fewest digits that tell a magnitude from its neighbours in one of numpy's own float or complex dtypes. */
export function shortestDigits({ storage }: DType, magnitude: number): Digits {
  if (storage === Float64Array) return parseExponential(magnitude.toExponential());
  const { digits, exponent } = storage === Float32Array ? float32Digits(magnitude) : float16Digits(magnitude);
  const text = String(digits);
  return { digits: text, exponent: exponent + text.length - 1 };
}

/** Values from here up are written with an exponent. */
function exponentFrom({ storage }: DType): number {
  return storage === Float64Array ? 1e8 : storage === Float32Array ? 1e6 : 1e3;
}

export interface FloatColumn {
  /** One of numpy's own float or complex dtypes. */
  readonly dtype: DType;
  readonly precision: number;
  /** What goes before a value that is not negative: `+` for imaginary parts. */
  readonly plus: '' | '+';
  /** Visits every value that will be shown. It is called more than once. */
  readonly forEach: (visit: (value: number) => void) => void;
}

/** Returns the function that writes each value of the column, padded to the common width. */
export function floatFormatter(column: FloatColumn): (value: number) => string {
  const { dtype, plus, forEach } = column;
  let least = Number.POSITIVE_INFINITY;
  let most = 0;
  let specialWidth = 0;
  forEach((value) => {
    if (!Number.isFinite(value)) specialWidth = Math.max(specialWidth, value < 0 || plus ? 4 : 3);
    else if (value !== 0) {
      least = Math.min(least, Math.abs(value));
      most = Math.max(most, Math.abs(value));
    }
  });
  // numpy makes these comparisons in the array's own precision.
  const isSpread = least < roundTo(dtype, 1e-4) || roundTo(dtype, most / least) > 1000;
  const style = most >= exponentFrom(dtype) || isSpread ? scientific(column) : positional(column);
  const width = Math.max(style.width, specialWidth);
  return (value) => {
    if (Number.isFinite(value)) return style.format(value).padStart(width);
    return (signOf(value, plus) + (Number.isNaN(value) ? 'nan' : 'inf')).padStart(width);
  };
}

interface Style {
  readonly width: number;
  /** Padded on the right only. */
  readonly format: (value: number) => string;
}

function positional({ dtype, precision, plus, forEach }: FloatColumn): Style {
  const split = (value: number): [whole: string, fraction: string] => {
    const magnitude = Math.abs(value);
    const { digits, exponent } = shortestDigits(dtype, magnitude);
    let text: string;
    if (digits.length - exponent - 1 > precision) text = toFixedEven(magnitude, precision);
    else if (exponent < 0) text = `0.${'0'.repeat(-exponent - 1)}${digits}`;
    else text = `${digits.slice(0, exponent + 1).padEnd(exponent + 1, '0')}.${digits.slice(exponent + 1)}`;
    const point = text.indexOf('.');
    return [signOf(value, plus) + text.slice(0, point), withoutTrailingZeros(text.slice(point + 1))];
  };
  let before = 0;
  let after = 0;
  forEach((value) => {
    if (!Number.isFinite(value)) return;
    const [whole, fraction] = split(value);
    before = Math.max(before, whole.length);
    after = Math.max(after, fraction.length);
  });
  return {
    width: before + 1 + after,
    format(value) {
      const [whole, fraction] = split(value);
      return `${whole}.${fraction.padEnd(after)}`;
    },
  };
}

function scientific({ dtype, precision, plus, forEach }: FloatColumn): Style {
  let signWidth = 0;
  let after = 0;
  let exponentWidth = 2;
  forEach((value) => {
    if (!Number.isFinite(value)) return;
    const exact = shortestDigits(dtype, Math.abs(value));
    const { digits, exponent } =
      exact.digits.length - 1 > precision ? toExponentialEven(Math.abs(value), precision) : exact;
    signWidth = Math.max(signWidth, signOf(value, plus).length);
    after = Math.max(after, withoutTrailingZeros(digits).length - 1);
    if (Math.abs(exponent) >= 100) exponentWidth = 3;
  });

  /** A value with fewer digits than the column is continued with its true digits, not with zeros. */
  const digitsOf = (magnitude: number): Digits => {
    const exact = shortestDigits(dtype, magnitude);
    if (exact.digits.length === after + 1) return exact;
    const rounded = toExponentialEven(magnitude, after);
    if (exact.digits.length > after + 1) return rounded;
    const readsBack = roundTo(dtype, Number(`${rounded.digits}e${rounded.exponent - after}`)) === magnitude;
    return readsBack ? rounded : exact;
  };
  return {
    width: signWidth + after + exponentWidth + 4,
    format(value) {
      const { digits, exponent } = digitsOf(Math.abs(value));
      const power = (exponent < 0 ? '-' : '+') + String(Math.abs(exponent)).padStart(exponentWidth, '0');
      return `${signOf(value, plus)}${digits[0]}.${digits.slice(1).padEnd(after, '0')}e${power}`;
    },
  };
}

export function signOf(value: number, plus: string): string {
  return value < 0 || Object.is(value, -0) ? '-' : plus;
}

function withoutTrailingZeros(digits: string): string {
  let end = digits.length;
  while (digits[end - 1] === '0') end--;
  return digits.slice(0, end);
}

function parseExponential(text: string): Digits {
  const e = text.indexOf('e');
  return { digits: text[0] + text.slice(2, Math.max(2, e)), exponent: Number(text.slice(e + 1)) };
}

// JavaScript rounds an exact tie up, and numpy to the even digit. The two functions below correct for that.

function toFixedEven(magnitude: number, places: number): string {
  const cut = isTie(magnitude, places) ? magnitude.toFixed(places + 1).slice(0, -1) : '';
  return /[02468]\.?$/.test(cut) ? cut : magnitude.toFixed(places) + (places === 0 ? '.' : '');
}

function toExponentialEven(magnitude: number, places: number): Digits {
  const rounded = parseExponential(magnitude.toExponential(places));
  // A carry into a new first digit came from a 9, so it is right as it is.
  if (!isTie(magnitude, places - rounded.exponent)) return rounded;
  const { digits, exponent } = parseExponential(magnitude.toExponential(places + 1));
  return /[02468]5$/.test(digits) ? { digits: digits.slice(0, -1), exponent } : rounded;
}

/** Whether `magnitude` lies exactly halfway between two multiples of 10^-`places`. */
function isTie(magnitude: number, places: number): boolean {
  if ((magnitude * 2 ** (places + 1)) % 2 !== 1) return false;
  return places >= 0 || BigInt(magnitude) % 5n ** BigInt(-places) === 0n;
}

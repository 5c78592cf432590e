// numpy writes all the floats of an array in one style and width, chosen from the values that are shown.
import { writeExponent } from '../../base/digits.ts';
import type { Out } from '../../base/out.ts';
import type { DType } from '../core/dtype.ts';
import { type ElementReader, roundTo } from '../core/elements.ts';
import {
  type Digits,
  isNegative,
  roundToDigits,
  roundToPlaces,
  shortestDigits,
  toNumber,
  writePlain,
} from '../core/float-text.ts';
import type { Shown } from './element-text.ts';

const PLUS = 0x2b;
const MINUS = 0x2d;
const POINT = 0x2e;
const ZERO = 0x30;
const SPACE = 0x20;

/** The digits found while measuring are kept for this many values, which is as many as numpy shows of a list. */
const MAX_KEPT = 1000;

export class FloatColumn {
  readonly width: number;
  private readonly isScientific: boolean;
  /** Whether what has no `-` gets a `+`. */
  private readonly isSigned: boolean;
  /** Characters before the point, digits after it, and digits of the exponent. */
  private before = 0;
  private after = 0;
  private exponentWidth = 2;
  private readonly kept: Digits[] = [];
  private written = 0;

  /** `dtype` is one of numpy's own. Lane 1 holds the imaginary parts. */
  constructor(
    private readonly dtype: DType,
    private readonly precision: number,
    read: ElementReader,
    shown: Shown,
    lane: number,
  ) {
    this.isSigned = lane === 1;
    let least = Number.POSITIVE_INFINITY;
    let most = 0;
    let specialWidth = 0;
    for (let nth = 0; nth < shown.count; nth++) {
      const value = read(shown.indexOf(nth), lane) as number;
      if (!Number.isFinite(value)) specialWidth = Math.max(specialWidth, value < 0 || this.isSigned ? 4 : 3);
      else if (value !== 0) {
        const size = Math.abs(value);
        if (size < least) least = size;
        if (size > most) most = size;
      }
    }
    // numpy makes these comparisons in the array's own precision.
    const isSpread = least < roundTo(dtype, 1e-4) || roundTo(dtype, most / least) > 1000;
    this.isScientific = most >= exponentFrom(dtype) || isSpread;
    for (let nth = 0; nth < shown.count; nth++) this.measure(read(shown.indexOf(nth), lane) as number);
    this.width = Math.max(specialWidth, this.before + this.tailWidth());
  }

  /** Writes the next value, padded on the left. Returns how many spaces are due on its right. */
  write(out: Out, value: number): number {
    const signs = this.signsOf(value);
    if (!Number.isFinite(value)) {
      out.repeat(SPACE, this.width - 3 - signs);
      writeSign(out, value, signs);
      out.text(Number.isNaN(value) ? 'nan' : 'inf');
      return 0;
    }
    const magnitude = Math.abs(value);
    let digits = this.written < this.kept.length ? this.kept[this.written++]! : this.digitsOf(magnitude);
    if (this.isScientific && digits.count <= this.after) digits = this.continued(magnitude, digits);
    const exponent = this.isScientific ? 0 : digits.exponent;
    const fraction = Math.max(0, digits.count - 1 - exponent);
    out.repeat(SPACE, this.width - this.tailWidth() - wholeDigits(exponent) - signs);
    writeSign(out, value, signs);
    writePlain(out, digits, exponent);
    if (fraction === 0) out.byte(POINT);
    if (!this.isScientific) return this.after - fraction;
    out.repeat(ZERO, this.after - fraction);
    writeExponent(out, digits.exponent, this.exponentWidth);
    return 0;
  }

  private measure(value: number): void {
    if (!Number.isFinite(value)) return;
    const digits = this.digitsOf(Math.abs(value));
    if (this.kept.length < MAX_KEPT) this.kept.push(digits);
    const exponent = this.isScientific ? 0 : digits.exponent;
    this.before = Math.max(this.before, wholeDigits(exponent) + this.signsOf(value));
    this.after = Math.max(this.after, digits.count - 1 - exponent);
    if (Math.abs(digits.exponent) >= 100) this.exponentWidth = 3;
  }

  /** How many columns the sign takes. */
  private signsOf(value: number): number {
    return +this.isSigned | +isNegative(value);
  }

  /** From the point on. */
  private tailWidth(): number {
    return 1 + this.after + (this.isScientific ? 2 + this.exponentWidth : 0);
  }

  private digitsOf(magnitude: number): Digits {
    const { precision } = this;
    const exact = shortestDigits(this.dtype, magnitude);
    if (this.isScientific) return exact.count - 1 > precision ? roundToDigits(magnitude, precision + 1) : exact;
    return exact.count - 1 - exact.exponent > precision ? roundToPlaces(magnitude, precision) : exact;
  }

  /** A value with fewer digits than the column is continued with its true digits, not with zeros. */
  private continued(magnitude: number, short: Digits): Digits {
    const longer = roundToDigits(magnitude, this.after + 1);
    return roundTo(this.dtype, toNumber(longer)) === magnitude ? longer : short;
  }
}

// Signs and sizes vary at random, so these two do not branch on them.
function writeSign(out: Out, value: number, signs: number): void {
  out.bytes[out.pos] = PLUS + (MINUS - PLUS) * +isNegative(value);
  out.pos += signs;
}

function wholeDigits(exponent: number): number {
  return 1 + (exponent & ~(exponent >> 31));
}

/** Values from here up are written with an exponent. */
function exponentFrom({ storage }: DType): number {
  return storage === Float64Array ? 1e8 : storage === Float32Array ? 1e6 : 1e3;
}

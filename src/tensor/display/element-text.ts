import { digitCount } from '../../base/digits.ts';
import type { Out } from '../../base/out.ts';
import { NO_COLOR, type Paint, type Palette } from '../../base/palette.ts';
import { type DType, numpyDType } from '../core/dtype.ts';
import { type ElementReader, elementReader } from '../core/elements.ts';
import { writeInteger } from '../core/float-text.ts';
import { pythonBytes } from '../core/python-bytes.ts';
import { bytesAt, type Tensor } from '../core/tensor.ts';
import { FloatColumn } from './float-column.ts';
import type { FormatOptions } from './values.ts';

const SPACE = 0x20;
const IMAGINARY = 0x6a;

/** Writes the shown elements of one tensor, which must be asked for in order, each by `widthOf` and then `write`. */
export interface ElementText {
  /** The columns that the element at a row-major index takes, padding included. Infinite if it takes whole lines. */
  widthOf(index: number): number;
  /** Returns how many spaces are due after it. */
  write(out: Out, index: number): number;
}

/** The elements that are shown. */
export interface Shown {
  readonly count: number;
  /** The row-major index of the nth of them. */
  indexOf(nth: number): number;
}

export function elementText(tensor: Tensor, shown: Shown, options: FormatOptions): ElementText {
  const { palette = NO_COLOR, precision = 8 } = options;
  const { kind } = tensor.dtype;
  if (tensor.ends || kind === 'bool') return nonNumbers(tensor, palette, options);
  const read = elementReader(tensor);
  const isInteger = kind === 'int' || kind === 'uint';
  const numbers = isInteger ? new Integers(read, shown) : new Floats(read, tensor.dtype, shown, precision);
  return palette.enabled ? coloured(numbers, palette) : numbers;
}

function nonNumbers(tensor: Tensor, palette: Palette, { formatMessage }: FormatOptions): ElementText {
  const { message } = tensor.dtype;
  if (message && formatMessage) {
    const newLine = `\n${' '.repeat(tensor.shape.length)}`;
    const block = (index: number) => messageBlock(message, formatMessage(message, bytesAt(tensor, index)));
    return words((index) => block(index).replaceAll('\n', newLine), NO_COLOR.string);
  }
  if (tensor.ends) return words((index) => pythonBytes(bytesAt(tensor, index)), palette.string);
  const read = elementReader(tensor);
  const truth = tensor.shape.length === 0 ? 'True' : ' True';
  const paint: Paint = (text) => (text === truth ? text : palette.faint(text));
  return words((index) => (read(index) ? truth : 'False'), paint);
}

function words(textAt: (index: number) => string, paint: Paint): ElementText {
  let word = '';
  return {
    widthOf(index) {
      word = textAt(index);
      return word.includes('\n') ? Number.POSITIVE_INFINITY : word.length;
    },
    write(out) {
      out.write(paint(word));
      return 0;
    },
  };
}

class Integers implements ElementText {
  private width = 0;

  constructor(
    private readonly read: ElementReader,
    shown: Shown,
  ) {
    for (let nth = 0; nth < shown.count; nth++)
      this.width = Math.max(this.width, integerWidth(read(shown.indexOf(nth))));
  }

  widthOf(): number {
    return this.width;
  }

  write(out: Out, index: number): number {
    const value = this.read(index);
    out.repeat(SPACE, this.width - integerWidth(value));
    writeInteger(out, value);
    return 0;
  }
}

function integerWidth(value: number | bigint): number {
  const size = Math.abs(Number(value));
  return size < 2 ** 31 ? digitCount(size) + Number(value < 0) : String(value).length;
}

class Floats implements ElementText {
  private readonly real: FloatColumn;
  private readonly imaginary: FloatColumn | undefined;

  constructor(
    private readonly read: ElementReader,
    dtype: DType,
    shown: Shown,
    precision: number,
  ) {
    this.real = new FloatColumn(numpyDType(dtype), precision, read, shown, 0);
    this.imaginary =
      dtype.kind === 'complex' ? new FloatColumn(numpyDType(dtype), precision, read, shown, 1) : undefined;
  }

  widthOf(): number {
    return this.real.width + (this.imaginary ? this.imaginary.width + 1 : 0);
  }

  write(out: Out, index: number): number {
    const padding = this.real.write(out, this.read(index) as number);
    if (!this.imaginary) return padding;
    out.repeat(SPACE, padding);
    const lastPadding = this.imaginary.write(out, this.read(index, 1) as number);
    out.byte(IMAGINARY);
    return lastPadding;
  }
}

/** Makes NaN and the infinities stand out, and zeros recede. */
function coloured(numbers: ElementText, palette: Palette): ElementText {
  const paint: Paint = (text) =>
    text.includes('n') ? palette.bad(text) : /[1-9]/.test(text) ? text : palette.faint(text);
  return {
    widthOf: (index) => numbers.widthOf(index),
    write(out, index) {
      out.reserve(3 * numbers.widthOf(index));
      const start = out.pos;
      const padding = numbers.write(out, index);
      out.paint(start, paint);
      return padding;
    },
  };
}

function messageBlock(typeName: string, fields: string): string {
  const name = typeName.slice(typeName.lastIndexOf('.') + 1);
  return fields.trim() === '' ? `${name} {}` : `${name} {\n  ${fields.trimEnd().replaceAll('\n', '\n  ')}\n}`;
}

import { writeWhole } from '../../base/digits.ts';
import type { Out } from '../../base/out.ts';
import { NO_COLOR, type Paint, type Palette } from '../../base/palette.ts';
import { formatBytes, formatCount } from '../../base/text.ts';
import type { DType } from '../core/dtype.ts';
import { elementReader } from '../core/elements.ts';
import { isNegative } from '../core/float-text.ts';
import { pythonBytes } from '../core/python-bytes.ts';
import { type Spread, type Statistics, statisticsOf, statisticsOfParts, type TensorParts } from '../core/statistics.ts';
import { lengthAt } from '../core/string-content.ts';
import { elementCount, type Tensor, type TensorSpec } from '../core/tensor.ts';
import { digitsToTellApart, roundedText, SIGNIFICANT_DIGITS, writeClose, writeExact, writeRounded } from './figures.ts';
import type { FormatOptions } from './values.ts';

const SPACE = 0x20;
const COMMA = 0x2c;
const OPEN_BRACKET = 0x5b;
const CLOSE_BRACKET = 0x5d;
const PREVIEW_CHARACTERS = 48;

/** The bars ▁ to █ differ only in the last of their three bytes. The lowest is kept for a bin with nothing in it. */
const LOWEST_BAR = 0x8196e2;
const BAR_STEPS = 7;

/** More than any one figure takes, or a shape for each of its sizes. */
const FIGURE_BYTES = 64;

/** One line: `float32[64,3]  -2.31 to 2.87  mean 0.0132  std 0.981  ▂▂▄▆██▆▄▂▂  2 NaN`. */
export function writeSummary(tensor: Tensor, out: Out, { palette = NO_COLOR, precision }: FormatOptions = {}): void {
  writeSpec(tensor, out, palette);
  const count = elementCount(tensor.shape);
  const line = new SummaryLine(tensor.dtype, out, palette, precision);
  if (count === 0) line.add(palette.faint('empty'));
  else if (tensor.ends) line.strings(tensor, tensor.ends, count);
  else if (count === 1) line.loneValue(tensor);
  else line.numbers(statisticsOf(tensor));
}

/** `writeSummary` for a large numeric tensor that is read a part at a time. */
export function writeSummaryOfParts(spec: TensorSpec, parts: TensorParts, out: Out, options: FormatOptions): void {
  const { palette = NO_COLOR, precision } = options;
  const statistics = statisticsOfParts(spec.dtype, parts);
  writeSpec(spec, out, palette);
  new SummaryLine(spec.dtype, out, palette, precision).numbers(statistics);
}

/** Whether the summary gives every value in full, so that printing the values too would say them twice. */
export function summaryShowsAll(tensor: Tensor): boolean {
  const { dtype, shape, data } = tensor;
  if (elementCount(shape) !== 1 || dtype.message) return elementCount(shape) === 0;
  return (
    dtype.kind !== 'string' || (data.length <= PREVIEW_CHARACTERS && pythonBytes(data).length <= PREVIEW_CHARACTERS)
  );
}

/** How a summary opens: `float32[64,3]`. */
export function writeSpec({ dtype, shape }: TensorSpec, out: Out, palette: Palette): void {
  out.text(palette.constant(dtype.name));
  out.reserve(FIGURE_BYTES * (shape.length + 1));
  const start = out.pos;
  out.byte(OPEN_BRACKET);
  for (let axis = 0; axis < shape.length; axis++) {
    if (axis > 0) out.byte(COMMA);
    writeWhole(out, shape[axis]!);
  }
  out.byte(CLOSE_BRACKET);
  out.paint(start, palette.strong);
}

class SummaryLine {
  constructor(
    private readonly dtype: DType,
    private readonly out: Out,
    private readonly palette: Palette,
    private readonly precision: number | undefined,
  ) {}

  /** Begins another part of the line. */
  add(text: string): void {
    this.out.repeat(SPACE, 2);
    this.out.text(text);
  }

  loneValue(tensor: Tensor): void {
    const { dtype, out, palette } = this;
    const read = elementReader(tensor);
    const value = read(0);
    const imaginary = dtype.kind === 'complex' ? (read(0, 1) as number) : 0;
    this.add('');
    const start = this.figure();
    if (dtype.kind === 'bool') out.text(String(Boolean(value)));
    else writeExact(out, dtype, value);
    if (dtype.kind === 'complex') {
      if (!isNegative(imaginary)) out.text('+');
      writeExact(out, dtype, imaginary);
      out.text('j');
    }
    out.paint(start, Number.isFinite(Number(value)) && Number.isFinite(imaginary) ? palette.number : palette.bad);
  }

  numbers({ nan, positiveInfinite, negativeInfinite, spread }: Statistics): void {
    const { dtype } = this;
    const others = nan + positiveInfinite + negativeInfinite;
    if (spread && dtype.kind === 'bool') this.truths(spread);
    else if (spread && spread.min !== spread.max) this.spread(spread);
    this.notFinite(nan, 'NaN', !spread && nan === others);
    this.notFinite(positiveInfinite, dtype.kind === 'complex' ? 'inf' : '+inf', !spread && positiveInfinite === others);
    this.notFinite(negativeInfinite, '-inf', !spread && negativeInfinite === others);
    if (spread && spread.min === spread.max && dtype.kind !== 'bool')
      this.constant(others > 0 ? 'the rest' : 'all', spread.min);
  }

  strings(tensor: Tensor, ends: Uint32Array, count: number): void {
    const { faint, number, warning } = this.palette;
    if (count === 1) {
      this.loneString(tensor.data);
      return;
    }
    let shortest = Number.POSITIVE_INFINITY;
    let longest = 0;
    for (let index = 0; index < ends.length; index++) {
      shortest = Math.min(shortest, lengthAt(ends, index));
      longest = Math.max(longest, lengthAt(ends, index));
    }
    if (longest === 0) {
      this.add(warning('all empty'));
      return;
    }
    const total = ends.at(-1)! + (count - ends.length) * lengthAt(ends, ends.length - 1);
    const from = shortest === longest ? '' : `${number(formatCount(shortest))} ${faint('to')} `;
    this.add(`${from}${number(formatCount(longest))} ${faint(longest === 1 ? 'byte each' : 'bytes each')}`);
    this.add(`${number(formatBytes(total))} ${faint('in all')}`);
  }

  private loneString(data: Uint8Array): void {
    const { dtype } = this;
    const { faint, number, string } = this.palette;
    if (!dtype.message) {
      const preview = pythonBytes(data.length > PREVIEW_CHARACTERS ? data.subarray(0, PREVIEW_CHARACTERS) : data);
      const isWhole = preview.length <= PREVIEW_CHARACTERS;
      this.add(
        isWhole ? string(preview) : string(wholeEscapes(preview.slice(0, PREVIEW_CHARACTERS - 3))) + faint('...'),
      );
      if (isWhole) return;
    }
    this.add(number(formatBytes(data.length)));
  }

  private truths({ min, max, histogram }: Spread): void {
    const { faint, number, warning } = this.palette;
    if (min === max) this.add(min ? number('all true') : warning('all false'));
    else for (const truth of [1, 0]) this.add(`${number(countText(histogram[truth]!))} ${faint(String(truth > 0))}`);
  }

  private notFinite(count: number, name: string, isAll: boolean): void {
    if (count > 0) this.add(this.palette.bad(`${isAll ? 'all' : countText(count)} ${name}`));
  }

  private constant(which: string, value: number | bigint): void {
    const { out, palette } = this;
    const { dtype } = this;
    if (Number(value) === 0) {
      this.add(palette.warning(`${which} zero`));
      return;
    }
    this.add(palette.faint(dtype.kind === 'complex' ? `${which} abs ` : `${which} `));
    const start = this.figure();
    if (dtype.kind === 'complex') writeRounded(out, Number(value), this.precision ?? SIGNIFICANT_DIGITS);
    else writeExact(out, dtype, value);
    out.paint(start, palette.number);
  }

  private spread({ min, max, mean, deviation, histogram }: Spread): void {
    const { faint, name } = this.palette;
    const digits = this.precision ?? digitsToTellApart(min, max);
    this.add(this.dtype.kind === 'complex' ? faint('abs ') : '');
    this.end(min, digits);
    this.out.text(faint(' to '));
    this.end(max, digits);
    this.add(faint('mean '));
    this.rounded(mean, digits);
    this.add(faint('std '));
    this.rounded(deviation, this.precision ?? SIGNIFICANT_DIGITS);
    this.bars(histogram, name);
  }

  private end(value: number | bigint, digits: number): void {
    const { dtype } = this;
    const start = this.figure();
    if (dtype.kind === 'int' || dtype.kind === 'uint') writeExact(this.out, dtype, value);
    else writeClose(this.out, dtype, value as number, digits);
    this.out.paint(start, this.palette.number);
  }

  private rounded(value: number | bigint, digits: number): void {
    const start = this.figure();
    if (typeof value === 'bigint') this.out.text(String(value));
    else writeRounded(this.out, value, digits);
    this.out.paint(start, this.palette.number);
  }

  private bars(histogram: readonly number[], paint: Paint): void {
    const { out } = this;
    let tallest = 0;
    let total = 0;
    for (const height of histogram) {
      tallest = Math.max(tallest, height);
      total += height;
    }
    // Two elements are the ends of the range, and a histogram of them says no more.
    if (total <= 2) return;
    this.add('');
    const start = this.figure();
    for (const height of histogram) {
      out.view.setInt32(out.pos, LOWEST_BAR + (Math.ceil((height / tallest) * BAR_STEPS) << 16), true);
      out.pos += 3;
    }
    out.paint(start, paint);
  }

  /** Makes room for a figure that is to be coloured once written, and returns where it starts. */
  private figure(): number {
    this.out.reserve(3 * FIGURE_BYTES);
    return this.out.pos;
  }
}

/** Drops an escape that was cut in two. */
function wholeEscapes(text: string): string {
  return /^(?:[^\\]|\\x..|\\[^x])*/.exec(text)![0];
}

/** A count past 2^53 is known only roughly. */
function countText(count: number): string {
  return Number.isSafeInteger(count) ? formatCount(count) : roundedText(count, SIGNIFICANT_DIGITS);
}

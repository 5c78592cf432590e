import { NO_COLOR, type Palette } from '../common/palette.ts';
import { formatBytes, formatCount } from '../common/text.ts';
import { type DType, numpyDType } from './dtype.ts';
import { pythonBytes } from './element-text.ts';
import { elementReader } from './elements.ts';
import { shortestDigits, signOf } from './float-column.ts';
import type { FormatOptions } from './format-options.ts';
import { formatShape } from './spec.ts';
import { type Spread, statisticsOf } from './statistics.ts';
import { lengthAt } from './string-content.ts';
import { elementCount, type Tensor } from './tensor.ts';

const SIGNIFICANT_DIGITS = 3;
const PREVIEW_CHARACTERS = 48;

/** The lowest bar is kept for a bin with nothing in it, so that a lone outlier shows. */
const BARS = '▁▂▃▄▅▆▇█';

/** One line: `float32[64,3]  -2.31 to 2.87  mean 0.0132  std 0.981  ▂▂▄▆██▆▄▂▂  2 NaN`. */
export function formatSummary(tensor: Tensor, options: FormatOptions = {}): string {
  const { palette = NO_COLOR, precision } = options;
  const { dtype, shape } = tensor;
  const count = elementCount(shape);
  let facts: string[];
  if (count === 0) facts = [palette.faint('empty')];
  else if (tensor.ends) facts = stringFacts(tensor, tensor.ends, count, palette);
  else if (count === 1) facts = [loneValue(tensor, palette)];
  else facts = numberFacts(tensor, palette, precision);
  return `${palette.constant(dtype.name)}${palette.strong(formatShape(shape))}  ${facts.join('  ')}`;
}

function loneValue(tensor: Tensor, palette: Palette): string {
  const { dtype } = tensor;
  const read = elementReader(tensor);
  if (dtype.kind === 'bool') return palette.number(String(Boolean(read(0))));
  let text = exactText(dtype, read(0));
  if (dtype.kind === 'complex') text += `${exactText(dtype, read(0, 1)).replace(/^(?!-)/, '+')}j`;
  return /NaN|inf/.test(text) ? palette.bad(text) : palette.number(text);
}

function numberFacts(tensor: Tensor, palette: Palette, precision: number | undefined): string[] {
  const { dtype } = tensor;
  const { nan, positiveInfinite, negativeInfinite, spread } = statisticsOf(tensor);
  const oddities = [
    { count: nan, name: 'NaN' },
    { count: positiveInfinite, name: dtype.kind === 'complex' ? 'inf' : '+inf' },
    { count: negativeInfinite, name: '-inf' },
  ].filter(({ count }) => count > 0);
  const isAllOdd = !spread && oddities.length === 1;
  const flags = oddities.map(({ count, name }) => palette.bad(`${isAllOdd ? 'all' : countText(count)} ${name}`));
  if (!spread) return flags;

  const { min, max, histogram } = spread;
  if (dtype.kind === 'bool') {
    if (min === max) return [min ? palette.number('all true') : palette.warning('all false')];
    return [1, 0].map((truth) => `${palette.number(countText(histogram[truth]!))} ${palette.faint(String(truth > 0))}`);
  }
  const label = dtype.kind === 'complex' ? palette.faint('abs ') : '';
  if (min !== max) return [...spreadFacts(dtype, spread, label, palette, precision), ...flags];
  const which = flags.length > 0 ? 'the rest' : 'all';
  if (Number(min) === 0) return [...flags, palette.warning(`${which} zero`)];
  const value =
    dtype.kind === 'complex' ? roundedText(Number(min), precision ?? SIGNIFICANT_DIGITS) : exactText(dtype, min);
  return [...flags, `${palette.faint(which)} ${label}${palette.number(value)}`];
}

function spreadFacts(dtype: DType, spread: Spread, label: string, palette: Palette, precision?: number): string[] {
  const { min, max, mean, deviation, histogram } = spread;
  const { faint, number } = palette;
  const digits = precision ?? SIGNIFICANT_DIGITS;
  const closeDigits = precision ?? digitsToTellApart(min, max);
  const isInteger = dtype.kind === 'int' || dtype.kind === 'uint';
  const end = (value: number | bigint) => {
    if (isInteger) return String(value);
    const rounded = roundedText(Number(value), closeDigits);
    if (closeDigits <= SIGNIFICANT_DIGITS || dtype.kind === 'complex') return rounded;
    const exact = exactText(dtype, value);
    return exact.length < rounded.length ? exact : rounded;
  };
  const tallest = Math.max(...histogram);
  let bars = '';
  for (const height of histogram) bars += BARS[Math.ceil((height / tallest) * (BARS.length - 1))];
  return [
    `${label}${number(end(min))} ${faint('to')} ${number(end(max))}`,
    `${faint('mean')} ${number(typeof mean === 'bigint' ? String(mean) : roundedText(mean, closeDigits))}`,
    `${faint('std')} ${number(roundedText(deviation, digits))}`,
    palette.name(bars),
  ];
}

/** Values that are close together, such as 1000.1 and 1000.2, need more than the usual digits. */
export function digitsToTellApart(min: number | bigint, max: number | bigint): number {
  const range = typeof min === 'bigint' ? Number(BigInt(max) - min) : Number(max) - min;
  const shared = Math.floor(Math.log10(Math.max(-Number(min), Number(max)) / range));
  return Math.min(17, SIGNIFICANT_DIGITS + Math.max(0, shared));
}

function stringFacts(tensor: Tensor, ends: Uint32Array, count: number, palette: Palette): string[] {
  const { data, dtype } = tensor;
  const { faint, number } = palette;
  if (count === 1) {
    const size = number(formatBytes(data.length));
    if (dtype.message) return [size];
    const preview = pythonBytes(data.subarray(0, PREVIEW_CHARACTERS));
    if (preview.length <= PREVIEW_CHARACTERS) return [palette.string(preview)];
    return [palette.string(preview.slice(0, PREVIEW_CHARACTERS - 3)) + faint('...'), size];
  }
  let shortest = Number.POSITIVE_INFINITY;
  let longest = 0;
  for (let index = 0; index < ends.length; index++) {
    shortest = Math.min(shortest, lengthAt(ends, index));
    longest = Math.max(longest, lengthAt(ends, index));
  }
  if (longest === 0) return [palette.warning('all empty')];
  const total = data.length + (count - ends.length) * lengthAt(ends, ends.length - 1);
  const from = shortest === longest ? '' : `${number(formatCount(shortest))} ${faint('to')} `;
  const each = `${from}${number(formatCount(longest))} ${faint(longest === 1 ? 'byte each' : 'bytes each')}`;
  return [each, `${number(formatBytes(total))} ${faint('in all')}`];
}

/** Every digit that the dtype needs to give this value back. */
function exactText(dtype: DType, value: number | bigint): string {
  if (typeof value === 'bigint' || dtype.kind === 'int' || dtype.kind === 'uint') return String(value);
  if (!Number.isFinite(value)) return String(value).replace('Infinity', 'inf');
  const { digits, exponent } = shortestDigits(numpyDType(dtype), Math.abs(value));
  return signOf(value, '') + Number(`${digits}e${exponent - digits.length + 1}`);
}

/** To `digits` significant digits, but with all the whole digits of a number when they are no longer to write. */
export function roundedText(value: number, digits: number): string {
  const size = Math.abs(value);
  const significant = Math.min(17, Math.max(1, digits));
  if (size >= 10 ** (significant - 1) && size < Math.min(2 ** 53, 10 ** (significant + 3))) return value.toFixed(0);
  const text = size < 1e-4 && size > 0 ? value.toExponential(significant - 1) : value.toPrecision(significant);
  return text.includes('.') ? text.replace(/\.?0*(e|$)/, '$1') : text;
}

/** A count past 2^53 is known only roughly. */
function countText(count: number): string {
  return Number.isSafeInteger(count) ? formatCount(count) : roundedText(count, SIGNIFICANT_DIGITS);
}

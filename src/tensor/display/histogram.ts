// A histogram summary, drawn as one.
import { NO_COLOR, type Palette } from '../../base/palette.ts';
import { formatCount } from '../../base/text.ts';
import { elementsOf } from '../core/elements.ts';
import { elementCount, storedCount, type Tensor } from '../core/tensor.ts';
import { digitsToTellApart, roundedText, SIGNIFICANT_DIGITS } from './figures.ts';

export interface HistogramOptions {
  readonly palette?: Palette | undefined;
  /** The most columns to use. */
  readonly width?: number | undefined;
}

const MAX_COLUMNS = 60;
const ROWS = 4;
const EIGHTHS = ' ▁▂▃▄▅▆▇█';

/**
 * The lines that draw `buckets`, which has a row of left edge, right edge and count for each bucket, as TensorFlow 2
 * logs a histogram and as `histogramTensor` reads TensorFlow 1's. Undefined if the tensor is no such thing.
 */
export function drawHistogram(buckets: Tensor, options: HistogramOptions = {}): string[] | undefined {
  const { palette = NO_COLOR, width = MAX_COLUMNS } = options;
  const { dtype, shape } = buckets;
  const isWhole = storedCount(buckets) === elementCount(shape);
  if (dtype.kind !== 'float' || shape.length !== 2 || shape[1] !== 3 || !isWhole) return undefined;
  const cells = elementsOf(buckets) as Float64Array;
  const rows = Array.from({ length: shape[0]! }, (_, row) => ({
    left: cells[3 * row]!,
    right: cells[3 * row + 1]!,
    count: cells[3 * row + 2]!,
  }));
  const isSound = rows.every(
    ({ left, right, count }, row) => left <= right && count >= 0 && left >= (rows[row - 1]?.left ?? left),
  );
  const total = rows.reduce((sum, { count }) => sum + count, 0);
  const [low, high] = [rows[0]?.left ?? 0, rows.reduce((most, { right }) => Math.max(most, right), -Infinity)];
  if (rows.length === 0) return [palette.faint('no values')];
  if (!isSound || !Number.isFinite(total) || !Number.isFinite(high - low)) return undefined;
  const values = `${Number.isSafeInteger(total) ? formatCount(total) : roundedText(total, SIGNIFICANT_DIGITS)} values`;
  if (total === 0 || low === high) return [total === 0 ? palette.faint('no values') : `${values}, all ${low}`];

  const columns = Math.max(10, Math.min(MAX_COLUMNS, width));
  const heights = new Float64Array(columns);
  const placeOf = (edge: number) => ((edge - low) / (high - low)) * columns;
  // Buckets differ in width, so each one's count is shared among the columns that it covers.
  for (const { left, right, count } of rows) {
    const [from, to] = [placeOf(left), placeOf(right)];
    if (from === to) heights[Math.min(columns - 1, Math.floor(from))]! += count;
    for (let column = Math.floor(from); from < to && column < to; column++) {
      heights[column]! += (count * (Math.min(to, column + 1) - Math.max(from, column))) / (to - from);
    }
  }
  const tallest = Math.max(...heights);
  const eighths = Array.from(heights, (height) => Math.ceil((height / tallest) * 8 * ROWS - 1e-9));
  const bars = Array.from({ length: ROWS }, (_, row) =>
    eighths.map((height) => EIGHTHS[Math.max(0, Math.min(8, height - 8 * (ROWS - 1 - row)))]).join(''),
  );
  const [from, to] = [low, high].map((edge) => roundedText(edge, digitsToTellApart(low, high))) as [string, string];
  const lead = `${from} `.padEnd((columns - values.length) >> 1) + values;
  return [
    ...bars.map((bar) => palette.name(bar.trimEnd())),
    palette.faint(`${lead.padEnd(columns - to.length - 1)} ${to}`),
  ];
}

// A series drawn in the terminal: as a plot with axes, or as a curve of one line.
import { NO_COLOR, type Palette } from '../../base/palette.ts';
import { formatCount } from '../../base/text.ts';
import { type Point, regroup, type Series } from '../core/series.ts';
import { digitsToTellApart, roundedText, SIGNIFICANT_DIGITS } from './figures.ts';

export interface PlotOptions {
  readonly palette?: Palette | undefined;
  /** Columns, labels included (default 80). */
  readonly width?: number | undefined;
  /** Rows above the axis (default 12). */
  readonly height?: number | undefined;
  /** What the horizontal axis counts (default `step`). */
  readonly axis?: string | undefined;
}

const BARS = '▁▂▃▄▅▆▇█';
const NAN_MARK = '×';

/** A braille character is two dots wide and four high. These are its bits, by row and then by column. */
const BRAILLE = 0x2800;
const DOT_BITS = [0x01, 0x08, 0x02, 0x10, 0x04, 0x20, 0x40, 0x80];

const MIN_COLUMNS = 10;

/**
 * One character for each point, or for the mean of several when there are more than `width`. A stretch that holds a
 * NaN is `×`, and one that holds an infinity `↑` or `↓`. It is not padded: `Math.min(width, series.count)` wide.
 */
export function formatCurve(series: Series, width: number, palette: Palette = NO_COLOR): string {
  const cells = regroup(series.buckets, Math.max(0, Math.min(width, series.buckets.length)));
  const means = cells.filter((cell) => cell.finiteCount > 0).map((cell) => cell.mean);
  const [low, high] = [Math.min(...means), Math.max(...means)];
  return cells
    .map(({ mean, notFinite }) => (notFinite ? markOf(notFinite) : BARS[placeOf(mean, low, high, BARS.length)]))
    .join('')
    .replace(/([▁-█]+)|[^▁-█]+/g, (run, bars) => (bars ? palette.name(run) : palette.bad(run)));
}

/** `first 2.3  last 0.11  min 0.09 at step 870  max 2.31 at step 2  3 NaN from step 412`. */
export function formatSeriesSummary(series: Series, { palette = NO_COLOR, axis = 'step' }: PlotOptions = {}): string {
  const { first, last, least, greatest, firstNaN, nanCount, infiniteCount } = series;
  if (!first || !last) return palette.faint('no values');
  const figure = figureWriter(series);
  const labelled = (label: string, { value }: Point) =>
    `${palette.faint(label)} ${(Number.isFinite(value) ? palette.number : palette.bad)(figure(value))}`;
  const placed = (label: string, point: Point) => labelled(label, point) + palette.faint(` at ${axis} ${point.step}`);
  const parts = [labelled('first', first), labelled('last', last)];
  if (least && greatest && least.value < greatest.value) parts.push(placed('min', least), placed('max', greatest));
  if (firstNaN) parts.push(palette.bad(`${formatCount(nanCount)} NaN from ${axis} ${firstNaN.step}`));
  if (infiniteCount > 0) parts.push(palette.bad(`${formatCount(infiniteCount)} inf`));
  return parts.join('  ');
}

/** The values against their steps, with no final newline. NaN and the infinities are marked on the axis. */
export function formatPlot(series: Series, options: PlotOptions = {}): string {
  const { palette = NO_COLOR, width = 80, axis = 'step' } = options;
  const points = series.buckets.flatMap(({ first, least, greatest, last, notFinite }) =>
    [...new Set([first, least, greatest, last, notFinite])].filter((point) => point !== undefined).sort(byStep),
  );
  if (points.length === 0) return palette.faint('no values');
  const steps = points.map(({ step }) => step);
  const [left, right] = [Math.min(...steps), Math.max(...steps)];
  const [low, high] = [series.least?.value ?? 0, series.greatest?.value ?? 0];
  const rows = !series.least ? 0 : low === high ? 1 : Math.max(2, options.height ?? 12);

  const labels = valueLabels(series, rows);
  const margin = Math.max(0, ...labels.map((label) => label.length));
  const columns = Math.max(MIN_COLUMNS, width - margin - 2);
  const canvas = new Canvas(columns, rows);
  const axisLine = new Array<string>(columns).fill('─');
  let previous: [step: number, x: number, y: number] | undefined;
  for (const point of points) {
    const x = placeOf(point.step, left, right, 2 * columns);
    if (Number.isFinite(point.value)) {
      const y = 4 * rows - 1 - placeOf(point.value, low, high, 4 * rows);
      // A run that restarts from a checkpoint goes back in steps, and no line joins its two parts.
      const [, fromX, fromY] = previous && previous[0] <= point.step ? previous : [0, x, y];
      canvas.line(fromX, fromY, x, y);
      previous = [point.step, x, y];
    } else {
      if (axisLine[x >> 1] !== NAN_MARK) axisLine[x >> 1] = markOf(point);
      previous = undefined;
    }
  }

  const lines = labels.map(
    (label, row) => palette.faint(`${label.padStart(margin)} ${label ? '┤' : '│'}`) + palette.name(canvas.row(row)),
  );
  const indent = ' '.repeat(margin + 1);
  const paintAxis = (run: string, rule?: string) => (rule ? palette.faint(run) : palette.bad(run));
  lines.push(indent + `└${axisLine.join('')}`.replace(/([└─]+)|[^└─]+/g, paintAxis));
  lines.push(`${indent} ${palette.faint(stepLabels(left, right, columns, axis))}`);
  const legend = [series.nanCount > 0 && `${NAN_MARK} NaN`, series.infiniteCount > 0 && '↑ +inf  ↓ -inf'];
  if (legend.some(Boolean)) lines.push(`${indent} ${palette.bad(legend.filter(Boolean).join('  '))}`);
  return lines.join('\n');
}

function byStep(a: Point, b: Point): number {
  return a.step - b.step;
}

function markOf({ value }: Point): string {
  return value > 0 ? '↑' : value < 0 ? '↓' : NAN_MARK;
}

/** Which of `count` evenly spaced places from `low` to `high` is nearest. Halving keeps the range from overflowing. */
function placeOf(value: number, low: number, high: number, count: number): number {
  const range = high / 2 - low / 2;
  return range > 0 ? Math.round(((value / 2 - low / 2) / range) * (count - 1)) : (count - 1) >> 1;
}

/** Writes the values of a series with enough digits to tell its ends apart. */
function figureWriter({ least, greatest }: Series): (value: number) => string {
  const varies = least && greatest && least.value < greatest.value;
  const digits = varies ? digitsToTellApart(least.value, greatest.value) : SIGNIFICANT_DIGITS;
  return (value) => (Number.isFinite(value) ? roundedText(value, digits) : String(value).replace('Infinity', 'inf'));
}

/** One for each row, from the top. Most are empty. */
function valueLabels(series: Series, rows: number): string[] {
  const figure = figureWriter(series);
  const [low, high] = [series.least?.value ?? 0, series.greatest?.value ?? 0];
  return Array.from({ length: rows }, (_, row) => {
    if (row === 0 || row === rows - 1) return figure(row === 0 ? high : low);
    const share = (4 * row + 1.5) / (4 * rows - 1);
    return row % 4 === 0 && row < rows - 2 ? figure(high * (1 - share) + low * share) : '';
  });
}

/** The two ends, the first with the name of the axis, and round numbers between them where there is room. */
function stepLabels(left: number, right: number, columns: number, axis: string): string {
  if (left === right) return `${axis} ${left}`.padStart((columns + axis.length) >> 1);
  const end = String(right);
  const rough = (right - left) / Math.max(1, columns / 16);
  const unit = 10 ** Math.max(0, Math.floor(Math.log10(rough)));
  const interval = unit * ([1, 2, 5].find((factor) => factor * unit >= rough) ?? 10);
  let line = `${axis} ${left}`;
  for (let tick = 1; tick <= columns; tick++) {
    const step = (Math.floor(left / interval) + tick) * interval;
    const label = String(step);
    const start = (placeOf(step, left, right, 2 * columns) >> 1) - (label.length >> 1);
    if (start >= line.length + 2 && start + label.length + 2 <= columns - end.length) line = line.padEnd(start) + label;
  }
  return `${line.padEnd(columns - end.length - 1)} ${end}`;
}

/** A grid of braille characters, addressed by dot from the top left. */
class Canvas {
  private readonly cells: Uint8Array;

  constructor(
    private readonly columns: number,
    rows: number,
  ) {
    this.cells = new Uint8Array(columns * rows);
  }

  line(fromX: number, fromY: number, toX: number, toY: number): void {
    const length = Math.max(1, Math.abs(toX - fromX), Math.abs(toY - fromY));
    for (let dot = 0; dot <= length; dot++) {
      const x = Math.round(fromX + ((toX - fromX) * dot) / length);
      const y = Math.round(fromY + ((toY - fromY) * dot) / length);
      this.cells[(y >> 2) * this.columns + (x >> 1)]! |= DOT_BITS[2 * (y & 3) + (x & 1)]!;
    }
  }

  row(row: number): string {
    const cells = this.cells.subarray(row * this.columns, (row + 1) * this.columns);
    return Array.from(cells, (bits) => (bits === 0 ? ' ' : String.fromCharCode(BRAILLE + bits)))
      .join('')
      .trimEnd();
  }
}

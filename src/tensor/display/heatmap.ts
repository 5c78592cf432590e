import { TfwireError } from '../../base/error.ts';
import { NO_COLOR, type Palette } from '../../base/palette.ts';
import { formatCount } from '../../base/text.ts';
import { forEachBlock } from '../core/blocks.ts';
import { formatSpec } from '../core/spec.ts';
import { elementCount, storedCount, type Tensor } from '../core/tensor.ts';
import { digitsToTellApart, roundedText } from './figures.ts';

export interface HeatmapOptions {
  readonly palette?: Palette | undefined;
  /** Colours text by a level from 0 to 1. Without it, levels are drawn as shades. */
  readonly tint?: ((level: number, text: string) => string) | undefined;
}

/** The drawing and its row labels fit a terminal of 80 columns. */
const LINE_WIDTH = 80;
const MAX_ROWS = 40;

const SHADES = '·░▒▓█';
const LEGEND_STEPS = 15;

/** Draws a matrix, or a vector as one row. One too large for the screen is drawn as the means of blocks. */
export function formatHeatmap(tensor: Tensor, { palette = NO_COLOR, tint }: HeatmapOptions = {}): string {
  const [rows, columns] = matrixShape(tensor);
  const labelWidth = String(rows - 1).length;
  const room = LINE_WIDTH - labelWidth - 1;
  const [down, across] = [new Axis(rows, MAX_ROWS), new Axis(columns, room)];
  const means = blockMeans(tensor, down, across);
  const finite = means.filter(Number.isFinite);
  const [min, max] = [Math.min(...finite), Math.max(...finite)];
  const isAveraged = down.step > 1 || across.step > 1;
  // The means of a constant differ by rounding, which must not be stretched into a pattern.
  const isFlat = !(max - min > (isAveraged ? 1e-10 * Math.max(-min, max) : 0));

  const shade = (level: number, width: number) =>
    tint?.(level, '█'.repeat(width)) ??
    SHADES[Math.min(SHADES.length - 1, Math.floor(level * SHADES.length))]!.repeat(width);
  // A character is about half as wide as it is tall.
  const cellWidth = 2 * across.cells <= room ? 2 : 1;
  const cell = (mean: number) => {
    if (!Number.isFinite(mean)) return palette.bad(markOf(mean).repeat(cellWidth));
    return shade(isFlat ? 0.5 : levelOf(mean, min, max), cellWidth);
  };

  const lines = [' '.repeat(labelWidth + 1) + palette.faint(ruler(across, cellWidth))];
  for (let row = 0; row < down.cells; row++) {
    const cells = means.slice(row * across.cells, (row + 1) * across.cells).map(cell);
    lines.push(`${palette.faint(String(row * down.step).padStart(labelWidth))} ${cells.join('')}`);
  }

  const legend: string[] = [];
  const label = (value: number) => palette.number(roundedText(value, isFlat ? 3 : digitsToTellApart(min, max)));
  const scale = Array.from({ length: LEGEND_STEPS }, (_, step) => shade(step / (LEGEND_STEPS - 1), 1)).join('');
  if (finite.length > 0)
    legend.push(isFlat ? `${shade(0.5, 2)} ${label(min)}` : `${label(min)} ${scale} ${label(max)}`);
  for (const [value, name] of NOT_FINITE)
    if (means.includes(value)) legend.push(`${palette.bad(markOf(value))} ${name}`);
  lines.push('', ' '.repeat(labelWidth + 1) + legend.join('  '));
  if (isAveraged) {
    const block = `${formatCount(down.step)} × ${formatCount(across.step)}`;
    lines.push(' '.repeat(labelWidth + 1) + palette.faint(`each cell is the mean of ${block} elements`));
  }
  return lines.join('\n');
}

const NOT_FINITE = [
  [Number.NaN, 'NaN'],
  [Number.POSITIVE_INFINITY, '+inf'],
  [Number.NEGATIVE_INFINITY, '-inf'],
] as const;

function markOf(value: number): string {
  return value > 0 ? '+' : value < 0 ? '-' : '×';
}

function levelOf(value: number, min: number, max: number): number {
  return Number.isFinite(max - min) ? (value - min) / (max - min) : levelOf(value / 2, min / 2, max / 2);
}

/** One axis, cut into cells of `step` elements, of which the last may be short. */
class Axis {
  readonly step: number;
  readonly cells: number;

  constructor(
    readonly size: number,
    maxCells: number,
  ) {
    this.step = Math.ceil(size / maxCells);
    this.cells = Math.ceil(size / this.step);
  }

  sizeOf(cell: number): number {
    return Math.min(this.step, this.size - cell * this.step);
  }
}

function matrixShape(tensor: Tensor): [rows: number, columns: number] {
  const { shape } = tensor;
  const refuse = (reason: string, hint?: string) =>
    new TfwireError('usage', `cannot draw ${formatSpec(tensor)} as a heatmap: ${reason}`, { hint });
  if (tensor.ends) throw refuse('it holds no numbers');
  if (elementCount(shape) === 0) throw refuse('it is empty');
  const sizes = shape.length > 2 ? shape.filter((size) => size > 1) : shape;
  if (sizes.length > 2)
    throw refuse('it is not a matrix', `pick one, as with --slice ${'0,'.repeat(shape.length - 2)}:,:`);
  return [sizes.at(-2) ?? 1, sizes.at(-1) ?? 1];
}

/** The mean of each cell, row by row. A NaN or an infinity anywhere in a cell takes it over. */
function blockMeans(tensor: Tensor, down: Axis, across: Axis): number[] {
  const sizes = Float64Array.from({ length: down.cells * across.cells }, (_, cell) => {
    return down.sizeOf(Math.floor(cell / across.cells)) * across.sizeOf(cell % across.cells);
  });
  const unseen = sizes.slice();
  const means = new Float64Array(sizes.length);
  const notFinite = new Float64Array(sizes.length);
  const add = (cell: number, value: number, count: number) => {
    if (Number.isFinite(value)) means[cell]! += value * (count / sizes[cell]!);
    else if (!Number.isNaN(notFinite[cell])) notFinite[cell] = value;
    unseen[cell]! -= count;
  };

  let [row, column, last] = [0, 0, 0];
  forEachBlock({ ...tensor, shape: [storedCount(tensor)] }, 0n, (block, length) => {
    for (let at = 0; at < length; at++) {
      add(Math.floor(row / down.step) * across.cells + Math.floor(column / across.step), block[at]!, 1);
      if (++column < across.size) continue;
      column = 0;
      row++;
    }
    last = block[length - 1]!;
  });
  for (const [cell, repeats] of unseen.entries()) if (repeats > 0) add(cell, last, repeats);
  const finite = (mean: number) => Math.max(-Number.MAX_VALUE, Math.min(Number.MAX_VALUE, mean));
  return Array.from(means, (mean, cell) => (notFinite[cell] === 0 ? finite(mean) : notFinite[cell]!));
}

/** Column numbers, each starting above its cell. */
function ruler({ cells, step, size }: Axis, cellWidth: number): string {
  const widest = String(size - 1).length + 1;
  const every = [1, 2, 5, 10, 20].find((count) => count * cellWidth >= widest + (count > 1 ? 1 : 0))!;
  let line = '';
  for (let cell = 0; cell < cells; cell += every) {
    const longer = line.padEnd(cell * cellWidth) + cell * step;
    if (longer.length <= cells * cellWidth) line = longer;
  }
  return line;
}

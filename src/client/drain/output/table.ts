import { NO_COLOR, type Palette } from '../../../base/palette.ts';
import { printable } from '../../../base/text.ts';
import { sameSpecs } from '../../../rpc/signature.ts';
import { Series } from '../../../tensor/core/series.ts';
import { formatShape } from '../../../tensor/core/spec.ts';
import { statisticsOf } from '../../../tensor/core/statistics.ts';
import { elementCount, type Tensor, type TensorSpec } from '../../../tensor/core/tensor.ts';
import { digitsToTellApart, roundedText, SIGNIFICANT_DIGITS } from '../../../tensor/display/figures.ts';
import { formatCurve } from '../../../tensor/display/plot.ts';
import type { DrainedItem } from '../delivery.ts';
import {
  loneValueText,
  namesOf,
  notFiniteCounts,
  numberText,
  padEnd,
  padStart,
  paintNumber,
  SCALAR_DIGITS,
  widthOfText,
} from './cells.ts';
import type { ItemEncoder } from './stream-writer.ts';

export interface TableOptions {
  readonly palette?: Palette | undefined;
  /** Significant digits. */
  readonly precision?: number | undefined;
  /** The columns that a row should fit in (default 80). */
  readonly width?: number | undefined;
}

const GAP = '  ';
const SOURCE_HEADING = 'worker  device    seq';
const INTEGER_WIDTH = 5;

/** The widths of a larger tensor's cell: with its range alone, with its histogram, and with its mean and deviation. */
const SUMMARY_WIDTHS = [16, 28, 55] as const;
const HISTOGRAM_WIDTH = 10;

interface Column {
  heading: string;
  width: number;
  isRightAligned: boolean;
  cell(tensor: Tensor): string;
}

/**
 * A row an item. Rows go out as they come, so the widths follow from the dtypes, and a column grows when a value
 * needs it to. An item with other tensors starts a new heading.
 */
export function tableEncoder(options: TableOptions): ItemEncoder {
  const { faint } = options.palette ?? NO_COLOR;
  let specs: readonly TensorSpec[] = [];
  let names: readonly string[] = [];
  let columns: readonly Column[] = [];
  const line = (start: string, cells: readonly string[]) => {
    const padded = columns.map(({ width, isRightAligned }, index) =>
      (isRightAligned ? padStart : padEnd)(cells[index]!, width),
    );
    return `${[faint(start), ...padded].join(GAP).trimEnd()}\n`;
  };
  return (item, out) => {
    const { worker, device, seq, tensors } = item;
    const needsHeading = !sameSpecs(specs, tensors) || namesOf(item).some((name, index) => name !== names[index]);
    if (needsHeading) {
      if (columns.length > 0) out.text('\n');
      specs = tensors.map(({ dtype, shape }) => ({ dtype, shape }));
      names = namesOf(item);
      columns = columnsOf(item, options);
    }
    const cells = columns.map((column, index) => {
      const cell = column.cell(tensors[index]!);
      column.width = Math.max(column.width, widthOfText(cell), needsHeading ? widthOfText(column.heading) : 0);
      return cell;
    });
    if (needsHeading)
      out.write(
        line(
          SOURCE_HEADING,
          columns.map(({ heading }) => heading),
        ),
      );
    out.write(line(`${String(worker).padStart(6)}  ${String(device).padStart(6)} ${String(seq).padStart(6)}`, cells));
  };
}

function columnsOf(item: DrainedItem, { palette = NO_COLOR, precision, width = 80 }: TableOptions): Column[] {
  const names = namesOf(item).map((name) => palette.strong(printable(name)));
  const digits = precision ?? SCALAR_DIGITS;
  const scalars = item.tensors.map((tensor, index) =>
    elementCount(tensor.shape) === 1 ? scalarColumn(names[index]!, tensor, digits, palette) : undefined,
  );
  const used = scalars.reduce((sum, column) => sum + GAP.length + (column?.width ?? 0), SOURCE_HEADING.length);
  const room = (width - used) / scalars.filter((column) => !column).length;
  const summaryWidth = SUMMARY_WIDTHS.findLast((each) => each <= room) ?? SUMMARY_WIDTHS[0];
  return item.tensors.map(
    ({ shape }, index) =>
      scalars[index] ?? {
        heading: summaryHeading(names[index]! + palette.faint(formatShape(shape)), summaryWidth, palette),
        width: summaryWidth,
        isRightAligned: false,
        cell: (tensor) => summaryCell(tensor, summaryWidth, precision, palette),
      },
  );
}

function scalarColumn(name: string, { dtype }: TensorSpec, digits: number, palette: Palette): Column {
  const isFloat = dtype.kind === 'float' || dtype.kind === 'complex';
  // A float keeps a place for its sign, so that the points of most values line up.
  const signed = (text: string) => (isFloat && !text.startsWith('-') ? ' ' : '');
  const heading = signed('') + name;
  return {
    heading,
    width: Math.max(widthOfText(heading), isFloat ? digits + 3 : INTEGER_WIDTH),
    isRightAligned: !isFloat,
    cell(tensor) {
      const text = loneValueText(tensor, digits);
      return signed(text) + paintNumber(text, palette);
    },
  };
}

function summaryHeading(title: string, width: number, palette: Palette): string {
  const before = width - HISTOGRAM_WIDTH;
  return width >= SUMMARY_WIDTHS[1] && widthOfText(title) < before
    ? padEnd(title, before) + palette.faint('histogram')
    : title;
}

function summaryCell(tensor: Tensor, width: number, precision: number | undefined, palette: Palette): string {
  const { faint, number, bad } = palette;
  const statistics = statisticsOf(tensor);
  const problems = notFiniteCounts(statistics).map(bad);
  if (!statistics.spread) return problems.join(GAP) || faint('empty');
  const { min, max, mean, deviation, histogram } = statistics.spread;
  const digits = precision ?? (min === max ? SCALAR_DIGITS : digitsToTellApart(min, max));
  const figure = (value: number | bigint) => number(numberText(tensor.dtype, value, digits));
  const abs = tensor.dtype.kind === 'complex' ? faint('abs ') : '';
  if (min === max)
    return [...problems, `${faint(problems.length > 0 ? 'the rest' : 'all')} ${abs}${figure(min)}`].join(GAP);

  const parts = [padEnd(`${abs}${figure(min)} ${faint('to')} ${figure(max)}`, SUMMARY_WIDTHS[0])];
  if (width >= SUMMARY_WIDTHS[2]) {
    parts.push(padEnd(`${faint('mean')} ${number(roundedText(Number(mean), digits))}`, 13));
    parts.push(padEnd(`${faint('std')} ${number(roundedText(deviation, precision ?? SIGNIFICANT_DIGITS))}`, 10));
  }
  if (problems.length > 0) parts.push(...problems);
  else if (width >= SUMMARY_WIDTHS[1]) parts.push(formatHistogram(histogram, palette));
  return parts.join(GAP);
}

function formatHistogram(counts: readonly number[], palette: Palette): string {
  const series = new Series();
  for (const [bin, count] of counts.entries()) series.add(bin, count);
  return formatCurve(series, HISTOGRAM_WIDTH, palette);
}

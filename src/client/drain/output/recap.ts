import { NO_COLOR, type Palette } from '../../../base/palette.ts';
import { formatCount, plural, printable } from '../../../base/text.ts';
import type { DType } from '../../../tensor/core/dtype.ts';
import { elementReader } from '../../../tensor/core/elements.ts';
import { Series } from '../../../tensor/core/series.ts';
import { formatSpec, isScalar } from '../../../tensor/core/spec.ts';
import { hasNaN } from '../../../tensor/core/statistics.ts';
import { elementCount, type Tensor } from '../../../tensor/core/tensor.ts';
import { formatCurve, formatPlot } from '../../../tensor/display/plot.ts';
import { formatValues } from '../../../tensor/display/values.ts';
import type { DrainedItem } from '../delivery.ts';
import { namesOf, numberText, padEnd, paintNumber, SCALAR_DIGITS, stepIndexOf, widthOfText } from './cells.ts';
import type { TableOptions } from './table.ts';

const MAX_STRETCHES = 512;
const CURVE_WIDTHS = { least: 10, most: 60 };
const PLOT = { height: 5, maxWidth: 100 };

/** A tensor that a table could only summarise is shown once in full, if it is no larger than this. */
const MAX_SHOWN_ELEMENTS = 24;
const MAX_SHOWN_TENSORS = 2;

type Source = Pick<DrainedItem, 'worker' | 'device' | 'seq'>;

interface Sample {
  readonly seq: number;
  readonly dtype: DType;
  readonly value: number | bigint;
}

/** One scalar over a whole drain, in constant memory. Cores arrive in any order, so the curve goes by seq. */
class ScalarHistory {
  count = 0;
  first: Sample | undefined;
  last: Sample | undefined;
  /** Of those that are not NaN. */
  least: Sample | undefined;
  greatest: Sample | undefined;
  /** Totals for each stretch of `stride` seqs, over all cores. */
  private stretches = new Map<number, { step: number; mean: number; count: number }>();
  private stride = 1;

  add(sample: Sample, step: number): void {
    const { seq, value } = sample;
    this.count++;
    if (!this.first || seq < this.first.seq) this.first = sample;
    if (!this.last || seq >= this.last.seq) this.last = sample;
    if (!Number.isNaN(value)) {
      if (!this.least || value < this.least.value) this.least = sample;
      if (!this.greatest || value > this.greatest.value) this.greatest = sample;
    }
    this.merge(Math.floor(seq / this.stride), step, Number(value), 1);
    while (this.stretches.size > MAX_STRETCHES) {
      const narrower = this.stretches;
      this.stretches = new Map();
      this.stride *= 2;
      for (const [index, each] of narrower) this.merge(Math.floor(index / 2), each.step, each.mean, each.count);
    }
  }

  /** The mean over the cores, against the items' own steps if `bySteps` and those never go back. */
  curve(bySteps: boolean): { series: Series; axis: string } {
    const stretches = [...this.stretches].sort(([a], [b]) => a - b);
    const hasSteps = bySteps && stretches.every(([, { step }], at) => at === 0 || step >= stretches[at - 1]![1].step);
    const series = new Series();
    for (const [index, { step, mean }] of stretches) series.add(hasSteps ? step : index * this.stride, mean);
    return { series, axis: hasSteps ? 'step' : 'seq' };
  }

  private merge(index: number, step: number, mean: number, count: number): void {
    const known = this.stretches.get(index);
    if (!known) {
      this.stretches.set(index, { step, mean, count });
      return;
    }
    known.count += count;
    const share = count / known.count;
    if (known.mean !== mean) known.mean = known.mean * (1 - share) + mean * share;
    known.step = Math.min(known.step, step);
  }
}

/** What a person wants to know once a drain is over: how each scalar went, and where NaN began. */
export class Recap {
  private items = 0;
  private hasSteps = true;
  private readonly scalars = new Map<string, ScalarHistory>();
  private readonly nans = new Map<string, { count: number; first: Source }>();
  private readonly latest = new Map<string, Tensor>();
  private hasRows = false;

  /** `isRow` says that the item was written as a row, which leaves out the values of its larger tensors. */
  add(item: DrainedItem, isRow: boolean): void {
    const { worker, device, seq, tensors } = item;
    const names = namesOf(item);
    const stepIndex = stepIndexOf(item);
    const step = stepIndex < 0 ? seq : Number(elementReader(tensors[stepIndex]!)(0));
    this.items++;
    this.hasSteps &&= stepIndex >= 0;
    this.hasRows ||= isRow;
    tensors.forEach((tensor, index) => {
      const name = names[index]!;
      const size = elementCount(tensor.shape);
      const value = isScalar(tensor) ? elementReader(tensor)(0) : undefined;
      if (value !== undefined) {
        if (!this.scalars.has(name)) this.scalars.set(name, new ScalarHistory());
        this.scalars.get(name)!.add({ seq, dtype: tensor.dtype, value }, step);
      } else if (isRow && size > 1 && size <= MAX_SHOWN_ELEMENTS) {
        this.latest.set(name, { ...tensor, data: Uint8Array.from(tensor.data) });
      }
      if (value === undefined ? hasNaN(tensor) : Number.isNaN(value)) {
        const { count = 0, first = { worker, device, seq } } = this.nans.get(name) ?? {};
        this.nans.set(name, { count: count + 1, first: seq < first.seq ? { worker, device, seq } : first });
      }
    });
  }

  /** Paragraphs that each start with a blank line, or nothing when there is nothing to add to the items themselves. */
  format(options: TableOptions): string {
    const { palette = NO_COLOR, width = 80 } = options;
    const hasCourse = [...this.scalars.values()].some(({ count }) => count > 1);
    const summary = [...(hasCourse ? this.scalarLines(options) : []), ...this.nanLines(palette)];
    const paragraphs = [...this.latestValues(palette), summary.join('\n'), this.lossPlot(palette, width)];
    return paragraphs.map((text) => text && `\n${text}\n`).join('');
  }

  private scalarLines({ palette = NO_COLOR, precision = SCALAR_DIGITS, width = 80 }: TableOptions): string[] {
    const rows = [...this.scalars].map(([name, { first, last, least, greatest }]) => [
      palette.strong(printable(name)),
      ...[first, last, least, greatest].map((sample) =>
        sample ? paintNumber(numberText(sample.dtype, sample.value, precision), palette) : '-',
      ),
    ]);
    rows.unshift([plural(this.items, 'item'), 'first', 'last', 'min', 'max'].map((title) => palette.faint(title)));
    const widths = rows[0]!.map((_, column) => Math.max(...rows.map((row) => widthOfText(row[column]!))) + 2);
    const room = width - widths.reduce((sum, each) => sum + each);
    const curveWidth = Math.min(CURVE_WIDTHS.most, Math.max(CURVE_WIDTHS.least, room));
    const curves = [...this.scalars.values()].map((each) => formatCurve(each.curve(false).series, curveWidth, palette));
    curves.unshift(palette.faint('curve'));
    return rows.map((row, index) => row.map((cell, column) => padEnd(cell, widths[column]!)).join('') + curves[index]);
  }

  private nanLines(palette: Palette): string[] {
    return [...this.nans].map(([name, { count, first }]) => {
      const start = `first at seq ${first.seq} of worker ${first.worker}, device ${first.device}`;
      return palette.bad(
        `${printable(name)} has NaN in ${formatCount(count)} of ${plural(this.items, 'item')}, ${start}`,
      );
    });
  }

  private latestValues(palette: Palette): string[] {
    if (this.latest.size > MAX_SHOWN_TENSORS) return [];
    return [...this.latest].map(([name, tensor]) => {
      const title = `${palette.strong(printable(name))} ${palette.faint(`in the last item, ${formatSpec(tensor)}`)}`;
      return `${title}\n${formatValues(tensor, { palette })}`;
    });
  }

  private lossPlot(palette: Palette, width: number): string {
    const [name, loss] = [...this.scalars].find(([each]) => /loss/i.test(each)) ?? [];
    if (!this.hasRows || name === undefined || !loss || loss.first?.seq === loss.last?.seq) return '';
    const { series, axis } = loss.curve(this.hasSteps);
    const plot = formatPlot(series, { palette, axis, height: PLOT.height, width: Math.min(width, PLOT.maxWidth) });
    const note = loss.count > series.count ? palette.faint(`, mean at each ${axis}`) : '';
    return `${palette.strong(printable(name))}${note}\n${plot}`;
  }
}

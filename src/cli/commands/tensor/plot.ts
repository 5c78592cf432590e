import type { Sink } from '../../../base/bytes.ts';
import { TfwireError } from '../../../base/error.ts';
import type { Palette } from '../../../base/palette.ts';
import { formatCount, plural, printable } from '../../../base/text.ts';
import type { FoundTensor } from '../../../input/tensors.ts';
import { forEachBlock } from '../../../tensor/core/blocks.ts';
import { Series } from '../../../tensor/core/series.ts';
import { formatSpec } from '../../../tensor/core/spec.ts';
import { byteLengthOf, checkExpandable, elementCount, type Tensor } from '../../../tensor/core/tensor.ts';
import { formatPlot, formatSeriesSummary } from '../../../tensor/display/plot.ts';
import { notice } from '../../io/notice.ts';
import { STDOUT, widthOf } from '../../io/terminal.ts';
import { originOf, type TensorWriter } from './formats.ts';

const MAX_SERIES = 1024;

/** Draws the scalars of each name, and of each run or core, against their steps; and a vector against its indices. */
export class PlotWriter implements TensorWriter {
  private readonly series = new Map<string, { series: Series; axis: string }>();
  private drawn = 0;
  private leftOut = 0;
  private firstLeftOut: FoundTensor | undefined;

  constructor(
    private readonly sink: Sink,
    private readonly palette: Palette,
    private readonly hasOneName: boolean,
  ) {}

  write(found: FoundTensor): void {
    const { name, spec, step, item } = found;
    const position = step ?? item?.seq;
    const title = [originOf(found), printable(name)].filter(Boolean).join('  ');
    const isNumeric = spec.dtype.byteSize > 0;
    const isVector = elementCount(spec.shape) > 1 && spec.shape.filter((size) => size > 1).length === 1;
    if (isNumeric && elementCount(spec.shape) === 1) {
      const series = this.seriesFor(title, item ? 'seq' : step === undefined ? 'index' : 'step');
      forEachValue(found.tensor, (value) => series.add(position ?? series.count, value));
    } else if (isNumeric && isVector && (this.hasOneName || (position === undefined && !(found.record && name)))) {
      const series = new Series();
      forEachValue(found.tensor, (value) => series.add(series.count, value));
      this.draw(position === undefined ? title : `${title}  ${item ? 'seq' : 'step'} ${position}`, series, 'index');
    } else {
      this.leftOut++;
      this.firstLeftOut ??= found;
    }
  }

  end(): void {
    for (const [title, { series, axis }] of this.series) this.draw(title, series, axis);
    if (!this.firstLeftOut) return;
    const { name, spec } = this.firstLeftOut;
    const what = `${name} ${formatSpec(spec)}`.trim();
    if (this.drawn > 0) notice(`left out ${plural(this.leftOut, 'tensor')} that no series can hold, such as ${what}`);
    else {
      throw new TfwireError('usage', `cannot plot ${what}: a plot takes a series of numbers, or one vector`, {
        hint: 'choose with --name, take an element or a row with --slice, or draw a matrix with --heatmap',
      });
    }
  }

  private seriesFor(title: string, axis: string): Series {
    if (!this.series.has(title) && this.series.set(title, { series: new Series(), axis }).size > MAX_SERIES) {
      throw new TfwireError('usage', `there are more than ${formatCount(MAX_SERIES)} series to plot`, {
        hint: 'choose one with --name',
      });
    }
    return this.series.get(title)!.series;
  }

  private draw(title: string, series: Series, axis: string): void {
    const options = { palette: this.palette, width: widthOf(STDOUT), axis };
    const heading = [title && this.palette.strong(title), formatSeriesSummary(series, options)].filter(Boolean);
    this.sink.write(`${this.drawn++ > 0 ? '\n' : ''}${heading.join('  ')}\n${formatPlot(series, options)}\n`);
  }
}

function forEachValue(tensor: Tensor, visit: (value: number) => void): void {
  checkExpandable(tensor, byteLengthOf(tensor));
  forEachBlock(tensor, 0n, (block, length, weight) => {
    for (let at = 0; at < length; at++) for (let repeat = 0; repeat < weight; repeat++) visit(block[at]!);
  });
}

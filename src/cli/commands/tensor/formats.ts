import type { Sink } from '../../../base/bytes.ts';
import { TfwireError } from '../../../base/error.ts';
import { Out } from '../../../base/out.ts';
import type { Palette } from '../../../base/palette.ts';
import { printable } from '../../../base/text.ts';
import type { FoundTensor } from '../../../input/tensors.ts';
import { formatMessage } from '../../../proto/print/printer.ts';
import { builtInType } from '../../../schema/type-source.ts';
import { formatSpec } from '../../../tensor/core/spec.ts';
import { contentOf, elementCount, type Tensor } from '../../../tensor/core/tensor.ts';
import { formatHeatmap, type HeatmapOptions } from '../../../tensor/display/heatmap.ts';
import { summaryShowsAll, writeSummary, writeSummaryOfParts } from '../../../tensor/display/summary.ts';
import type { FormatOptions } from '../../../tensor/display/values.ts';
import { writeValues } from '../../../tensor/display/values.ts';
import { writeTensorJson } from '../../../tensor/formats/json/write-json.ts';
import { encodeNpy } from '../../../tensor/formats/npy/npy-write.ts';
import { CsvWriter } from './csv.ts';

export const MAX_PRECISION = 50;

export const TENSOR_FORMATS = ['pretty', 'values', 'summary', 'json', 'csv', 'raw', 'npy'] as const;

export interface DisplayOptions {
  format: (typeof TENSOR_FORMATS)[number];
  full?: boolean;
  precision?: number;
  heatmap?: boolean;
  /** Whether all the tensors are known to have one name. */
  hasOneName?: boolean;
}

/** From dark violet through teal to yellow. Brightness rises all the way, so it reads without colour vision too. */
const RAMP = [
  [60, 10, 90],
  [55, 85, 145],
  [30, 145, 140],
  [95, 200, 95],
  [250, 230, 40],
] as const;

export interface TensorWriter {
  write(found: FoundTensor): void;
  /** Writes what it holds back, before the input is waited for. */
  flush?(): void;
  /** Follows the last tensor. */
  end?(): void;
}

/** For tensors that come from no file. Each is written out at once. */
export async function tensorWriter(
  display: DisplayOptions,
  palette: Palette,
  sink: Sink,
): Promise<(tensor: Tensor) => void> {
  const out = new Out(sink);
  const writer = await formatWriter(display, palette, out);
  return (tensor) => {
    writer.write({ name: '', spec: tensor, tensor, place: '' });
    writer.flush?.();
    out.flush();
  };
}

export async function formatWriter(display: DisplayOptions, palette: Palette, out: Out): Promise<TensorWriter> {
  const { format, precision } = display;
  switch (format) {
    case 'csv':
      return new CsvWriter(out, display.hasOneName === true);
    case 'raw':
      return { write: ({ tensor }) => out.write(rawBytes(tensor)) };
    case 'npy':
      return { write: ({ tensor }) => encodeNpy(tensor).forEach((part) => void out.write(part)) };
    case 'json':
      return {
        write({ tensor }) {
          writeTensorJson(tensor, out);
          out.text('\n');
        },
      };
    case 'summary':
      return { write: (found) => writeSummaryLine(found, out, palette, precision) };
    default:
      return valuesWriter(display, palette, out);
  }
}

async function valuesWriter(display: DisplayOptions, palette: Palette, out: Out): Promise<TensorWriter> {
  const { format, full, precision, heatmap } = display;
  const tint = heatmap && palette.enabled ? await rampTint() : undefined;
  const options: FormatOptions = {
    palette,
    full,
    formatMessage: (typeName, bytes) =>
      formatMessage(builtInType(typeName), bytes, { format: full ? 'text' : 'pretty', palette }),
  };
  /** Tensors of one line each follow one another with no blank line. */
  let last: 'nothing' | 'line' | 'block' = 'nothing';
  return {
    write(found) {
      const { tensor, isUntyped } = found;
      const isOneLine = format === 'pretty' && !heatmap && precision === undefined && summaryShowsAll(tensor);
      if (last === 'block' || (last === 'line' && !isOneLine)) out.text('\n');
      last = isOneLine ? 'line' : 'block';
      if (format === 'pretty') writeSummaryLine({ ...found, parts: undefined }, out, palette);
      if (isOneLine) return;
      if (heatmap) out.write(formatHeatmap(tensor, { palette, tint }));
      else writeValues(tensor, out, { ...options, precision: precision ?? (isUntyped ? MAX_PRECISION : undefined) });
      out.text('\n');
    },
  };
}

/** `w0 d1 #5  loss  float32[]  0.25`, or `train  step 10  loss  float32[]  0.25`. */
function writeSummaryLine(found: FoundTensor, out: Out, palette: Palette, precision?: number): void {
  const { name, item, step, record, parts } = found;
  const position = step !== undefined ? `step ${step}` : record && name ? `record ${record}` : '';
  const source = item ? `${originOf(found)} #${item.seq}` : `${originOf(found)}  ${position}`.trim();
  if (source !== '') out.write(`${palette.faint(source)}  `);
  if (shownName(found) !== '') out.write(`${palette.name(shownName(found))}  `);
  if (parts) writeSummaryOfParts(found.spec, parts, out, { palette, precision });
  else writeSummary(found.tensor, out, { palette, precision });
  out.text('\n');
}

/** Which run or core a tensor is from: `train`, or `w0 d1`. Empty if it is from neither. */
export function originOf({ run, item }: FoundTensor): string {
  return item ? `w${item.worker} d${item.device}` : printable(run ?? '');
}

/** The name to show. A drained tensor that has none is told apart by its place in the listing. */
function shownName({ name, item }: FoundTensor): string {
  return printable(item ? (item.name ?? '') : name);
}

function rawBytes(tensor: Tensor): Uint8Array {
  if (!tensor.ends) return contentOf(tensor);
  if (elementCount(tensor.shape) <= 1) return tensor.data;
  throw new TfwireError('usage', `the elements of ${formatSpec(tensor)} vary in length, and would run together`, {
    hint: 'pick one with --slice, or use --format json',
  });
}

async function rampTint(): Promise<HeatmapOptions['tint']> {
  const { Chalk, supportsColor } = await import('chalk');
  const chalk = new Chalk({ level: supportsColor !== false && supportsColor.has16m ? 3 : 2 });
  return (level, text) => {
    const position = level * (RAMP.length - 1);
    const stop = Math.min(RAMP.length - 2, Math.floor(position));
    const mix = (channel: 0 | 1 | 2) =>
      Math.round(RAMP[stop]![channel] + (position - stop) * (RAMP[stop + 1]![channel] - RAMP[stop]![channel]));
    return chalk.rgb(mix(0), mix(1), mix(2))(text);
  };
}

import { TfwireError } from '../../../base/error.ts';
import { buffered, type Out } from '../../../base/out.ts';
import type { Palette } from '../../../base/palette.ts';
import type { Sink } from '../../../base/sink.ts';
import { formatMessage } from '../../../proto/print/printer.ts';
import { builtInType } from '../../../schema/type-source.ts';
import { formatSpec } from '../../../tensor/core/spec.ts';
import { contentOf, elementCount, type Tensor } from '../../../tensor/core/tensor.ts';
import type { FormatOptions } from '../../../tensor/display/format-options.ts';
import { formatHeatmap, type HeatmapOptions } from '../../../tensor/display/heatmap.ts';
import { writeSummary } from '../../../tensor/display/summary.ts';
import { writeValues } from '../../../tensor/display/values.ts';
import { writeTensorJson } from '../../../tensor/formats/json/write-json.ts';
import { encodeNpy } from '../../../tensor/formats/npy/npy-write.ts';

export const TENSOR_FORMATS = ['pretty', 'values', 'summary', 'json', 'raw', 'npy'] as const;

export interface DisplayOptions {
  format: (typeof TENSOR_FORMATS)[number];
  full?: boolean;
  precision?: number;
  heatmap?: boolean;
}

/** From dark violet through teal to yellow. Brightness rises all the way, so it reads without colour vision too. */
const RAMP = [
  [60, 10, 90],
  [55, 85, 145],
  [30, 145, 140],
  [95, 200, 95],
  [250, 230, 40],
] as const;

/** Returns the function that writes one tensor in the chosen format. */
export async function tensorWriter(
  { format, full, precision, heatmap }: DisplayOptions,
  palette: Palette,
  sink: Sink,
): Promise<(tensor: Tensor, isFirst: boolean) => void> {
  const tint = heatmap && palette.enabled ? await rampTint() : undefined;
  const options: FormatOptions = {
    palette,
    full,
    precision,
    formatMessage: (typeName, bytes) =>
      formatMessage(builtInType(typeName), bytes, { format: full ? 'text' : 'pretty', palette }),
  };
  const write = (out: Out, tensor: Tensor, isFirst: boolean) => {
    if (format === 'raw' || format === 'npy') {
      for (const piece of format === 'raw' ? [rawBytes(tensor)] : encodeNpy(tensor)) out.write(piece);
      return;
    }
    if (format === 'json') writeTensorJson(tensor, out);
    else if (format === 'summary') writeSummary(tensor, out, { palette, precision });
    else {
      if (!isFirst) out.write('\n');
      if (format === 'pretty') {
        writeSummary(tensor, out, { palette });
        out.write('\n');
      }
      if (heatmap) out.write(formatHeatmap(tensor, { palette, tint }));
      else writeValues(tensor, out, options);
    }
    out.write('\n');
  };
  return (tensor, isFirst) => buffered(sink, (out) => write(out, tensor, isFirst));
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

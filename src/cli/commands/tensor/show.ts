import { Option } from 'commander';
import { TfwireError, within } from '../../../base/error.ts';
import { Out } from '../../../base/out.ts';
import { plural } from '../../../base/text.ts';
import type { FoundTensor } from '../../../input/tensors.ts';
import { parseSlice, type Slice, sliceTensor } from '../../../tensor/core/slice.ts';
import { Stack } from '../../../tensor/core/stack.ts';
import { TfwireCommand } from '../../command.ts';
import { notice } from '../../io/notice.ts';
import { withOutput } from '../../io/output.ts';
import { integer, optionValue } from '../../options/values.ts';
import {
  type DisplayOptions,
  formatWriter,
  MAX_PRECISION,
  originOf,
  TENSOR_FORMATS,
  type TensorWriter,
} from './formats.ts';
import { PlotWriter } from './plot.ts';
import { addSourceOptions, openTensors, type SourceOptions } from './sources.ts';

interface ShowOptions extends SourceOptions, DisplayOptions {
  slice?: Slice;
  stack?: boolean;
  plot?: boolean;
  count?: number;
  output?: string;
}

export function showCommand(): TfwireCommand {
  const command = new TfwireCommand('show').summary('print, plot or convert tensors, wherever they are').description(
    `Print each tensor of the input: a TensorProto or any message that holds some (binary, pasted, in text format or in JSON), an event file or log directory, a dataset, a graph, a SavedModel, a checkpoint, a drain's output, a .npy or .npz file, CSV, or values as TensorFlow and numpy print them. --name picks from them, and \`tensor list\` shows the names.

The summary format is one line: dtype, shape, range, mean, standard deviation, a histogram, and a flag for NaN, infinities or all zeros. The values format is exactly what numpy prints, and pretty is both. The json format is one object a line, csv is one table with the steps, raw is the little-endian elements, and npy is a file for numpy.load, with the dtypes that numpy lacks widened.`,
  );
  return addSourceOptions(command)
    .addOption(new Option('--format <format>', 'how to print').choices(TENSOR_FORMATS).default('pretty'))
    .option('--slice <slice>', "take part of the tensor, as numpy does: '0,:4'", optionValue(parseSlice))
    .option('--stack', 'join a series into one array, along a new first axis')
    .addOption(
      new Option('--plot', 'draw a series against its steps, or a vector as a curve').conflicts(['heatmap', 'full']),
    )
    .addOption(new Option('--heatmap', 'draw a matrix instead of printing its values').conflicts('full'))
    .option('--full', 'print every value, where numpy leaves out the middle of more than 1,000')
    .option('--precision <digits>', 'most digits after the point (default: 8)', integer(0, MAX_PRECISION))
    .option('--count <n>', 'stop after this many tensors', integer(1))
    .option('-o, --output <path>', 'write to this file, whole or not at all')
    .examples(
      { about: 'Read a TensorProto pasted as base64', run: 'tfwire tensor show -d CAESBBICCAMiDAAAwD8AAABAAACAQA==' },
      {
        about: "Plot an outfeed's loss",
        run: 'tfwire outfeed drain --sim --count 50 --format json | tfwire tensor show --name loss --plot',
      },
      { about: 'Read bare element bytes', run: 'tfwire tensor show -d 00002040000040bf --dtype float32' },
      {
        about: 'Save the last column of a matrix for numpy',
        run: "tfwire tensor show -d '[[1,2,3],[4,5,6]]' --slice ':,-1' --format npy -o column.npy",
      },
    )
    .action(show);
}

async function show(paths: string[], options: ShowOptions): Promise<void> {
  const { format, slice, stack, count = Number.POSITIVE_INFINITY } = options;
  const drawing = options.plot ? '--plot' : options.heatmap ? '--heatmap' : undefined;
  if (drawing && format !== 'pretty' && format !== 'values') {
    throw new TfwireError('usage', `${drawing} does not go with --format ${format}`);
  }
  const binaryHint = format === 'raw' || format === 'npy' ? 'write a file with -o, or pipe it on' : undefined;
  let taken = 0;
  await withOutput({ path: options.output, binaryHint }, async (output) => {
    const out = new Out(output);
    const hasOneName = options.name !== undefined || stack === true;
    let writer: TensorWriter = options.plot
      ? new PlotWriter(out, output.palette, hasOneName)
      : await formatWriter({ ...options, hasOneName }, output.palette, out);
    if (slice) writer = slicing(writer, slice);
    if (stack) writer = stacking(writer);
    const flushing = (write: () => void) => {
      try {
        write();
      } finally {
        writer.flush?.();
        out.flush();
      }
    };
    try {
      for await (const batch of openTensors(paths, options, { keepDigits: true })) {
        flushing(() => {
          for (const found of batch) {
            // The errors of a checkpoint name their file, so it is read before they would be given a second place.
            if (!found.parts) void found.tensor;
            within(found.place, () => writer.write(found));
            if (++taken === count) break;
          }
        });
        if (taken === count) break;
      }
    } catch (error) {
      // The log of a run that was killed ends in a cut record, and its curve is still worth seeing.
      if (options.plot && !stack && taken > 0 && error instanceof TfwireError && error.kind === 'input')
        flushing(() => writer.end?.());
      throw error;
    }
    flushing(() => writer.end?.());
  });
  if (format === 'npy' && taken > 1 && !stack) {
    const advice = 'each numpy.load of the open file reads the next, and --stack makes them one';
    notice(`wrote ${plural(taken, 'array')} end to end; ${advice}`);
  }
}

function slicing(next: TensorWriter, slice: Slice): TensorWriter {
  return {
    write(found) {
      const tensor = sliceTensor(found.tensor, slice);
      next.write({ ...found, spec: tensor, tensor, parts: undefined });
    },
    flush: () => next.flush?.(),
    end: () => next.end?.(),
  };
}

/** Tensors with different names stack only if each name comes once, with no step, as the files of a directory do. */
function stacking(next: TensorWriter): TensorWriter {
  const stack = new Stack();
  const names = new Set<string>();
  const origins = new Set<string>();
  let first: FoundTensor | undefined;
  let count = 0;
  return {
    write(found) {
      first ??= found;
      names.add(found.name);
      origins.add(originOf(found));
      const isSeries = names.size < ++count || (found.step ?? found.record ?? found.item) !== undefined;
      if (isSeries && names.size > 1) {
        const [one, other] = names;
        throw new TfwireError('usage', `cannot stack both ${one} and ${other}`, { hint: 'choose one with --name' });
      }
      stack.add(found.tensor);
    },
    flush: () => next.flush?.(),
    end() {
      if (!first) return;
      if (origins.size > 1) notice(`stacked the tensors of ${origins.size} runs or cores, in the order read`);
      const tensor = stack.finish();
      next.write({ name: names.size > 1 ? '' : first.name, spec: tensor, tensor, place: first.place });
      next.end?.();
    },
  };
}

import { Option } from 'commander';
import { TfwireError, within } from '../../../base/error.ts';
import { Out } from '../../../base/out.ts';
import { plural } from '../../../base/text.ts';
import { parseSlice, type Slice, sliceTensor } from '../../../tensor/core/slice.ts';
import { TfwireCommand } from '../../command.ts';
import { openInput } from '../../io/input.ts';
import { notice } from '../../io/notice.ts';
import { withOutput } from '../../io/output.ts';
import { addInputOptions, type InputOptions } from '../../options/input.ts';
import { tensorBatches } from '../../options/tensor-input.ts';
import { integer, optionValue } from '../../options/values.ts';
import { type DisplayOptions, TENSOR_FORMATS, tensorWriter } from './formats.ts';

interface ShowOptions extends InputOptions, DisplayOptions {
  slice?: Slice;
  count?: number;
  output?: string;
}

const MAX_PRECISION = 50;

export function showCommand(): TfwireCommand {
  const command = new TfwireCommand('show')
    .summary('print a TensorProto or .npy file, or convert it')
    .description(
      `Print a tensor, or each tensor of a stream. The input is a .npy file, a TensorProto (binary or pasted, bare or framed, or in text format or ProtoJSON), or tensors or drained items in JSON. After -d it may also be values as TensorFlow or numpy print them.

The summary format is one line: dtype, shape, range, mean, standard deviation, a histogram, and a flag for NaN, infinities or all zeros. The values format is exactly what numpy prints, and pretty is both. The json format is one object a line, raw is the little-endian elements, and npy is a file for numpy.load, with the dtypes that numpy lacks widened.`,
    )
    .argument('[file]', 'file to read (default: standard input)');
  return addInputOptions(command)
    .addOption(new Option('--format <format>', 'how to print').choices(TENSOR_FORMATS).default('pretty'))
    .option('--slice <slice>', "take part of the tensor, as numpy does: '0,:4'", optionValue(parseSlice))
    .option('--full', 'print every value, where numpy leaves out the middle of more than 1,000')
    .option('--precision <digits>', 'most digits after the point (default: 8)', integer(0, MAX_PRECISION))
    .addOption(new Option('--heatmap', 'draw a matrix instead of printing its values').conflicts('full'))
    .option('--count <n>', 'stop after this many tensors', integer(1))
    .option('-o, --output <path>', 'write to this file, whole or not at all')
    .examples(
      { about: 'Read a TensorProto pasted as base64', run: 'tfwire tensor show -d CAESBBICCAMiDAAAwD8AAABAAACAQA==' },
      {
        about: 'Look at the last column of a matrix',
        run: "tfwire tensor make -d '[[1,2,3],[4,5,6]]' | tfwire tensor show --slice ':,-1'",
      },
      {
        about: 'Save a tensor for numpy',
        run: "tfwire tensor make -d '[0.5, 2]' --dtype bfloat16 | tfwire tensor show --format npy -o weights.npy",
      },
    )
    .action(show);
}

async function show(file: string | undefined, options: ShowOptions): Promise<void> {
  const { format, slice, heatmap, count = Number.POSITIVE_INFINITY } = options;
  if (heatmap && format !== 'pretty' && format !== 'values') {
    throw new TfwireError('usage', `--heatmap does not go with --format ${format}`);
  }
  const isBinary = format === 'raw' || format === 'npy';
  const binaryHint = isBinary ? 'write a file with -o, or pipe it on' : undefined;
  let shown = 0;
  await withOutput({ path: options.output, binaryHint }, async (output) => {
    const out = new Out(output);
    const write = await tensorWriter(options, output.palette, out);
    for await (const batch of tensorBatches(openInput(file, options.data), options)) {
      try {
        for (const { tensor, place } of batch) {
          within(place, () => write(slice ? sliceTensor(tensor, slice) : tensor, shown === 0));
          if (++shown === count) return;
        }
      } finally {
        out.flush();
      }
    }
  });
  if (format === 'npy' && shown > 1) {
    notice(`wrote ${plural(shown, 'array')} end to end; each numpy.load of the open file reads the next`);
  }
}

import { InvalidArgumentError, Option } from 'commander';
import { TfwireError } from '../../base/error.ts';
import { Out } from '../../base/out.ts';
import { formatCount, plural } from '../../base/text.ts';
import { isInputPath } from '../../input/paths.ts';
import type { Difference, Tolerance } from '../../proto/diff/difference.ts';
import { differenceAsJson, differenceAsText, type Origin } from '../../proto/diff/show.ts';
import { loadSchema, type SchemaOptions } from '../../schema/load.ts';
import { TfwireCommand } from '../command.ts';
import { ClosedPipe, EXIT_STATUS, QuietExit } from '../exit.ts';
import { notice } from '../io/notice.ts';
import { standardOutput } from '../io/output.ts';
import { addFormOptions, type InputOptions, splitTypeArgument } from '../options/input.ts';
import { addSchemaOptions } from '../options/schema.ts';
import { integer, repeated } from '../options/values.ts';
import { compareInputs } from './diff/compare.ts';

interface DiffOptions extends InputOptions, SchemaOptions, Tolerance {
  format: 'pretty' | 'json';
  ignore?: string[];
  key?: string[];
  max?: number;
}

const DEFAULT_MAX_SHOWN = 100;

export function diffCommand(): TfwireCommand {
  const command = new TfwireCommand('diff')
    .summary('compare two messages, streams, runs or checkpoints')
    .description(
      `Compare two messages, or two streams record by record, and print the path of each field that differs. Either input may be binary, pasted bytes, text format or JSON, or a log directory or a SavedModel. Without TYPE, the one type that fits A best is used.

Log directories are compared run by run, and drains by worker, device and seq. Checkpoints, .npy and .npz files, and directories of them are compared by the names of their tensors.

The order of fields and of map entries does not count, nor does a zero that is the same as no value. A tensor is compared by its values, however they are stored, and the first and the worst differing index are given.

Floats, and numbers in tensors, match when |a - b| <= atol + rtol * |b|. NaN matches NaN. The exit status is 0 for no difference and 1 for any.`,
    )
    .usage('[options] [type] <a> <b>')
    .argument('[type]', 'message type, such as Operation or tensorflow.Event')
    .argument('[a]', 'first file or directory, or - for standard input')
    .argument('[b]', 'second file or directory, or - for standard input')
    .option('--ignore <path>', 'do not compare this field, or the tensors of this name (repeatable)', repeated(String))
    .option('--key <field>', 'match the items of lists, and records, by this field (repeatable)', repeated(String))
    .option('--rtol <x>', 'relative tolerance', tolerance, 0)
    .option('--atol <x>', 'absolute tolerance', tolerance, 0)
    .addOption(new Option('--format <format>', 'how to print').choices(['pretty', 'json']).default('pretty'))
    .option('--max <n>', `print at most this many differences (default: ${DEFAULT_MAX_SHOWN}; all in json)`, integer());
  return addSchemaOptions(addFormOptions(command))
    .examples(
      {
        about: 'Check bytes against the text they should mean',
        run: "echo 'health_status: INTERNAL_ERROR' > want.txt\necho 0802 | tfwire diff WorkerHeartbeatResponse - want.txt",
      },
      {
        about: 'Compare two tensors, allowing for rounding',
        run: "echo 'dtype: DT_FLOAT float_val: 1' > a.txt\necho 'dtype: DT_FLOAT float_val: 1.000001' > b.txt\ntfwire diff TensorProto a.txt b.txt --rtol 1e-5",
      },
      {
        about: 'Match the nodes of two graphs by name',
        run: `echo 'node { name: "x" } node { name: "y" }' > a.txt\necho 'node { name: "y" } node { name: "x" }' > b.txt\ntfwire diff GraphDef a.txt b.txt --key name`,
      },
    )
    .action(diff);
}

function tolerance(text: string): number {
  const value = text.trim() === '' ? Number.NaN : Number(text);
  if (value >= 0 && Number.isFinite(value)) return value;
  throw new InvalidArgumentError('Give a number of at least 0, such as 1e-6.');
}

type Argument = string | undefined;

async function diff(first: Argument, second: Argument, third: Argument, options: DiffOptions): Promise<void> {
  const schema = await loadSchema(options);
  const args = [first, second, third].filter((each) => each !== undefined);
  // With two arguments, a first one that exists is an input, whatever it is called.
  const isPair = args.length === 2 && isInputPath(first!);
  const { type, paths } = isPair ? { type: undefined, paths: args } : splitTypeArgument(args, schema);
  if (paths.length !== 2) throw new TfwireError('usage', `diff takes two inputs, but got ${paths.length}`);
  const { format, max = format === 'json' ? Number.POSITIVE_INFINITY : DEFAULT_MAX_SHOWN } = options;
  const output = standardOutput();
  const out = new Out(output);
  let found = 0;
  const report = (difference: Difference, origin: Origin) => {
    if (++found > max) return;
    out.write(
      format === 'json' ? differenceAsJson(difference, origin) : differenceAsText(difference, origin, output.palette),
    );
    // The first are shown as they are found. A flood is written in blocks.
    if (found <= DEFAULT_MAX_SHOWN) out.flush();
  };

  try {
    const comparison = { ...options, type, schema, keys: options.key, report, notify: notice };
    await compareInputs([paths[0]!, paths[1]!], comparison).finally(() => out.flush());
  } catch (error) {
    // Only a difference is ever written, so a reader that has closed the pipe must not turn the answer into "same".
    throw error instanceof ClosedPipe ? new QuietExit(EXIT_STATUS.check) : error;
  }
  if (found === 0) return;
  if (found > max) notice(`${plural(found, 'difference')} in all; --max prints more than ${formatCount(max)}`);
  throw new QuietExit(EXIT_STATUS.check);
}

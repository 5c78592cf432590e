import { Option } from 'commander';
import { TfwireError } from '../../base/error.ts';
import { plural } from '../../base/text.ts';
import type { MessageInput } from '../../input/messages.ts';
import { contentsOf } from '../../input/paths.ts';
import { createPrinter, FORMATS, type Format, soundMessage } from '../../proto/print/printer.ts';
import type { Question } from '../../proto/query/answer.ts';
import { loadSchema, type SchemaOptions } from '../../schema/load.ts';
import type { Schema } from '../../schema/lookup.ts';
import { UNTYPED } from '../../schema/message-type.ts';
import { TfwireCommand } from '../command.ts';
import { notice } from '../io/notice.ts';
import { type Output, withOutput } from '../io/output.ts';
import { addInputOptions, type InputOptions, openMessagesAt, splitTypeArgument } from '../options/input.ts';
import { addSchemaOptions } from '../options/schema.ts';
import { integer, repeated } from '../options/values.ts';
import { printRecords } from './decode/print-records.ts';
import { runsIn } from './decode/runs.ts';

interface DecodeOptions extends InputOptions, SchemaOptions {
  format: Question['format'];
  field?: string[];
  where?: string[];
  stats?: boolean;
  tensors: 'proto' | 'values';
  strict?: boolean;
  discardUnknown?: boolean;
  defaults?: boolean;
  protoNames?: boolean;
  skip?: number;
  last?: number;
  count?: number;
  skipDamaged?: boolean;
  output?: string;
}

export function decodeCommand(): TfwireCommand {
  const command = new TfwireCommand('decode')
    .summary('print messages, or answer a question about them')
    .description(
      `Print a message, or a stream of them, from files, a log directory or a SavedModel. The input may be binary, text format, JSON, or bytes pasted as hex, base64, escapes or a list of numbers. Without TYPE, the one type that fits best is used and named on stderr.

The default format, pretty, is protobuf text format with comments: the values of tensors, dates, durations, and messages that are serialized inside bytes fields. It leaves long payloads out. The text format is complete and laid out as protoc does it. The json format is ProtoJSON, one message a line.

A field path is like worker_log[0].step, attrs["T"].type, node[name=proj].op or, by field number, 4.1. One --field prints bare values. Several make rows, as a table, csv or json. The raw format writes the bytes of a field.

A condition is PATH, which holds if the field is set, or PATH OP VALUE with =, !=, <, <=, >, >= or ~ (a regular expression), and ! before it gives its opposite. Over a list, a tensor or a feature, any item will do, and =nan finds NaN. --where keeps whole records; a selector such as summary.value[tag=loss] picks items. --skip, --last and --count count the records that pass.

On damaged input, pretty and text print what did parse. The error gives the byte offset, the field and the likely cause, and the exit status is 3.`,
    )
    .argument('[type]', 'message type, such as Operation or tensorflow.Event')
    .argument('[path...]', 'files or directories to read (default: standard input)');
  addInputOptions(command)
    .addOption(
      new Option('--format <format>', 'how to print').choices([...FORMATS, 'table', 'csv', 'raw']).default('pretty'),
    )
    .option('--field <path>', 'print only this field (repeatable)', repeated(String))
    .option('--where <cond>', 'keep only the records for which this holds (repeatable)', repeated(String))
    .addOption(
      new Option('--stats', 'count the records, and give the range of each field and map key').conflicts('field'),
    )
    .option('--skip <n>', 'pass over this many records', integer())
    .option('--last <n>', 'keep only this many records from the end', integer())
    .option('--count <n>', 'stop after this many records', integer())
    .option('--skip-damaged', 'carry on after a damaged record; the exit status is still 3')
    .addOption(new Option('--tensors <form>', 'how JSON writes a tensor').choices(['proto', 'values']).default('proto'))
    .addOption(new Option('--strict', 'make an unknown field an error').conflicts('discardUnknown'))
    .option('--discard-unknown', 'leave unknown fields out')
    .option('--defaults', 'also print fields that are absent because they are zero')
    .option('--proto-names', 'in JSON, use the field names of the .proto file')
    .option('-o, --output <path>', 'write to this file, whole or not at all');
  return addSchemaOptions(command)
    .examples(
      {
        about: 'Read a heartbeat response pasted as hex',
        run: "tfwire decode WorkerHeartbeatResponse -d '08 01 1a 05 74 70 75 2d 30'",
      },
      {
        about: 'Turn base64 from a log into JSON',
        run: 'echo CAISBAjg1AM= | tfwire decode WorkerHeartbeatRequest --format json',
      },
      {
        about: 'Pick one value for a script',
        run: 'tfwire decode WorkerHeartbeatRequest -d CAISBAjg1AM= --field watchdog_config.timeout_ms',
      },
      {
        about: 'Make a table of the records that pass a test',
        run: `echo '{"step":1,"wallTime":5} {"step":2,"wallTime":9}' |\n  tfwire decode Event --where 'step>1' --field step --field wall_time --format csv`,
      },
    )
    .action(decode);
}

async function decode(first: string | undefined, rest: string[], options: DecodeOptions): Promise<void> {
  checkFlags(options);
  const { format, field: fields = [], where = [] } = options;
  const schema = await loadSchema(options);
  const { type, paths } = splitTypeArgument(first === undefined ? [] : [first, ...rest], schema);
  const asked = [...fields, ...where];
  const isByNumber = !type && asked.length > 0 && asked.every((path) => /^!?\d/.test(path));
  const opened = await openMessagesAt(paths, {
    ...options,
    type,
    schema,
    findType: isByNumber ? 'optional' : 'required',
  });
  const input = isByNumber ? await unlessMisguessed(opened, asked, schema) : opened;

  const binaryHint = format === 'raw' ? 'write a file with -o, or pipe it on' : undefined;
  let skipped: TfwireError | undefined;
  await withOutput({ path: options.output, binaryHint }, async (output) => {
    const failure = await printInput(input, paths, options, schema, output);
    // What was salvaged is the result that was asked for, so -o keeps it.
    if (options.skipDamaged) skipped = failure;
    else if (failure) throw failure;
  });
  if (skipped) throw skipped;
}

/** Paths by number need no type, so one that was only guessed must not get in their way. */
async function unlessMisguessed(input: MessageInput, paths: readonly string[], schema: Schema): Promise<MessageInput> {
  const { resolveCondition } = await import('../../proto/path/resolve.ts');
  try {
    for (const path of paths) resolveCondition(input.type, path, schema);
    return input;
  } catch (error) {
    if (!(error instanceof TfwireError)) throw error;
    if (input.type !== UNTYPED) notice(`the paths do not fit ${input.type.shortName}, so no type is used`);
    return { ...input, type: UNTYPED };
  }
}

function checkFlags({ format, field: fields = [], stats, tensors }: DecodeOptions): void {
  const refuse = (reason: string, hint: string) => new TfwireError('usage', reason, { hint });
  if ((format === 'table' || format === 'csv') && fields.length === 0 && !stats) {
    throw refuse(`--format ${format} needs columns`, 'give a --field for each; --stats lists the paths');
  }
  if (format === 'raw' && (fields.length > 1 || stats))
    throw refuse('--format raw writes one field', 'give one --field');
  if (tensors === 'values' && format !== 'json') throw refuse('--tensors values is for JSON', 'add --format json');
}

/** Returns the damage that the input had, if any. */
async function printInput(
  input: MessageInput,
  paths: readonly string[],
  options: DecodeOptions,
  schema: Schema,
  output: Output,
): Promise<TfwireError | undefined> {
  const { type } = input;
  const { format, field: fields = [], where = [], stats = false } = options;
  const tensorValues = options.tensors === 'values';
  const settings = { ...options, palette: output.palette, schema, tensorValues, onDoubt: notice };
  const isWhole = fields.length === 0 && !stats && format !== 'raw';
  const question = { ...settings, fields, stats, notify: notice };
  const answer = isWhole
    ? undefined
    : (await import('../../proto/query/answer.ts')).createAnswer(type, question, output);
  const printer = answer ?? createPrinter(type, { ...settings, format: format as Format }, output);
  const filter =
    where.length > 0
      ? new (await import('../../proto/query/filter.ts')).Filter(type, where, fields, schema)
      : undefined;
  const admit = (bytes: Uint8Array) => {
    const message = soundMessage(type, bytes, settings);
    return !filter || filter.passes(message) ? message : undefined;
  };

  const { read, printed, files, failure } = await printRecords(input, printer, {
    ...options,
    admit: filter || (options.skipDamaged && input.isStream) ? admit : undefined,
    headings: isWhole && format !== 'json',
  });
  const unset = answer?.finish() ?? [];
  if (answer) noteRuns(paths, files);
  if (read > 0) for (const remark of filter?.remarks() ?? []) notice(remark);
  if (failure) return failure;
  if (printed === 0) {
    if (read > 0 && !stats) notice(`nothing to print, of ${plural(read, 'record')} read`);
    return undefined;
  }
  const never = (path: string) =>
    `${input.name}: ${path} is not set${input.isStream ? ' in any record' : ''}${filter ? ' that passes' : ''}`;
  if (unset.length > 0 && unset.length === fields.length) {
    throw new TfwireError('input', never(unset[0]!), { hint: '--stats lists the paths that are' });
  }
  for (const path of unset) notice(never(path));
  return undefined;
}

/** Nothing in an answer says which run it is from. `files` are those that went into it. */
function noteRuns(paths: readonly string[], files: ReadonlySet<string>): void {
  const all = runsIn(paths.flatMap((path) => (path === '-' ? [] : contentsOf(path).files)));
  const used = [...runsIn([...files]).keys()];
  if (all.size < 2 || used.length === 0) return;
  if (used.length === 1) notice(`that is from ${used[0]}, one of ${all.size} runs`);
  else notice(`that covers ${used.length} runs; give one directory for one: ${used.slice(0, 5).join(', ')}`);
}

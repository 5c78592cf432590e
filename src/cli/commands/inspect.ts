import { Option } from 'commander';
import { createInspector } from '../../proto/inspect/inspector.ts';
import { TfwireCommand } from '../command.ts';
import { withOutput } from '../io/output.ts';
import { addInputOptions, type InputOptions, openMessages } from '../options/input.ts';
import { addSchemaOptions, loadSchema, type SchemaOptions } from '../options/schema.ts';
import { integer } from '../options/values.ts';
import { printRecords } from './decode/print-records.ts';

interface InspectOptions extends InputOptions, SchemaOptions {
  type?: string;
  format: 'pretty' | 'json';
  count?: number;
  output?: string;
}

export function inspectCommand(): TfwireCommand {
  const command = new TfwireCommand('inspect')
    .summary('show what each byte means, and which types fit')
    .description(
      `Show each run of bytes beside its offset, field and value, in the order of the bytes. Nothing is merged or sorted, so a field that comes twice shows twice.

Without --type, fields go by number, and the known types that can read the bytes are ranked. Short messages often fit several types equally well; those are listed as a tie.

On damaged input it shows what comes before the damage, and the exit status is 3.`,
    )
    .argument('[file]', 'file to read (default: standard input)');
  addInputOptions(command)
    .option('--type <type>', 'read the bytes as this message type')
    .addOption(new Option('--format <format>', 'how to print').choices(['pretty', 'json']).default('pretty'))
    .option('--count <n>', 'stop after this many records', integer())
    .option('-o, --output <path>', 'write to this file, whole or not at all');
  return addSchemaOptions(command)
    .examples(
      { about: 'Find out what some bytes from a log are', run: 'tfwire inspect -d CAISBAjg1AMaAggq' },
      {
        about: 'See which bytes make which field',
        run: 'tfwire inspect -d CAISBAjg1AMaAggq --type WorkerHeartbeatRequest',
      },
    )
    .action(inspect);
}

async function inspect(file: string | undefined, options: InspectOptions): Promise<void> {
  const { format, count } = options;
  const schema = await loadSchema(options);
  const type = options.type === undefined ? undefined : schema.findType(options.type);
  const input = openMessages(file, options, { type });
  await withOutput({ path: options.output }, async (output) => {
    const { palette } = output;
    const inspector = createInspector({ type, format, palette, schema }, output);
    await printRecords(input, inspector, { count, headings: format !== 'json' });
  });
}

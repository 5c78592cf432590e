import { Option } from 'commander';
import { createInspector } from '../../proto/inspect/inspector.ts';
import { loadSchema, type SchemaOptions } from '../../schema/load.ts';
import { UNTYPED } from '../../schema/message-type.ts';
import { TfwireCommand } from '../command.ts';
import { withOutput } from '../io/output.ts';
import { addInputOptions, type InputOptions, openMessagesAt } from '../options/input.ts';
import { addSchemaOptions } from '../options/schema.ts';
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

Without --type, fields go by number, and the known types that can read the bytes are ranked. Short messages often fit several types equally well; those are listed as a tie. A stream is judged once, as a whole.

On damaged input it shows what comes before the damage, and the exit status is 3.`,
    )
    .argument('[path...]', 'files or directories to read (default: standard input)');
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

async function inspect(paths: string[], options: InspectOptions): Promise<void> {
  const { format, count } = options;
  const schema = await loadSchema(options);
  const given = options.type === undefined ? undefined : schema.findType(options.type);
  const input = await openMessagesAt(paths, { ...options, type: given, schema, findType: 'never' });
  // Text format and JSON have no bytes until they have a type.
  const type = input.type === UNTYPED ? undefined : input.type;
  await withOutput({ path: options.output }, async (output) => {
    const inspector = createInspector({ type, format, palette: output.palette, schema }, output);
    async function* batches() {
      for await (const batch of input.batches) {
        for (const { bytes } of batch) inspector.consider(bytes);
        yield batch;
      }
    }
    const { failure } = await printRecords({ ...input, batches: batches() }, inspector, {
      count,
      headings: format !== 'json',
    });
    inspector.finish();
    if (failure) throw failure;
  });
}

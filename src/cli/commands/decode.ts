import { Option } from 'commander';
import { TfwireError } from '../../base/error.ts';
import { createFieldPrinter } from '../../proto/print/field-printer.ts';
import { createPrinter, FORMATS, type Format } from '../../proto/print/printer.ts';
import { TfwireCommand } from '../command.ts';
import { notice } from '../io/notice.ts';
import { withOutput } from '../io/output.ts';
import { addInputOptions, type InputOptions, openMessages } from '../options/input.ts';
import { addSchemaOptions, loadSchema, type SchemaOptions } from '../options/schema.ts';
import { integer } from '../options/values.ts';
import { printRecords } from './decode/print-records.ts';

interface DecodeOptions extends InputOptions, SchemaOptions {
  format: Format;
  field?: string;
  strict?: boolean;
  discardUnknown?: boolean;
  defaults?: boolean;
  protoNames?: boolean;
  count?: number;
  output?: string;
}

export function decodeCommand(): TfwireCommand {
  const command = new TfwireCommand('decode')
    .summary('print serialized messages as text or JSON')
    .description(
      `Print a serialized message, or a stream of them. The bytes may be binary, or pasted as hex, base64, escapes or a list of numbers.

The default format, pretty, is protobuf text format with comments: the values of tensors, dates, durations, and messages that are serialized inside bytes fields. It leaves long payloads out. The text format is complete and laid out as protoc does it. The json format is ProtoJSON, one message a line.

On damaged input, pretty and text print what did parse. The error gives the byte offset, the field and the likely cause, and the exit status is 3.`,
    )
    .argument('<type>', 'message type, such as Operation or tensorflow.Event')
    .argument('[file]', 'file to read (default: standard input)');
  addInputOptions(command)
    .addOption(new Option('--format <format>', 'how to print').choices(FORMATS).default('pretty'))
    .option('--field <path>', 'print only this field, such as worker_log[0].step')
    .addOption(new Option('--strict', 'make an unknown field an error').conflicts('discardUnknown'))
    .option('--discard-unknown', 'leave unknown fields out')
    .option('--defaults', 'also print fields that are absent because they are zero')
    .option('--proto-names', 'in JSON, use the field names of the .proto file')
    .option('--count <n>', 'stop after this many records', integer())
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
    )
    .action(decode);
}

async function decode(typeName: string, file: string | undefined, options: DecodeOptions): Promise<void> {
  const { format, field, count } = options;
  const schema = await loadSchema(options);
  const type = schema.findType(typeName);
  await withOutput({ path: options.output }, async (output) => {
    const settings = { ...options, palette: output.palette, schema, onDoubt: notice };
    const picker = field === undefined ? undefined : createFieldPrinter(type, field, settings, output);
    const input = openMessages(file, options, { type });
    const headings = format !== 'json' && !picker;
    const records = await printRecords(input, picker ?? createPrinter(type, settings, output), { count, headings });
    if (picker?.found === 0 && records > 0) {
      throw new TfwireError('input', `${input.name}: ${field} is not set${input.isStream ? ' in any record' : ''}`, {
        hint: 'leave --field out to see what is',
      });
    }
  });
}

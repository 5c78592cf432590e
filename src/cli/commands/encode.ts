import { Option } from 'commander';
import type { ByteSource } from '../../base/bytes.ts';
import { TfwireError } from '../../base/error.ts';
import { describedMessages } from '../../input/text/described.ts';
import type { Change } from '../../proto/edit/changes.ts';
import type { ParseOptions } from '../../proto/encode/parse-message.ts';
import { detectFormat, SOURCE_FORMATS, type SourceFormat } from '../../proto/encode/source-format.ts';
import { loadSchema, type SchemaOptions } from '../../schema/load.ts';
import type { MessageType } from '../../schema/message-type.ts';
import { TfwireCommand } from '../command.ts';
import { openInput } from '../io/input.ts';
import { notice } from '../io/notice.ts';
import { addChangeOptions, reportUnused } from '../options/changes.ts';
import { addOutputOptions, type OutputOptions, writeMessages } from '../options/output.ts';
import { addSchemaOptions } from '../options/schema.ts';

interface EncodeOptions extends OutputOptions, SchemaOptions {
  data?: string;
  from?: SourceFormat;
  discardUnknown?: boolean;
}

const START_EMPTY = "add -d '' to start from an empty one";

export function encodeCommand(): TfwireCommand {
  const command = new TfwireCommand('encode')
    .summary('serialize messages from text format or JSON')
    .description(
      `Turn protobuf text format or ProtoJSON into the bytes of a message. Input that opens with { is read as JSON. Whatever decode prints as text or json can be encoded again, unknown fields too.

Several JSON objects, or text messages that each come under a line "# record N", make a stream, which needs --framing.

--set changes one field of each message. With no file and nothing piped in, it starts from an empty message; -d '' does that and leaves standard input alone. To change a message that is bytes already, use edit.`,
    )
    .argument('<type>', 'message type, such as Operation or tensorflow.Event')
    .argument('[file]', 'file to read (default: standard input)')
    .option('-d, --data <text>', 'take the input from this text instead of a file');
  const changes = addChangeOptions(command, ['set']);
  command
    .addOption(new Option('--from <format>', 'what the input is (default: by its start)').choices(SOURCE_FORMATS))
    .option('--discard-unknown', 'skip fields that the type has no name for');
  return addSchemaOptions(addOutputOptions(command))
    .examples(
      {
        about: 'Write a heartbeat request as hex',
        run: "tfwire encode WorkerHeartbeatRequest -d 'watchdog_config { timeout_ms: 60000 }' --to hex",
      },
      {
        about: 'Build a message from flags',
        run: "tfwire encode Operation -d '' --set name=NoOp --set id=7 --to base64",
      },
      {
        about: 'Write an event file from JSON lines',
        run: `echo '{"step":1} {"step":2}' | tfwire encode Event --framing tfrecord -o events`,
      },
    )
    .action((typeName: string, file: string | undefined, options: EncodeOptions) =>
      encode(typeName, file, changes, options),
    );
}

async function encode(
  typeName: string,
  file: string | undefined,
  changes: readonly Change[],
  options: EncodeOptions,
): Promise<void> {
  const { data, framing = 'none' } = options;
  const schema = await loadSchema(options);
  const type = schema.findType(typeName);
  const reserved = new Set<string>();
  const onReserved = (name: string) => {
    if (reserved.size < reserved.add(name).size) notice(`skipped ${name}, which is a reserved field name`);
  };
  const parsing = { schema, onReserved, notify: notice, format: options.from, discardUnknown: options.discardUnknown };
  if (changes.length > 0) return encodeAndSet(type, file, changes, parsing, options);

  const input = openInput(file, data);
  // `decode` prints nothing for a stream of no records, and that must not come back as one empty record.
  if (framing !== 'none' && framing !== 'auto' && data === undefined && input.peek(1).length === 0) {
    notice(`${input.name} is empty, so there are no records; -d '' gives one empty message`);
    return writeMessages(options, []);
  }
  if (data === undefined && input.peek(1).length === 0)
    notice(`${input.name} is empty, which is a message with no fields`);
  const orNone = () => {
    throw new TfwireError('input', `${input.name} holds no JSON`, { hint: 'an empty message is {}' });
  };
  const messages = describedMessages(input, type, { ...parsing, readTensor: await tensorReaderFor(input) });
  return writeMessages(options, atLeastOne(messages, orNone));
}

/** Loads the code for tensors only if the input may be what `decode --tensors values` prints. */
async function tensorReaderFor(input: ByteSource): Promise<ParseOptions['readTensor']> {
  if (detectFormat(input) !== 'json') return undefined;
  const head = input.peek(1);
  if (head.length === input.size && !head.includes('"values"')) return undefined;
  const { tensorFromJson } = await import('../../tensor/formats/json/read-json.ts');
  const { encodeTensor } = await import('../../tensor/formats/tensor-proto/tensor-proto.ts');
  return (json) => encodeTensor(tensorFromJson(JSON.parse(json)));
}

async function encodeAndSet(
  type: MessageType,
  file: string | undefined,
  changes: readonly Change[],
  parsing: ParseOptions,
  options: EncodeOptions,
): Promise<void> {
  const { compileChanges } = await import('../../proto/edit/changes.ts');
  const { optionalStandardInput } = await import('../io/optional-input.ts');
  const partial = { ...parsing, isPartial: true };
  const editor = compileChanges(type, changes, partial);
  const isNamed = file !== undefined || options.data !== undefined;
  const piped = isNamed ? undefined : await optionalStandardInput(START_EMPTY);
  const input = piped ?? openInput(file, isNamed ? options.data : '');
  const readTensor = await tensorReaderFor(input);

  function* batches(): Generator<Uint8Array[]> {
    const messages = describedMessages(input, type, { ...partial, readTensor });
    for (const batch of atLeastOne(messages, () => new Uint8Array())) yield batch.map((bytes) => editor.apply(bytes));
    reportUnused(editor);
  }
  await writeMessages(options, batches()).catch((error: unknown) => {
    if (!(piped && error instanceof TfwireError && error.kind === 'input')) throw error;
    // Inside a `while read` loop, what was read is the rest of the loop's lines.
    const hint = [error.hint, `--set changes the message on standard input; ${START_EMPTY}`].filter(Boolean).join('\n');
    throw new TfwireError('input', error.message, { hint, cause: error });
  });
}

function* atLeastOne(batches: Iterable<Uint8Array[]>, orElse: () => Uint8Array): Generator<Uint8Array[]> {
  let count = 0;
  for (const batch of batches) {
    count += batch.length;
    yield batch;
  }
  if (count === 0) yield [orElse()];
}

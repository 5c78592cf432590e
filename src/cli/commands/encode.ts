import { Option } from 'commander';
import { TfwireError } from '../../base/error.ts';
import { SOURCE_FORMATS, type SourceFormat } from '../../proto/encode/outline.ts';
import type { ParseOptions } from '../../proto/encode/parse-message.ts';
import { parseStream } from '../../proto/encode/parse-stream.ts';
import type { Edit } from '../../proto/encode/set-field.ts';
import type { MessageType } from '../../schema/message-type.ts';
import { TfwireCommand } from '../command.ts';
import { awaitStandardInput, type Input, openInput } from '../io/input.ts';
import { notice } from '../io/notice.ts';
import { isTerminal, STDIN } from '../io/terminal.ts';
import { addOutputOptions, type OutputOptions, writeMessages } from '../options/output.ts';
import { addSchemaOptions, loadSchema, type SchemaOptions } from '../options/schema.ts';
import { repeated } from '../options/values.ts';

interface EncodeOptions extends OutputOptions, SchemaOptions {
  data?: string;
  set?: string[];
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

--set changes one field of each message. With no file and standard input on a terminal, it starts from an empty message; -d '' does the same in a script.`,
    )
    .argument('<type>', 'message type, such as Operation or tensorflow.Event')
    .argument('[file]', 'file to read (default: standard input)')
    .option('-d, --data <text>', 'take the input from this text instead of a file')
    .option('--set <path=value>', 'set a field, such as worker_log[0].step=3 (repeatable)', repeated(String))
    .addOption(new Option('--from <format>', 'what the input is (default: by its start)').choices(SOURCE_FORMATS))
    .option('--discard-unknown', 'skip fields that the type has no name for');
  return addSchemaOptions(addOutputOptions(command))
    .examples(
      {
        about: 'Write a heartbeat request as hex',
        run: "tfwire encode WorkerHeartbeatRequest -d 'watchdog_config { timeout_ms: 60000 }' --to hex",
      },
      {
        about: 'Change one field of some bytes',
        run: 'tfwire decode WorkerHeartbeatResponse -d 0801 --format text |\n  tfwire encode WorkerHeartbeatResponse --set hostname=tpu-0 --to base64',
      },
      {
        about: 'Write an event file from JSON lines',
        run: `echo '{"step":1} {"step":2}' | tfwire encode Event --framing tfrecord -o events`,
      },
    )
    .action(encode);
}

async function encode(typeName: string, file: string | undefined, options: EncodeOptions): Promise<void> {
  const { set, data, framing = 'none' } = options;
  const schema = await loadSchema(options);
  const type = schema.findType(typeName);
  const reserved = new Set<string>();
  const onReserved = (name: string) => {
    if (reserved.size < reserved.add(name).size) notice(`skipped ${name}, which is a reserved field name`);
  };
  const parsing = { schema, onReserved, format: options.from, discardUnknown: options.discardUnknown };
  const edit = set && (await import('../../proto/encode/set-field.ts')).compileSets(type, set, parsing);

  const mayMeanNoInput = set !== undefined && file === undefined && data === undefined;
  const input = mayMeanNoInput ? await inputToSet() : openInput(file, data);
  const isFramed = framing !== 'none' && framing !== 'auto';
  // `decode` prints nothing for a stream of no records, and that must not come back as one empty record.
  if (isFramed && !set && data === undefined && input.peek(1).length === 0) {
    notice(`${input.name} is empty, so there are no records; -d '' gives one empty message`);
    return writeMessages(options, []);
  }
  try {
    await writeMessages(options, messagesOf(type, input, { ...parsing, isPartial: Boolean(set) }, edit));
  } catch (error) {
    if (!(mayMeanNoInput && error instanceof TfwireError && error.kind === 'input' && input.peek(0).length > 0))
      throw error;
    // Inside a `while read` loop, what was read is the rest of the loop's lines.
    const hint = [error.hint, `--set changes the message on standard input; ${START_EMPTY}`].filter(Boolean).join('\n');
    throw new TfwireError('input', error.message, { hint, cause: error });
  }
}

async function inputToSet(): Promise<Input> {
  if (isTerminal(STDIN)) return openInput(undefined, '');
  return awaitStandardInput(`waiting for a message on standard input; ${START_EMPTY}`);
}

function* messagesOf(type: MessageType, input: Input, options: ParseOptions, edit?: Edit): Generator<Uint8Array[]> {
  let count = 0;
  try {
    for (const batch of parseStream(type, input, options)) {
      count += batch.length;
      yield edit ? batch.map(edit) : batch;
    }
  } catch (error) {
    throw error instanceof TfwireError && error.kind === 'input' ? error.at(input.name) : error;
  }
  if (count > 0) return;
  if (!edit) throw new TfwireError('input', `${input.name} holds no JSON`, { hint: 'an empty message is {}' });
  yield [edit(new Uint8Array())];
}

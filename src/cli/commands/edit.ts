import { statSync } from 'node:fs';
import { Option } from 'commander';
import { bufferView } from '../../base/bytes.ts';
import { TfwireError, within } from '../../base/error.ts';
import {
  checkRecord,
  type Envelope,
  type MessageInput,
  type MessageRecord,
  openMessages,
  placeOf,
} from '../../input/messages.ts';
import { OUTPUT_FORMS } from '../../input/pasted/spell.ts';
import { areUntyped, type Change, compileChanges, type Editor } from '../../proto/edit/changes.ts';
import { editText } from '../../proto/edit/text-editor.ts';
import { SOURCE_FORMATS } from '../../proto/encode/source-format.ts';
import type { Schema } from '../../schema/lookup.ts';
import { TfwireCommand } from '../command.ts';
import { openInput } from '../io/input.ts';
import { notice } from '../io/notice.ts';
import { withOutput } from '../io/output.ts';
import { addChangeOptions, reportUnused } from '../options/changes.ts';
import { addInputOptions, type InputOptions, splitTypeArgument } from '../options/input.ts';
import { BINARY_HINT } from '../options/output.ts';
import { addSchemaOptions, loadSchema, type SchemaOptions } from '../options/schema.ts';
import { once, printed, writeBytes, writeChunks } from './edit/answer.ts';

interface EditOptions extends InputOptions, SchemaOptions {
  to?: Envelope['form'];
  output?: string;
}

export function editCommand(): TfwireCommand {
  const command = new TfwireCommand('edit')
    .summary('change fields of a message, and leave the rest as it is')
    .description(
      `Set or remove fields of each message in the input. Only those fields and the lengths around them change. The answer has the form, framing and compression of the input, and text format keeps its comments.

A path is as for decode --field. Paths of field numbers need no type. A value is text format, but a string needs no quotes. Changes are made in the order given.

The input is left as it is, unless -o names it.`,
    )
    .argument('[type]', 'message type (default: none for field numbers, else the best fit)')
    .argument('[file]', 'file to read (default: standard input)');
  const changes = addChangeOptions(command, ['set', 'unset']);
  addInputOptions(command)
    .addOption(
      new Option('--to <form>', 'how to write the answer (default: as the input)').choices([
        ...OUTPUT_FORMS,
        ...SOURCE_FORMATS,
      ]),
    )
    .option('-o, --output <path>', 'write to this file, whole or not at all');
  return addSchemaOptions(command)
    .examples(
      {
        about: 'Change one field',
        run: 'tfwire edit WorkerHeartbeatRequest -d 0802120408e0d403 --set watchdog_config.timeout_ms=500',
      },
      { about: 'Do the same with no type', run: 'tfwire edit -d 0802120408e0d403 --set 2.1=500' },
      {
        about: 'Remove a field from every item of a list',
        run: `tfwire edit GraphDef -d 'node { name: "a" device: "/cpu:0" }' --unset node.device`,
      },
    )
    .action((first: string | undefined, second: string | undefined, options: EditOptions) =>
      edit(
        [first, second].filter((each) => each !== undefined),
        changes,
        options,
      ),
    );
}

async function edit(args: readonly string[], changes: readonly Change[], options: EditOptions): Promise<void> {
  if (changes.length === 0)
    throw new TfwireError('usage', 'nothing to change', { hint: 'add --set PATH=VALUE or --unset PATH' });
  const schema = await loadSchema(options);
  const { type: given, paths } = splitTypeArgument(args, schema);
  const [file, extra] = paths;
  if (extra !== undefined) throw new TfwireError('usage', `${file} is no type, and edit takes one file`);
  // With a type, a mistake in the changes shows before any input is waited for.
  const early = given && compileChanges(given, changes, { schema });
  const findType = areUntyped(changes) && options.to !== 'json' ? 'never' : 'required';
  const input = await openMessages(openInput(file, options.data), {
    ...options,
    type: given,
    schema,
    findType,
    notify: notice,
  });
  const { type, isStream } = input;
  const editor = early ?? compileChanges(type, changes, { schema });
  const envelope = answerFor(input, options.to);
  const { form, compression } = envelope;
  if (hasSurroundings(input) && isSameFile(file, options.output)) {
    throw new TfwireError('usage', `${file} holds more than its messages, and -o would lose the rest`, {
      hint: 'write to another file',
    });
  }
  const isDescribed = form === 'text' || form === 'json';
  const isBinary = form === 'binary' || (isDescribed && compression !== undefined);

  await withOutput({ path: options.output, binaryHint: isBinary ? BINARY_HINT : undefined }, (output) => {
    if (!isDescribed) return writeBytes(output, envelope, edited(input, editor, schema));
    const original = form === input.envelope.form ? input.readText?.() : undefined;
    if (original && form === 'text') {
      const text = within(input.name, () => editText(type, original, editor, schema));
      reportUnused(editor);
      const lacksLineEnd = options.data !== undefined && text.at(-1) !== 0x0a;
      return writeChunks(output, envelope, once(lacksLineEnd ? Buffer.concat([text, Buffer.from('\n')]) : text));
    }
    const protoNames = original !== undefined && hasProtoNames(original);
    return writeChunks(
      output,
      envelope,
      printed(type, { format: form, schema, protoNames }, isStream, edited(input, editor, schema)),
    );
  });
}

/** Another form is asked for to be read or pasted, so only binary stays compressed. */
function answerFor({ envelope, isStream }: MessageInput, to: Envelope['form'] = envelope.form): Envelope {
  if (to === 'binary' && isStream && envelope.framing === 'none') {
    throw new TfwireError(
      'usage',
      'the input holds several messages and no framing, so binary cannot keep them apart',
      {
        hint: 'pipe --to text into `tfwire encode TYPE --framing tfrecord`',
      },
    );
  }
  return {
    ...envelope,
    form: to,
    compression: to === envelope.form || to === 'binary' ? envelope.compression : undefined,
  };
}

async function* edited(input: MessageInput, editor: Editor, schema: Schema): AsyncGenerator<MessageRecord[]> {
  for await (const batch of input.batches) {
    const records = batch.map((record) => {
      checkRecord(input.type, record, schema);
      try {
        return { ...record, bytes: bufferView(editor.apply(record.bytes)) };
      } catch (error) {
        throw error instanceof TfwireError && input.isStream ? error.at(placeOf(record)) : error;
      }
    });
    if (!input.isStream) reportUnused(editor);
    yield records;
  }
  if (input.isStream) reportUnused(editor);
}

/** Whether JSON goes by the names in the .proto file. A map's keys may have underscores in either case. */
function hasProtoNames(json: Buffer): boolean {
  const opening = json.toString('latin1', 0, 2 ** 16);
  return /"\w+_\w+"\s*:/.test(opening) && !/"[a-z]+[A-Z]\w*"\s*:/.test(opening);
}

function hasSurroundings({ envelope, readText }: MessageInput): boolean {
  return (envelope.form === 'text' || envelope.form === 'json') && !readText;
}

function isSameFile(a: string | undefined, b: string | undefined): boolean {
  const [first, second] = [a, b].map((path) =>
    path === undefined ? undefined : statSync(path, { throwIfNoEntry: false }),
  );
  return first !== undefined && first.dev === second?.dev && first.ino === second.ino;
}

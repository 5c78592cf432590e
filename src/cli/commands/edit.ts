import { statSync } from 'node:fs';
import { Option } from 'commander';
import { TfwireError } from '../../base/error.ts';
import { type Envelope, type MessageInput, openMessages } from '../../input/messages.ts';
import { OUTPUT_FORMS } from '../../input/pasted/spell.ts';
import { areUntyped, type Change, compileChanges } from '../../proto/edit/changes.ts';
import { SOURCE_FORMATS } from '../../proto/encode/source-format.ts';
import { loadSchema, type SchemaOptions } from '../../schema/load.ts';
import { TfwireCommand } from '../command.ts';
import { openInput } from '../io/input.ts';
import { notice } from '../io/notice.ts';
import { withOutput } from '../io/output.ts';
import { addChangeOptions } from '../options/changes.ts';
import { addInputOptions, type InputOptions, splitTypeArgument } from '../options/input.ts';
import { BINARY_HINT } from '../options/output.ts';
import { addSchemaOptions } from '../options/schema.ts';
import { writeEdited } from './edit/answer.ts';

interface EditOptions extends InputOptions, SchemaOptions {
  to?: Envelope['form'];
  output?: string;
}

export function editCommand(): TfwireCommand {
  const command = new TfwireCommand('edit')
    .summary('change fields of a message, and leave the rest as it is')
    .description(
      `Set or remove fields of each message in the input. Only those fields and the lengths around them change. The answer has the form, framing and compression of the input, and text format and JSON keep their layout.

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
  const { type } = input;
  const editor = early ?? compileChanges(type, changes, { schema });
  const envelope = answerFor(input, options.to);
  const { form, compression } = envelope;
  const isBinary = form === 'binary' || ((form === 'text' || form === 'json') && compression !== undefined);

  await withOutput({ path: options.output, binaryHint: isBinary ? BINARY_HINT : undefined }, async (output) => {
    await writeEdited(output, { input, editor, envelope, schema, endsLine: options.data !== undefined });
    // The file is replaced only after this, and some surroundings show only at the end of the input.
    if (input.envelope.hasSurroundings && isSameFile(file, options.output)) {
      throw new TfwireError('usage', `${file} holds more than its messages, and -o would lose the rest`, {
        hint: 'write to another file',
      });
    }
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

function isSameFile(a: string | undefined, b: string | undefined): boolean {
  const [first, second] = [a, b].map((path) =>
    path === undefined ? undefined : statSync(path, { throwIfNoEntry: false }),
  );
  return first !== undefined && first.dev === second?.dev && first.ino === second.ino;
}

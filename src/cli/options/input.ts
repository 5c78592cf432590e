import { type Command, Option } from 'commander';
import { type ByteSource, sourceOf } from '../../base/byte-source.ts';
import { bufferView } from '../../base/bytes.ts';
import { TfwireError, within } from '../../base/error.ts';
import { detectLayout, FRAMINGS, type FramingChoice, readRecords } from '../../input/frames/read.ts';
import type { MessageRecord } from '../../input/frames/split.ts';
import { type MessageOptions, type MessageInput as Messages, openMessages as openAll } from '../../input/messages.ts';
import { chooseReading, type Judge, mayBePasted, type Prose, readAs } from '../../input/pasted/choose.ts';
import { judgeFor } from '../../input/pasted/judge.ts';
import { readWholeOrLines } from '../../input/pasted/lines.ts';
import { BYTE_FORMS, type FormChoice } from '../../input/pasted/reading.ts';
import { isInputPath } from '../../input/paths.ts';
import { fitsType } from '../../proto/binary/check.ts';
import type { Schema } from '../../schema/lookup.ts';
import type { MessageType } from '../../schema/message-type.ts';
import { type Input, openInput, openInputs } from '../io/input.ts';
import { notice } from '../io/notice.ts';

export type { MessageRecord };

export interface InputOptions {
  data?: string | undefined;
  from?: FormChoice | undefined;
  framing?: FramingChoice | undefined;
}

export interface InputHooks {
  /** The wanted type, which judges ambiguous pastes. */
  type?: MessageType | undefined;
  /** Claims input by its first 8 bytes or more, as `.npy` is claimed. It then comes whole, as one record. */
  isWhole?: ((head: Buffer) => boolean) | undefined;
  /** Claims text that prints a value rather than its bytes, and gives a message for each value. */
  readValues?: ((text: Buffer) => Uint8Array[] | undefined) | undefined;
  /** Reads text format or JSON, which are otherwise refused. */
  readProse?: ((text: Buffer, format: Prose) => Pick<MessageInput, 'isStream' | 'batches'>) | undefined;
}

export interface MessageInput {
  /** How errors refer to the input. Errors from `batches` already do. */
  readonly name: string;
  /** False when the input is one bare message. */
  readonly isStream: boolean;
  /** Each batch comes as soon as its bytes have. Reading on may block, so write out what is due first. */
  readonly batches: AsyncIterable<readonly MessageRecord[]> | Iterable<readonly MessageRecord[]>;
}

/** Adds `-d`, `--from` and `--framing`. */
export function addInputOptions<C extends Command>(command: C): C {
  return addFormOptions(command.option('-d, --data <text>', 'take the input from this text instead of a file'));
}

/** Adds `--from` and `--framing` alone, for a command with several inputs. */
export function addFormOptions<C extends Command>(command: C): C {
  return command
    .addOption(new Option('--from <form>', 'how the bytes are written').choices(BYTE_FORMS).default('auto'))
    .addOption(
      new Option('--framing <framing>', 'how a stream is cut into messages').choices(FRAMINGS).default('auto'),
    );
}

/** Splits `[TYPE] [PATH]...`: the first argument is TYPE if it names a type, and otherwise a path. */
export function splitTypeArgument(
  args: readonly string[],
  schema: Schema,
): { type: MessageType | undefined; paths: readonly string[] } {
  const [first, ...rest] = args;
  const untyped = { type: undefined, paths: args };
  // A type URL has a slash too, but `logs/event` is not Event.
  if (first === undefined || first === '-' || /[/\\](?![\w.]*\.[A-Z]\w*$)/.test(first)) return untyped;
  try {
    return { type: schema.findType(first), paths: rest };
  } catch (error) {
    // A file that is missing is better reported as that than as an unknown type.
    if (isInputPath(first) || /\.[a-z\d]+$/.test(first)) return untyped;
    throw error;
  }
}

/** The messages at `paths`, on standard input or in `-d`, with notices on stderr. */
export function openMessagesAt(paths: readonly string[], options: InputOptions & MessageOptions): Promise<Messages> {
  return openAll(openInputs(paths, options.data, options.type), { notify: notice, ...options });
}

/** Opens FILE, standard input or `-d`, works out its form and framing, and says on stderr if it was pasted text. */
export function openMessages(file: string | undefined, options: InputOptions, hooks: InputHooks = {}): MessageInput {
  return messagesIn(openInput(file, options.data), options, hooks);
}

/** `openMessages` for an input that is open already. */
export function messagesIn(input: Input, options: InputOptions, hooks: InputHooks): MessageInput {
  const { data, from = 'auto', framing = 'auto' } = options;
  const { name } = input;
  if (from === 'binary' || (from === 'auto' && !mayBePasted(input))) return framed(name, input, framing, hooks);

  const text = input.readAll();
  const { type, isWhole } = hooks;
  const judge: Judge = {
    ...judgeFor(framing, (bytes) => isWhole?.(bytes) || fitsType(type, bytes)),
    isSingular: (number) => type?.fields.find((field) => field.number === number)?.repeated === false,
  };
  const values = from === 'auto' ? within(name, () => hooks.readValues?.(text)) : undefined;
  if (values) {
    notice(`read ${name} as printed values`);
    return { name, isStream: values.length > 1, batches: [listRecords(values)] };
  }
  const read = (value: Buffer, isLine: boolean) =>
    from === 'auto' ? chooseReading(value, judge, isLine || data !== undefined) : readAs(value, from, judge);
  const reading = within(name, () => (framing === 'auto' ? readWholeOrLines(text, read, judge) : read(text, false)));
  if (typeof reading === 'string') {
    if (!hooks.readProse) throw proseGiven(name, reading);
    const { isStream, batches } = within(name, () => hooks.readProse!(text, reading));
    return { name, isStream, batches: named(name, batches) };
  }
  if (from === 'auto' && reading.form !== 'binary') notice(`read ${name} as ${reading.title}`);
  if (reading.parts.length > 1) return { name, isStream: true, batches: [listRecords(reading.parts)] };
  return framed(name, sourceOf(reading.parts[0]!), framing, hooks);
}

/** The place of a record in an error: the input's name, with the record's number and offset in a stream. */
export function placeOf({ name, isStream }: MessageInput, { number, offset }: MessageRecord): string {
  return isStream ? `${name}: record ${number} at byte ${offset}` : name;
}

function framed(name: string, source: ByteSource, choice: FramingChoice, { isWhole }: InputHooks): MessageInput {
  const layout = isWhole?.(source.peek(8)) ? ({ framing: 'none' } as const) : detectLayout(source, choice);
  const onTrailers = (text: string) => notice(`gRPC trailers: ${text.trim().split(/\r?\n/).join(', ')}`);
  return { name, isStream: layout.framing !== 'none', batches: named(name, readRecords(source, layout, onTrailers)) };
}

/** Puts the input's name on errors from `batches`. */
export async function* named(name: string, batches: MessageInput['batches']): AsyncGenerator<readonly MessageRecord[]> {
  try {
    yield* batches;
  } catch (error) {
    const needsName = error instanceof TfwireError && error.kind === 'input' && !error.message.startsWith(name);
    throw needsName ? error.at(name) : error;
  }
}

/** Numbers messages that came in no frames, as if they lay end to end. */
export function listRecords(messages: readonly Uint8Array[]): MessageRecord[] {
  let end = 0;
  return messages.map((message, index) => {
    const bytes = bufferView(message);
    const offset = end;
    end += bytes.length;
    return { bytes, source: { name: '', isStream: false }, number: index + 1, offset, payloadOffset: offset };
  });
}

function proseGiven(name: string, format: Prose): TfwireError {
  const what = format === 'json' ? 'JSON' : 'text format';
  return new TfwireError('input', `${name} looks like ${what}, not the bytes of a message`, {
    hint: `\`tfwire encode TYPE\` turns ${what} into bytes; --from binary reads it as it is`,
  });
}

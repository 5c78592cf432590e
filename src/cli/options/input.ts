import { type Command, Option } from 'commander';
import { FRAMINGS, type FramingChoice } from '../../input/frames/read.ts';
import { type MessageInput, type MessageOptions, openMessages } from '../../input/messages.ts';
import { BYTE_FORMS, type FormChoice } from '../../input/pasted/reading.ts';
import { isInputPath } from '../../input/paths.ts';
import type { Schema } from '../../schema/lookup.ts';
import type { MessageType } from '../../schema/message-type.ts';
import { openInputs } from '../io/input.ts';
import { notice } from '../io/notice.ts';

const FILE_NAME = /tfevents|\.(?:pb|(?:bin|txt)pb|pbtxt|tfrecords?|meta|jsonl?|txt|log|hex|bin|dat|gz|npy|\d+)$/;

export interface InputOptions {
  data?: string | undefined;
  from?: FormChoice | 'text' | 'json' | undefined;
  framing?: FramingChoice | undefined;
}

/** Adds `-d`, `--from` and `--framing`. */
export function addInputOptions<C extends Command>(command: C): C {
  return addFormOptions(command.option('-d, --data <text>', 'take the input from this text instead of a file'));
}

/** Adds `--from` and `--framing` alone, for a command with several inputs. */
export function addFormOptions<C extends Command>(command: C): C {
  return command
    .addOption(
      new Option('--from <form>', 'how the input is written').choices([...BYTE_FORMS, 'text', 'json']).default('auto'),
    )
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
    if (isInputPath(first) || FILE_NAME.test(first)) return untyped;
    throw error;
  }
}

/** The messages at `paths`, on standard input or in `-d`, with notices on stderr. */
export function openMessagesAt(
  paths: readonly string[],
  options: InputOptions & MessageOptions,
): Promise<MessageInput> {
  return openMessages(openInputs(paths, options.data, options.type), { notify: notice, ...options });
}

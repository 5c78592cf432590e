import { TfwireError } from '../../base/error.ts';
import { inputsAt } from '../../input/paths.ts';
import { fileInput, type Input, inputOf, standardInput } from '../../input/source.ts';
import type { MessageType } from '../../schema/message-type.ts';
import { isTerminal, STDIN } from './terminal.ts';

/** A file, standard input or the text of `-d`. */
export function openInput(file: string | undefined, data?: string): Input {
  if (data !== undefined) {
    if (file !== undefined) throw new TfwireError('usage', `both a file (${file}) and -d were given; give one`);
    return inputOf('-d', data);
  }
  if (file !== undefined && file !== '-') return fileInput(file);
  refuseTerminalInput();
  return standardInput();
}

/** Like `openInput`, for any number of files and directories of messages. */
export function openInputs(paths: readonly string[], data?: string, type?: MessageType): Input[] {
  if (paths.length === 0 || data !== undefined) return [openInput(paths[0], data)];
  if (paths.includes('-')) refuseTerminalInput();
  return inputsAt(paths, type);
}

export function refuseTerminalInput(): void {
  if (!isTerminal(STDIN)) return;
  throw new TfwireError('usage', 'no input', { hint: 'name a file, pipe something in, or paste it after -d' });
}

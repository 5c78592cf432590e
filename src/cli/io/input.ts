import { readSomeLater } from '../../base/descriptor.ts';
import { fileError, TfwireError } from '../../base/error.ts';
import { inputsAt } from '../../input/paths.ts';
import { CHUNK_BYTES, fileInput, type Input, inputOf, standardInput } from '../../input/source.ts';
import type { MessageType } from '../../schema/message-type.ts';
import { notice } from './notice.ts';
import { isTerminal, STDIN } from './terminal.ts';

export { type Input, inputOf };

export const PATIENCE_MS = 1000;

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

/**
 * Standard input, once something has come on it or it has ended. A script may leave it open and never write to it,
 * which looks just like a slow producer, so `waiting` is said after a while.
 */
export async function awaitStandardInput(waiting: string): Promise<Input> {
  const timer = setTimeout(() => notice(waiting), PATIENCE_MS);
  const first = Buffer.allocUnsafe(CHUNK_BYTES);
  const length = await readSomeLater(STDIN, first).catch((error: unknown) => {
    throw fileError('read', 'stdin', error);
  });
  clearTimeout(timer);
  return standardInput(first.subarray(0, length));
}

import { fstatSync } from 'node:fs';
import { buffer } from 'node:stream/consumers';
import { readSomeLater } from '../../base/descriptor.ts';
import { fileError } from '../../base/error.ts';
import { CHUNK_BYTES, type Input, inputOf, standardInput } from '../../input/source.ts';
import { notice } from './notice.ts';
import { STDIN } from './terminal.ts';

const PATIENCE_MS = 1000;
const SOCKET_PATIENCE_MS = 4000;

/** Standard input if it holds something, for a command that also makes sense without. `wayOut` says how to go without. */
export async function optionalStandardInput(wayOut = 'to go on without, add </dev/null'): Promise<Input | undefined> {
  const stats = fstatSync(STDIN);
  // A terminal, or /dev/null.
  if (stats.isCharacterDevice()) return undefined;
  const waiting = `waiting for standard input; ${wayOut}`;
  const input = await (stats.isSocket() ? socketInput(waiting) : awaitStandardInput(waiting));
  return input?.peek(1).length ? input : undefined;
}

/**
 * Standard input, once something has come on it or it has ended. A script may leave it open and never write to it,
 * which looks just like a slow producer, so `waiting` is said after a while.
 */
async function awaitStandardInput(waiting: string): Promise<Input> {
  const timer = setTimeout(() => notice(waiting), PATIENCE_MS);
  const first = Buffer.allocUnsafe(CHUNK_BYTES);
  const length = await readSomeLater(STDIN, first).catch((error: unknown) => {
    throw fileError('read', 'stdin', error);
  });
  clearTimeout(timer);
  return standardInput(first.subarray(0, length));
}

/** A shell's pipe ends with its writer, but Node gives each child a socket that it leaves open. */
async function socketInput(waiting: string): Promise<Input | undefined> {
  const timers = [setTimeout(() => notice(waiting), PATIENCE_MS)];
  const hasNews = await new Promise<boolean>((resolve) => {
    timers.push(setTimeout(resolve, SOCKET_PATIENCE_MS, false));
    process.stdin.once('readable', () => resolve(true));
  });
  for (const timer of timers) clearTimeout(timer);
  if (hasNews) return inputOf('stdin', await buffer(process.stdin));
  process.stdin.destroy();
  notice('nothing came on standard input; give - to wait for it');
  return undefined;
}

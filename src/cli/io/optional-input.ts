import { once } from 'node:events';
import { fstatSync } from 'node:fs';
import { buffer } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { awaitStandardInput, type Input, inputOf, PATIENCE_MS } from './input.ts';
import { notice } from './notice.ts';
import { STDIN } from './terminal.ts';

/** Standard input if it holds something, for a command that also makes sense without. */
export async function optionalStandardInput(): Promise<Input | undefined> {
  const stats = fstatSync(STDIN);
  // A terminal, or /dev/null.
  if (stats.isCharacterDevice()) return undefined;
  const input = stats.isSocket()
    ? await socketInput()
    : await awaitStandardInput('waiting for standard input; to go on without, add </dev/null');
  return input?.peek(1).length ? input : undefined;
}

/** A shell's pipe ends with its writer, but Node gives each child a socket that it leaves open. */
async function socketInput(): Promise<Input | undefined> {
  const hasNews = await Promise.race([once(process.stdin, 'readable'), sleep(PATIENCE_MS)]);
  if (hasNews) return inputOf('stdin', await buffer(process.stdin));
  notice('nothing came on standard input; give - to wait for it');
  return undefined;
}

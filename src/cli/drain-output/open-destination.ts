import { constants, fstatSync, openSync, statSync } from 'node:fs';
import { Socket } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileError, systemCode, TfwireError } from '../../base/error.ts';
import { isTerminal, STDOUT } from '../io/terminal.ts';
import type { Destination } from './destination.ts';
import { FileDestination } from './file-destination.ts';
import { PipeDestination } from './pipe-destination.ts';
import { TerminalDestination } from './terminal-destination.ts';

const READER_POLL_MS = 20;

export function openStandardOutput(): Destination {
  if (isTerminal(STDOUT)) return new TerminalDestination();
  const name = 'standard output';
  return isPipe(STDOUT) ? new PipeDestination(name, STDOUT, process.stdout) : new FileDestination(name, STDOUT);
}

/** Refuses a file that has anything in it: drained items exist nowhere else. */
export async function openPath(path: string, signal: AbortSignal): Promise<Destination> {
  const fd = await openToAppend(path, signal).catch((error: unknown) => {
    throw fileError('write', path, error);
  });
  if (isPipe(fd)) return new PipeDestination(path, fd, new Socket({ fd, readable: false }));
  const stats = fstatSync(fd);
  if (stats.isFile() && stats.size > 0) {
    throw new TfwireError('io', `${path} already exists, and a drain never overwrites a file`, {
      hint: "give -o a new name, or add to this file with the shell's >>",
    });
  }
  return stats.isFile() ? FileDestination.guarded(path, fd) : new FileDestination(path, fd);
}

/** A plain open of a FIFO blocks until it has a reader, and we would be deaf to Ctrl-C meanwhile. */
async function openToAppend(path: string, signal: AbortSignal): Promise<number> {
  if (!statSync(path, { throwIfNoEntry: false })?.isFIFO()) return openSync(path, 'a');
  for (;;) {
    try {
      return openSync(path, constants.O_WRONLY | constants.O_NONBLOCK);
    } catch (error) {
      if (systemCode(error) !== 'ENXIO') throw error;
      await sleep(READER_POLL_MS, undefined, { signal });
    }
  }
}

function isPipe(fd: number): boolean {
  const stats = fstatSync(fd);
  return stats.isFIFO() || stats.isSocket();
}

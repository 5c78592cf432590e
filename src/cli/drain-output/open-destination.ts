import { fstatSync, openSync } from 'node:fs';
import { Socket } from 'node:net';
import { fileError, TfwireError } from '../../common/error.ts';
import { isTerminal, STDOUT } from '../io/terminal.ts';
import type { Destination } from './destination.ts';
import { FileDestination } from './file-destination.ts';
import { PipeDestination } from './pipe-destination.ts';
import { TailGuard } from './tail-guard.ts';
import { TerminalDestination } from './terminal-destination.ts';

export function openStandardOutput(): Destination {
  if (isTerminal(STDOUT)) return new TerminalDestination();
  const name = 'standard output';
  return isPipe(STDOUT) ? new PipeDestination(name, STDOUT, process.stdout) : new FileDestination(name, STDOUT);
}

/** Refuses a file that has anything in it: drained items exist nowhere else. */
export function openPath(path: string): Destination {
  let fd: number;
  try {
    fd = openSync(path, 'a');
  } catch (error) {
    throw fileError('write', path, error);
  }
  if (isPipe(fd)) return new PipeDestination(path, fd, new Socket({ fd, readable: false }));
  const stats = fstatSync(fd);
  if (stats.isFile() && stats.size > 0) {
    throw new TfwireError('io', `${path} already exists, and a drain never overwrites a file`, {
      hint: "give -o a new name, or add to this file with the shell's >>",
    });
  }
  return new FileDestination(path, fd, stats.isFile() ? new TailGuard(fd) : undefined);
}

function isPipe(fd: number): boolean {
  const stats = fstatSync(fd);
  return stats.isFIFO() || stats.isSocket();
}

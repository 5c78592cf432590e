import { openSync, statSync } from 'node:fs';
import type { Sink } from '../../base/bytes.ts';
import { writeFully } from '../../base/descriptor.ts';
import { fileError, onFile, systemCode, TfwireError } from '../../base/error.ts';
import type { Palette } from '../../base/palette.ts';
import { ClosedPipe } from '../exit.ts';
import { replaceFile } from './replace-file.ts';
import { fileColors, isTerminal, paletteFor, STDERR, STDOUT } from './terminal.ts';

export interface Output extends Sink {
  readonly palette: Palette;
}

export interface OutputRequest {
  /** The value of `-o`. Absent or `-` is standard output. */
  path?: string | undefined;
  /** Set when the output is binary: what to suggest instead of writing it to a terminal. */
  binaryHint?: string | undefined;
}

/** Standard output, unbuffered. A closed pipe ends the command quietly. */
export function standardOutput(): Output {
  return outputTo(STDOUT, 'standard output');
}

export function refuseBinaryOnTerminal(hint: string): void {
  if (isTerminal(STDOUT)) throw new TfwireError('usage', 'refusing to write binary data to a terminal', { hint });
}

/** The descriptor that `-o` names, as in /dev/stdout. The file behind it is the shell's, and must not be replaced. */
export function descriptorNamed(path: string | undefined): number | undefined {
  if (path === undefined || path === '-' || path === '/dev/stdout') return STDOUT;
  const [, fd] = /^\/(?:dev|proc\/self)\/fd\/(\d{1,9})$/.exec(path) ?? [];
  return path === '/dev/stderr' ? STDERR : fd === undefined ? undefined : Number(fd);
}

/** Gives `produce` somewhere to write. A file is replaced only once `produce` has succeeded. */
export async function withOutput(
  { path, binaryHint }: OutputRequest,
  produce: (output: Output) => void | Promise<void>,
): Promise<void> {
  const inherited = descriptorNamed(path);
  if (path === undefined || inherited === STDOUT) {
    if (binaryHint) refuseBinaryOnTerminal(binaryHint);
    return produce(standardOutput());
  }
  if (inherited !== undefined) return produce(onFile('write', path, () => outputTo(inherited, path)));
  const existing = onFile('write', path, () => statSync(path, { throwIfNoEntry: false }));
  // A device or a pipe cannot be replaced.
  if (existing && !existing.isFile()) {
    const fd = onFile('write', path, () => openSync(path, 'w'));
    return produce(outputTo(fd, path));
  }
  return replaceFile(path, existing, ({ write }) => produce({ palette: fileColors(), write }));
}

/** What a failed write ends the command with: nothing to say for a closed pipe, and otherwise an error. */
function writeFailure(name: string, error: unknown): Error {
  return systemCode(error) === 'EPIPE' ? new ClosedPipe() : fileError('write', name, error);
}

function outputTo(fd: number, name: string): Output {
  return {
    palette: paletteFor(fd),
    write(data) {
      try {
        writeFully(fd, data);
      } catch (error) {
        throw writeFailure(name, error);
      }
    },
  };
}

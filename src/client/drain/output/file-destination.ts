import { type ChildProcess, spawn } from 'node:child_process';
import { closeSync, constants, fstatSync, ftruncateSync, openSync, realpathSync, statSync, writeSync } from 'node:fs';
import { Socket } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileError, onFile, systemCode, TfwireError } from '../../../base/error.ts';
import type { Destination, WriteResult } from './destination.ts';
import { PipeDestination } from './pipe-destination.ts';

const READER_POLL_MS = 20;

/** A regular file or a device such as /dev/null, whose writes finish without waiting for another program. */
export class FileDestination implements Destination {
  readonly groupBytes = 256 * 1024;

  constructor(
    readonly name: string,
    protected readonly fd: number,
  ) {}

  write(data: Uint8Array): WriteResult {
    let bytes = 0;
    try {
      // A file that fills up takes part of a write, and fails only the next.
      while (bytes < data.length) bytes += writeSync(this.fd, data, bytes);
      return { bytes };
    } catch (error) {
      return { bytes, error };
    }
  }

  takeBack(bytes: number): void {
    const stats = fstatSync(this.fd);
    if (stats.isFile()) ftruncateSync(this.fd, stats.size - bytes);
  }
}

/** A file that was empty and is this drain's alone, so that it need never be left with half an item. */
class OwnFile extends FileDestination {
  private readonly realPath = realpathSync(this.name);
  /** The size at which we left the file. */
  private size = 0;

  constructor(
    path: string,
    fd: number,
    private readonly trimmer: Trimmer,
  ) {
    super(path, fd);
  }

  /** Another drain may have taken the same file while it was still empty. */
  begin(): Promise<void> {
    const { size } = fstatSync(this.fd);
    if (size <= this.size) return this.trimmer.arm(this.realPath, size);
    throw new TfwireError('io', `another program is writing to ${this.name}`, { hint: 'give each drain its own -o' });
  }

  commit(): Promise<void> {
    this.size = fstatSync(this.fd).size;
    return this.trimmer.disarm();
  }

  close(): void {
    closeSync(this.fd);
  }
}

/** Cuts the file named in the last line of its input to the size named there. The path stays data throughout. */
const TRIM_SCRIPT = `last=$(tail -n 1); [ -f "\${last#* }" ] && dd if=/dev/null of="\${last#* }" bs=1 seek="\${last%% *}"`;

/**
 * SIGKILL can end a write part way, and nothing in this process runs afterwards. A file that others read as it grows
 * cannot be written as a draft, so one small shell waits for this process to end and undoes any write under way.
 * Where there is no shell, nothing is undone.
 */
export class Trimmer {
  private shell: ChildProcess | undefined;

  arm(path: string, size: number): Promise<void> {
    return this.tell(path.includes('\n') ? '' : `${size} ${path}`);
  }

  disarm(): Promise<void> {
    return this.tell('');
  }

  close(): void {
    this.shell?.stdin?.end();
  }

  private tell(line: string): Promise<void> {
    if (!this.shell) {
      this.shell = spawn('/bin/sh', ['-c', TRIM_SCRIPT], { stdio: ['pipe', 'ignore', 'ignore'], detached: true });
      this.shell.on('error', () => {}).stdin?.on('error', () => {});
    }
    const { stdin } = this.shell;
    return new Promise((resolve) => (stdin ? stdin.write(`${line}\n`, () => resolve()) : resolve()));
  }
}

/** Drained items exist nowhere else, so a file that has anything in it is never written to. */
export function refuseExisting(path: string): void {
  const stats = onFile('write', path, () => statSync(path, { throwIfNoEntry: false }));
  if (!stats?.isFile() || stats.size === 0) return;
  throw new TfwireError('io', `${path} already exists, and a drain never overwrites a file`, {
    hint: "give -o a new name, or add to this file with the shell's >>",
  });
}

export async function openPath(path: string, trimmer: Trimmer, signal: AbortSignal): Promise<Destination> {
  refuseExisting(path);
  const fd = await openToAppend(path, signal).catch((error: unknown) => {
    throw fileError('write', path, error);
  });
  if (isPipe(fd)) return new PipeDestination(path, fd, new Socket({ fd, readable: false }));
  return fstatSync(fd).isFile() ? new OwnFile(path, fd, trimmer) : new FileDestination(path, fd);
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

export function isPipe(fd: number): boolean {
  const stats = fstatSync(fd);
  return stats.isFIFO() || stats.isSocket();
}

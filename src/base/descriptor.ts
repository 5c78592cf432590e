import { read, readSync, writeSync } from 'node:fs';
import { systemCode } from './error.ts';

/** Node refuses a single read or write of 2 GiB or more. */
const MAX_TRANSFER = 2 ** 30;
const MAX_PAUSE_MS = 10;

/** Blocks until all of `data` is written, which is what carries back-pressure into a synchronous printer. */
export function writeFully(fd: number, data: Uint8Array | string): void {
  const bytes = typeof data === 'string' ? Buffer.from(data) : data;
  if (
    process.platform === 'win32' &&
    (fd === 1 || fd === 2) &&
    (require('node:tty') as typeof import('node:tty')).isatty(fd)
  ) {
    // A console would read raw bytes in its own code page. Node's stream converts them to UTF-16.
    (fd === 1 ? process.stdout : process.stderr).write(Buffer.from(bytes));
    return;
  }
  for (let done = 0; done < bytes.length; ) {
    done += whenReady(() => writeSync(fd, bytes, done, Math.min(MAX_TRANSFER, bytes.length - done)));
  }
}

/** Blocks until some bytes are read. Returns 0 at the end of input. */
export function readSome(fd: number, into: Uint8Array): number {
  return whenReady(() => readSync(fd, into, 0, Math.min(MAX_TRANSFER, into.length), null));
}

/** Like `readSome`, but timers run while it waits. */
export function readSomeLater(fd: number, into: Uint8Array): Promise<number> {
  return new Promise((resolve, reject) => {
    read(fd, into, 0, into.length, null, (error, length) => {
      if (systemCode(error) === 'EAGAIN') setTimeout(() => resolve(readSomeLater(fd, into)), MAX_PAUSE_MS);
      else if (error) reject(error);
      else resolve(length);
    });
  });
}

/** A pipe shared with another process may be non-blocking, and then says EAGAIN instead of waiting. */
function whenReady(transfer: () => number): number {
  for (let pauseMs = 0.05; ; pauseMs = Math.min(pauseMs * 2, MAX_PAUSE_MS)) {
    try {
      return transfer();
    } catch (error) {
      if (systemCode(error) !== 'EAGAIN') throw error;
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, pauseMs);
    }
  }
}

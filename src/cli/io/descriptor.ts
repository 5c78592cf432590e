import { readSync, writeSync } from 'node:fs';
import { systemCode } from '../../common/error.ts';

/** Node refuses a single read or write of 2 GiB or more. */
const MAX_TRANSFER = 2 ** 30;

/** Blocks until all of `data` is written, which is what carries back-pressure into a synchronous printer. */
export function writeFully(fd: number, data: Uint8Array | string): void {
  const bytes = typeof data === 'string' ? Buffer.from(data) : data;
  for (let done = 0; done < bytes.length; ) {
    done += whenReady(() => writeSync(fd, bytes, done, Math.min(MAX_TRANSFER, bytes.length - done)));
  }
}

/** Blocks until some bytes are read. Returns 0 at the end of input. */
export function readSome(fd: number, into: Uint8Array): number {
  return whenReady(() => readSync(fd, into, 0, Math.min(MAX_TRANSFER, into.length), null));
}

/** A pipe shared with another process may be non-blocking, and then says EAGAIN instead of waiting. */
function whenReady(transfer: () => number): number {
  for (let pauseMs = 0.05; ; pauseMs = Math.min(pauseMs * 2, 10)) {
    try {
      return transfer();
    } catch (error) {
      if (systemCode(error) !== 'EAGAIN') throw error;
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, pauseMs);
    }
  }
}

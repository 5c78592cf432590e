import { writeSync } from 'node:fs';
import type { Writable } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import { systemCode } from '../../../base/error.ts';
import type { Destination, WriteResult } from './destination.ts';

/** A write of up to PIPE_BUF bytes goes into a pipe whole or not at all. */
const PIPE_BUF = process.platform === 'linux' ? 4096 : 512;

/** How long a stopped drain waits for the reader to take the rest of an item. */
const FINISH_ITEM_MS = 1000;

/** Never given to the stream, so that a write we have given up on cannot complete an item behind our back. */
const HELD_BACK_BYTES = 8;

/** A pipe or socket. It never blocks the event loop, so a signal is heard while the reader is stalled. */
export class PipeDestination implements Destination {
  readonly groupBytes = PIPE_BUF;

  /** `stream` wraps `fd`, which has made it non-blocking. */
  constructor(
    readonly name: string,
    private readonly fd: number,
    private readonly stream: Writable,
  ) {
    // Each write's callback gets the error too.
    stream.on('error', () => {});
  }

  async write(data: Uint8Array, signal: AbortSignal): Promise<WriteResult> {
    let bytes = 0;
    let pauseMs = 1;
    let giveUpAt = Number.POSITIVE_INFINITY;
    const stillWanted = () => {
      if (signal.aborted) giveUpAt = Math.min(giveUpAt, performance.now() + (bytes > 0 ? FINISH_ITEM_MS : 0));
      return performance.now() < giveUpAt;
    };
    try {
      while (bytes < data.length) {
        bytes += this.writeWhatFits(data.subarray(bytes));
        if (bytes === data.length || !stillWanted()) break;
        if (bytes > 0 && data.length - bytes > PIPE_BUF) {
          if (!(await this.writeWhenRead(data.subarray(bytes, -HELD_BACK_BYTES), stillWanted))) break;
          bytes = data.length - HELD_BACK_BYTES;
        } else {
          // Node cannot wait for a pipe to have room without starting a write.
          await sleep(pauseMs);
          pauseMs = Math.min(pauseMs * 1.2, 20);
        }
      }
      return { bytes };
    } catch (error) {
      return { bytes, error };
    }
  }

  private writeWhatFits(data: Uint8Array): number {
    try {
      return writeSync(this.fd, data);
    } catch (error) {
      if (systemCode(error) === 'EAGAIN') return 0;
      throw error;
    }
  }

  private writeWhenRead(data: Uint8Array, stillWanted: () => boolean): Promise<boolean> {
    return new Promise((resolve, reject) => {
      const watch = setInterval(() => stillWanted() || end(false), 50);
      const end = (done: boolean, error?: Error | null) => {
        clearInterval(watch);
        if (error) reject(error);
        else resolve(done);
      };
      this.stream.write(data, (error) => end(true, error));
    });
  }
}

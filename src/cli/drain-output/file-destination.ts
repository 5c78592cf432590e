import { fstatSync, ftruncateSync, writeSync } from 'node:fs';
import type { Destination, Progress } from './destination.ts';
import type { TailGuard } from './tail-guard.ts';

/** A regular file or a device such as /dev/null, whose writes finish without waiting for another program. */
export class FileDestination implements Destination {
  readonly groupBytes = 256 * 1024;

  constructor(
    readonly name: string,
    private readonly fd: number,
    private readonly guard?: TailGuard,
  ) {}

  write(data: Uint8Array): Progress {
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

  commit(): Promise<void> | undefined {
    return this.guard?.keep(fstatSync(this.fd).size);
  }

  close(): Promise<void> | undefined {
    return this.guard?.dismiss();
  }
}

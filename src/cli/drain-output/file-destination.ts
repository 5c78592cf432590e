import { fstatSync, ftruncateSync, writeSync } from 'node:fs';
import { Guard } from '../guard.ts';
import type { Destination, Progress } from './destination.ts';

/** SIGKILL can end a write part way. This cuts the file to the last size that held only whole items. */
const TRIM_SCRIPT = 'dd if=/dev/null of=/dev/fd/3 bs=1 seek=$((told + 0))';

/** A regular file or a device such as /dev/null, whose writes finish without waiting for another program. */
export class FileDestination implements Destination {
  readonly groupBytes = 256 * 1024;

  constructor(
    readonly name: string,
    private readonly fd: number,
    private readonly guard?: Guard,
  ) {}

  /** For an empty regular file, which will never be left with half an item. */
  static guarded(name: string, fd: number): FileDestination {
    return new FileDestination(name, fd, new Guard(TRIM_SCRIPT, [], fd));
  }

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
    return this.guard?.tell(String(fstatSync(this.fd).size));
  }

  close(): Promise<void> | undefined {
    return this.guard?.dismiss();
  }
}

import { fstatSync, ftruncateSync, writeSync } from 'node:fs';
import { TfwireError } from '../../base/error.ts';
import { Guard } from '../guard.ts';
import type { Destination, Progress } from './destination.ts';

/** SIGKILL can end a write part way. This cuts the file to its size before that write, if one was under way. */
const TRIM_SCRIPT = '[ -n "$told" ] && dd if=/dev/null of=/dev/fd/3 bs=1 seek="$told"';

/** A regular file or a device such as /dev/null, whose writes finish without waiting for another program. */
export class FileDestination implements Destination {
  readonly groupBytes = 256 * 1024;
  /** The size at which we left the file. */
  private size = 0;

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

  /** Another drain may have taken the same file while it was still empty. */
  begin(): Promise<void> | undefined {
    if (!this.guard) return undefined;
    const { size } = fstatSync(this.fd);
    if (size <= this.size) return this.guard.tell(String(size));
    throw new TfwireError('io', `another program is writing to ${this.name}`, { hint: 'give each drain its own -o' });
  }

  commit(): Promise<void> | undefined {
    if (this.guard) this.size = fstatSync(this.fd).size;
    return this.guard?.tell('');
  }

  close(): Promise<void> | undefined {
    return this.guard?.dismiss();
  }
}

import { type ChildProcess, spawn } from 'node:child_process';

// Waits for its input to end, then cuts the file on descriptor 3 to the last size it was told.
const SCRIPT = 'size=$(tail -n 1) && [ "$size" != done ] && dd if=/dev/null of=/dev/fd/3 bs=1 seek="$size"';

/**
 * Keeps half an item out of a file even when we are killed. SIGKILL can end a write part way, and nothing in this
 * process runs after it, so a small shell outlives us and trims the file. Without a shell, the file goes unguarded.
 */
export class TailGuard {
  private readonly shell: ChildProcess;
  private readonly ended: Promise<unknown>;

  /** `fd` is an empty file. */
  constructor(fd: number) {
    this.shell = spawn('sh', ['-c', SCRIPT], { stdio: ['pipe', 'ignore', 'ignore', fd], detached: true });
    this.ended = new Promise((resolve) => this.shell.on('close', resolve).on('error', resolve));
    this.shell.stdin!.on('error', () => {}).write('0\n');
  }

  /** Once this resolves, the first `size` bytes are safe from trimming. */
  keep(size: number): Promise<void> {
    return new Promise((resolve) => this.shell.stdin!.write(`${size}\n`, () => resolve()));
  }

  async dismiss(): Promise<void> {
    this.shell.stdin!.end('done\n');
    await this.ended;
  }
}

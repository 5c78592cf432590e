import { type ChildProcess, spawn } from 'node:child_process';

/**
 * A small shell that tidies up should we be killed, since nothing in this process runs after SIGKILL. It waits for its
 * input to close, which happens only when we die without having dismissed it. Without a shell, nothing is guarded.
 */
export class Guard {
  private readonly shell: ChildProcess;
  private readonly ended: Promise<unknown>;

  /** `script` has `args` as $1 and on, the last line it was told as $told, and `fd` as descriptor 3. */
  constructor(script: string, args: readonly string[], fd?: number) {
    const whole = `told=$(tail -n 1) && [ "$told" != dismissed ] && { ${script}; }`;
    this.shell = spawn('/bin/sh', ['-c', whole, 'tfwire-guard', ...args], {
      stdio: ['pipe', 'ignore', 'ignore', fd ?? 'ignore'],
      detached: true,
    });
    this.ended = new Promise((resolve) => this.shell.on('close', resolve).on('error', resolve));
    this.shell.stdin!.on('error', () => {});
  }

  /** Resolves once the shell is sure to get `line`. */
  tell(line: string): Promise<void> {
    return new Promise((resolve) => this.shell.stdin!.write(`${line}\n`, () => resolve()));
  }

  async dismiss(): Promise<void> {
    this.shell.stdin!.end('dismissed\n');
    await this.ended;
  }
}

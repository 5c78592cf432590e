import { spawn as spawnPlainly } from 'node:child_process';
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import spawn from 'cross-spawn';
import { signalStatus } from '../../exit.ts';
import { isTerminal, STDERR, STDIN, STDOUT } from '../../io/terminal.ts';

const FORWARDED_SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP', 'SIGQUIT', 'SIGUSR1', 'SIGUSR2'] as const;

/** A terminal sends these to every process of the job, so passing them on would deliver them twice. */
const KEYBOARD_SIGNALS: readonly string[] = ['SIGINT', 'SIGQUIT'];

/** What the command leaves running has this long to finish, as the far end of `>(gzip)` must, and then to obey. */
const FINISH_MS = 500;
const OBEY_MS = 1000;

/** Runs a program to its end, passing signals on, and leaves nothing of it behind. Returns a shell's status for it. */
export async function runChild(program: string, args: readonly string[], env: NodeJS.ProcessEnv): Promise<number> {
  // In a process group of its own a whole script can be signalled, but it would lose the terminal.
  const detached = process.platform !== 'win32' && ![STDIN, STDOUT, STDERR].some(isTerminal);
  let target: number | undefined;
  for (const signal of FORWARDED_SIGNALS) {
    process.on(signal, () => {
      if (target !== undefined && (detached || !KEYBOARD_SIGNALS.includes(signal))) send(target, signal);
    });
  }
  let dismiss: (() => Promise<unknown>) | undefined;
  try {
    // cross-spawn finds the .cmd shims that npm installs on Windows.
    const child = spawn(program, args, { stdio: 'inherit', env, detached });
    if (child.pid !== undefined) {
      target = detached ? -child.pid : child.pid;
      dismiss = endIfWeAreKilled(target);
    }
    const [status, signal] = await once(child, 'exit');
    if (detached) await endGroup(target!);
    return status ?? signalStatus(signal);
  } finally {
    target = undefined;
    await dismiss?.();
  }
}

/**
 * Nothing in this process runs after SIGKILL, so a shell waits for a line from us, and ends `target` if its input
 * closes without one. Returns the function that sends the line. Where there is no shell, nothing is ended.
 */
function endIfWeAreKilled(target: number): () => Promise<unknown> {
  const script = 'read -r _ || { kill -s TERM -- "$1" && sleep 2 && kill -s KILL -- "$1"; }';
  const shell = spawnPlainly('/bin/sh', ['-c', script, 'tfwire-guard', String(target)], {
    stdio: ['pipe', 'ignore', 'ignore'],
    detached: true,
  });
  const ended = new Promise((resolve) => shell.on('close', resolve).on('error', resolve));
  shell.stdin.on('error', () => {});
  return () => {
    shell.stdin.end('\n');
    return ended;
  };
}

async function endGroup(group: number): Promise<void> {
  for (const [waitMs, signal] of [
    [FINISH_MS, 'SIGTERM'],
    [OBEY_MS, 'SIGKILL'],
  ] as const) {
    const deadline = performance.now() + waitMs;
    while (send(group, 0) && performance.now() < deadline) await sleep(10);
    if (!send(group, signal)) return;
  }
}

/** False if no such process is left. A negative `target` is a process group, and signal 0 only asks. */
function send(target: number, signal: NodeJS.Signals | 0): boolean {
  try {
    return process.kill(target, signal);
  } catch {
    return false;
  }
}

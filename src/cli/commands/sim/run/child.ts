import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { signalStatus } from '../../../exit.ts';
import { Guard } from '../../../guard.ts';
import { isTerminal, STDERR, STDIN, STDOUT } from '../../../io/terminal.ts';
import { GroupWitness } from './group-witness.ts';

const FORWARDED_SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP', 'SIGQUIT', 'SIGUSR1', 'SIGUSR2'] as const;

/** What the command leaves running has this long to finish, as the far end of `>(gzip)` must, and then to obey. */
const FINISH_MS = 500;
const OBEY_MS = 1000;

const END_SCRIPT = 'kill -s TERM -- "$1" && sleep 2 && kill -s KILL -- "$1"';

/** Runs a program to its end, passing signals on, and leaves nothing of it behind. Returns a shell's status for it. */
export async function runChild(program: string, args: readonly string[], env: NodeJS.ProcessEnv): Promise<number> {
  // In a process group of its own a whole script can be signalled, but it would lose the terminal.
  const detached = ![STDIN, STDOUT, STDERR].some(isTerminal);
  const witness = detached ? undefined : new GroupWitness();
  let target: number | undefined;
  for (const signal of FORWARDED_SIGNALS) {
    process.on(signal, async () => {
      if (!(await witness?.gotSignalToo()) && target !== undefined) send(target, signal);
    });
  }
  let guard: Guard | undefined;
  try {
    const child = spawn(program, args, { stdio: 'inherit', env, detached });
    if (child.pid !== undefined) {
      target = detached ? -child.pid : child.pid;
      guard = new Guard(END_SCRIPT, [String(target)]);
    }
    const [status, signal] = await once(child, 'exit');
    if (detached) await endGroup(target!);
    return status ?? signalStatus(signal);
  } finally {
    target = undefined;
    witness?.dismiss();
    await guard?.dismiss();
  }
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

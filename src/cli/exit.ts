import { setMaxListeners } from 'node:events';
import type { ErrorKind } from '../base/error.ts';

export const EXIT_STATUS: Readonly<Record<ErrorKind | 'bug', number>> = {
  check: 1,
  usage: 2,
  input: 3,
  unreachable: 4,
  timeout: 5,
  refused: 6,
  lame: 7,
  io: 8,
  bug: 70,
};

/** Ends a command with a status and no message, because the output has already said everything. */
export class QuietExit extends Error {
  constructor(readonly status: number) {
    super(`exit ${status}`);
  }
}

/** The reader of our output has gone, as `head` does. A command that has a verdict catches this and gives it. */
export class ClosedPipe extends QuietExit {
  constructor() {
    super(0);
  }
}

/** The status a shell reports for a process that `signal` ended. */
export function signalStatus(signal: NodeJS.Signals): number {
  return 128 + (require('node:os') as typeof import('node:os')).constants.signals[signal];
}

const SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;

/** Runs `work` with a signal that Ctrl-C aborts, so that it can tidy up. The exit status is then 128 + n. */
export async function interruptible(work: (signal: AbortSignal) => Promise<void>): Promise<void> {
  const interrupt = new AbortController();
  setMaxListeners(0, interrupt.signal);
  // Later signals are swallowed too: tidying up is brief, and a drain that skipped it would repeat items.
  const onSignal = (signal: NodeJS.Signals) => interrupt.abort(new QuietExit(signalStatus(signal)));
  for (const signal of SIGNALS) process.on(signal, onSignal);
  try {
    await work(interrupt.signal);
  } finally {
    for (const signal of SIGNALS) process.off(signal, onSignal);
    interrupt.signal.throwIfAborted();
  }
}

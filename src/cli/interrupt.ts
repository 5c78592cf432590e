import { setMaxListeners } from 'node:events';
import { QuietExit, signalStatus } from './exit.ts';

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

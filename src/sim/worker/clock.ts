import { MAX_TIMER_MS } from '../../base/duration.ts';

export type Cancel = () => void;

/** The simulator's only source of time, so that a test can supply its own. */
export interface Clock {
  /** Milliseconds since 1970. */
  now(): number;
  after(delayMs: number, action: () => void): Cancel;
}

export const systemClock: Clock = {
  now: () => performance.timeOrigin + performance.now(),
  after(delayMs, action) {
    let timer: NodeJS.Timeout;
    const wait = (remainingMs: number) => {
      timer =
        remainingMs > MAX_TIMER_MS
          ? setTimeout(wait, MAX_TIMER_MS, remainingMs - MAX_TIMER_MS)
          : setTimeout(action, remainingMs);
    };
    // Node warns of a negative delay, which rounding can give.
    wait(Math.max(0, delayMs));
    return () => clearTimeout(timer);
  },
};

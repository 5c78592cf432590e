/** A Clock that moves only when told to. Timers fire in order of time, and then of creation. */
export function fakeClock(start = 1_700_000_000_000) {
  let now = start;
  const timers = new Set();
  return {
    now: () => now,
    after(delayMs, action) {
      const timer = { dueAt: now + delayMs, action };
      timers.add(timer);
      return () => timers.delete(timer);
    },
    advance(ms) {
      const end = now + ms;
      for (;;) {
        const [next] = [...timers].filter(({ dueAt }) => dueAt <= end).sort((a, b) => a.dueAt - b.dueAt);
        if (!next) break;
        timers.delete(next);
        now = next.dueAt;
        next.action();
      }
      now = end;
    },
    get pending() {
      return timers.size;
    },
  };
}

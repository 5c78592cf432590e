import type { Cancel, Clock } from './clock.ts';

/** One action on a timer that can be set, moved and cleared. */
export class Alarm {
  private pending: { readonly dueAt: number; readonly cancel: Cancel } | undefined;

  constructor(
    private readonly clock: Clock,
    private readonly action: () => void,
  ) {}

  /** Undefined while the alarm is not set. */
  get remainingMs(): number | undefined {
    return this.pending && Math.max(0, this.pending.dueAt - this.clock.now());
  }

  /** Replaces any earlier setting. Undefined clears it. */
  set(delayMs: number | undefined): void {
    this.clear();
    if (delayMs === undefined) return;
    const cancel = this.clock.after(delayMs, () => {
      this.pending = undefined;
      this.action();
    });
    this.pending = { dueAt: this.clock.now() + delayMs, cancel };
  }

  clear(): void {
    this.pending?.cancel();
    this.pending = undefined;
  }
}

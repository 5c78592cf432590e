import type { CoreQueue } from '../outfeed/core-queue.ts';
import { Alarm } from '../worker/alarm.ts';
import type { Cancel, Clock } from '../worker/clock.ts';
import { Poison } from './poison.ts';
import type { Source } from './source.ts';

/** What one core produces, and how fast. */
export interface Feed {
  readonly source: Source;
  readonly steps: number;
  /** 0 for as fast as items are read. */
  readonly paceMs: number;
  readonly depth: number;
  readonly keepOpen: boolean;
}

/** Keeps one core's queue topped up. It queues only the promise of each item, which is made when it is read. */
export class Feeder {
  readonly poison = new Poison();
  /** The next item to produce. */
  step = 0;
  private readonly holds = new Set<{ readonly step: number }>();
  private readonly nextItem: Alarm;
  private dueAt = 0;
  /** Whether something other than the pace stopped us last time. That time is not made up for. */
  private blocked = true;
  private stopWatching: Cancel | undefined;

  constructor(
    readonly queue: CoreQueue,
    readonly feed: Feed,
    private readonly clock: Clock,
  ) {
    this.nextItem = new Alarm(clock, () => this.produce());
  }

  start(): void {
    this.stopWatching = this.queue.onChange(() => this.produce());
    this.produce();
  }

  stop(): void {
    this.stopWatching?.();
    this.stopWatching = undefined;
    this.nextItem.clear();
  }

  /** Produces neither item `step` nor the end of the outfeed in its place, until the returned function is called. */
  holdAt(step: number): Cancel {
    const hold = { step };
    this.holds.add(hold);
    return () => {
      this.holds.delete(hold);
      this.produce();
    };
  }

  /** Whether every item before `step` has left for good. */
  isTakenUpTo(step: number): boolean {
    return this.queue.idle && (this.queue.ended || this.step >= Math.min(step, this.feed.steps));
  }

  private produce(): void {
    if (!this.stopWatching || this.queue.ended) return;
    const { steps, paceMs, keepOpen } = this.feed;
    let heldAt = Number.POSITIVE_INFINITY;
    for (const { step } of this.holds) heldAt = Math.min(heldAt, step);
    const possible = Math.min(Math.min(steps, heldAt) - this.step, this.queue.room);
    if (possible > 0) this.append(paceMs > 0 ? this.paced(possible) : possible);
    else this.blocked = true;
    if (this.step === steps && heldAt > steps && !keepOpen) this.queue.end();
  }

  /** How many of the `possible` items are due. */
  private paced(possible: number): number {
    const { paceMs } = this.feed;
    const now = this.clock.now();
    if (this.blocked) this.dueAt = Math.max(this.dueAt, now);
    const count = Math.min(possible, Math.max(0, Math.floor((now - this.dueAt) / paceMs) + 1));
    this.dueAt += count * paceMs;
    this.blocked = count === possible;
    if (!this.blocked && this.nextItem.remainingMs === undefined) this.nextItem.set(this.dueAt - now);
    return count;
  }

  private append(count: number): void {
    const { source } = this.feed;
    for (const end = this.step + count; this.step < end; ) {
      const { step } = this;
      const seq = this.queue.produced;
      const run = source.runAt(step);
      const length = Math.min(run.count, end - step);
      const item = (index: number) => this.poison.apply(seq + index, source.item(step + index));
      this.queue.append({ count: length, specs: run.specs, item });
      this.step += length;
    }
  }
}

import type { CoreQueue } from '../outfeed/core-queue.ts';
import { Alarm } from '../worker/alarm.ts';
import type { Cancel, Clock } from '../worker/clock.ts';
import type { Poison } from './poison.ts';
import type { Source } from './source.ts';

/** What one core produces, and how fast. */
export interface Feed {
  readonly source: Source;
  readonly steps: number;
  /** 0 for as fast as items are read. */
  readonly paceMs: number;
  readonly depth: number;
  readonly keepOpen: boolean;
  /** For each item with this many tensors, enqueued ones included. */
  readonly names?: readonly string[] | undefined;
  /** Set for the demo that nobody asked for, which a TPU program's own items replace. */
  readonly givesWay?: boolean;
}

/** Keeps one core's queue topped up. An item's tensors are made only when it is read. */
export class Feeder {
  private generated = 0;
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
    queue.names = feed.names;
    queue.givesWay = feed.givesWay ?? false;
    queue.onlyTakesEnqueues = feed.steps === 0 && feed.keepOpen;
  }

  /** How many items the core has had, generated or enqueued. */
  get step(): number {
    return this.queue.produced;
  }

  get poison(): Poison {
    return this.queue.poison;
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

  /** Gives out neither item `step` nor the end of the outfeed in its place, until the returned function is called. */
  holdAt(step: number): Cancel {
    const release = this.queue.holdAt(step);
    return () => {
      release();
      this.produce();
    };
  }

  /** Whether every item before `step` has left for good, or every item that the core is known to be getting. */
  isTakenUpTo(step: number): boolean {
    const { queue } = this;
    if (queue.leased > 0) return false;
    const isSpent = queue.ended || queue.runsProgram || this.generated === this.feed.steps;
    return queue.nextSeq + queue.awaited >= (isSpent ? Math.min(step, queue.produced) : step);
  }

  private produce(): void {
    const { queue } = this;
    if (!this.stopWatching || queue.ended || queue.runsProgram) return;
    const { steps, paceMs, keepOpen } = this.feed;
    const possible = Math.min(steps - this.generated, queue.heldAt - queue.produced, queue.room);
    if (possible > 0) this.append(paceMs > 0 ? this.paced(possible) : possible);
    else this.blocked = true;
    if (this.generated === steps && queue.heldAt > queue.produced && !keepOpen) queue.end();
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
    for (const end = this.generated + count; this.generated < end; ) {
      const first = this.generated;
      const run = source.runAt(first);
      const length = Math.min(run.count, end - first);
      this.queue.append({ ...run, count: length, item: (index) => source.item(first + index) });
      this.generated += length;
    }
  }
}

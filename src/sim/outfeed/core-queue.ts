import type { Tensor, TensorSpec } from '../../tensor/core/tensor.ts';

/** Items with one signature, made only when read, so that a full queue costs no memory. */
export interface ItemRun {
  readonly count: number;
  readonly specs: readonly TensorSpec[];
  /** Gives the same tensors each time: an item that a drain hands back is read again. */
  item(index: number): readonly Tensor[];
  /** Called once for each item, when it has left for good. */
  delivered?(): void;
}

export interface Item {
  readonly queue: CoreQueue;
  readonly seq: number;
  readonly run: ItemRun;
  readonly index: number;
}

/** One core's outfeed. An item is queued, then taken, and then either delivered or put back. */
export class CoreQueue {
  produced = 0;
  delivered = 0;
  /** Taken, and neither delivered nor put back yet. */
  leased = 0;
  ended = false;
  /** Drains that are reading it. */
  drains = 0;

  private readonly runs: ItemRun[] = [];
  private takenFromFirstRun = 0;
  private nextFreshSeq = 0;
  /** Highest seq first, so that the next one to take is the last. */
  private returned: Item[] = [];
  private readers = 0;
  private pauses = 0;
  private isStalled = false;
  private readonly listeners = new Set<() => void>();
  private notifying = false;

  constructor(
    readonly device: number,
    readonly depth: number,
  ) {}

  get queued(): number {
    return this.produced - this.nextFreshSeq + this.returned.length;
  }

  /** Leased items do not count: a lease has its own bound. */
  get room(): number {
    return Math.max(0, this.depth - this.queued);
  }

  get idle(): boolean {
    return this.queued === 0 && this.leased === 0;
  }

  get hasReader(): boolean {
    return this.readers > 0;
  }

  /** Whether earlier items may be about to come back, so that handing out later ones would break the order. */
  get paused(): boolean {
    return this.pauses > 0;
  }

  /** A stalled queue keeps its items and gives none out. */
  get stalled(): boolean {
    return this.isStalled;
  }

  set stalled(stalled: boolean) {
    this.isStalled = stalled;
    this.changed();
  }

  /** The signature of the item that is first in line. */
  get nextSpecs(): readonly TensorSpec[] | undefined {
    return (this.returned.at(-1)?.run ?? this.runs[0])?.specs;
  }

  get nextSeq(): number {
    return this.returned.at(-1)?.seq ?? this.nextFreshSeq;
  }

  get canTake(): boolean {
    return this.queued > 0 && !this.isStalled && !this.paused;
  }

  append(run: ItemRun): void {
    if (run.count === 0) return;
    this.runs.push(run);
    this.produced += run.count;
    this.changed();
  }

  end(): void {
    this.ended = true;
    this.changed();
  }

  /** Only when `canTake`. */
  take(): Item {
    this.leased++;
    this.changed();
    const returned = this.returned.pop();
    if (returned) return returned;
    const run = this.runs[0]!;
    const item = { queue: this, seq: this.nextFreshSeq++, run, index: this.takenFromFirstRun++ };
    if (this.takenFromFirstRun === run.count) {
      this.runs.shift();
      this.takenFromFirstRun = 0;
    }
    return item;
  }

  deliver(item: Item): void {
    this.leased--;
    this.delivered++;
    item.run.delivered?.();
    this.changed();
  }

  putBack(items: readonly Item[]): void {
    this.leased -= items.length;
    this.returned = [...this.returned, ...items].sort((a, b) => b.seq - a.seq);
    this.changed();
  }

  /** Delivers items that were put back before their receipt came, unless another reader has them by now. */
  deliverReturned(items: readonly Item[]): void {
    const late = new Set(items);
    const found = this.returned.filter((item) => late.has(item));
    this.returned = this.returned.filter((item) => !late.has(item));
    this.leased += found.length;
    for (const item of found) this.deliver(item);
  }

  /** Counts a reader until the returned function is called. */
  addReader(): () => void {
    this.readers++;
    this.changed();
    return () => {
      this.readers--;
      this.changed();
    };
  }

  /** Gives out nothing until the returned function is called. */
  pause(): () => void {
    this.pauses++;
    return () => {
      this.pauses--;
      this.changed();
    };
  }

  /** Calls `listener` soon after any change, once for a burst of them. Returns a function that stops this. */
  onChange(listener: () => void): () => void {
    this.listeners.add(listener);
    return () => this.listeners.delete(listener);
  }

  private changed(): void {
    if (this.notifying) return;
    this.notifying = true;
    queueMicrotask(() => {
      this.notifying = false;
      for (const listener of [...this.listeners]) if (this.listeners.has(listener)) listener();
    });
  }
}

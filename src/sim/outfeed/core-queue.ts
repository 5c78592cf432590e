import { formatSpecs } from '../../rpc/signature.ts';
import { Code, RpcError } from '../../rpc/status.ts';
import { sameSpec } from '../../tensor/core/spec.ts';
import type { Tensor, TensorSpec } from '../../tensor/core/tensor.ts';
import { Poison } from '../produce/poison.ts';
import { Item, type ItemRun } from './item.ts';

/** One core's outfeed. An item is queued, then taken, and then either delivered or put back. */
export class CoreQueue {
  readonly poison = new Poison();
  /** For each item with this many tensors. */
  names: readonly string[] | undefined;
  /** Whether a TPU program replaces what this queue holds. */
  givesWay = false;
  /** Whether it generates nothing, so that a TPU program has it to itself, with what was pushed before. */
  onlyTakesEnqueues = false;
  /** Whether a TPU program has taken it over, in either way. */
  runsProgram = false;
  produced = 0;
  delivered = 0;
  /** Taken, and neither delivered nor put back yet. */
  leased = 0;
  /** Queued items that a waiting dequeue will take once the rest of its tuple has come. */
  awaited = 0;
  /** No item from this seq on is given out. */
  heldAt = Number.POSITIVE_INFINITY;
  ended = false;
  /** Drains that are reading it. */
  drains = 0;

  private runs: ItemRun[] = [];
  private usedFromFirstRun = 0;
  private nextFreshSeq = 0;
  /** Items that come before those of `runs`: put back, half read or looked at. The next one to take is the last. */
  private front: Item[] = [];
  /** Items before this seq are left over from an earlier program. */
  private programStart = 0;
  private readonly holds = new Set<{ readonly seq: number }>();
  private readers = 0;
  private pauses = 0;
  private isStalled = false;
  private readonly listeners = new Set<() => void>();
  private notifying = false;

  constructor(
    readonly device: number,
    readonly depth: number,
    private readonly onDelivered?: (item: Item) => void,
  ) {}

  get queued(): number {
    return this.produced - this.nextFreshSeq + this.front.length;
  }

  /** Leased and awaited items do not count: a lease and a tuple have their own bounds. */
  get room(): number {
    return Math.max(0, this.depth - this.queued + this.awaited);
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

  /** The item that is first in line. */
  get next(): Item | undefined {
    return this.peek(0);
  }

  get nextSeq(): number {
    return this.front.at(-1)?.seq ?? this.nextFreshSeq;
  }

  get canTake(): boolean {
    return this.queued > 0 && !this.isStalled && !this.paused && this.nextSeq < this.heldAt;
  }

  append(run: ItemRun): void {
    if (run.count === 0) return;
    this.runs.push(this.names?.length === run.specs.length ? { ...run, names: this.names } : run);
    this.produced += run.count;
    this.changed();
  }

  end(): void {
    this.ended = true;
    this.changed();
  }

  /** See `Outfeed.claim`. */
  giveWay(): void {
    if (!this.givesWay && !this.onlyTakesEnqueues) return;
    if (this.givesWay && !this.runsProgram) {
      this.withdraw();
      this.programStart = this.produced;
    }
    this.runsProgram = true;
    this.ended = false;
    this.changed();
  }

  /** See `Outfeed.reset`. */
  restartProgram(): void {
    if (!this.runsProgram) return;
    this.programStart = this.produced;
    this.ended = false;
  }

  /** See `Outfeed.shutDown`. */
  endProgram(): void {
    if (this.runsProgram) this.end();
  }

  /** Only when `canTake`. */
  take(): Item {
    const item = this.next!;
    this.front.pop();
    this.leased++;
    this.changed();
    return item;
  }

  /**
   * Takes the next `specs.length` tensors for good, which may end inside a tuple or span several items. It takes all of
   * them or none: it returns undefined if they have not all come, and throws if one is unlike its spec.
   */
  takeTensors(specs: readonly TensorSpec[]): Tensor[] | undefined {
    // A drain may still want what an earlier program left, but this program's dequeues must never see it.
    while (this.canTake && this.nextSeq < this.programStart) this.deliver(this.take());
    const coming: TensorSpec[] = [];
    let items = 0;
    while (this.canTake && coming.length < specs.length) {
      const item = this.peek(items);
      if (!item || item.seq >= this.heldAt) break;
      coming.push(...item.signature.specs);
      items++;
    }
    if (specs.some((spec, index) => index < coming.length && !sameSpec(spec, coming[index]!))) {
      throw mismatch(this.device, specs, coming);
    }
    this.markAwaited(coming.length < specs.length ? items : 0);
    if (coming.length < specs.length) return undefined;

    const tensors: Tensor[] = [];
    while (tensors.length < specs.length) {
      const item = this.next!;
      const wanted = item.tensors().slice(0, specs.length - tensors.length);
      tensors.push(...wanted);
      if (wanted.length < item.signature.specs.length) item.skip(wanted.length);
      else this.deliver(this.take());
    }
    return tensors;
  }

  markAwaited(items: number): void {
    if (items !== this.awaited) this.changed();
    this.awaited = items;
  }

  deliver(item: Item): void {
    this.leased--;
    this.delivered++;
    item.run.delivered?.();
    this.onDelivered?.(item);
    this.changed();
  }

  putBack(items: readonly Item[]): void {
    this.leased -= items.length;
    this.front = [...this.front, ...items].sort((a, b) => b.seq - a.seq);
    this.changed();
  }

  /** Delivers items that were put back before their receipt came, unless another reader has them by now. */
  deliverReturned(items: readonly Item[]): void {
    const late = new Set(items);
    const found = this.front.filter((item) => late.has(item));
    this.front = this.front.filter((item) => !late.has(item));
    this.leased += found.length;
    for (const item of found.reverse()) this.deliver(item);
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

  /** Gives out nothing from `seq` on, until the returned function is called. */
  holdAt(seq: number): () => void {
    const hold = { seq };
    this.holds.add(hold);
    this.heldAt = Math.min(this.heldAt, seq);
    return () => {
      this.holds.delete(hold);
      this.heldAt = Math.min(...[...this.holds].map((other) => other.seq));
      this.changed();
    };
  }

  /** Calls `listener` soon after any change, once for a burst of them. Returns a function that stops this. */
  onChange(listener: () => void): () => void {
    this.listeners.add(listener);
    return () => this.listeners.delete(listener);
  }

  /** The queued item with `place` others before it. */
  private peek(place: number): Item | undefined {
    while (this.front.length <= place) {
      const run = this.runs[0];
      if (!run) return undefined;
      const item = new Item(this, this.nextFreshSeq++, run, this.usedFromFirstRun++);
      if (this.front.length === 0) this.front.push(item);
      else this.front.unshift(item);
      if (this.usedFromFirstRun === run.count) {
        this.runs.shift();
        this.usedFromFirstRun = 0;
      }
    }
    return this.front[this.front.length - 1 - place];
  }

  /** Forgets the newest items, back to the last that has left, so that their seqs are used again. */
  private withdraw(): void {
    for (const run of this.runs) run.delivered?.();
    this.runs = [];
    this.usedFromFirstRun = 0;
    for (; this.front[0]?.seq === this.nextFreshSeq - 1; this.nextFreshSeq--) this.front.shift()!.run.delivered?.();
    this.produced = this.nextFreshSeq;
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

export function mismatch(core: number, wanted: readonly TensorSpec[], next: readonly TensorSpec[]): RpcError {
  return new RpcError(
    Code.INVALID_ARGUMENT,
    `The dequeue asks for ${formatSpecs(wanted)}, but the next item on TPU:${core} is ${formatSpecs(next)}. ` +
      'The item stays in the outfeed.',
  );
}

/**
 * Tries `attempt` now and after each change to `queues`, until it gives a value or throws.
 * An attempt takes effect in the same tick as its check, so two waiters never get the same item.
 */
export function whenPossible<T>(
  queues: readonly CoreQueue[],
  signal: AbortSignal,
  attempt: () => T | undefined,
): Promise<T> {
  return new Promise((resolve, reject) => {
    const stops = queues.map((queue) => queue.onChange(retry));
    signal.addEventListener('abort', retry);
    retry();

    function retry(): void {
      try {
        if (signal.aborted) throw new RpcError(Code.CANCELLED, 'The wait for the outfeed was cancelled.');
        const result = attempt();
        if (result === undefined) return;
        resolve(result);
      } catch (error) {
        reject(error);
      }
      for (const stop of stops) stop();
      signal.removeEventListener('abort', retry);
    }
  });
}

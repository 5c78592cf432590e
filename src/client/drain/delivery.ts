import { setMaxListeners } from 'node:events';
import { byteLengthOf, type Tensor } from '../../tensor/core/tensor.ts';

export interface DrainedItem {
  readonly worker: number;
  readonly device: number;
  /** Counts from 0 on each core. */
  readonly seq: number;
  readonly tensors: readonly Tensor[];
  /** One for each tensor, when they are named. */
  readonly names?: readonly string[] | undefined;
  /** For the rest of a tuple that a dequeue had begun to read: the names of the tensors that it took. */
  readonly missing?: readonly string[] | undefined;
}

export interface ItemWriter {
  /** Set when it holds on to tensors after `write`, so that their memory must not be given back. */
  readonly keepsTensors?: boolean;
  /** Set when it does better with each core's items together than with all in order of seq. */
  readonly groupsByCore?: boolean;
  /**
   * Writes `items` in order, and calls `onWritten` with the number that have just left our hands whole. Those leave
   * the worker for good. When `signal` aborts, it stops at the end of an item if it can.
   */
  write(items: readonly DrainedItem[], onWritten: (count: number) => void, signal: AbortSignal): Promise<void>;
  close?(): void;
}

export interface DeliveryOptions {
  /** Items in all. */
  count?: number | undefined;
  /** Gives an error to make `item` the last one written, and to end the drain with. */
  check?: ((item: DrainedItem) => Error | undefined) | undefined;
  /** Sees each item that has been written. Its tensors are valid only during the call. */
  onItem?: ((item: DrainedItem) => void) | undefined;
}

/** The one line in which every worker's items wait for the writer, and which knows when the drain is to stop. */
export class Delivery {
  items = 0;
  bytes = 0;
  readonly itemsByWorker = new Map<number, number>();
  /** By worker, the items written that an earlier drain may have written too. */
  readonly repeatsByWorker = new Map<number, number>();
  /** What stopped the drain, unless that was reaching its count. */
  error: unknown;

  private readonly stopper = new AbortController();
  private line: Promise<void> = Promise.resolve();
  private inLine = 0;
  private lastProgress = performance.now();

  constructor(
    readonly writer: ItemWriter,
    private readonly options: DeliveryOptions,
  ) {
    setMaxListeners(0, this.stopper.signal);
    if (this.remaining === 0) this.stop();
  }

  get stopped(): AbortSignal {
    return this.stopper.signal;
  }

  get remaining(): number {
    return (this.options.count ?? Number.POSITIVE_INFINITY) - this.items;
  }

  /** Whether items are waiting for the writer, rather than the writer for items. */
  get busy(): boolean {
    return this.inLine > 0;
  }

  /** How long no worker has had anything to write. A slow reader is not idleness. */
  get idleMs(): number {
    return this.busy ? 0 : performance.now() - this.lastProgress;
  }

  stop(error?: unknown): void {
    if (!this.stopped.aborted) this.error = error;
    this.stopper.abort();
  }

  /** Writes as many of `items` as are still wanted. Never rejects: a failure to write stops the drain. */
  deliver(items: readonly DrainedItem[], onWritten: (count: number) => void): Promise<void> {
    this.inLine++;
    this.line = this.line
      .then(() => (this.stopped.aborted ? undefined : this.write(items, onWritten)))
      .catch((error: unknown) => this.stop(error))
      .then(() => {
        this.inLine--;
        this.lastProgress = performance.now();
      });
    return this.line;
  }

  private async write(offered: readonly DrainedItem[], onWritten: (count: number) => void): Promise<void> {
    let length = 0;
    let objection: Error | undefined;
    while (length < Math.min(offered.length, this.remaining) && !objection) {
      objection = this.options.check?.(offered[length]!);
      length++;
    }
    let done = 0;
    const tally = (count: number) => {
      onWritten(count);
      for (const end = done + count; done < end; done++) this.count(offered[done]!);
    };
    await this.writer.write(offered.slice(0, length), tally, this.stopped);
    if (objection || this.remaining === 0) this.stop(objection);
  }

  private count(item: DrainedItem): void {
    const { worker, tensors } = item;
    this.options.onItem?.(item);
    this.items++;
    this.itemsByWorker.set(worker, (this.itemsByWorker.get(worker) ?? 0) + 1);
    for (const tensor of tensors) this.bytes += byteLengthOf(tensor);
  }
}

import { throwFailures } from '../each-worker.ts';
import type { WorkerClient } from '../worker.ts';
import { Delivery, type DrainedItem, type ItemWriter } from './delivery.ts';
import { type DrainRequest, drain } from './drain.ts';

export interface ItemsRequest extends DrainRequest {
  /** Stop after this many items in all. */
  count?: number | undefined;
  /** Ends the drain with its reason. */
  signal?: AbortSignal | undefined;
}

/**
 * Drains `workers` an item at a time. Only the items that it yields leave their workers, so after a `break` the next
 * drain goes on from the next item. If a worker fails, the others are finished before it throws.
 */
export async function* drainItems(
  workers: readonly WorkerClient[],
  request: ItemsRequest = {},
): AsyncGenerator<DrainedItem> {
  const handover = new Handover();
  const delivery = new Delivery(handover, { count: request.count });
  const { signal } = request;
  const abort = () => delivery.stop(signal?.reason);
  signal?.throwIfAborted();
  signal?.addEventListener('abort', abort);
  const draining = drain(workers, request, delivery).finally(() => handover.end());
  // Its failure is thrown below, however long the consumer takes to get there.
  draining.catch(() => {});
  try {
    for (let item = await handover.next(); item; item = await handover.next()) yield item;
  } finally {
    signal?.removeEventListener('abort', abort);
    delivery.stop();
    await draining;
  }
  if (delivery.error) throw delivery.error;
  throwFailures(await draining);
}

/** A writer whose items count as written at the moment that `next` gives them out. */
class Handover implements ItemWriter {
  readonly keepsTensors = true;
  private take: (() => DrainedItem) | undefined;
  private wake: (() => void) | undefined;
  private hasEnded = false;

  write(items: readonly DrainedItem[], onWritten: (count: number) => void, signal: AbortSignal): Promise<void> {
    return new Promise((resolve) => {
      let taken = 0;
      const finish = () => {
        this.take = undefined;
        signal.removeEventListener('abort', finish);
        resolve();
      };
      signal.addEventListener('abort', finish);
      this.take = () => {
        onWritten(1);
        if (++taken === items.length) finish();
        return items[taken - 1]!;
      };
      this.wake?.();
    });
  }

  async next(): Promise<DrainedItem | undefined> {
    while (!this.take && !this.hasEnded) {
      await new Promise<void>((resolve) => {
        this.wake = resolve;
      });
    }
    return this.take?.();
  }

  end(): void {
    this.hasEnded = true;
    this.wake?.();
  }
}

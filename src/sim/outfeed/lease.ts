import { sameSignature, signatureBytes, toSignature } from '../../rpc/signature.ts';
import { Code, RpcError } from '../../rpc/status.ts';
import type { Init } from '../../schema/codec.ts';
import type { Grant } from '../../schema/generated/messages.ts';
import type { CoreQueue } from './core-queue.ts';
import type { Item } from './item.ts';

/** Items one lease may hold unwritten. */
const MAX_LEASED_ITEMS = 16_384;

export interface LeasedCore {
  readonly queue: CoreQueue;
  /** Set when the drain takes only what was queued: the first seq not to take. */
  readonly endSeq: number | undefined;
}

/** The items that one drain has been promised and has not yet written out. */
export class Lease {
  /** In the order granted. The first is item number `written` of the lease. */
  private items: Item[] = [];
  /** By device, the items that no dequeue has asked for yet. */
  private readonly unfetched = new Map<number, Item[]>();
  private written = 0;
  private fetched = 0;
  private released = false;
  private readonly stopReading: (() => void)[];

  constructor(
    private readonly cores: readonly LeasedCore[],
    private readonly groupsByCore = false,
  ) {
    this.stopReading = cores.map(({ queue }) => queue.addReader());
    for (const { queue } of cores) {
      queue.drains++;
      this.unfetched.set(queue.device, []);
    }
  }

  get queues(): CoreQueue[] {
    return this.cores.map(({ queue }) => queue);
  }

  /** Whether the drain has items that it may have written without telling us. */
  get inDoubt(): boolean {
    return !this.released && this.fetched > this.written;
  }

  /** Reserves what is there, lowest seq first so that cores stay in step. Undefined means wait. */
  grant(wantItems: number, wantBytes: number): Init<Grant> | undefined {
    if (this.released) return { finished: true };
    const open = this.cores.filter(({ queue }) => isFree(queue));
    const first = nextCore(open)?.next;
    if (!first) return this.finished ? { finished: true } : undefined;

    const fitting = Math.max(1, Math.floor(wantBytes / Math.max(1, signatureBytes(first.signature.specs))));
    const limit = Math.min(wantItems, fitting);
    if (this.items.length + limit > MAX_LEASED_ITEMS) {
      throw new RpcError(Code.RESOURCE_EXHAUSTED, `A lease holds at most ${MAX_LEASED_ITEMS} unwritten items.`);
    }
    const mayRepeat = first.unconfirmedSends > 0;
    const granted: Item[] = [];
    for (let queue = nextCore(open); queue && granted.length < limit; queue = nextCore(open)) {
      const item = queue.next!;
      if (!sameSignature(item.signature, first.signature) || item.unconfirmedSends > 0 !== mayRepeat) break;
      granted.push(queue.take());
      this.unfetched.get(queue.device)!.push(item);
    }
    if (this.groupsByCore) granted.sort((a, b) => a.queue.device - b.queue.device);
    this.items.push(...granted);
    const devices = granted.map(({ queue }) => queue.device);
    const seqs = granted.map(({ seq }) => seq);
    return { devices, seqs, signature: toSignature(first.signature), mayRepeat, finished: this.finished };
  }

  /** A core's next `count` granted items, which stay leased. */
  fetch(device: number, count: number): Item[] {
    const granted = (this.released ? undefined : this.unfetched.get(device)) ?? [];
    if (count < 1 || count > granted.length) {
      const problem = `The dequeue asks for ${count} of the lease's items on TPU:${device}, which has ${granted.length}.`;
      throw new RpcError(Code.FAILED_PRECONDITION, problem);
    }
    this.fetched += count;
    return granted.splice(0, count);
  }

  /** Lets go of the first `written` items of the lease for good. */
  acknowledge(written: number): void {
    if (written > this.fetched) {
      throw new RpcError(Code.INVALID_ARGUMENT, `${written} items are said to be written, of ${this.fetched} sent.`);
    }
    if (written <= this.written) return;
    const done = this.items.splice(0, written - this.written);
    this.written = written;
    if (this.released) for (const queue of this.queues) queue.deliverReturned(done);
    else for (const item of done) item.queue.deliver(item);
  }

  /** Ends the lease with the drain's final count, so that the rest are known not to have been written. */
  settle(written: number): void {
    this.acknowledge(written);
    this.release();
    for (const item of this.items.splice(0)) item.unconfirmedSends--;
  }

  /** Puts back every unwritten item. They are remembered, since a receipt for some may still come. */
  release(): void {
    if (this.released) return;
    this.released = true;
    for (const queue of this.queues) queue.putBack(this.items.filter((item) => item.queue === queue));
    this.items = this.items.slice(0, this.fetched - this.written);
    for (const item of this.items) item.unconfirmedSends++;
    for (const { queue } of this.cores) queue.drains--;
    for (const stop of this.stopReading) stop();
  }

  private get finished(): boolean {
    return this.cores.every(({ queue, endSeq }) => {
      if (endSeq !== undefined && queue.delivered >= endSeq) return true;
      if (queue.paused || !isFree(queue)) return false;
      return endSeq === undefined ? queue.ended && queue.queued === 0 : !queue.canTake || queue.nextSeq >= endSeq;
    });
  }
}

/** Drains that share a core take turns: unwritten items may yet come back, and would then be out of order. */
function isFree({ drains, leased }: CoreQueue): boolean {
  return drains === 1 || leased === 0;
}

function nextCore(cores: readonly LeasedCore[]): CoreQueue | undefined {
  let best: CoreQueue | undefined;
  for (const { queue, endSeq } of cores) {
    if (!queue.canTake || (endSeq !== undefined && queue.nextSeq >= endSeq)) continue;
    if (!best || queue.nextSeq < best.nextSeq) best = queue;
  }
  return best;
}

import { sameSignature, signatureBytes, toSignature } from '../../rpc/signature.ts';
import { Code, RpcError } from '../../rpc/status.ts';
import type { Init } from '../../schema/codec.ts';
import type { Grant } from '../../schema/generated/messages.ts';
import type { CoreQueue, Item } from './core-queue.ts';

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
  private written = 0;
  private fetched = 0;
  private released = false;
  private readonly stopReading: (() => void)[];

  constructor(private readonly cores: readonly LeasedCore[]) {
    this.stopReading = cores.map(({ queue }) => queue.addReader());
    for (const { queue } of cores) queue.drains++;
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
    const specs = nextCore(open)?.nextSpecs;
    if (!specs) return this.finished ? { finished: true } : undefined;

    const fitting = Math.max(1, Math.floor(wantBytes / Math.max(1, signatureBytes(specs))));
    const limit = Math.min(wantItems, fitting);
    if (this.items.length + limit > MAX_LEASED_ITEMS) {
      throw new RpcError(Code.RESOURCE_EXHAUSTED, `A lease holds at most ${MAX_LEASED_ITEMS} unwritten items.`);
    }
    const devices: number[] = [];
    const seqs: number[] = [];
    for (let queue = nextCore(open); queue && seqs.length < limit; queue = nextCore(open)) {
      if (!sameSignature(queue.nextSpecs!, specs)) break;
      const item = queue.take();
      this.items.push(item);
      devices.push(queue.device);
      seqs.push(item.seq);
    }
    return { devices, seqs, signature: toSignature(specs), finished: this.finished };
  }

  /** The next granted item, which stays leased. */
  fetch(device: number): Item {
    const item = this.released ? undefined : this.items[this.fetched - this.written];
    if (item?.queue.device !== device) {
      throw new RpcError(Code.FAILED_PRECONDITION, `The lease's next item is not on TPU:${device}.`);
    }
    this.fetched++;
    return item;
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

  /** Puts back every unwritten item. They are remembered, since a receipt for some may still come. */
  release(): void {
    if (this.released) return;
    this.released = true;
    for (const queue of this.queues) queue.putBack(this.items.filter((item) => item.queue === queue));
    this.items = this.items.slice(0, this.fetched - this.written);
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

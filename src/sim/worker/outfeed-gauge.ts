import { defaultName } from '../../rpc/signature.ts';
import { elementsOf } from '../../tensor/core/elements.ts';
import { Series } from '../../tensor/core/series.ts';
import { isScalar } from '../../tensor/core/spec.ts';
import type { Item } from '../outfeed/item.ts';
import type { Clock } from './clock.ts';

const MAX_CURVES = 16;
const BUCKETS_PER_CURVE = 256;

/** The rate is an average in which an item's weight falls to a third in about this time. */
const RATE_MEMORY_MS = 1500;

/** Reading an item means making it again. Past this many, at most one is read each millisecond. */
const UNTHROTTLED_ITEMS = 1024;

/** The rate at which a worker gives out items, and the scalars in them. Each step counts once, from the first core there. */
export class OutfeedGauge {
  private readonly series = new Map<string, Series>();
  private rate = 0;
  private updatedAt = 0;
  private furthestSeq = -1;
  private itemsRead = 0;
  private readAt = 0;
  /** The newest item, if the throttle kept it from being read. */
  private unread: Item | undefined;

  constructor(private readonly clock: Clock) {}

  get itemsPerSecond(): number {
    return this.rateAt(this.clock.now());
  }

  /** By the name of the tensor. */
  get curves(): ReadonlyMap<string, Series> {
    if (this.unread) this.read(this.unread);
    return this.series;
  }

  count(item: Item): void {
    const now = this.clock.now();
    this.rate = this.rateAt(now) + 1000 / RATE_MEMORY_MS;
    this.updatedAt = now;
    if (item.seq <= this.furthestSeq || !item.run.specs.some(isScalar)) return;
    this.furthestSeq = item.seq;
    this.unread = item;
    if (this.itemsRead >= UNTHROTTLED_ITEMS && now - this.readAt < 1) return;
    this.readAt = now;
    this.read(item);
  }

  private rateAt(now: number): number {
    return this.rate * Math.exp((this.updatedAt - now) / RATE_MEMORY_MS);
  }

  private read(item: Item): void {
    this.unread = undefined;
    this.itemsRead++;
    for (const [index, tensor] of item.allTensors().entries()) {
      if (!isScalar(tensor)) continue;
      const name = item.signature.names?.[index] ?? `${defaultName(index)} (${tensor.dtype.name})`;
      if (!this.series.has(name) && this.series.size < MAX_CURVES) this.series.set(name, new Series(BUCKETS_PER_CURVE));
      this.series.get(name)?.add(item.seq, Number(elementsOf(tensor)[0]));
    }
  }
}

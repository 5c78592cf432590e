import type Long from 'long';
import { Code, RpcError } from '../../../rpc/status.ts';

/** A map that keeps at least its newest `size` entries, and at most twice as many. */
export class Recent<Key, Value> {
  private newer = new Map<Key, Value>();
  private older: Map<Key, Value> | undefined;
  private dropped = false;

  constructor(private readonly size: number) {}

  /** Whether a key that is absent may once have been present. */
  get hasForgotten(): boolean {
    return this.dropped;
  }

  get(key: Key): Value | undefined {
    return this.newer.get(key) ?? this.older?.get(key);
  }

  set(key: Key, value: Value): void {
    if (this.newer.size >= this.size) {
      this.dropped = this.older !== undefined;
      this.older = this.newer;
      this.newer = new Map();
    }
    this.newer.set(key, value);
  }

  delete(key: Key): void {
    this.newer.delete(key);
    this.older?.delete(key);
  }
}

/** Refuses a request that is not safe to repeat when it arrives a second time. */
export class RequestIds {
  private readonly seen = new Recent<string, true>(10_000);

  track(method: string, id: Long): void {
    if (id.isZero()) return;
    const key = `${id.high}:${id.low}`;
    if (this.seen.get(key)) {
      throw new RpcError(Code.ABORTED, `The same ${method} request was received twice. Its request_id is ${id}.`);
    }
    this.seen.set(key, true);
  }
}

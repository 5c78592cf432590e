import type Long from 'long';
import { BoundedMap } from '../../../base/bounded-map.ts';
import { Code, RpcError } from '../../../rpc/status.ts';

/** Refuses a request that is not safe to repeat when it arrives a second time. */
export class RequestIds {
  private readonly seen = new BoundedMap<string, true>(10_000);

  track(method: string, id: Long): void {
    if (id.isZero()) return;
    const key = `${id.high}:${id.low}`;
    if (this.seen.get(key)) {
      throw new RpcError(Code.ABORTED, `The same ${method} request was received twice. Its request_id is ${id}.`);
    }
    this.seen.set(key, true);
  }
}

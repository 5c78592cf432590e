import type Long from 'long';
import { BoundedMap } from '../base/bounded-map.ts';
import { otherSide, type Side } from '../input/capture/events.ts';
import { codec } from '../schema/codec.ts';
import { decodeOrSkip } from './call.ts';

const ENQUEUE = codec('tensorflow.eager.EnqueueRequest');
const MAX_HANDLES = 16_384;

/**
 * Works out how many requests were waiting for a response when a capture joined a stream. Responses carry no id and
 * come in order, so that number is all that pairs them. It is known only when a lower and an upper bound meet.
 * Everything is counted for both sides, since which one is the client may not be known yet.
 */
export class Backlog {
  /** The messages seen from each side. */
  readonly counts = [0, 0] as [number, number];
  private readonly greatestLead = [0, 0] as [number, number];
  private upperBound = Number.POSITIVE_INFINITY;
  /** For each eager op, how many requests had been seen up to the last one that made or read its outputs. */
  private readonly lastUses = new BoundedMap<string, number>(MAX_HANDLES);

  /** `isEmpty` when no request was missed, and all that is in doubt is whether each gets one response. */
  constructor(private readonly isEmpty = false) {}

  add(from: Side, bytes: Uint8Array | undefined): void {
    const count = ++this.counts[from];
    this.greatestLead[from] = Math.max(this.greatestLead[from], count - this.counts[otherSide(from)]);
    const request = decodeOrSkip(ENQUEUE, bytes);
    if (!request) return;
    for (const { operation, sendTensor } of request.queue) {
      const inputs = operation?.opInputs.map(({ remoteHandle }) => remoteHandle?.opId) ?? [];
      for (const opId of [operation?.id, sendTensor?.opId, ...inputs]) {
        if (opId) this.lastUses.set(opKey(request.contextId, opId), count);
      }
    }
  }

  /**
   * Takes a message from another stream of the connection. A client that releases a handle there has had the responses
   * to the requests that use it, or the release could overtake them.
   */
  overhear(from: Side, bytes: Uint8Array | undefined): void {
    const request = this.lastUses.size > 0 ? decodeOrSkip(ENQUEUE, bytes) : undefined;
    if (!request) return;
    const least = this.atLeast(from);
    for (const { handleToDecref } of request.queue) {
      const answered = handleToDecref && this.lastUses.get(opKey(request.contextId, handleToDecref.opId));
      if (!answered) continue;
      const bound = this.counts[otherSide(from)] - answered;
      // The response to a _Send can trail the tensor that it sent, so a bound that proves too low is dropped.
      this.upperBound = this.upperBound < least ? bound : Math.min(this.upperBound, bound);
    }
  }

  /** No response comes before its request, so any lead of the server's answers requests that were not seen. */
  atLeast(client: Side): number {
    return this.greatestLead[otherSide(client)];
  }

  /** Whether `atLeast` is the very number. `isAllAnswered` when the stream has ended with OK. */
  isExact(client: Side, isAllAnswered: boolean): boolean {
    const lead = this.counts[otherSide(client)] - this.counts[client];
    if (this.isEmpty && this.atLeast(client) > 0) return false;
    return this.atLeast(client) === (isAllAnswered ? lead : this.upperBound);
  }
}

function opKey(context: Long, opId: Long): string {
  return `${context.high} ${context.low} ${opId.high} ${opId.low}`;
}

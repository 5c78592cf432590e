import { following } from '../../base/signals.ts';
import { formatBytes, formatCount } from '../../base/text.ts';
import type { Call, Handlers } from '../../rpc/services.ts';
import { formatSignature, sameSignature, signatureBytes, toSignature } from '../../rpc/signature.ts';
import { Code, RpcError } from '../../rpc/status.ts';
import type { Init } from '../../schema/codec.ts';
import type { OutfeedState } from '../../schema/generated/messages.ts';
import type { Tensor, TensorSpec } from '../../tensor/core/tensor.ts';
import type { Clock } from '../worker/clock.ts';
import type { Caller } from '../worker/hardware.ts';
import { CoreQueue } from './core-queue.ts';
import { Leases } from './leases.ts';
import { whenPossible } from './wait.ts';

/** Enqueued tensors that one worker holds. Generated items take no memory until they are read. */
const MAX_ENQUEUED_BYTES = 2 ** 30;

/** How long an enqueue waits at a full queue that nobody is reading. */
const UNREAD_WAIT_MS = 5000;

export interface OutfeedOptions {
  cores: number;
  depth(core: number): number;
  clock: Clock;
  /** Told when a dequeue waits at an outfeed that will never have another item. */
  onStarved?(queue: CoreQueue): void;
}

/** A worker's outfeed queues, as its ops and its drains see them. */
export class Outfeed {
  readonly queues: readonly CoreQueue[];
  private readonly leases: Leases;
  private readonly clock: Clock;
  private readonly onStarved: OutfeedOptions['onStarved'];
  private readonly waiting = new Set<Caller>();
  private enqueuedBytes = 0;

  constructor({ cores, depth, clock, onStarved }: OutfeedOptions) {
    this.queues = Array.from({ length: cores }, (_, core) => new CoreQueue(core, depth(core)));
    this.leases = new Leases((device) => this.queueOf(device), clock);
    this.clock = clock;
    this.onStarved = onStarved;
  }

  /** The calls in which a dequeue is waiting, oldest first. */
  get waitingCalls(): Set<Call> {
    return new Set([...this.waiting].map(({ call }) => call));
  }

  readonly controlHandlers: Handlers<'tfwire.OutfeedControl'> = {
    DescribeOutfeed: () => this.describe(),
    EndOutfeed: ({ devices }) => {
      for (const queue of devices.map((device) => this.queueOf(device))) queue.end();
      return this.describe();
    },
    Lease: (requests, call) => this.leases.serve(requests, call),
    Settle: ({ lease, written }) => {
      this.leases.settle(lease.toNumber(), written.toNumber());
      return {};
    },
  };

  /** With a lease the item stays ours until it is acknowledged. Without one it leaves at once, as on a TPU. */
  dequeue(core: number, specs: readonly TensorSpec[], caller: Caller): readonly Tensor[] | Promise<readonly Tensor[]> {
    if (caller.lease !== undefined) {
      const { run, index } = this.leases.get(caller.lease).fetch(core);
      checkSignature(core, specs, run.specs);
      return run.item(index);
    }
    const queue = this.queueOf(core);
    const takeNext = (): readonly Tensor[] | undefined => {
      if (queue.ended && queue.idle) this.onStarved?.(queue);
      if (!queue.canTake) return undefined;
      checkSignature(core, specs, queue.nextSpecs!);
      const item = queue.take();
      const tensors = item.run.item(item.index);
      queue.deliver(item);
      return tensors;
    };
    const ready = takeNext();
    if (ready) return ready;
    this.waiting.add(caller);
    return whenPossible([queue], caller.signal, takeNext)
      .finally(queue.addReader())
      .finally(() => this.waiting.delete(caller));
  }

  enqueue(core: number, tensors: readonly Tensor[], caller: Caller): void | Promise<void> {
    const queue = this.queueOf(core);
    if (!this.tryAppend(queue, tensors)) return this.appendWhenRead(queue, tensors, caller.signal);
    return undefined;
  }

  setDown(isDown: boolean): void {
    this.leases.isDown = isDown;
  }

  close(): void {
    this.leases.close();
  }

  private tryAppend(queue: CoreQueue, tensors: readonly Tensor[]): true | undefined {
    if (queue.ended) {
      throw new RpcError(Code.FAILED_PRECONDITION, `The outfeed of TPU:${queue.device} has ended and takes no more.`);
    }
    const bytes = signatureBytes(tensors);
    if (bytes > MAX_ENQUEUED_BYTES) {
      const limit = formatBytes(MAX_ENQUEUED_BYTES);
      throw new RpcError(
        Code.RESOURCE_EXHAUSTED,
        `An outfeed item is limited to ${limit}, and this one has ${formatCount(bytes)} bytes.`,
      );
    }
    if (queue.room === 0 || this.enqueuedBytes + bytes > MAX_ENQUEUED_BYTES) return undefined;
    this.enqueuedBytes += bytes;
    const delivered = () => {
      this.enqueuedBytes -= bytes;
    };
    queue.append({ count: 1, specs: tensors, item: () => tensors, delivered });
    return true;
  }

  /** A slow reader slows the writer down. With no reader the wait would never end, so it fails instead. */
  private async appendWhenRead(queue: CoreQueue, tensors: readonly Tensor[], signal: AbortSignal): Promise<void> {
    const full = new RpcError(
      Code.RESOURCE_EXHAUSTED,
      `The outfeed of TPU:${queue.device} is full and nothing is reading it. ` +
        `A core holds ${queue.depth} items, and a worker ${formatBytes(MAX_ENQUEUED_BYTES)}.`,
    );
    const wait = following(signal);
    const check = () => {
      if (queue.hasReader) stopTimer = this.clock.after(UNREAD_WAIT_MS, check);
      else wait.abort(full);
    };
    let stopTimer = this.clock.after(UNREAD_WAIT_MS, check);
    try {
      await whenPossible(this.queues, wait.signal, () => this.tryAppend(queue, tensors));
    } catch (error) {
      throw wait.signal.reason === full ? full : error;
    } finally {
      stopTimer();
    }
  }

  private queueOf(device: number): CoreQueue {
    const queue = this.queues[device];
    if (queue) return queue;
    throw new RpcError(Code.INVALID_ARGUMENT, `There is no TPU:${device}: the worker has ${this.queues.length} cores.`);
  }

  private describe(): Init<OutfeedState> {
    return {
      cores: this.queues.map(({ produced, delivered, queued, leased, depth, ended, stalled, nextSpecs }) => ({
        produced,
        delivered,
        queued,
        leased,
        depth,
        ended,
        stalled,
        next: nextSpecs && toSignature(nextSpecs),
      })),
    };
  }
}

function checkSignature(core: number, wanted: readonly TensorSpec[], next: readonly TensorSpec[]): void {
  if (sameSignature(wanted, next)) return;
  throw new RpcError(
    Code.INVALID_ARGUMENT,
    `The dequeue asks for ${formatSignature(wanted)}, but the next item on TPU:${core} is ${formatSignature(next)}. ` +
      'The item stays in the outfeed.',
  );
}

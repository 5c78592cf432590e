import { formatBytes, formatCount } from '../../base/text.ts';
import type { CallContext, Handlers } from '../../rpc/services.ts';
import { sameSpecs, signatureBytes, stackedSpecs, toSignature } from '../../rpc/signature.ts';
import { Code, RpcError } from '../../rpc/status.ts';
import type { Init } from '../../schema/codec.ts';
import type { OutfeedState } from '../../schema/generated/messages.ts';
import { contentOf, type Tensor, type TensorSpec } from '../../tensor/core/tensor.ts';
import type { Clock } from '../worker/clock.ts';
import type { Caller } from '../worker/hardware.ts';
import { CoreQueue, mismatch, whenPossible } from './core-queue.ts';
import type { Item } from './item.ts';
import { Leases } from './leases.ts';

/** Enqueued tensors that one worker holds. Generated items take no memory until they are read. */
const MAX_ENQUEUED_BYTES = 2 ** 30;

/** How long an enqueue waits at a full queue that nobody is reading. */
const UNREAD_WAIT_MS = 5000;

/** An outfeed counts as flowing for this long after an item has left it. */
const FLOWING_MS = 2000;

/** Stalled is held back by a fault. Idle has nothing to give, or nobody to give it to. */
export type OutfeedActivity = 'flowing' | 'idle' | 'stalled';

export interface OutfeedOptions {
  cores: number;
  depth(core: number): number;
  clock: Clock;
  /** Told when a dequeue waits at an outfeed that will never have another item. */
  onStarved?(queue: CoreQueue): void;
  /** Told of each item that has left for good, whoever took it. Its tensors cost nothing unless they are asked for. */
  onDelivered?(item: Item): void;
}

/** A worker's outfeed queues, as its ops and its drains see them. */
export class Outfeed {
  readonly queues: readonly CoreQueue[];
  private readonly leases: Leases;
  private readonly clock: Clock;
  private readonly onStarved: OutfeedOptions['onStarved'];
  private readonly waiting = new Set<Caller>();
  /** By core, when an item last left. */
  private readonly deliveredAt: number[];
  private enqueuedBytes = 0;

  constructor({ cores, depth, clock, onStarved, onDelivered }: OutfeedOptions) {
    this.queues = Array.from({ length: cores }, (_, core) => new CoreQueue(core, depth(core), onDelivered));
    this.deliveredAt = this.queues.map(() => Number.NEGATIVE_INFINITY);
    for (const queue of this.queues) {
      let delivered = 0;
      queue.onChange(() => {
        if (queue.delivered > delivered) this.deliveredAt[queue.device] = clock.now();
        delivered = queue.delivered;
      });
    }
    this.leases = new Leases((device) => this.queueOf(device), clock);
    this.clock = clock;
    this.onStarved = onStarved;
  }

  /** The calls in which a dequeue is waiting, oldest first. */
  get waitingCalls(): Set<CallContext> {
    return new Set([...this.waiting].map(({ call }) => call));
  }

  readonly controlHandlers: Handlers<'tfwire.OutfeedControl'> = {
    DescribeOutfeed: () => this.describe(),
    EndOutfeed: ({ devices }) => {
      for (const queue of devices.map((device) => this.queueOf(device))) queue.end();
      return this.describe();
    },
    Lease: (requests, call) => this.leases.serve(requests, call),
    Settle: ({ lease, written }) => this.leases.settle(lease.toNumber(), written.toNumber()),
  };

  /** A program that enqueues has arrived. The demo, unless it was asked for, makes way for its items. */
  claim(): void {
    for (const queue of this.queues) queue.giveWay();
  }

  /** The TPU system was configured afresh. What an earlier program left is still there for a drain, but for no dequeue. */
  reset(): void {
    for (const queue of this.queues) queue.restartProgram();
  }

  /** The TPU system was shut down, so drains of a program's items can finish. `claim` or `reset` opens them again. */
  shutDown(): void {
    for (const queue of this.queues) queue.endProgram();
  }

  flowOf(core: number): OutfeedActivity {
    const queue = this.queueOf(core);
    if (queue.stalled) return 'stalled';
    if (this.clock.now() - this.deliveredAt[core]! < FLOWING_MS) return 'flowing';
    return queue.nextSeq >= queue.heldAt && (queue.hasReader || queue.delivered > 0) ? 'stalled' : 'idle';
  }

  /**
   * Without a lease, takes the next `specs.length` tensors for good, whichever items they belong to, as TensorFlow's
   * kernel does. With a lease, gives whole items stacked along a first axis, and keeps them until they are acknowledged.
   */
  dequeue(core: number, specs: readonly TensorSpec[], caller: Caller): readonly Tensor[] | Promise<readonly Tensor[]> {
    if (caller.lease !== undefined) {
      return stack(core, specs, this.leases.get(caller.lease).fetch(core, specs[0]!.shape[0] ?? 0));
    }
    const queue = this.queueOf(core);
    const takeNext = (): readonly Tensor[] | undefined => {
      const tensors = queue.takeTensors(specs);
      if (!tensors && queue.ended && queue.leased === 0 && queue.queued === queue.awaited) this.onStarved?.(queue);
      return tensors;
    };
    const ready = takeNext();
    if (ready) return ready;
    this.waiting.add(caller);
    const leave = queue.addReader();
    return whenPossible([queue], caller.signal, takeNext).finally(() => {
      queue.markAwaited(0);
      leave();
      this.waiting.delete(caller);
    });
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
    const wait = new AbortController();
    const cancel = () => wait.abort();
    // A program's loop may wait here at every step, with one signal.
    signal.addEventListener('abort', cancel);
    if (signal.aborted) cancel();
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
      signal.removeEventListener('abort', cancel);
    }
  }

  private queueOf(device: number): CoreQueue {
    const queue = this.queues[device];
    if (queue) return queue;
    throw new RpcError(Code.INVALID_ARGUMENT, `There is no TPU:${device}: the worker has ${this.queues.length} cores.`);
  }

  private describe(): Init<OutfeedState> {
    return {
      cores: this.queues.map(({ device, produced, delivered, queued, leased, depth, ended, next }) => ({
        produced,
        delivered,
        queued,
        leased,
        depth,
        ended,
        stalled: this.flowOf(device) === 'stalled',
        next: next && toSignature(next.signature),
      })),
    };
  }
}

/** Joins `items` into a tensor for each of `specs`. */
function stack(core: number, specs: readonly TensorSpec[], items: readonly Item[]): Tensor[] {
  const unlike = items.find(
    ({ signature }, index) =>
      signature !== items[index - 1]?.signature && !sameSpecs(specs, stackedSpecs(signature.specs, items.length)),
  );
  if (unlike) {
    const wanted = specs.map(({ dtype, shape }) => ({ dtype, shape: shape.slice(1) }));
    throw mismatch(core, wanted, unlike.signature.specs);
  }
  const tuples = items.map((item) => item.tensors());
  return specs.map(({ dtype, shape }, index) => {
    const contents = tuples.map((tensors) => contentOf(tensors[index]!));
    return { dtype, shape, data: contents.length > 1 ? Buffer.concat(contents) : contents[0]!, ends: undefined };
  });
}

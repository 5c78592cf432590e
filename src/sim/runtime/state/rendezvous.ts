import { setTimeout as sleep } from 'node:timers/promises';
import type Long from 'long';
import { BoundedMap } from '../../../base/bounded-map.ts';
import { formatCount } from '../../../base/text.ts';
import { Code, RpcError } from '../../../rpc/status.ts';
import type { Tensor } from '../../../tensor/core/tensor.ts';
import { exhausted } from '../errors.ts';
import { MAX_BACKLOG, MAX_PENDING_TRANSFERS } from '../limits.ts';
import type { Memory } from './memory.ts';

/** How often a sender that has run too far ahead looks again. */
const BACKLOG_POLL_MS = 2;

/** Whoever may have to wait. Its signal is made on demand, so it is read only then. */
export interface Waiter {
  readonly signal: AbortSignal;
}

interface Receiver {
  resolve(tensor: Tensor): void;
  reject(error: RpcError): void;
}

/** The two sides of one key. At most one of them has anything in it. */
interface Meeting {
  readonly sent: Tensor[];
  readonly receivers: Set<Receiver>;
}

/** A step's id as a map key. An eager context's step is its own id, read as signed. */
export function stepKey(id: Long): string {
  return String(id.toSigned().toBigInt());
}

/** Where sends meet receives, in either order. Each tensor is delivered once. */
export class Rendezvous {
  private readonly steps = new Map<string, Map<string, Meeting>>();
  private readonly failures = new BoundedMap<string, RpcError>(1024);
  /** By step, what has been sent and not received. */
  private readonly backlogs = new Map<string, { tensors: number; bytes: number }>();
  private pending = 0;

  constructor(private readonly memory: Memory) {}

  /** Whether anything is pending in the step. */
  has(step: string): boolean {
    return this.steps.has(step);
  }

  send(step: string, key: string, tensor: Tensor): void {
    const [receiver] = this.steps.get(step)?.get(key)?.receivers ?? [];
    if (receiver) {
      receiver.resolve(tensor);
      return;
    }
    this.memory.checkRoom();
    this.join(step, key).sent.push(tensor);
    this.memory.hold(tensor);
    this.countBacklog(step, tensor, 1);
  }

  /** A promise while the step's receivers are too far behind. */
  room(step: string, waiter: Waiter): Promise<void> | undefined {
    const isFull = () => {
      const { tensors = 0, bytes = 0 } = this.backlogs.get(step) ?? {};
      return tensors >= MAX_BACKLOG.tensors || bytes >= MAX_BACKLOG.bytes;
    };
    const wait = async ({ signal }: Waiter) => {
      while (isFull()) {
        await sleep(BACKLOG_POLL_MS);
        signal.throwIfAborted();
      }
    };
    return isFull() ? wait(waiter) : undefined;
  }

  /** A wait that is cancelled takes nothing: a later send on its key goes to the next receive. */
  receive(step: string, key: string, signal: AbortSignal): Tensor | Promise<Tensor> {
    const cancelled = () => new RpcError(Code.CANCELLED, 'The wait for a tensor was cancelled.');
    if (signal.aborted) throw cancelled();
    const tensor = this.steps.get(step)?.get(key)?.sent.shift();
    if (tensor) {
      this.memory.release(tensor);
      this.countBacklog(step, tensor, -1);
      this.leave(step, key);
      return tensor;
    }
    const { receivers } = this.join(step, key);
    return new Promise((resolve, reject) => {
      const ending =
        <T>(settle: (outcome: T) => void) =>
        (outcome: T) => {
          signal.removeEventListener('abort', cancel);
          receivers.delete(receiver);
          this.leave(step, key);
          settle(outcome);
        };
      const receiver: Receiver = { resolve: ending(resolve), reject: ending(reject) };
      const cancel = () => receiver.reject(cancelled());
      signal.addEventListener('abort', cancel);
      receivers.add(receiver);
    });
  }

  /** What the step would have sent is not coming, so its receives fail with `error` until it is cleaned up. */
  fail(step: string, error: RpcError): void {
    this.drop(step, error);
    this.failures.set(step, error);
  }

  cleanup(step: string): void {
    if (this.has(step)) this.drop(step, new RpcError(Code.ABORTED, `Cleanup ${step}`));
    this.failures.delete(step);
  }

  close(): void {
    for (const step of this.steps.keys()) this.cleanup(step);
  }

  private drop(step: string, error: RpcError): void {
    for (const { sent, receivers } of this.steps.get(step)?.values() ?? []) {
      for (const receiver of receivers) receiver.reject(error);
      for (const tensor of sent) this.memory.release(tensor);
      this.pending -= sent.length;
    }
    this.steps.delete(step);
    this.backlogs.delete(step);
  }

  private countBacklog(step: string, { data }: Tensor, change: 1 | -1): void {
    const { tensors = 0, bytes = 0 } = this.backlogs.get(step) ?? {};
    if (tensors + change === 0) this.backlogs.delete(step);
    else this.backlogs.set(step, { tensors: tensors + change, bytes: bytes + change * data.length });
  }

  private join(step: string, key: string): Meeting {
    const failed = this.failures.get(step);
    if (failed) throw failed;
    if (this.pending >= MAX_PENDING_TRANSFERS) {
      throw exhausted(`${formatCount(MAX_PENDING_TRANSFERS)} sends and receives to be pending on a worker`);
    }
    this.pending++;
    const meetings = this.steps.get(step) ?? new Map<string, Meeting>();
    const meeting = meetings.get(key) ?? { sent: [], receivers: new Set() };
    this.steps.set(step, meetings.set(key, meeting));
    return meeting;
  }

  private leave(step: string, key: string): void {
    this.pending--;
    const meetings = this.steps.get(step)!;
    const { sent, receivers } = meetings.get(key)!;
    if (sent.length + receivers.size === 0) meetings.delete(key);
    if (meetings.size === 0) this.steps.delete(step);
  }
}

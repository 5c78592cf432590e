import type Long from 'long';
import { formatCount } from '../../../base/text.ts';
import { Code, RpcError } from '../../../rpc/status.ts';
import type { Tensor } from '../../../tensor/core/tensor.ts';
import { exhausted } from '../errors.ts';
import { MAX_PENDING_TRANSFERS } from '../limits.ts';
import type { Memory } from './memory.ts';
import { Recent } from './recent.ts';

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
  return id.toSigned().toString();
}

/** Where sends meet receives, in either order. Each tensor is delivered once. */
export class Rendezvous {
  private readonly steps = new Map<string, Map<string, Meeting>>();
  private readonly failures = new Recent<string, RpcError>(1024);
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
  }

  /** A wait that is cancelled takes nothing: a later send on its key goes to the next receive. */
  receive(step: string, key: string, signal: AbortSignal): Tensor | Promise<Tensor> {
    const cancelled = () => new RpcError(Code.CANCELLED, 'The wait for a tensor was cancelled.');
    if (signal.aborted) throw cancelled();
    const tensor = this.steps.get(step)?.get(key)?.sent.shift();
    if (tensor) {
      this.memory.release(tensor);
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

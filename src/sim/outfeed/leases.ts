import { systemCode } from '../../base/error.ts';
import type { CallContext } from '../../rpc/services.ts';
import { Code, RpcError } from '../../rpc/status.ts';
import type { Init } from '../../schema/codec.ts';
import type { Grant, LeaseRequest, LeaseTerms, Settled } from '../../schema/generated/messages.ts';
import type { Cancel, Clock } from '../worker/clock.ts';
import { type CoreQueue, whenPossible } from './core-queue.ts';
import { Lease } from './lease.ts';

/** Drains at once on a worker. As many ended leases are remembered, for their late receipts. */
const MAX_LEASES = 256;

/** How long a drain that is still running has to reconnect before its items go back. */
const RECONNECT_GRACE_MS = 1000;
const LIVENESS_POLL_MS = 10;

interface Entry {
  readonly lease: Lease;
  streams: number;
  stopGrace?: Cancel | undefined;
}

/** A worker's leases, and what becomes of each when its connection goes. */
export class Leases {
  /** While the worker is down no drain can come back, so that time does not count against one. */
  isDown = false;
  private readonly open = new Map<number, Entry>();
  private readonly abandoned = new Map<number, Lease>();

  constructor(
    private readonly queueOf: (device: number) => CoreQueue,
    private readonly clock: Clock,
  ) {}

  get(id: number): Lease {
    const entry = this.open.get(id);
    if (!entry) throw new RpcError(Code.FAILED_PRECONDITION, `Lease ${id} has ended.`);
    return entry.lease;
  }

  async *serve(requests: AsyncIterable<LeaseRequest>, { signal }: CallContext): AsyncGenerator<Init<Grant>> {
    const incoming = requests[Symbol.asyncIterator]();
    const first = await incoming.next();
    if (first.done || signal.aborted) return;
    const { terms } = first.value;
    if (!terms) throw new RpcError(Code.INVALID_ARGUMENT, 'The first request of a lease must give its terms.');
    const id = terms.id.toNumber();
    // A drain that comes back too late finds its items already put back, and has only its receipt to send.
    if (this.abandoned.has(id)) return;
    const { lease } = this.attach(id, terms);
    const ended = new AbortController();
    const leave = () => {
      if (ended.signal.aborted) return;
      ended.abort();
      this.detach(id, terms.pid);
    };
    signal.addEventListener('abort', leave);

    try {
      let reading: Promise<IteratorResult<LeaseRequest>> = Promise.resolve(first);
      let granting: Promise<{ grant: Init<Grant> }> | undefined;
      // Acknowledgements are read while a grant waits: a producer may be waiting for them.
      for (;;) {
        const event = await Promise.race(granting ? [reading, granting] : [reading]);
        if ('grant' in event) {
          granting = undefined;
          yield event.grant;
          continue;
        }
        if (event.done) return;
        const { written, wantItems, wantBytes } = event.value;
        lease.acknowledge(written.toNumber());
        if (wantItems > 0 && !granting) {
          const granted = whenPossible(lease.queues, ended.signal, () => lease.grant(wantItems, wantBytes));
          granting = granted.then((grant) => ({ grant }));
        }
        reading = incoming.next();
      }
    } finally {
      leave();
    }
  }

  settle(id: number, written: number): Init<Settled> {
    const entry = this.open.get(id);
    (entry?.lease ?? this.abandoned.get(id))?.settle(written);
    entry?.stopGrace?.();
    this.open.delete(id);
    this.abandoned.delete(id);
    return { lapsed: !entry };
  }

  close(): void {
    for (const entry of this.open.values()) entry.stopGrace?.();
    this.open.clear();
  }

  private attach(id: number, terms: LeaseTerms): Entry {
    let entry = this.open.get(id);
    if (!entry) {
      if (this.open.size >= MAX_LEASES) {
        throw new RpcError(Code.RESOURCE_EXHAUSTED, `A worker serves at most ${MAX_LEASES} drains at once.`);
      }
      const cores = [...new Map(terms.cores.map((core) => [core.device, core])).values()].map((core) => ({
        queue: this.queueOf(core.device),
        endSeq: terms.noWait ? core.endSeq.toNumber() : undefined,
      }));
      entry = { lease: new Lease(cores, terms.groupByCore), streams: 0 };
      this.open.set(id, entry);
    }
    entry.streams++;
    entry.stopGrace?.();
    return entry;
  }

  private detach(id: number, pid: number): void {
    const entry = this.open.get(id);
    if (!entry || --entry.streams > 0) return;
    const resumes = entry.lease.queues.map((queue) => queue.pause());
    let deadline = this.clock.now() + RECONNECT_GRACE_MS;
    let stopTimer: Cancel | undefined;
    entry.stopGrace = () => {
      entry.stopGrace = undefined;
      stopTimer?.();
      for (const resume of resumes) resume();
    };
    const check = () => {
      if (this.isDown) deadline = this.clock.now() + RECONNECT_GRACE_MS;
      if (entry.lease.inDoubt && isRunning(pid) && this.clock.now() < deadline) {
        stopTimer = this.clock.after(LIVENESS_POLL_MS, check);
      } else {
        this.abandon(id, entry);
      }
    };
    check();
  }

  private abandon(id: number, { lease, stopGrace }: Entry): void {
    lease.release();
    stopGrace?.();
    this.open.delete(id);
    this.abandoned.set(id, lease);
    if (this.abandoned.size > MAX_LEASES) this.abandoned.delete(this.abandoned.keys().next().value!);
  }
}

/** Clients are on this machine, since workers listen on loopback. Signal 0 only asks. */
function isRunning(pid: number): boolean {
  try {
    return pid > 0 && process.kill(pid, 0);
  } catch (error) {
    return systemCode(error) === 'EPERM';
  }
}

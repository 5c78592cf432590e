import { randomInt } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { formatDuration } from '../../base/duration.ts';
import { TfwireError } from '../../base/error.ts';
import { expectLargeBuffers, freeBuffer } from '../../base/heap.ts';
import { methodOf } from '../../rpc/services.ts';
import { fromSignature, signatureBytes } from '../../rpc/signature.ts';
import type { Init } from '../../schema/codec.ts';
import type { EnqueueResponse, Grant, LeaseRequest, LeaseTerms } from '../../schema/generated/messages.ts';
import type { TensorSpec } from '../../tensor/core/tensor.ts';
import { fromTensorProto } from '../../tensor/formats/tensor-proto/tensor-proto.ts';
import type { Session } from '../session.ts';
import type { ByteBudget } from './byte-budget.ts';
import type { Delivery } from './delivery.ts';
import { DequeueRequests, serializedEnqueue } from './dequeue-requests.ts';
import { Exchange } from './exchange.ts';
import { settle } from './receipts.ts';

/** A batch is the dequeues of one request. With several under way, neither end waits for the other. */
const BATCHES_IN_FLIGHT = 4;
const BATCH_BYTES = 4 * 1024 * 1024;

/** Grants start small and double, so that output begins at once and a slow reader holds few items. */
const FIRST_GRANT_ITEMS = 16;
const GRANT_BYTES = 64 * 1024 * 1024;

/** What a decoded tensor costs in memory beyond its elements. */
const TENSOR_OVERHEAD_BYTES = 1024;

/** The least time that a worker gets to show that it does not hang. */
const MIN_PROBE_MS = 1000;

const HOLD_RETRY_MS = 20;

/** What all the workers of a drain share. */
export interface PipelineContext {
  readonly delivery: Delivery;
  readonly budget: ByteBudget;
  readonly maxGrantItems: number;
  /** grpc-js keeps each stream's last message. A batch larger than this is followed by an empty one, to displace it. */
  readonly maxKeptBytes: number;
  /** The signature to ask for, given the one that the items have. */
  ask(actual: readonly TensorSpec[]): readonly TensorSpec[];
}

interface Batch extends Pick<Grant, 'devices' | 'seqs'> {
  /** Whether an empty request follows it. */
  readonly trailed: boolean;
}

interface Streams {
  readonly grants: Exchange<LeaseRequest, Grant>;
  readonly dequeues: Exchange<Uint8Array, EnqueueResponse>;
}

/** One lease on one worker: ask for a grant, send its dequeues, write what comes, acknowledge. The steps overlap. */
export class Pipeline {
  written = 0;
  private granted = 0;
  private readonly id = randomInt(1, 2 ** 48);
  private readonly terms: Init<LeaseTerms>;
  private readonly requests: DequeueRequests;
  /** Aborted when the drain stops, or when a batch has failed. */
  private readonly halt = new AbortController();
  private readonly inFlight: Promise<void>[] = [];
  private failure: unknown;
  private hold: Exchange<LeaseRequest, Grant> | undefined;
  private isSettled = false;

  constructor(
    private readonly session: Session,
    terms: Init<LeaseTerms>,
    private readonly context: PipelineContext,
  ) {
    this.terms = { ...terms, id: this.id, pid: process.pid };
    this.requests = new DequeueRequests(session, this.id);
  }

  /** Returns when the lease is finished or the drain has stopped. However it ends, the lease is settled. */
  async run(): Promise<void> {
    const { stopped } = this.context.delivery;
    if (stopped.aborted) return;
    const halt = () => this.halt.abort();
    stopped.addEventListener('abort', halt);
    const grants = await this.openLease();
    let dequeues: Exchange<Uint8Array, EnqueueResponse> | undefined;
    try {
      dequeues = await Exchange.open(this.session.worker, serializedEnqueue());
      await this.requestBatches({ grants, dequeues });
    } catch (error) {
      this.noteFailure(error);
    }
    // Batches that arrived before a failure are still written: if the worker has died, they exist nowhere else.
    await Promise.all(this.inFlight);
    stopped.removeEventListener('abort', halt);
    dequeues?.cancel();
    try {
      if (this.granted > 0) await settle(this.session, this.id, this.written);
    } finally {
      this.isSettled = true;
      grants.cancel();
      this.hold?.cancel();
    }
    if (this.failure) throw this.failure;
  }

  private async requestBatches(streams: Streams): Promise<void> {
    let grantItems = FIRST_GRANT_ITEMS;
    let terms: Init<LeaseTerms> | undefined = this.terms;
    const want = (): boolean => {
      const { delivery, maxGrantItems } = this.context;
      grantItems = Math.min(grantItems, maxGrantItems);
      const wantItems = Math.min(grantItems, delivery.remaining - (this.granted - this.written));
      if (wantItems > 0) streams.grants.send({ terms, wantItems, wantBytes: GRANT_BYTES });
      terms = undefined;
      grantItems *= 2;
      return wantItems > 0;
    };
    for (let expecting = want(); expecting; ) {
      const grant = await this.nextGrant(streams.grants);
      this.granted += grant.seqs.length;
      // A grant queues behind the tensors on the wire, so the next is asked for before it is needed.
      expecting = !grant.finished && want();
      if (grant.seqs.length > 0) await this.dequeue(grant, streams);
    }
  }

  private async dequeue({ devices, seqs, signature }: Grant, streams: Streams): Promise<void> {
    const specs = fromSignature(signature);
    const asked = this.context.ask(specs);
    const itemBytes = signatureBytes(specs) + specs.length * TENSOR_OVERHEAD_BYTES;
    const batchItems = Math.ceil(BATCH_BYTES / itemBytes);
    if (seqs.length > batchItems) expectLargeBuffers();
    for (let start = 0; start < seqs.length && !this.halt.signal.aborted; start += batchItems) {
      const end = Math.min(start + batchItems, seqs.length);
      const bytes = (end - start) * itemBytes;
      const batch = {
        devices: devices.slice(start, end),
        seqs: seqs.slice(start, end),
        trailed: bytes > this.context.maxKeptBytes,
      };
      const giveBack = await this.context.budget.claim(bytes);
      if (!this.halt.signal.aborted) {
        streams.dequeues.send(this.requests.build(batch.devices, asked));
        if (batch.trailed) streams.dequeues.send(this.requests.build([], asked));
      }
      const earlier = this.inFlight.at(-1) ?? Promise.resolve();
      this.inFlight.push(earlier.then(() => this.writeBatch(batch, streams)).finally(giveBack));
      if (this.inFlight.length >= BATCHES_IN_FLIGHT) await this.inFlight.shift();
    }
  }

  private async nextGrant(grants: Exchange<LeaseRequest, Grant>): Promise<Grant> {
    const { worker } = this.session;
    const { timeoutMs } = worker.options;
    const leftMs = () => timeoutMs - this.context.delivery.idleMs;
    for (let waitMs = timeoutMs; ; waitMs = Math.max(1, leftMs())) {
      const grant = await grants.poll(waitMs, this.halt.signal);
      if (grant) return grant;
      // While other workers deliver, an empty outfeed here is no fault. A worker that hangs is.
      if (leftMs() > 0 && (await this.answers(Math.max(leftMs(), Math.min(timeoutMs, MIN_PROBE_MS))))) continue;
      throw new TfwireError('timeout', `${worker.label} timed out: no outfeed item in ${formatDuration(timeoutMs)}`, {
        hint:
          '`tfwire outfeed status` shows each queue and what another drain holds, and `tfwire sim status` a hang or a stall;\n' +
          '--now takes only what is there, and --timeout 0 waits for ever',
      });
    }
  }

  private async answers(timeoutMs: number): Promise<boolean> {
    try {
      await this.session.keepAlive({ timeoutMs });
      return true;
    } catch (error) {
      if (error instanceof TfwireError && error.kind === 'timeout') return false;
      throw error;
    }
  }

  private async writeBatch({ devices, seqs, trailed }: Batch, { grants, dequeues }: Streams): Promise<void> {
    try {
      const { queueResponse } = await dequeues.next(this.halt.signal);
      const items = queueResponse.map(({ tensor }, index) => ({
        worker: this.session.worker.index,
        device: devices[index]!,
        seq: seqs[index]!,
        tensors: tensor.map(fromTensorProto),
      }));
      await this.context.delivery.deliver(items, (count) => {
        this.written += count;
      });
      grants.send({ written: this.written });
      // The tensors are views of one message. A writer that was stopped may still be holding it.
      if (!this.halt.signal.aborted) freeBuffer(items[0]!.tensors[0]!.data);
      if (trailed) await dequeues.next(this.halt.signal);
    } catch (error) {
      this.noteFailure(error);
      this.halt.abort();
    }
  }

  private noteFailure(error: unknown): void {
    if (!this.halt.signal.aborted) this.failure ??= error;
  }

  private openLease(): Promise<Exchange<LeaseRequest, Grant>> {
    return Exchange.open(this.session.worker, methodOf('tfwire.OutfeedControl', 'Lease'), () => this.holdLease());
  }

  /** After a dropped connection, however long, keeps another drain from getting the items we are still writing. */
  private async holdLease(): Promise<void> {
    this.hold = undefined;
    while (!this.hold && !this.isSettled && this.granted > this.written) {
      await sleep(HOLD_RETRY_MS);
      const hold = await this.openLease().catch(() => undefined);
      if (this.isSettled) hold?.cancel();
      else hold?.send({ terms: this.terms });
      this.hold = hold;
    }
  }
}

import { randomInt } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { freeBuffer } from '../../base/bytes.ts';
import { methodOf } from '../../rpc/services.ts';
import { fromSignature, type ItemSignature, signatureBytes } from '../../rpc/signature.ts';
import type { Init } from '../../schema/codec.ts';
import type {
  EnqueueRequest,
  EnqueueResponse,
  Grant,
  LeaseRequest,
  LeaseTerms,
} from '../../schema/generated/messages.ts';
import type { Session } from '../session.ts';
import { AnswerStream } from './answer-stream.ts';
import { type Batch, dequeueRequest, itemsOf } from './batch.ts';
import type { ByteBudget } from './byte-budget.ts';
import type { Delivery } from './delivery.ts';
import { explainWait, hangOf } from './idle.ts';
import { settle } from './receipts.ts';

/** A batch is the dequeues of one request. With several under way, neither end waits for the other. */
const BATCHES_IN_FLIGHT = 4;
const BATCH_BYTES = 4 * 1024 * 1024;

/** Grants start small and double, so that output begins at once and a slow reader holds few items. */
const FIRST_GRANT_ITEMS = 16;
const GRANT_BYTES = 64 * 1024 * 1024;

/** What a decoded tensor costs in memory beyond its elements. */
const TENSOR_OVERHEAD_BYTES = 512;

const HOLD_RETRY_MS = 20;

/** What all the workers of a drain share. */
export interface PipelineContext {
  readonly delivery: Delivery;
  readonly budget: ByteBudget;
  readonly maxGrantItems: number;
  /** grpc-js keeps each stream's last message. A batch larger than this is followed by an empty one, to displace it. */
  readonly maxKeptBytes: number;
  /** The signature to ask for, given the one that the items have. */
  ask(actual: ItemSignature): ItemSignature;
}

interface SentBatch extends Batch {
  readonly mayRepeat: boolean;
  /** Whether an empty request follows it. */
  readonly trailed: boolean;
}

interface Streams {
  readonly grants: AnswerStream<LeaseRequest, Grant>;
  readonly dequeues: AnswerStream<EnqueueRequest, EnqueueResponse>;
}

/** One lease on one worker: ask for a grant, send its dequeues, write what comes, acknowledge. The steps overlap. */
export class Pipeline {
  written = 0;
  /** Whether the worker had ended the lease, or could not be asked, by the time that we settled it. */
  hasLapsed = false;
  private granted = 0;
  private readonly id = randomInt(1, 2 ** 48);
  private readonly terms: Init<LeaseTerms>;
  /** Aborted when the drain stops, or when a batch has failed. */
  private readonly halt = new AbortController();
  private readonly inFlight: Promise<void>[] = [];
  private failure: unknown;
  private hold: AnswerStream<LeaseRequest, Grant> | undefined;
  private isSettled = false;

  constructor(
    private readonly session: Session,
    terms: Init<LeaseTerms>,
    private readonly context: PipelineContext,
  ) {
    this.terms = { ...terms, id: this.id, pid: process.pid };
  }

  /** Returns when the lease is finished or the drain has stopped. However it ends, the lease is settled. */
  async run(): Promise<void> {
    const { stopped } = this.context.delivery;
    if (stopped.aborted) return;
    const halt = () => this.halt.abort();
    stopped.addEventListener('abort', halt);
    const grants = await this.openLease();
    let dequeues: AnswerStream<EnqueueRequest, EnqueueResponse> | undefined;
    try {
      dequeues = await AnswerStream.open(
        this.session.worker,
        methodOf('tensorflow.eager.EagerService', 'StreamingEnqueue'),
      );
      await this.requestBatches({ grants, dequeues });
    } catch (error) {
      this.noteFailure(error);
    }
    // Batches that arrived before a failure are still written: if the worker has died, they exist nowhere else.
    await Promise.all(this.inFlight);
    stopped.removeEventListener('abort', halt);
    dequeues?.cancel();
    try {
      if (this.granted > 0) this.hasLapsed = await settle(this.session, this.id, this.written);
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

  private async dequeue({ devices, seqs, signature, mayRepeat }: Grant, streams: Streams): Promise<void> {
    const actual = fromSignature(signature!);
    const asked = this.context.ask(actual);
    const itemBytes = signatureBytes(actual.specs) + actual.specs.length * TENSOR_OVERHEAD_BYTES;
    const batchItems = Math.ceil(BATCH_BYTES / itemBytes);
    for (let start = 0; start < seqs.length && !this.halt.signal.aborted; start += batchItems) {
      const end = Math.min(start + batchItems, seqs.length);
      const bytes = (end - start) * itemBytes;
      const batch = {
        devices: devices.slice(start, end),
        seqs: seqs.slice(start, end),
        signature: asked,
        mayRepeat,
        trailed: bytes > this.context.maxKeptBytes,
      };
      const giveBack = await this.context.budget.claim(bytes);
      if (!this.halt.signal.aborted) {
        streams.dequeues.send(dequeueRequest(this.session, this.id, batch));
        if (batch.trailed) streams.dequeues.send({ contextId: this.session.contextId });
      }
      const earlier = this.inFlight.at(-1) ?? Promise.resolve();
      this.inFlight.push(earlier.then(() => this.writeBatch(batch, streams)).finally(giveBack));
      if (this.inFlight.length >= BATCHES_IN_FLIGHT) await this.inFlight.shift();
    }
  }

  private async nextGrant(grants: AnswerStream<LeaseRequest, Grant>): Promise<Grant> {
    const { worker } = this.session;
    const { timeoutMs } = worker.options;
    const leftMs = () => timeoutMs - this.context.delivery.idleMs;
    for (let waitMs = timeoutMs; ; waitMs = Math.max(1, leftMs())) {
      const grant = await grants.poll(waitMs, this.halt.signal);
      if (grant) return grant;
      // While other workers deliver, an empty outfeed here is no fault. A worker that hangs is.
      const hang = await hangOf(this.session, leftMs());
      const late = hang ? undefined : await grants.poll(1, this.halt.signal);
      if (late) return late;
      if (hang || leftMs() <= 0) throw hang ?? (await explainWait(worker, this.terms));
    }
  }

  private async writeBatch(batch: SentBatch, { grants, dequeues }: Streams): Promise<void> {
    const { delivery } = this.context;
    const { index } = this.session.worker;
    const { trailed, mayRepeat } = batch;
    try {
      const items = itemsOf(index, batch, await dequeues.next(this.halt.signal));
      await delivery.deliver(items, (count) => {
        this.written += count;
        if (mayRepeat && count > 0)
          delivery.repeatsByWorker.set(index, (delivery.repeatsByWorker.get(index) ?? 0) + count);
      });
      grants.send({ written: this.written });
      // The tensors are views of one message. A writer that was stopped may still be holding it.
      if (!this.halt.signal.aborted && !delivery.writer.keepsTensors) freeBuffer(items[0]!.tensors[0]!.data);
      if (trailed) await dequeues.next(this.halt.signal);
    } catch (error) {
      this.noteFailure(error);
      this.halt.abort();
    }
  }

  private noteFailure(error: unknown): void {
    if (!this.halt.signal.aborted) this.failure ??= error;
  }

  private openLease(): Promise<AnswerStream<LeaseRequest, Grant>> {
    return AnswerStream.open(this.session.worker, methodOf('tfwire.OutfeedControl', 'Lease'), () => this.holdLease());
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

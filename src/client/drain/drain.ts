import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { TfwireError } from '../../base/error.ts';
import { expectWorkers } from '../../base/heap.ts';
import type { Init } from '../../schema/codec.ts';
import type { LeaseTerms } from '../../schema/generated/messages.ts';
import type { DType } from '../../tensor/core/dtype.ts';
import type { TensorSpec } from '../../tensor/core/tensor.ts';
import { eachWorker } from '../each-worker.ts';
import { chooseDevices, describeOutfeed } from '../outfeed.ts';
import { type Session, withSession } from '../session.ts';
import { RETRY_DELAYS_MS, type Worker } from '../worker.ts';
import { ByteBudget } from './byte-budget.ts';
import type { Delivery } from './delivery.ts';
import { Pipeline, type PipelineContext } from './pipeline.ts';
import { sendStoredReceipts } from './receipts.ts';

/** Room for two tensors of 16 MiB. Several workers get half, as each connection holds buffers of its own. */
const BYTES_IN_FLIGHT = 36 * 1024 * 1024;
const MAX_GRANT_ITEMS = 1024;
const GRANT_ITEMS_OF_ALL_WORKERS = 8192;

/** A drain that has stopped waits this long for a worker that it has not begun on. */
const STRAGGLER_MS = 1000;
const GIVEN_UP = new Error('the drain has stopped');

/** A dequeue may be refused for a lease whose stream has failed before we hear of that failure. */
const LEASE_LOST = /FAILED_PRECONDITION: Lease \d+ has ended/;

export interface DrainPlan {
  session?: string | undefined;
  /** Every core when absent. */
  devices?: readonly number[] | undefined;
  /** What to ask for, a tensor at a time. Whichever is absent is taken from the worker. */
  dtypes?: readonly DType[] | undefined;
  shapes?: readonly (readonly number[])[] | undefined;
  /** Take what is queued now, and wait for nothing. */
  now?: boolean | undefined;
}

/** Drains all the workers at once into `delivery`. Returns the failures of those that could not be finished. */
export async function drain(workers: readonly Worker[], plan: DrainPlan, delivery: Delivery): Promise<TfwireError[]> {
  expectWorkers(workers.length);
  const context: PipelineContext = {
    delivery,
    budget: new ByteBudget(workers.length > 1 ? BYTES_IN_FLIGHT / 2 : BYTES_IN_FLIGHT),
    maxGrantItems: Math.min(MAX_GRANT_ITEMS, Math.ceil(GRANT_ITEMS_OF_ALL_WORKERS / workers.length)),
    maxKeptBytes: workers.length > 1 ? BYTES_IN_FLIGHT / 2 / workers.length : Number.POSITIVE_INFINITY,
    ask: (actual) => askedSpecs(plan, actual),
  };
  const givenUp = once(delivery.stopped, 'abort').then(() => sleep(STRAGGLER_MS, undefined, { ref: false }));
  const { failures } = await eachWorker(workers, async (worker) => {
    let hasBegun = false;
    givenUp.then(() => hasBegun || worker.cancel(GIVEN_UP));
    await withCores(worker, plan, (session, cores) => {
      hasBegun = true;
      return drainWorker(session, { cores, noWait: plan.now }, context);
    }).catch((error: unknown) => {
      if (error !== GIVEN_UP) throw error;
    });
  });
  return failures;
}

async function withCores(
  worker: Worker,
  plan: DrainPlan,
  work: (session: Session, cores: Init<LeaseTerms>['cores']) => Promise<void>,
): Promise<void> {
  const devices = await chooseDevices(worker, plan.devices);
  await withSession(worker, plan.session, async (session) => {
    await sendStoredReceipts(session);
    const queues = plan.now ? await describeOutfeed(worker) : undefined;
    await work(
      session,
      devices.map((device) => ({ device, endSeq: queues?.[device]?.produced })),
    );
  });
}

/** After a dropped connection the old lease is settled first, so a new one goes on from exactly the next item. */
async function drainWorker(session: Session, terms: Init<LeaseTerms>, context: PipelineContext): Promise<void> {
  for (let tries = 0; ; tries++) {
    const pipeline = new Pipeline(session, terms, context);
    try {
      return await pipeline.run();
    } catch (error) {
      if (pipeline.written > 0) tries = 0;
      const delayMs = RETRY_DELAYS_MS[tries];
      if (!(error instanceof TfwireError) || !(error.kind === 'unreachable' || error.kind === 'refused') || !delayMs)
        throw error;
      await sleep(delayMs);
      session.worker.forgetIdentity();
      if (!(await session.survives())) throw await restarted(session);
      if (error.kind === 'refused' && !LEASE_LOST.test(error.message)) throw error;
      // The last lease's own receipt is among these, if the outage outlasted its tries.
      await sendStoredReceipts(session);
    }
  }
}

async function restarted({ worker, identity }: Session): Promise<TfwireError> {
  const keptOutfeed = (await worker.identify()).outfeedId.equals(identity.outfeedId);
  return new TfwireError('unreachable', `${worker.label} ${keptOutfeed ? 'restarted' : 'was reset'} during the drain`, {
    hint: `a new drain ${keptOutfeed ? 'goes on from the next item' : 'begins at seq 0 again'}`,
  });
}

function askedSpecs({ dtypes, shapes }: DrainPlan, actual: readonly TensorSpec[]): readonly TensorSpec[] {
  return Array.from({ length: (dtypes ?? shapes ?? actual).length }, (_, index) => ({
    dtype: dtypes?.[index] ?? (actual[index] ?? actual[0]!).dtype,
    shape: shapes?.[index] ?? (actual[index] ?? actual[0]!).shape,
  }));
}

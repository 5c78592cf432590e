import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { TfwireError } from '../../base/error.ts';
import { plural } from '../../base/text.ts';
import { formatSpecs, type ItemSignature } from '../../rpc/signature.ts';
import type { Init } from '../../schema/codec.ts';
import type { LeaseTerms } from '../../schema/generated/messages.ts';
import type { DType } from '../../tensor/core/dtype.ts';
import { eachWorker } from '../each-worker.ts';
import { chooseDevices, describeOutfeed } from '../outfeed.ts';
import { type Session, withSession } from '../session.ts';
import { RETRY_DELAYS_MS, type WorkerClient } from '../worker.ts';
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

export interface DrainRequest {
  session?: string | undefined;
  /** Every core when absent. */
  devices?: readonly number[] | undefined;
  /** What to ask for, a tensor at a time. Whichever is absent is taken from the worker. */
  dtypes?: readonly DType[] | undefined;
  shapes?: readonly (readonly number[])[] | undefined;
  /** For the tensors of each item, in place of any that the worker has. */
  names?: readonly string[] | undefined;
  /** Take what is queued now, and wait for nothing. */
  now?: boolean | undefined;
}

/** Drains all the workers at once into `delivery`. Returns the failures of those that could not be finished. */
export async function drain(
  workers: readonly WorkerClient[],
  request: DrainRequest,
  delivery: Delivery,
): Promise<TfwireError[]> {
  const context: PipelineContext = {
    delivery,
    budget: new ByteBudget(workers.length > 1 ? BYTES_IN_FLIGHT / 2 : BYTES_IN_FLIGHT),
    maxGrantItems: Math.min(MAX_GRANT_ITEMS, Math.ceil(GRANT_ITEMS_OF_ALL_WORKERS / workers.length)),
    maxKeptBytes: workers.length > 1 ? BYTES_IN_FLIGHT / 2 / workers.length : Number.POSITIVE_INFINITY,
    ask: (actual) => askedSignature(request, actual),
  };
  const givenUp = once(delivery.stopped, 'abort').then(() => sleep(STRAGGLER_MS, undefined, { ref: false }));
  const { failures } = await eachWorker(workers, async (worker) => {
    let hasBegun = false;
    givenUp.then(() => hasBegun || worker.cancel(GIVEN_UP));
    await withCores(worker, request, (session, cores) => {
      hasBegun = true;
      return drainWorker(session, { cores, noWait: request.now, groupByCore: delivery.writer.groupsByCore }, context);
    }).catch((error: unknown) => {
      if (error !== GIVEN_UP) throw error;
    });
  });
  return failures;
}

async function withCores(
  worker: WorkerClient,
  request: DrainRequest,
  work: (session: Session, cores: Init<LeaseTerms>['cores']) => Promise<void>,
): Promise<void> {
  const devices = await chooseDevices(worker, request.devices);
  await withSession(worker, request.session, async (session) => {
    await sendStoredReceipts(session);
    const queues = request.now ? await describeOutfeed(worker) : undefined;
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
      // A dequeue is refused if its lease has lapsed, which we may hear of only afterwards.
      if (error.kind === 'refused' && !pipeline.hasLapsed) throw error;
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

function askedSignature({ dtypes, shapes, names }: DrainRequest, actual: ItemSignature): ItemSignature {
  const { specs, skipped = 0 } = actual;
  const tupleSize = skipped + specs.length;
  if (names && names.length !== tupleSize) {
    const problem = `${plural(names.length, 'name')} cannot name the ${plural(tupleSize, 'tensor')} of the next item`;
    throw new TfwireError('usage', `${problem}, ${formatSpecs(specs)}`, {
      hint: 'give a name for each tensor; the item is still in the outfeed',
    });
  }
  const askedSize = (dtypes ?? shapes)?.length ?? tupleSize;
  const first = askedSize === tupleSize ? skipped : 0;
  const asked = Array.from({ length: askedSize - first }, (_, index) => ({
    dtype: dtypes?.[first + index] ?? (specs[index] ?? specs[0]!).dtype,
    shape: shapes?.[first + index] ?? (specs[index] ?? specs[0]!).shape,
  }));
  return { specs: asked, names: names ?? actual.names, skipped };
}

import type { Handlers } from '../rpc/services.ts';
import { Code, RpcError } from '../rpc/status.ts';
import type { Scenario_Fault } from '../schema/generated/messages.ts';
import { faultOf } from './faults/catalogue.ts';
import type { Fault } from './faults/fault.ts';
import { chosenIn, mistake, numberIn } from './scenario/mistake.ts';
import { CallFilter, TENSORFLOW_CALLS } from './server/call-filter.ts';
import type { CallLog } from './server/call-log.ts';
import type { Worker } from './worker/worker.ts';

/** A cluster, as `tfwire sim` sees it. */
export interface Controlled {
  readonly workers: readonly Worker[];
  readonly callLog: CallLog;
  begin(indexes: readonly number[]): Promise<void>;
  stop(indexes: readonly number[]): void;
}

/** A Mistake that a handler throws reaches the caller as INVALID_ARGUMENT. */
export function simulatorService(cluster: Controlled): Handlers<'tfwire.Simulator'> {
  const chosen = (workers: readonly number[]) => chosenIn('worker', workers, cluster.workers.length);
  const describe = (workers: readonly number[]) => ({
    workers: chosen(workers).map((index) => cluster.workers[index]!.describe()),
  });
  return {
    DescribeCluster: ({ workers }) => describe(workers),
    ReadCallLog(request) {
      const count = numberIn('count', request.count, 0)!;
      return cluster.callLog.read(new Set(chosen(request.workers)), new CallFilter(request, TENSORFLOW_CALLS), count);
    },
    async Inject(spec) {
      await inject(
        spec,
        chosen(spec.worker).map((index) => cluster.workers[index]!),
      );
      return describe(spec.worker);
    },
    async ResetWorkers({ workers }) {
      await cluster.begin(chosen(workers));
      return describe(workers);
    },
    StopWorkers({ workers }) {
      cluster.stop(chosen(workers));
      return describe(workers);
    },
  };
}

/** Workers that have ended are passed over, unless that leaves none. */
async function inject(spec: Scenario_Fault, workers: readonly Worker[]): Promise<void> {
  if (spec.trigger) throw mistake([], 'an injected fault happens at once, and takes no trigger');
  const fault = faultOf(spec, workers[0]!.feeders.length);
  const victims = workers.filter(({ life }) => fault.revives || !life.ending);
  if (victims.length === 0) {
    const who = workers.length === 1 ? `worker ${workers[0]!.index} has` : 'those workers have';
    throw new RpcError(Code.FAILED_PRECONDITION, `${who} ended`);
  }
  checkAffectsSome(fault, victims);
  await Promise.all(victims.map((victim) => fault.apply(victim)));
  const stranded = victims.find((victim) => fault.revives && victim.isOver);
  if (stranded) {
    throw new RpcError(
      Code.FAILED_PRECONDITION,
      `worker ${stranded.index} ended again: ${stranded.life.ending!.cause}`,
    );
  }
}

function checkAffectsSome(fault: Fault, workers: readonly Worker[]): void {
  let reason: unknown;
  for (const { plan, feeders } of workers) {
    try {
      fault.check?.(plan.feeds, (core) => feeders[core]!.queue.nextSeq);
      return;
    } catch (error) {
      reason ??= error;
    }
  }
  throw reason;
}

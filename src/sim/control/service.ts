import { plural } from '../../base/text.ts';
import type { Handlers } from '../../rpc/services.ts';
import { Code, RpcError } from '../../rpc/status.ts';
import type { Scenario_Fault, ScenarioText } from '../../schema/generated/messages.ts';
import { type PlannedFault, planFault } from '../faults/schedule.ts';
import { chosenIn, numberIn, scenarioError } from '../scenario/fields.ts';
import { checkStepComes } from '../scenario/setup.ts';
import type { SimulatedWorker } from '../worker/worker.ts';
import type { IncidentLog } from './incident-log.ts';
import { overviewOf } from './overview.ts';
import { awaitWorkers, type Watchable } from './wait.ts';

/** A cluster, as `tfwire sim` sees it. */
export interface Controlled extends Watchable {
  readonly incidentLog: IncidentLog;
  reset(indexes: readonly number[], scenario: ScenarioText | undefined): Promise<void>;
  stop(indexes: readonly number[]): void;
}

/**
 * The service on the port of worker `host`, or on a port of the cluster's own. An error in a request reaches the caller
 * as INVALID_ARGUMENT.
 */
export function simulatorService(cluster: Controlled, host: number | undefined): Handlers<'tfwire.Simulator'> {
  const chosen = (workers: readonly number[]) => chosenIn('worker', workers, cluster.workers.length);
  const workersAt = (workers: readonly number[]) => chosen(workers).map((index) => cluster.workers[index]!);
  const describe = (workers: readonly number[]) => ({ workers: workersAt(workers).map((worker) => worker.describe()) });
  return {
    DescribeCluster: ({ workers }) => describe(workers),
    ReadOverview: ({ workers }) => overviewOf(workersAt(workers), cluster.incidentLog, cluster.callLog),
    ReadCallLog(request) {
      numberIn('count', request.count, 0);
      return cluster.callLog.find(new Set(chosen(request.workers)), request);
    },
    AwaitWorkers: (request, call) => awaitWorkers(cluster, chosen(request.workers), request, host, call.signal),
    async Inject(spec) {
      await inject(spec, workersAt(spec.worker));
      return describe(spec.worker);
    },
    async ResetWorkers({ workers, scenario }) {
      await cluster.reset(chosen(workers), scenario ?? undefined);
      return describe(workers);
    },
    StopWorkers({ workers }) {
      cluster.stop(chosen(workers));
      return describe(workers);
    },
  };
}

/** Workers that have ended are passed over, unless that leaves none. */
async function inject(spec: Scenario_Fault, workers: readonly SimulatedWorker[]): Promise<void> {
  if (spec.trigger && spec.trigger !== 'atStep') throw scenarioError([], 'an injected fault happens now or at a step');
  const planned = planFault(spec, Math.min(...workers.map(({ feeders }) => feeders.length)));
  const revivesNow = planned.fault.revives && !spec.trigger;
  const targets = workers.filter(({ life }) => revivesNow || !life.ending);
  if (targets.length === 0) {
    const who = workers.length === 1 ? `worker ${workers[0]!.index} has` : 'those workers have';
    throw new RpcError(Code.FAILED_PRECONDITION, `${who} ended`);
  }
  if (planned.trigger.at === 'step') for (const target of targets) checkStepIsAhead(planned.trigger.step, target);
  checkAffectsSome(planned, targets);
  await Promise.all(targets.map((target) => target.addFaults([planned])));
  const stranded = targets.find((target) => revivesNow && target.isOver);
  if (stranded) {
    throw new RpcError(
      Code.FAILED_PRECONDITION,
      `worker ${stranded.index} ended again: ${stranded.life.ending!.cause}`,
    );
  }
}

function checkStepIsAhead(step: number, worker: SimulatedWorker): void {
  checkStepComes(step, worker.index, worker.setup.feeds);
  const given = Math.max(...worker.feeders.map(({ queue }) => queue.nextSeq));
  if (given <= step) return;
  const problem = `step ${step} has passed: worker ${worker.index} has given out ${plural(given, 'item')} on a core`;
  throw scenarioError([], problem, '`tfwire sim reset` goes back to step 0');
}

function checkAffectsSome({ fault, trigger }: PlannedFault, workers: readonly SimulatedWorker[]): void {
  let reason: unknown;
  for (const { setup, feeders } of workers) {
    try {
      fault.check?.(setup.feeds, (core) => (trigger.at === 'step' ? trigger.step : feeders[core]!.queue.nextSeq));
      return;
    } catch (error) {
      reason ??= error;
    }
  }
  throw reason;
}

import { plural } from '../../base/text.ts';
import type { Init } from '../../schema/codec.ts';
import type { WaitRequest, WaitResult } from '../../schema/generated/messages.ts';
import { opNamed } from '../server/call-filter.ts';
import type { CallLog } from '../server/call-log.ts';
import { Alarm } from '../worker/alarm.ts';
import type { Clock } from '../worker/clock.ts';
import type { SimulatedWorker } from '../worker/worker.ts';

export interface Watchable {
  readonly clock: Clock;
  readonly callLog: CallLog;
  /** A reset replaces the list. */
  readonly workers: readonly SimulatedWorker[];
  /** Each is called when a worker changes its state, gives out items or runs an op. */
  readonly watchers: Set<() => void>;
}

/**
 * Resolves once the request holds for all of `indexes`, or its time is up. It also resolves when worker `host` ends,
 * since that worker's server cannot close before it has answered; the caller then asks another.
 */
export function awaitWorkers(
  cluster: Watchable,
  indexes: readonly number[],
  request: WaitRequest,
  host: number | undefined,
  signal: AbortSignal,
): Promise<Init<WaitResult>> {
  for (const op of request.ops) opNamed(op);
  const workers = () => indexes.map((index) => cluster.workers[index]!);
  return new Promise((resolve) => {
    const answer = () => {
      cluster.watchers.delete(check);
      timeout.clear();
      resolve({
        workers: workers().map((worker) => worker.describe()),
        laggards: workers()
          .map((worker) => ({ worker: worker.index, seen: shortfallOf(worker, request, cluster.callLog) }))
          .filter(({ seen }) => seen),
      });
    };
    const check = () => {
      const hostHasEnded = host !== undefined && cluster.workers[host]!.life.ending;
      if (hostHasEnded || workers().every((worker) => !shortfallOf(worker, request, cluster.callLog))) answer();
    };
    const timeout = new Alarm(cluster.clock, answer);
    timeout.set(request.timeoutMs ?? undefined);
    signal.addEventListener('abort', answer);
    cluster.watchers.add(check);
    check();
  });
}

/** What is true of the worker in place of what is wanted, or nothing when all of that holds. */
function shortfallOf(
  { index, life, delivered }: SimulatedWorker,
  { states, taken, ops }: WaitRequest,
  log: CallLog,
): string {
  const notRun = ops.filter((op) => !log.opsRunBy(index).has(op));
  const seen = [
    delivered < taken && `${plural(delivered, 'item')} taken`,
    notRun.length > 0 && `no ${notRun.join(' or ')} run`,
  ].filter(Boolean);
  if (seen.length === 0 && (states.length === 0 || states.includes(life.state))) return '';
  return [life.summary, ...seen].join(', ');
}

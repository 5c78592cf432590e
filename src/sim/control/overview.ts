import { codeName } from '../../rpc/status.ts';
import type { Init } from '../../schema/codec.ts';
import type { Curve, Overview } from '../../schema/generated/messages.ts';
import type { Series } from '../../tensor/core/series.ts';
import type { CallLog } from '../server/call-log.ts';
import type { SimulatedWorker } from '../worker/worker.ts';
import type { IncidentLog } from './incident-log.ts';

/** What `sim top` shows of these workers. Looking changes nothing that a client could notice. */
export function overviewOf(
  workers: readonly SimulatedWorker[],
  incidentLog: IncidentLog,
  callLog: CallLog,
): Init<Overview> {
  const refusals = callLog.refused.map(({ worker, timeMs, method, status, error }) => ({
    worker,
    timeMs,
    text: `refused ${method}: ${codeName(status)}: ${error}`,
  }));
  const chosen = new Set(workers.map(({ index }) => index));
  return {
    workers: workers.map((worker) => ({ ...worker.describe(), workerLog: [] })),
    curves: furthestCurves(workers),
    incidents: [...incidentLog.incidents, ...refusals].filter(({ worker }) => chosen.has(worker!)),
  };
}

/** Each scalar from the worker that has got furthest with it, so that a curve goes on while one worker is down. */
function furthestCurves(workers: readonly SimulatedWorker[]): Init<Curve>[] {
  const furthest = new Map<string, { worker: number; series: Series }>();
  for (const { index, gauge } of workers) {
    for (const [name, series] of gauge.curves) {
      const rival = furthest.get(name)?.series.last?.step ?? -1;
      if (series.last!.step > rival) furthest.set(name, { worker: index, series });
    }
  }
  return [...furthest].map(([name, { worker, series }]) => {
    const points = series.buckets
      .flatMap(({ first, least, greatest, last, notFinite }) => [first, least, greatest, last, notFinite])
      .concat(series.last)
      .filter((point) => point !== undefined);
    const ordered = [...new Set(points)].sort((a, b) => a.step - b.step);
    return { name, worker, steps: ordered.map(({ step }) => step), values: ordered.map(({ value }) => value) };
  });
}

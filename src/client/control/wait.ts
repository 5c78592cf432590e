import type { WaitCondition, WorkerStatus } from '../../api-types.ts';
import { formatDuration } from '../../base/duration.ts';
import { TfwireError } from '../../base/error.ts';
import { formatWorkers, plural } from '../../base/text.ts';
import type { WaitResult } from '../../schema/generated/messages.ts';
import type { Simulator } from './simulator.ts';
import { statusAfter } from './status.ts';

export const WORKER_STATES = ['running', 'preempted', 'internal-error', 'shutting-down', 'ended'] as const;

/** The simulator keeps the time, so that it can say what it saw. This is how late its answer may be. */
const ANSWER_ALLOWANCE_MS = 10_000;

/** How long the calls that find the simulator may take. A short wait on a busy machine must still say what it saw. */
export function answerTimeoutMs(waitMs: number): number {
  return waitMs === 0 ? 0 : Math.max(waitMs, ANSWER_ALLOWANCE_MS);
}

/** Resolves once all that `condition` asks for holds on every chosen worker. A `timeoutMs` of 0 waits for ever. */
export async function waitFor(
  simulators: readonly Simulator[],
  condition: WaitCondition,
  timeoutMs: number,
): Promise<WorkerStatus[]> {
  const request = { states: [condition.state ?? []].flat(), taken: condition.taken, ops: [condition.op ?? []].flat() };
  const unknown = request.states.find((state) => !WORKER_STATES.includes(state));
  if (unknown !== undefined) {
    throw new TfwireError('usage', `there is no state "${unknown}"`, { hint: `give ${WORKER_STATES.join(', ')}` });
  }
  const wanted = [
    request.states.length > 0 && `be ${request.states.join(' or ')}`,
    request.taken !== undefined && `give out ${plural(request.taken, 'item')}`,
    request.ops.length > 0 && `run ${request.ops.join(' and ')}`,
  ].filter(Boolean);
  if (wanted.length === 0) {
    throw new TfwireError('usage', 'nothing to wait for', { hint: 'give a state, a number of items taken, or an op' });
  }

  const deadline = performance.now() + timeoutMs;
  const laggards: WaitResult['laggards'] = [];
  const status = await statusAfter(simulators, async (simulator) => {
    // An answer comes early when the worker that was asked ends, and another one is then asked.
    for (;;) {
      const leftMs = timeoutMs === 0 ? undefined : Math.max(0, deadline - performance.now());
      const result = await simulator.call(
        'AwaitWorkers',
        { ...request, workers: simulator.workers, timeoutMs: leftMs },
        { timeoutMs: leftMs === undefined ? 0 : leftMs + ANSWER_ALLOWANCE_MS },
      );
      if (result.laggards.length > 0 && leftMs !== 0) continue;
      laggards.push(...result.laggards.map((laggard) => simulator.renumbered(laggard)));
      return result;
    }
  });
  if (laggards.length === 0) return status;

  laggards.sort((a, b) => a.worker - b.worker);
  const seeing = (seen: string) => laggards.filter((each) => each.seen === seen).map(({ worker }) => worker);
  const sights = [...new Set(laggards.map(({ seen }) => seen))].map(
    (seen) => `${formatWorkers(seeing(seen))}: ${seen}`,
  );
  const who = formatWorkers(status.map(({ worker }) => worker));
  const waited = `timed out after ${formatDuration(timeoutMs)} waiting for ${who} to ${wanted.join(' and ')}`;
  throw new TfwireError('timeout', [waited, ...sights].join('\n'));
}

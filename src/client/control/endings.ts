import { TfwireError } from '../../base/error.ts';
import { formatWorkers } from '../../base/text.ts';
import type { Address } from '../../rpc/address.ts';
import { groupWorkers } from '../each-worker.ts';
import type { WorkerClient } from '../worker.ts';
import { statesOfLost } from './simulator.ts';

/** Gives an error about unreachable workers a hint that says how they ended, if the rest of their cluster knows. */
export async function withEndings(
  error: unknown,
  all: readonly WorkerClient[],
  control: Address | undefined,
): Promise<unknown> {
  const lost = all.filter(({ responsive }) => !responsive);
  if (!(error instanceof TfwireError) || error.kind !== 'unreachable' || lost.length === 0) return error;
  const states = await statesOfLost(lost, { all, control });
  const endings = groupWorkers(lost, (worker) => {
    const state = states.get(worker);
    return state?.state === 'ended' ? `ended with exit code ${state.exitCode}: ${state.cause}` : undefined;
  });
  const lines = [...endings].flatMap(([ending, indexes]) => (ending ? [`${formatWorkers(indexes)} ${ending}`] : []));
  return lines.length > 0
    ? new TfwireError(error.kind, error.message, { hint: lines.join('\n'), cause: error })
    : error;
}

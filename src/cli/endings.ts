import { TfwireError } from '../base/error.ts';
import { formatWorkers } from '../base/text.ts';
import { describes } from '../client/control/simulator.ts';
import { groupWorkers } from '../client/each-worker.ts';
import { Worker } from '../client/worker.ts';
import { parseAddress } from '../rpc/address.ts';
import { STANDBY_HOST } from '../rpc/identity.ts';
import { methodOf } from '../rpc/services.ts';
import type { WorkerState } from '../schema/generated/messages.ts';

/** A better hint is not worth a long wait. */
const ASK_TIMEOUT_MS = 1000;

/** Gives an error about unreachable workers a hint that says how they ended, if the rest of their cluster knows. */
export async function withEndings(error: unknown, workers: readonly Worker[]): Promise<unknown> {
  const lost = workers.filter(({ responsive }) => !responsive);
  if (!(error instanceof TfwireError) || error.kind !== 'unreachable' || lost.length === 0) return error;
  const states = await clusterOf(workers);
  const endings = groupWorkers(lost, (worker) => {
    const state = states.find((each) => describes(each, worker));
    return state?.state === 'ended' ? `ended with exit code ${state.exitCode}: ${state.cause}` : undefined;
  });
  const lines = [...endings].flatMap(([ending, indexes]) => (ending ? [`${formatWorkers(indexes)} ${ending}`] : []));
  return lines.length > 0
    ? new TfwireError(error.kind, error.message, { hint: lines.join('\n'), cause: error })
    : error;
}

async function clusterOf(workers: readonly Worker[]): Promise<WorkerState[]> {
  const witness = workers.find(({ wasReached, responsive }) => wasReached && responsive) ?? controlPort(workers);
  if (!witness) return [];
  try {
    const describe = methodOf('tfwire.Simulator', 'DescribeCluster');
    return (await witness.call(describe, {}, { timeoutMs: ASK_TIMEOUT_MS })).workers;
  } catch (error) {
    if (error instanceof TfwireError) return [];
    throw error;
  } finally {
    witness.close();
  }
}

/** A port that answers for the cluster when no worker does: that of `sim run`, or the stand-by of a worker we have met. */
function controlPort(workers: readonly Worker[]): Worker | undefined {
  const met = workers.find(({ wasReached }) => wasReached);
  const standby = met && { host: STANDBY_HOST, port: parseAddress(met.address)!.port };
  const address = parseAddress(process.env.TFWIRE_CONTROL ?? '') ?? standby;
  return address && new Worker(-1, address, workers[0]!.options);
}

import { TfwireError } from '../base/error.ts';
import { Worker } from '../client/worker.ts';
import { parseAddress } from '../rpc/address.ts';
import { methodOf } from '../rpc/services.ts';
import type { WorkerState } from '../schema/generated/messages.ts';
import { formatWorkers, groupWorkers } from './io/worker-list.ts';

/** A better hint is not worth a long wait. */
const ASK_TIMEOUT_MS = 1000;

/** The port that `sim run` keeps open whatever becomes of its workers. */
export function controlPort({ options }: Worker): Worker | undefined {
  const address = parseAddress(process.env.TFWIRE_CONTROL ?? '');
  return address && new Worker(-1, address, options);
}

/** Whether `state`, from a simulator's list of its workers, is that of `worker`. */
export function describes(state: WorkerState, worker: Worker): boolean {
  return state.address === worker.address.replace('localhost', '127.0.0.1');
}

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
  const witness = workers.find(({ wasReached, responsive }) => wasReached && responsive) ?? controlPort(workers[0]!);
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

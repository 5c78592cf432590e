import { type ErrorKind, TfwireError } from '../base/error.ts';
import type { WorkerClient } from './worker.ts';

/** When workers fail in different ways, the first of these decides the exit status. */
const GRAVITY: readonly ErrorKind[] = ['usage', 'io', 'unreachable', 'timeout', 'refused', 'lame'];

export interface Outcomes<T> {
  /** In worker order. */
  readonly results: { worker: WorkerClient; value: T }[];
  readonly failures: TfwireError[];
}

/** Does `work` on every worker at once. One that fails does not stop the others. */
export async function eachWorker<T>(
  workers: readonly WorkerClient[],
  work: (worker: WorkerClient) => Promise<T>,
): Promise<Outcomes<T>> {
  const settled = await Promise.allSettled(workers.map(work));
  const outcomes: Outcomes<T> = { results: [], failures: [] };
  settled.forEach((outcome, index) => {
    if (outcome.status === 'fulfilled') outcomes.results.push({ worker: workers[index]!, value: outcome.value });
    else if (outcome.reason instanceof TfwireError) outcomes.failures.push(outcome.reason);
    else throw outcome.reason;
  });
  return outcomes;
}

/** Throws one error that names every failure, if there is any. */
export function throwFailures(failures: readonly TfwireError[]): void {
  const [gravest] = failures.toSorted((a, b) => GRAVITY.indexOf(a.kind) - GRAVITY.indexOf(b.kind));
  if (!gravest) return;
  const lines = new Set(failures.map(({ message }) => message));
  throw new TfwireError(gravest.kind, [...lines].join('\n'), { hint: gravest.hint, cause: gravest });
}

/** The indexes of the workers that share each value of `keyOf`. */
export function groupWorkers<Key>(
  workers: readonly WorkerClient[],
  keyOf: (worker: WorkerClient) => Key,
): Map<Key, number[]> {
  const groups = new Map<Key, number[]>();
  for (const worker of workers) {
    const key = keyOf(worker);
    if (!groups.get(key)?.push(worker.index)) groups.set(key, [worker.index]);
  }
  return groups;
}

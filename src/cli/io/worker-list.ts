import type { Worker } from '../../client/worker.ts';

/** The indexes of the workers that share each value of `keyOf`. */
export function groupWorkers<Key>(workers: readonly Worker[], keyOf: (worker: Worker) => Key): Map<Key, number[]> {
  const groups = new Map<Key, number[]>();
  for (const worker of workers) {
    const key = keyOf(worker);
    groups.set(key, [...(groups.get(key) ?? []), worker.index]);
  }
  return groups;
}

/** "worker 3", or "workers 0-2, 5". The indexes are in order. */
export function formatWorkers(indexes: readonly number[]): string {
  const runs: { first: number; last: number }[] = [];
  for (const index of indexes) {
    const run = runs.at(-1);
    if (run?.last === index - 1) run.last = index;
    else runs.push({ first: index, last: index });
  }
  const list = runs.map(({ first, last }) => (first === last ? first : `${first}-${last}`)).join(', ');
  return `${indexes.length === 1 ? 'worker' : 'workers'} ${list}`;
}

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

export { formatWorkers } from '../../base/text.ts';

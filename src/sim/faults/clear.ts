import type { Fault } from './fault.ts';

/** Undoes the faults that have happened, short of the worker's end. Those still to come stay. */
export function clear(): Fault {
  return {
    about: 'clear',
    timing: 'taken',
    apply({ life, conditions, feeders }, step) {
      for (const { poison, queue } of feeders) poison.endAt(step ?? queue.nextSeq);
      conditions.liftAll();
      life.recover();
    },
  };
}

import type { Scenario_Nan } from '../../schema/generated/messages.ts';
import { victimOf } from '../produce/poison.ts';
import { chosenIn, ifSet, mistake, numberIn } from '../scenario/mistake.ts';
import type { Fault } from './fault.ts';

/** Puts a NaN in each item from the next on, as a run that has diverged does. */
export function nan(spec: Scenario_Nan, coreCount: number): Fault {
  const cores = chosenIn('core', spec.core, coreCount);
  const tensor = numberIn('tensor', spec.tensor, 0);
  const items = numberIn('items', ifSet(spec, 'items'), 1) ?? Number.POSITIVE_INFINITY;
  return {
    about: 'NaN',
    timing: 'ahead',
    check(feeds, nextStep) {
      const upcoming = cores.flatMap((core) => {
        const feed = feeds[core]!;
        return nextStep(core) < feed.steps ? [feed.source.runAt(nextStep(core)).specs] : [];
      });
      if (upcoming.length === 0) throw mistake([], 'the outfeed has no item left to put a NaN in');
      if (upcoming.some((specs) => victimOf(specs, tensor) !== undefined)) return;
      if (tensor === undefined) throw mistake([], 'the outfeed has no floating-point tensor to put a NaN in');
      throw mistake(['tensor'], `the outfeed has no floating-point tensor ${tensor}`, 'tensors are numbered from 0');
    },
    apply({ feeders }, step) {
      for (const { poison, queue } of cores.map((core) => feeders[core]!)) {
        const from = step ?? queue.nextSeq;
        poison.add(from, from + items, tensor);
      }
    },
  };
}

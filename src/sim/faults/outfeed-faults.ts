// Faults in what the outfeed gives out.
import type { Scenario_Nan, Scenario_Stall } from '../../schema/generated/messages.ts';
import type { Feed } from '../produce/feeder.ts';
import { nanPlaceOf } from '../produce/poison.ts';
import { chosenIn, durationIn, ifSet, numberIn, scenarioError } from '../scenario/fields.ts';
import { lasting } from './conditions.ts';
import type { Fault } from './fault.ts';

/** Whether items may come that the scenario knows nothing of, from a TPU program or `outfeed push`. */
export function takesEnqueues({ givesWay, keepOpen }: Feed): boolean {
  return givesWay || keepOpen;
}

/** Leaves dequeues waiting on a worker that stays healthy. */
export function stall({ core, duration }: Scenario_Stall, coreCount: number): Fault {
  const cores = chosenIn('core', core, coreCount);
  const durationMs = durationIn('duration', duration);
  const about = `stall ${core.length > 0 ? `core ${cores.join(',')}` : 'the outfeed'}${lasting(durationMs)}`;
  return {
    about,
    timing: 'taken',
    apply({ conditions, feeders }, { step }) {
      if (step === undefined) return conditions.impose({ about: () => about, stalls: cores }, durationMs);
      // Holding the producers lets a core that nobody has read yet still give out its earlier items.
      const releases = cores.map((each) => feeders[each]!.holdAt(step));
      const onLift = () => {
        for (const release of releases) release();
      };
      return conditions.impose({ about: () => about, onLift }, durationMs);
    },
  };
}

/** Puts a NaN in each item from the next on, as a run that has diverged does. */
export function nan(spec: Scenario_Nan, coreCount: number): Fault {
  const cores = chosenIn('core', spec.core, coreCount);
  const tensor = numberIn('tensor', spec.tensor, 0);
  const items = numberIn('items', ifSet(spec, 'items'), 1) ?? Number.POSITIVE_INFINITY;
  return {
    about: 'NaN',
    timing: 'ahead',
    liesInWait: true,
    check(feeds, nextStep) {
      const upcoming = cores.flatMap((core) => {
        const feed = feeds[core]!;
        return nextStep(core) < feed.steps ? [feed.source.runAt(nextStep(core)).specs] : [];
      });
      if (upcoming.length === 0 && cores.some((core) => takesEnqueues(feeds[core]!))) return;
      if (upcoming.length === 0) throw scenarioError([], 'the outfeed has no item left to put a NaN in');
      if (upcoming.some((specs) => nanPlaceOf(specs, tensor) !== undefined)) return;
      if (tensor === undefined) throw scenarioError([], 'the outfeed has no floating-point tensor to put a NaN in');
      throw scenarioError(
        ['tensor'],
        `the outfeed has no floating-point tensor ${tensor}`,
        'tensors are numbered from 0',
      );
    },
    apply({ feeders }, { step, onEffect }) {
      for (const { poison, queue } of cores.map((core) => feeders[core]!)) {
        const from = step ?? queue.nextSeq;
        poison.add(from, from + items, tensor);
        const stopWatching = queue.onChange(() => {
          if (queue.nextSeq <= from) return;
          stopWatching();
          if (poison.covers(from)) onEffect();
        });
      }
    },
  };
}

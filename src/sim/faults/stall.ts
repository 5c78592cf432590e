import type { Scenario_Stall } from '../../schema/generated/messages.ts';
import { chosenIn, durationIn } from '../scenario/mistake.ts';
import { lasting } from './conditions.ts';
import type { Fault } from './fault.ts';

/** Leaves dequeues waiting on a worker that stays healthy. */
export function stall({ core, duration }: Scenario_Stall, coreCount: number): Fault {
  const cores = chosenIn('core', core, coreCount);
  const durationMs = durationIn('duration', duration);
  const about = `stall ${core.length > 0 ? `core ${cores.join(',')}` : 'the outfeed'}${lasting(durationMs)}`;
  return {
    about,
    timing: 'taken',
    apply({ conditions, feeders }, step) {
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

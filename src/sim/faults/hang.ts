import type { Scenario_Hang } from '../../schema/generated/messages.ts';
import { durationIn } from '../scenario/mistake.ts';
import { CallFilter, CLIENT_CALLS } from '../server/call-filter.ts';
import { lasting } from './conditions.ts';
import type { Fault } from './fault.ts';

/** Holds calls unanswered. Those whose callers are still there are served when it is lifted. */
export function hang(spec: Scenario_Hang): Fault {
  const durationMs = durationIn('duration', spec.duration);
  const calls = new CallFilter(spec, CLIENT_CALLS);
  const about = `hang${calls.isNarrowed ? ` ${calls.about}` : ''}${lasting(durationMs)}`;
  return {
    about,
    timing: 'fetched',
    apply: ({ conditions }) =>
      conditions.impose(
        {
          about: () => about,
          freezes: !calls.isNarrowed,
          intercept: (arrival, grip) => (calls.matches(arrival) ? grip.pause() : undefined),
        },
        durationMs,
      ),
  };
}

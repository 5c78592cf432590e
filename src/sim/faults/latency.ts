import { formatDuration } from '../../base/duration.ts';
import type { Scenario_Latency } from '../../schema/generated/messages.ts';
import { durationIn } from '../scenario/mistake.ts';
import { CallFilter, CLIENT_CALLS } from '../server/call-filter.ts';
import { lasting } from './conditions.ts';
import type { Fault } from './fault.ts';

const DEFAULT_DELAY_MS = 200;

/** Makes each call wait before it is served. The requests of one stream wait one after another. */
export function latency(spec: Scenario_Latency): Fault {
  const delayMs = durationIn('delay', spec.delay) ?? DEFAULT_DELAY_MS;
  const durationMs = durationIn('duration', spec.duration);
  const calls = new CallFilter(spec, CLIENT_CALLS);
  const about = `delay ${calls.about} by ${formatDuration(delayMs)}${lasting(durationMs)}`;
  return {
    about,
    timing: 'fetched',
    apply: ({ conditions }) =>
      conditions.impose(
        {
          about: () => about,
          intercept: (arrival, grip) => (calls.matches(arrival) ? grip.pause(delayMs) : undefined),
        },
        durationMs,
      ),
  };
}

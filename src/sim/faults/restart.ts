import type { Scenario_Restart } from '../../schema/generated/messages.ts';
import { durationIn } from '../scenario/mistake.ts';
import type { Fault } from './fault.ts';

/** Replaces the worker, whether it is running or has ended, with a new one on the same port. */
export function restart({ downtime }: Scenario_Restart): Fault {
  const downtimeMs = durationIn('downtime', downtime) ?? 0;
  return { about: 'restart', timing: 'fetched', revives: true, apply: (victim) => victim.restart(downtimeMs) };
}

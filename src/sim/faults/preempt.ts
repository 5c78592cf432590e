import type { Scenario_Preempt } from '../../schema/generated/messages.ts';
import { durationIn } from '../scenario/mistake.ts';
import type { Fault } from './fault.ts';

const DEFAULT_GRACE_MS = 30_000;

/** Makes the worker lame. It ends after the grace period unless it was told to wait for its coordinator. */
export function preempt({ grace }: Scenario_Preempt): Fault {
  const graceMs = durationIn('grace', grace) ?? DEFAULT_GRACE_MS;
  return {
    about: 'preempt',
    timing: graceMs < 1000 ? 'fetched' : 'taken',
    apply: ({ life }) => life.preempt(graceMs),
  };
}

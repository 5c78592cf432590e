// Faults that change a worker's health, or end it.
import type {
  Scenario_Crash,
  Scenario_InternalError,
  Scenario_Preempt,
  Scenario_Restart,
} from '../../schema/generated/messages.ts';
import { durationIn, numberIn } from '../scenario/fields.ts';
import { EXIT_CODE } from '../worker/life.ts';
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

/** Makes the worker lame, and leaves it serving. */
export function internalError({ message }: Scenario_InternalError): Fault {
  return {
    about: 'internal error',
    timing: 'taken',
    apply: ({ life }) => life.failInternally(message || 'simulated hardware fault'),
  };
}

/** Ends the worker with no heartbeat having said that anything was wrong. */
export function crash({ exitCode }: Scenario_Crash): Fault {
  const code = numberIn('exit_code', exitCode, 0, 255) ?? EXIT_CODE.killed;
  return { about: 'crash', timing: 'fetched', apply: ({ life }) => life.end(code, 'crashed') };
}

/** Replaces the worker, whether it is running or has ended, with a new one on the same port. */
export function restart({ downtime }: Scenario_Restart): Fault {
  const downtimeMs = durationIn('downtime', downtime) ?? 0;
  return { about: 'restart', timing: 'fetched', revives: true, apply: (target) => target.restart(downtimeMs) };
}

/** Undoes the faults that have happened, short of the worker's end. Those still to come stay. */
export function clear(): Fault {
  return {
    about: 'clear',
    timing: 'taken',
    apply({ life, conditions, feeders }, { step }) {
      for (const { poison, queue } of feeders) poison.endAt(step ?? queue.nextSeq);
      conditions.liftAll();
      life.recover();
    },
  };
}

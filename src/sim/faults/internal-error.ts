import type { Scenario_InternalError } from '../../schema/generated/messages.ts';
import type { Fault } from './fault.ts';

/** Makes the worker lame, and leaves it serving. */
export function internalError({ message }: Scenario_InternalError): Fault {
  return {
    about: 'internal error',
    timing: 'taken',
    apply: ({ life }) => life.failInternally(message || 'simulated hardware fault'),
  };
}

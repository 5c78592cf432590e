import { plural } from '../../base/text.ts';
import { Code, codeName, RpcError } from '../../rpc/status.ts';
import type { Scenario_Fail } from '../../schema/generated/messages.ts';
import { ifSet, mistake, numberIn } from '../scenario/mistake.ts';
import { CallFilter, TENSORFLOW_CALLS } from '../server/call-filter.ts';
import type { Fault } from './fault.ts';

/** Fails the next calls before they are served, so that a failed call has had no effect. */
export function fail(spec: Scenario_Fail): Fault {
  const status = ifSet(spec, 'status') ?? Code.UNAVAILABLE;
  if (status < Code.CANCELLED || status > Code.UNAUTHENTICATED) {
    throw mistake(['status'], `a call cannot fail with status ${codeName(status)}`, 'give one such as UNAVAILABLE');
  }
  const times = numberIn('times', ifSet(spec, 'times'), 1) ?? 1;
  const calls = new CallFilter(spec, TENSORFLOW_CALLS);
  const about = (left: number) => `fail ${calls.about} with ${codeName(status)} ${plural(left, 'time')}`;
  return {
    about: about(times),
    timing: 'fetched',
    apply(victim, step) {
      let left = times;
      const nextFailure = () => {
        left--;
        return new RpcError(status, spec.message || `Injected failure ${times - left} of ${times}.`);
      };
      // A dequeue that is waiting for the step would get its item, and the failure would then hit the fetch of it.
      for (const arrival of step === undefined ? [] : victim.waitingDequeues()) {
        if (left > 0 && calls.matches(arrival)) arrival.call.fail(nextFailure());
      }
      if (left === 0) return;
      victim.conditions.impose({
        about: () => about(left),
        intercept(arrival, grip) {
          if (!calls.matches(arrival)) return;
          if (left === 1) grip.lift();
          throw nextFailure();
        },
      });
    },
  };
}

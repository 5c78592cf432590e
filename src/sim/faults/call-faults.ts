// Faults that hold, delay or fail calls.
import { formatDuration } from '../../base/duration.ts';
import { plural } from '../../base/text.ts';
import { Code, codeName, RpcError } from '../../rpc/status.ts';
import type { Scenario_Fail, Scenario_Hang, Scenario_Latency } from '../../schema/generated/messages.ts';
import { durationIn, ifSet, numberIn, scenarioError } from '../scenario/fields.ts';
import { CallFilter, CLIENT_CALLS, TENSORFLOW_CALLS } from '../server/call-filter.ts';
import { type LastingFault, lasting } from './conditions.ts';
import type { Fault } from './fault.ts';

/** Holds calls unanswered. Those whose callers are still there are served when it is lifted. */
export function hang(spec: Scenario_Hang): Fault {
  const durationMs = durationIn('duration', spec.duration);
  const calls = new CallFilter(spec, CLIENT_CALLS);
  const about = `hang${calls.isNarrowed ? ` ${calls.about}` : ''}${lasting(durationMs)}`;
  return {
    about,
    timing: 'fetched',
    liesInWait: calls.isNarrowed,
    apply: ({ conditions }, { onEffect }) =>
      conditions.impose(
        { about: () => about, freezes: !calls.isNarrowed, intercept: pausing(calls, onEffect) },
        durationMs,
      ),
  };
}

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
    liesInWait: true,
    apply: ({ conditions }, { onEffect }) =>
      conditions.impose({ about: () => about, intercept: pausing(calls, onEffect, delayMs) }, durationMs),
  };
}

/** Holds the calls that match, for `delayMs` or until the fault is lifted. */
function pausing(calls: CallFilter, onEffect: () => void, delayMs?: number): NonNullable<LastingFault['intercept']> {
  return (arrival, controls) => {
    if (!calls.matches(arrival)) return;
    onEffect();
    return controls.pause(delayMs);
  };
}

/** Fails the next calls before they are served, so that a failed call has had no effect. */
export function fail(spec: Scenario_Fail): Fault {
  const status = ifSet(spec, 'status') ?? Code.UNAVAILABLE;
  if (status < Code.CANCELLED || status > Code.UNAUTHENTICATED) {
    throw scenarioError(
      ['status'],
      `a call cannot fail with status ${codeName(status)}`,
      'give one such as UNAVAILABLE',
    );
  }
  const times = numberIn('times', ifSet(spec, 'times'), 1) ?? 1;
  const calls = new CallFilter(spec, TENSORFLOW_CALLS);
  const about = (left: number) => `fail ${calls.about} with ${codeName(status)} ${plural(left, 'time')}`;
  return {
    about: about(times),
    timing: 'fetched',
    liesInWait: true,
    apply(target, { step, onEffect }) {
      let left = times;
      const nextFailure = () => {
        left--;
        onEffect();
        return new RpcError(status, spec.message || `Injected failure ${times - left} of ${times}.`);
      };
      // A dequeue that is waiting for the step would get its item, and the failure would then hit the fetch of it.
      for (const arrival of step === undefined ? [] : target.waitingDequeues()) {
        if (left > 0 && calls.matches(arrival)) arrival.call.fail(nextFailure());
      }
      if (left === 0) return;
      target.conditions.impose({
        about: () => about(left),
        intercept(arrival, controls) {
          if (!calls.matches(arrival)) return;
          if (left === 1) controls.lift();
          throw nextFailure();
        },
      });
    },
  };
}

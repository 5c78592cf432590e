import { formatDuration } from '../../base/duration.ts';
import { formatWorkers } from '../../base/text.ts';
import type { Scenario_Fault } from '../../schema/generated/messages.ts';
import { durationIn, inField, numberIn } from '../scenario/fields.ts';
import { CallFilter, TENSORFLOW_CALLS } from '../server/call-filter.ts';
import type { Arrival } from '../server/dispatcher.ts';
import type { Cancel, Clock } from '../worker/clock.ts';
import { faultOf } from './catalogue.ts';
import type { Fault, FaultTarget } from './fault.ts';
import { StepTrigger } from './step-trigger.ts';

export type Trigger =
  | { readonly at: 'once' }
  | { readonly at: 'time'; readonly delayMs: number }
  | { readonly at: 'step'; readonly step: number }
  | { readonly at: 'call'; readonly count: number; readonly calls: CallFilter };

export interface PlannedFault {
  readonly fault: Fault;
  readonly trigger: Trigger;
  /** What, when and where, such as "crash at step 5 on worker 1". */
  readonly about: string;
}

/** The fault that a message describes, for workers with this many cores. */
export function planFault(spec: Scenario_Fault, cores: number): PlannedFault {
  const fault = faultOf(spec, cores);
  const trigger = triggerOf(spec);
  const where = spec.worker.length > 0 ? ` on ${formatWorkers(spec.worker.toSorted((a, b) => a - b))}` : '';
  return { fault, trigger, about: `${fault.about}${describeTrigger(trigger)}${where}` };
}

/** Fires one worker's faults, each once. Faults with the same trigger fire in the order in which they were added. */
export class Schedule {
  private readonly pending = new Set<PlannedFault>();
  private readonly callsLeft = new Map<PlannedFault, { readonly calls: CallFilter; left: number }>();
  private readonly timers: Cancel[] = [];
  private nextStep: StepTrigger | undefined;

  constructor(
    private readonly target: FaultTarget,
    private readonly clock: Clock,
    /** Told when a fault first changes anything for a client. */
    private readonly onEffect: (planned: PlannedFault) => void,
  ) {}

  /** Whether a worker that has ended will be brought back. Only time can trigger anything on such a worker. */
  get willRevive(): boolean {
    return [...this.pending].some(({ fault, trigger }) => fault.revives && trigger.at === 'time');
  }

  describe(): string[] {
    return [...this.pending].map(({ fault, trigger }) => `${fault.about}${describeTrigger(trigger)}`);
  }

  /** Resolves when those that need no trigger are in force. */
  async add(faults: readonly PlannedFault[]): Promise<void> {
    const applied: unknown[] = [];
    for (const planned of faults) this.pending.add(planned);
    for (const planned of faults) {
      const { fault, trigger } = planned;
      if (trigger.at === 'time') this.timers.push(this.clock.after(trigger.delayMs, () => this.fire(planned)));
      else if (trigger.at === 'call') this.callsLeft.set(planned, { calls: trigger.calls, left: trigger.count });
      else if (trigger.at === 'once' || fault.timing === 'ahead') applied.push(this.fire(planned));
    }
    if (faults.some(({ trigger }) => trigger.at === 'step')) this.awaitNextStep();
    await Promise.all(applied);
  }

  /** Counts a call that is about to be served. */
  count(arrival: Arrival): void {
    for (const [planned, counter] of this.callsLeft) {
      if (!counter.calls.matches(arrival) || --counter.left > 0) continue;
      this.callsLeft.delete(planned);
      this.fire(planned);
    }
  }

  cancel(): void {
    this.pending.clear();
    this.callsLeft.clear();
    for (const cancel of this.timers) cancel();
    this.nextStep?.release();
  }

  /** One step is watched at a time, and its hold is let go only once the next step has its own. */
  private awaitNextStep(): void {
    const stepOf = ({ trigger }: PlannedFault) => (trigger.at === 'step' ? trigger.step : Number.POSITIVE_INFINITY);
    const step = [...this.pending].reduce((least, each) => Math.min(least, stepOf(each)), Number.POSITIVE_INFINITY);
    const previous = this.nextStep;
    this.nextStep = undefined;
    if (Number.isFinite(step)) {
      const due = [...this.pending].filter((each) => stepOf(each) === step);
      const needsReaders = due.some(({ fault }) => fault.timing === 'fetched');
      this.nextStep = new StepTrigger(this.target.feeders, step, needsReaders, this.clock, () => {
        for (const planned of due) this.fire(planned);
        this.awaitNextStep();
      });
    }
    previous?.release();
  }

  private fire(planned: PlannedFault): void | Promise<void> {
    const { fault, trigger } = planned;
    this.pending.delete(planned);
    if (this.target.life.ending && !fault.revives) return;
    let hasHadEffect = false;
    const onEffect = () => {
      if (!hasHadEffect) this.onEffect(planned);
      hasHadEffect = true;
    };
    if (!fault.liesInWait) onEffect();
    return fault.apply(this.target, { step: trigger.at === 'step' ? trigger.step : undefined, onEffect });
  }
}

function triggerOf({ trigger, atTime, atStep, atCall }: Scenario_Fault): Trigger {
  switch (trigger) {
    case undefined:
      return { at: 'once' };
    case 'atTime':
      return { at: 'time', delayMs: durationIn('at_time', atTime)! };
    case 'atStep':
      return { at: 'step', step: numberIn('at_step', atStep, 0)! };
    case 'atCall':
      return inField(['at_call'], () => ({
        at: 'call',
        count: numberIn('count', atCall!.count, 1)!,
        calls: new CallFilter(atCall!, TENSORFLOW_CALLS),
      }));
  }
}

function describeTrigger(trigger: Trigger): string {
  switch (trigger.at) {
    case 'once':
      return '';
    case 'time':
      return ` at ${formatDuration(trigger.delayMs)}`;
    case 'step':
      return ` at step ${trigger.step}`;
    case 'call':
      return ` at call ${trigger.count}${trigger.calls.isNarrowed ? ` of the ${trigger.calls.about}` : ''}`;
  }
}

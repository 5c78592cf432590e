import { formatDuration } from '../../base/duration.ts';
import type { CallFilter } from '../server/call-filter.ts';
import type { Arrival } from '../server/dispatcher.ts';
import type { Cancel, Clock } from '../worker/clock.ts';
import type { Fault, Victim } from './fault.ts';
import { StepTrigger } from './step-trigger.ts';

export type Trigger =
  | { readonly at: 'start' }
  | { readonly at: 'time'; readonly delayMs: number }
  | { readonly at: 'step'; readonly step: number }
  | { readonly at: 'call'; readonly count: number; readonly calls: CallFilter };

export interface PlannedFault {
  readonly fault: Fault;
  readonly trigger: Trigger;
}

/** Fires one worker's share of a scenario's faults, each once. Faults with the same trigger fire in file order. */
export class Schedule {
  private readonly pending: Set<PlannedFault>;
  private readonly callsLeft = new Map<PlannedFault, { readonly calls: CallFilter; left: number }>();
  private readonly timers: Cancel[] = [];
  private nextStep: StepTrigger | undefined;

  constructor(
    planned: readonly PlannedFault[],
    private readonly victim: Victim,
    private readonly clock: Clock,
  ) {
    this.pending = new Set(planned);
  }

  /** Whether a worker that has ended will be brought back. Only time can trigger anything on such a worker. */
  get willRevive(): boolean {
    return [...this.pending].some(({ fault, trigger }) => fault.revives && trigger.at === 'time');
  }

  describe(): string[] {
    return [...this.pending].map(({ fault, trigger }) => `${fault.about} ${describeTrigger(trigger)}`);
  }

  /** Call it before the producers start. */
  start(): void {
    for (const planned of this.pending) {
      const { fault, trigger } = planned;
      if (trigger.at === 'time') this.timers.push(this.clock.after(trigger.delayMs, () => this.fire(planned)));
      else if (trigger.at === 'call') this.callsLeft.set(planned, { calls: trigger.calls, left: trigger.count });
      else if (trigger.at === 'start' || fault.timing === 'ahead') this.fire(planned);
    }
    this.awaitNextStep();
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
      this.nextStep = new StepTrigger(this.victim.feeders, step, needsReaders, this.clock, () => {
        for (const planned of due) this.fire(planned);
        this.awaitNextStep();
      });
    }
    previous?.release();
  }

  private fire(planned: PlannedFault): void {
    const { fault, trigger } = planned;
    this.pending.delete(planned);
    if (this.victim.life.ending && !fault.revives) return;
    fault.apply(this.victim, trigger.at === 'step' ? trigger.step : undefined);
  }
}

function describeTrigger(trigger: Trigger): string {
  switch (trigger.at) {
    case 'start':
      return 'at the start';
    case 'time':
      return `at ${formatDuration(trigger.delayMs)}`;
    case 'step':
      return `at step ${trigger.step}`;
    case 'call':
      return `at call ${trigger.count}${trigger.calls.isNarrowed ? ` of the ${trigger.calls.about}` : ''}`;
  }
}

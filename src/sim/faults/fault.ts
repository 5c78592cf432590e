import type { Feed, Feeder } from '../produce/feeder.ts';
import type { Arrival } from '../server/dispatcher.ts';
import type { Life } from '../worker/life.ts';
import type { Conditions } from './conditions.ts';

/** A worker, as far as faults can reach into it. */
export interface FaultTarget {
  readonly life: Life;
  readonly conditions: Conditions;
  /** By core. */
  readonly feeders: readonly Feeder[];
  /** The requests in which a dequeue is waiting for an item. */
  waitingDequeues(): Arrival[];
  /** Resolves once the worker is back, or at once if it is to stay down for a while. */
  restart(downtimeMs: number): Promise<void>;
}

export interface Fault {
  /** In words, for `sim status`. */
  readonly about: string;
  /**
   * When it fires if its trigger is a step. `ahead`: at the start, since it marks the items themselves. `taken`: once
   * the earlier items have been taken. `fetched`: once their reader is back for more, since it would otherwise come
   * between TensorFlow's last dequeue and the call that fetches the value.
   */
  readonly timing: 'ahead' | 'taken' | 'fetched';
  /** Whether it brings back a worker that has ended. No other fault applies to one. */
  readonly revives?: boolean;
  /** Throws if it could have no effect on a worker whose cores are about to give out the items `nextStep`. */
  check?(feeds: readonly Feed[], nextStep: (core: number) => number): void;
  /** Set if it changes nothing until some call or item meets it. It then calls `onEffect` itself. */
  readonly liesInWait?: boolean;
  apply(target: FaultTarget, occasion: Occasion): void | Promise<void>;
}

export interface Occasion {
  /** Set when a step triggered the fault. */
  readonly step: number | undefined;
  onEffect(): void;
}

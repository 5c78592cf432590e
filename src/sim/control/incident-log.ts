import type { Init } from '../../schema/codec.ts';
import type { Incident } from '../../schema/generated/messages.ts';
import type { Clock } from '../worker/clock.ts';

const KEPT_INCIDENTS = 64;
/** A client chooses these names, so their number is bounded. */
const KEPT_OP_NAMES = 256;

/** What has gone wrong in a cluster, and what was meant to and has not. It outlives resets. */
export class IncidentLog {
  /** The newest, oldest first. */
  readonly incidents: Init<Incident>[] = [];
  /** Ops that clients asked for and the simulator does not have. */
  readonly missingOps = new Set<string>();
  /** Whether each fault, by its description, has had an effect on any worker. */
  private readonly faults = new Map<string, boolean>();

  constructor(private readonly clock: Clock) {}

  get unfiredFaults(): string[] {
    return [...this.faults].flatMap(([about, hasFired]) => (hasFired ? [] : [about]));
  }

  note(worker: number, text: string): void {
    this.incidents.push({ worker, timeMs: this.clock.now(), text });
    if (this.incidents.length > KEPT_INCIDENTS) this.incidents.shift();
  }

  expectFault(about: string): void {
    if (!this.faults.has(about)) this.faults.set(about, false);
  }

  noteFired(about: string): void {
    this.faults.set(about, true);
  }

  noteMissingOps(names: readonly string[]): void {
    for (const name of names) if (this.missingOps.size < KEPT_OP_NAMES) this.missingOps.add(name);
  }
}

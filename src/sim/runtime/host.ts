import type Long from 'long';
import type { Clock } from '../worker/clock.ts';
import type { Hardware } from '../worker/hardware.ts';
import type { Memory } from './state/memory.ts';
import type { Rendezvous } from './state/rendezvous.ts';
import type { Resources } from './state/resources.ts';
import type { VariableStore } from './state/variables.ts';

/** What all of a worker's sessions share. */
export interface Host {
  readonly job: string;
  readonly task: string;
  readonly seed: number;
  readonly storage: string | undefined;
  /** The CPU's, then each TPU's. */
  readonly incarnations: readonly Long[];
  readonly clock: Clock;
  readonly hardware: Hardware;
  readonly memory: Memory;
  readonly variables: VariableStore;
  readonly resources: Resources;
  readonly rendezvous: Rendezvous;
  clusterAddresses(): readonly string[];
  notice(message: string): void;
  onMissingOps(names: readonly string[]): void;
}

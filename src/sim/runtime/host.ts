import type Long from 'long';
import type { Method } from '../../rpc/services.ts';
import type { RpcError } from '../../rpc/status.ts';
import type { Clock } from '../worker/clock.ts';
import type { Hardware } from '../worker/hardware.ts';
import type { Memory } from './state/memory.ts';
import type { Rendezvous } from './state/rendezvous.ts';
import type { Resources } from './state/resources.ts';
import type { VariableStore } from './state/variables.ts';
import type { TpuSystem } from './tpu/system.ts';

/** Told of each call that a worker makes to another task. What it returns is told of the outcome. */
export type OutgoingCallListener = (
  address: string,
  method: Method,
  request: object,
) => ((error: RpcError | undefined, response?: object) => void) | undefined;

/** What all of a worker's sessions share. */
export interface Host {
  readonly job: string;
  readonly task: string;
  readonly seed: number;
  readonly storage: string | undefined;
  readonly cores: number;
  /** The CPU's, each TPU's, and then that of TPU_SYSTEM. */
  readonly incarnations: readonly Long[];
  readonly clock: Clock;
  readonly hardware: Hardware;
  readonly memory: Memory;
  readonly variables: VariableStore;
  readonly resources: Resources;
  readonly rendezvous: Rendezvous;
  readonly tpuSystem: TpuSystem;
  readonly onOutgoing: OutgoingCallListener | undefined;
  clusterAddresses(): readonly string[];
  notice(message: string): void;
  onMissingOps(names: readonly string[]): void;
}

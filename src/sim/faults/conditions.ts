import { setMaxListeners } from 'node:events';
import { formatDuration } from '../../base/duration.ts';
import type { Arrival } from '../server/dispatcher.ts';
import type { Cancel, Clock } from '../worker/clock.ts';

/** What a condition can do to a call that it has intercepted. */
export interface CallControls {
  /** Holds the call for a time, or until the condition is lifted or the call ends. */
  pause(delayMs?: number): Promise<void>;
  lift(): void;
}

/** A fault that lasts. */
export interface LastingFault {
  about(): string;
  /** Whether the whole worker hangs. */
  readonly freezes?: boolean;
  /** The cores whose queues give nothing out. */
  readonly stalls?: readonly number[];
  /** Sees each request before its handler does. It may wait, and may throw RpcError. */
  intercept?(arrival: Arrival, controls: CallControls): void | Promise<void>;
  onLift?(): void;
}

/** The lasting faults that are in force on one worker. */
export class Conditions {
  private readonly active = new Map<LastingFault, AbortController>();

  constructor(
    private readonly clock: Clock,
    private readonly onChange: () => void,
  ) {}

  describe(): string[] {
    return [...this.active.keys()].map((condition) => condition.about());
  }

  /** A worker that hangs gives out no items either: one handed to a waiting dequeue would be lost with its answer. */
  stalls(core: number): boolean {
    return [...this.active.keys()].some(({ freezes, stalls }) => freezes || stalls?.includes(core));
  }

  /** Without a duration it stays until it is lifted. */
  impose(condition: LastingFault, durationMs?: number): void {
    const lifted = new AbortController();
    setMaxListeners(0, lifted.signal);
    this.active.set(condition, lifted);
    if (durationMs !== undefined) {
      const cancel = this.clock.after(durationMs, () => this.lift(condition));
      lifted.signal.addEventListener('abort', cancel);
    }
    this.onChange();
  }

  liftAll(): void {
    for (const condition of this.active.keys()) this.lift(condition);
  }

  /** The map is walked live, so a call that has waited out one condition meets any imposed meanwhile. */
  async admit(arrival: Arrival): Promise<void> {
    for (const [condition, { signal }] of this.active) {
      if (arrival.call.signal.aborted) return;
      await condition.intercept?.(arrival, {
        pause: (delayMs) => this.pause([signal, arrival.call.signal], delayMs),
        lift: () => this.lift(condition),
      });
    }
  }

  async unfrozen(): Promise<void> {
    for (const [{ freezes }, { signal }] of this.active) if (freezes) await this.pause([signal]);
  }

  private lift(condition: LastingFault): void {
    const lifted = this.active.get(condition);
    if (!lifted) return;
    this.active.delete(condition);
    lifted.abort();
    condition.onLift?.();
    this.onChange();
  }

  private pause(signals: readonly AbortSignal[], delayMs?: number): Promise<void> {
    return new Promise((resolve) => {
      const resume = () => {
        cancel?.();
        for (const signal of signals) signal.removeEventListener('abort', resume);
        resolve();
      };
      const cancel: Cancel | undefined = delayMs === undefined ? undefined : this.clock.after(delayMs, resume);
      for (const signal of signals) signal.addEventListener('abort', resume);
    });
  }
}

/** " for 2s", or nothing for a condition without end. */
export function lasting(durationMs: number | undefined): string {
  return durationMs === undefined ? '' : ` for ${formatDuration(durationMs)}`;
}

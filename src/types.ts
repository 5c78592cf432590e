// The shapes that a Node program passes to tfwire and gets back. This file imports nothing, so that its declarations
// can be published by themselves.

/** Milliseconds, or text such as `250ms`, `30s` or `2m`. */
export type Duration = number | string;

export type WorkerStateName = 'running' | 'preempted' | 'internal-error' | 'shutting-down' | 'ended';

/** A line of `tfwire sim status --format json`. */
export interface WorkerStatus {
  worker: number;
  address: string;
  state: WorkerStateName;
  exitCode: number | null;
  /** Why it ended. */
  cause: string | null;
  shutdownMode: string;
  watchdogMs: number | null;
  endsInMs: number | null;
  incarnation: string;
  restarts: number;
  sessions: number;
  contexts: number;
  handles: number;
  queued: number;
  delivered: number;
  faults: string[];
  pendingFaults: string[];
  events: { time: string; step: number; level: string; message: string | undefined }[];
}

export type FaultName =
  'preempt' | 'internal-error' | 'crash' | 'restart' | 'hang' | 'latency' | 'fail' | 'stall' | 'nan' | 'clear';

/** The flags of `tfwire sim inject`. Each fault takes only its own. */
export interface FaultSettings {
  atStep?: number | undefined;
  grace?: Duration | undefined;
  exitCode?: number | undefined;
  downtime?: Duration | undefined;
  delay?: Duration | undefined;
  duration?: Duration | undefined;
  method?: string | undefined;
  op?: string | undefined;
  status?: string | number | undefined;
  times?: number | undefined;
  message?: string | undefined;
  core?: number | readonly number[] | undefined;
  tensor?: number | undefined;
  items?: number | undefined;
}

/** The flags of `tfwire sim wait`. All that are given must hold. */
export interface WaitCondition {
  /** Any of these. */
  state?: WorkerStateName | readonly WorkerStateName[] | undefined;
  /** At least this many outfeed items, over a worker's cores. */
  taken?: number | undefined;
  /** Each of these. */
  op?: string | readonly string[] | undefined;
}

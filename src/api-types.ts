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

/** A message in ProtoJSON: 64-bit integers are strings, bytes are base64, and enum values are names. */
export type Message = Record<string, unknown>;

/** `--schema` and `-I`. */
export interface SchemaFiles {
  /** `.proto` files or descriptor sets whose types join the built-in ones. */
  schema?: readonly string[] | undefined;
  protoPath?: readonly string[] | undefined;
}

/** A tensor as `tfwire tensor show --format json` prints it. */
export interface TensorJson {
  dtype: string;
  shape: number[];
  /** Nested lists. 64-bit integers, NaN and the infinities are strings. */
  values: unknown;
}

export interface NamedTensor extends TensorJson {
  /** Empty for a bare tensor. */
  name: string;
  /** Of the event that held it. */
  step?: number;
}

/** A line of `tfwire outfeed drain --format json`. */
export interface OutfeedItem {
  worker: number;
  device: number;
  seq: number;
  names?: readonly string[];
  tensors: TensorJson[];
}

/** A line of `tfwire sim log --format json`, which has further keys. */
export interface CallJson {
  worker: number | null;
  method: string;
  ops: readonly string[];
  status: string;
  error: string | null;
  request: unknown;
  response: unknown;
}

/** The flags of `tfwire sim start`. */
export interface ClusterSettings {
  /** A built-in name or a file. */
  scenario?: string | undefined;
  workers?: number | undefined;
  cores?: number | undefined;
  port?: number | undefined;
  seed?: number | undefined;
  outfeed?: string | undefined;
  replay?: string | undefined;
  steps?: number | undefined;
  fill?: 'random' | 'step' | undefined;
  pace?: Duration | undefined;
  depth?: number | undefined;
  job?: string | undefined;
  storage?: string | undefined;
  respawn?: Duration | undefined;
  record?: string | undefined;
}

/** `--worker` and `--timeout`. */
export interface WorkerChoice {
  /** All of them if left out. */
  worker?: number | readonly number[] | undefined;
  /** How long to go without progress. The default is 30 s, and 0 never gives up. */
  timeout?: Duration | undefined;
}

/** The flags of `tfwire outfeed drain`. */
export interface DrainSettings {
  device?: number | readonly number[] | undefined;
  count?: number | undefined;
  /** Takes what is queued, and does not wait for more. */
  now?: boolean | undefined;
  /** For the tensors of each item. */
  names?: readonly string[] | undefined;
}

/** Simulated workers that run in this process. Each method does what the command of that name does. */
export interface SimulatedCluster {
  /** The workers' addresses. Joined by commas, they are what `--target` and `TFWIRE_TARGET` take. */
  readonly targets: readonly string[];
  inject(fault: FaultName, options?: FaultSettings & WorkerChoice): Promise<WorkerStatus[]>;
  wait(condition: WaitCondition & WorkerChoice): Promise<WorkerStatus[]>;
  status(options?: WorkerChoice): Promise<WorkerStatus[]>;
  /** `tfwire sim log`. */
  calls(options?: { method?: string; op?: string; count?: number } & WorkerChoice): Promise<CallJson[]>;
  /** If it fails, the items that it had taken are in the error's `items`. */
  drain(options?: DrainSettings & WorkerChoice): Promise<OutfeedItem[]>;
  reset(options?: { scenario?: string } & WorkerChoice): Promise<WorkerStatus[]>;
  /** Ends every worker, and resolves when no port or timer is left. */
  stop(): Promise<void>;
}

import type Long from 'long';
import type { Handlers, Method } from '../../rpc/services.ts';
import type { EnqueueRequest, RunGraphRequest, RunStepRequest } from '../../schema/generated/messages.ts';
import type { Clock } from '../worker/clock.ts';
import type { Hardware } from '../worker/hardware.ts';
import type { Host, OutgoingCallListener } from './host.ts';
import { type ControlHandlers, controlHandlers } from './services/control-handlers.ts';
import { Contexts } from './services/eager/contexts.ts';
import { eagerOpsOf, eagerService } from './services/eager/eager-service.ts';
import { masterService, stepOpsOf } from './services/master/master-service.ts';
import { graphOpsOf, workerService } from './services/worker-service.ts';
import { JOB, taskName } from './state/devices.ts';
import { Memory } from './state/memory.ts';
import { Rendezvous } from './state/rendezvous.ts';
import { Resources } from './state/resources.ts';
import { Sessions } from './state/sessions.ts';
import { VariableStore } from './state/variables.ts';
import { TpuSystem } from './tpu/system.ts';

const NO_OPS: ReadonlySet<string> = new Set();

export interface RuntimeOptions {
  taskIndex: number;
  cores: number;
  clock: Clock;
  hardware: Hardware;
  /** Called once for each device. */
  newIncarnation(): Long;
  /** This cluster's workers, by task index. */
  clusterAddresses(): readonly string[];
  /** The job that the cluster's workers belong to. The default is `worker`. */
  job?: string | undefined;
  /** The directory below which ops may touch files. Without it they touch none. */
  storage?: string | undefined;
  /** What random ops follow. */
  seed?: number | undefined;
  /** Tells whoever runs the cluster of something that no client can. */
  notice?: ((message: string) => void) | undefined;
  /** Told of the ops for want of which a request was refused. */
  onMissingOps?: ((names: readonly string[]) => void) | undefined;
  onOutgoing?: OutgoingCallListener | undefined;
  /** The runtime before a restart, so that errors can say what was lost. It is closed, and not retained. */
  previous?: Runtime | undefined;
}

export interface RuntimeCounts {
  /** Contexts included. */
  sessions: number;
  contexts: number;
  handles: number;
  variables: number;
}

/** The TensorFlow side of one simulated worker, from its start to its end. */
export class Runtime {
  /** Such as /job:worker/replica:0/task:0. */
  readonly task: string;
  /** That of the CPU device. */
  readonly incarnation: Long;
  readonly workerService: Handlers<'tensorflow.WorkerService'>;
  readonly eagerService: Handlers<'tensorflow.eager.EagerService'>;
  readonly masterService: Handlers<'tensorflow.MasterService'>;
  readonly controlHandlers: ControlHandlers;

  private readonly host: Host;
  private readonly sessions: Sessions;
  private readonly contexts: Contexts;

  constructor(options: RuntimeOptions) {
    const { taskIndex, cores, clock, hardware, newIncarnation, clusterAddresses, previous } = options;
    const { job = JOB, storage, seed = 0, notice = () => {}, onMissingOps = () => {} } = options;
    const incarnations = Array.from({ length: 2 + cores }, () => newIncarnation().toUnsigned());
    const memory = new Memory();
    const rendezvous = new Rendezvous(memory);
    this.task = taskName(job, taskIndex);
    this.incarnation = incarnations[0]!;
    this.host = {
      job,
      task: this.task,
      seed,
      storage,
      notice,
      onMissingOps,
      resources: new Resources(),
      incarnations,
      clock,
      hardware,
      clusterAddresses,
      memory,
      variables: new VariableStore(memory),
      rendezvous,
      cores,
      tpuSystem: new TpuSystem(cores, rendezvous),
      onOutgoing: options.onOutgoing,
    };
    previous?.close();
    this.sessions = new Sessions(this.host, previous?.sessions.fates);
    this.contexts = new Contexts(this.sessions);
    this.workerService = workerService(this.host, this.sessions);
    this.eagerService = eagerService(this.contexts);
    this.masterService = masterService(this.host, this.sessions);
    this.controlHandlers = controlHandlers(this.sessions, this.contexts);
  }

  counts(): RuntimeCounts {
    const contexts = this.contexts.list();
    return {
      sessions: this.sessions.list().length,
      contexts: contexts.length,
      handles: contexts.reduce((sum, { handles }) => sum + handles.size, 0),
      variables: this.host.variables.count,
    };
  }

  /** Every op that a request would run, in functions and graphs too, whether or not the simulator has it. */
  opsOf({ name }: Method, request: unknown): ReadonlySet<string> {
    try {
      switch (name) {
        case 'Enqueue':
        case 'StreamingEnqueue':
        case 'RunComponentFunction':
          return eagerOpsOf(this.contexts, request as EnqueueRequest);
        case 'RunGraph':
          return graphOpsOf(this.sessions, request as RunGraphRequest) ?? NO_OPS;
        case 'RunStep':
        case 'RunCallable':
          return stepOpsOf(this.sessions, request as RunStepRequest) ?? NO_OPS;
        default:
          return NO_OPS;
      }
    } catch {
      // The request is malformed, and its handler will say how.
      return NO_OPS;
    }
  }

  /** Ends every wait, timer and connection, and lets go of every tensor. */
  close(): void {
    const { variables, resources, rendezvous } = this.host;
    this.sessions.close();
    rendezvous.close();
    resources.clear();
    variables.clear(variables.shared);
  }
}

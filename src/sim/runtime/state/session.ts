import { setMaxListeners } from 'node:events';
import Long from 'long';
import { methodOf } from '../../../rpc/services.ts';
import { Code, RpcError } from '../../../rpc/status.ts';
import type { DeviceAttributes, ServerDef } from '../../../schema/generated/messages.ts';
import type { Tensor } from '../../../tensor/core/tensor.ts';
import { invalid } from '../errors.ts';
import type { Host } from '../host.ts';
import { DEAD } from '../ops/op.ts';
import { type Device, type DeviceDescription, DeviceSet, describeDevices, deviceNamed, taskName } from './devices.ts';
import { readTensor } from './memory.ts';
import { type ClusterSpec, clusterFromDef, clusterOfWorkers, Peers } from './peers.ts';
import type { RendezvousKey } from './rendezvous-key.ts';
import { Resources } from './resources.ts';
import { Variables } from './variables.ts';

export interface SessionOptions {
  readonly handle: string;
  readonly isolated: boolean;
  /** Renames the worker, and says where the other tasks are. */
  readonly membership?: Membership | undefined;
  readonly clusterDevices?: readonly DeviceAttributes[];
  readonly softPlacement?: boolean | undefined;
  /** A master's session waits for tasks that are down, and a step in it that is cut short counts as cancelled. */
  readonly isMaster?: boolean;
  readonly master?: { readonly task: string; readonly incarnation: Long } | undefined;
}

export interface Membership {
  readonly task: string;
  readonly cluster: ClusterSpec;
}

/** Undefined for a server_def with no cluster, whose job_name and task_index then count for nothing. */
export function membershipOf(serverDef: ServerDef | null): Membership | undefined {
  const cluster = clusterFromDef(serverDef?.cluster, serverDef?.replica);
  if (!serverDef || !cluster) return undefined;
  const task = taskName(serverDef.jobName, serverDef.taskIndex, serverDef.replica);
  if (cluster.has(task)) return { task, cluster };
  throw new RpcError(Code.INTERNAL, `Could not parse port for local server from "". The cluster has no ${task}.`);
}

function ownDevice(name: string): Device {
  const device = deviceNamed(name);
  if (!device) throw invalid(`The server_def would name a device ${name}, which is not a valid name.`);
  return device;
}

/** One client's view of a worker: the names of its devices, the variables it sees and the tasks it can reach. */
export class WorkerSession {
  readonly options: Omit<SessionOptions, 'clusterDevices'>;
  readonly task: string;
  readonly openedAtMs: number;
  readonly variables: Variables;
  readonly resources: Resources;
  readonly peers: Peers;
  /** The worker's own devices, CPU first. */
  readonly ownDevices: DeviceSet;
  /** The eager context in which other tasks run nodes for this session. */
  contextId: Long | undefined;

  private cluster: ClusterSpec | undefined;
  /** Joined by spaces, since a decoded string takes many times its length in memory. */
  private clusterDeviceNames = '';
  private parsedDevices: DeviceSet | undefined;
  private readonly closing = new AbortController();
  /** Steps that may hold tensors which this session sent. */
  private readonly steps = new Set<string>();
  private stepsBeforeSweep = 64;

  constructor(
    readonly host: Host,
    { clusterDevices = [], ...options }: SessionOptions,
  ) {
    this.options = options;
    this.task = options.membership?.task ?? host.task;
    this.openedAtMs = host.clock.now();
    this.variables = new Variables(host.variables, options.isolated);
    this.resources = new Resources(options.isolated ? undefined : host.resources);
    this.peers = new Peers(host, () => this.cluster ?? clusterOfWorkers(host), options.isMaster ? 'master' : 'worker');
    this.ownDevices = new DeviceSet(
      this.describeDevices().map(({ name }) => ownDevice(name)),
      options.softPlacement ?? false,
    );
    this.cluster = options.membership?.cluster;
    this.learnDevices(clusterDevices);
    setMaxListeners(0, this.closed);
  }

  get cpu(): Device {
    return this.ownDevices.all[0]!;
  }

  /** Its own, then those of other tasks. A client tells each worker of all of them, and most never need them. */
  get clusterDevices(): DeviceSet {
    if (!this.parsedDevices) {
      const named = this.clusterDeviceNames.split(' ').flatMap((name) => deviceNamed(name) ?? []);
      const others = named.filter(({ task }) => task !== this.task);
      this.parsedDevices = new DeviceSet([...this.ownDevices.all, ...others], this.options.softPlacement ?? false);
    }
    return this.parsedDevices;
  }

  /** Aborted when the session closes, with the status that its unfinished calls end with. */
  get closed(): AbortSignal {
    return this.closing.signal;
  }

  describeDevices(): DeviceDescription[] {
    return describeDevices(this.task, this.host.incarnations);
  }

  learnCluster(cluster: ClusterSpec): void {
    this.cluster = cluster;
    this.peers.disconnect();
  }

  learnDevices(attributes: readonly DeviceAttributes[]): void {
    this.clusterDeviceNames = attributes.map(({ name }) => name).join(' ');
    this.parsedDevices = undefined;
  }

  send(step: string, key: RendezvousKey, tensor: Tensor): void {
    if (key.source.task !== this.task) throw invalid(`Invalid rendezvous key (src): ${key.text} @ ${this.task}`);
    const { rendezvous } = this.host;
    rendezvous.send(step, key.text, tensor);
    if (this.steps.add(step).size < this.stepsBeforeSweep) return;
    for (const each of this.steps) if (!rendezvous.has(each)) this.steps.delete(each);
    this.stepsBeforeSweep = 2 * this.steps.size + 64;
  }

  /** Takes a tensor from this worker's rendezvous, or calls the task that sends it. */
  receive(step: string, key: RendezvousKey, signal: AbortSignal): Tensor | Promise<Tensor> {
    if (key.source.task === this.task) return this.host.rendezvous.receive(step, key.text, signal);
    const request = { stepId: Long.fromString(step), rendezvousKey: key.text };
    return this.peers
      .call(key.source.task, methodOf('tensorflow.WorkerService', 'RecvTensor'), request, signal)
      .then(({ tensor, isDead }) => (isDead ? DEAD : readTensor(tensor)));
  }

  /** `fate` completes "It was ...". */
  close(fate: string): void {
    // ABORTED would make a MonitoredSession that is closing open another session.
    const code = this.options.isMaster ? Code.CANCELLED : Code.ABORTED;
    this.closing.abort(new RpcError(code, `Session ${this.options.handle} ended during the call. It was ${fate}.`));
    for (const step of this.steps) this.host.rendezvous.cleanup(step);
    this.variables.close();
    this.resources.clear();
    this.peers.disconnect();
  }
}

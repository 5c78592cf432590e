import { setMaxListeners } from 'node:events';
import type Long from 'long';
import { parseAddress } from '../../../../rpc/address.ts';
import { methodOf } from '../../../../rpc/services.ts';
import type { Init } from '../../../../schema/codec.ts';
import type { ConfigProto, DeviceAttributes, ServerDef } from '../../../../schema/generated/messages.ts';
import { invalid } from '../../errors.ts';
import { matches, readDeviceSpec } from '../../state/devices.ts';
import { type ClusterSpec, clusterFromDef, type Peers } from '../../state/peers.ts';
import type { Membership, WorkerSession } from '../../state/session.ts';
import { sessionHandleOf } from '../eager/contexts.ts';

const WORKER = 'tensorflow.WorkerService';
const EAGER = 'tensorflow.eager.EagerService';

/** How long closing waits for a task that does not answer, as in TensorFlow. */
const CLOSE_TIMEOUT_MS = 10_000;

/** With a cluster_def, the master is whichever of its tasks has the address that the client called. */
export function masterMembership(config: ConfigProto | null, target: string): Membership | undefined {
  const cluster = clusterFromDef(config?.clusterDef);
  if (!cluster) return undefined;
  // Every task is on this machine, under one name or another.
  const port = parseAddress(target)?.port;
  const own = [...cluster].find(([, address]) => port !== undefined && parseAddress(address)?.port === port);
  if (!own) throw invalid(`The ClusterSpec does not include the target of this session, ${target}.`);
  return { task: own[0], cluster };
}

/** The tasks other than `own` that pass one of the device filters, or all of them when there is no filter. */
export function otherTasks(cluster: ClusterSpec, own: string, filters: readonly string[]): string[] {
  const specs = filters.map(readDeviceSpec);
  const passes = (task: string) => specs.length === 0 || specs.some((spec) => matches(spec, readDeviceSpec(task)));
  return [...cluster.keys()].filter((task) => task !== own && passes(task));
}

export async function devicesOf(
  peers: Peers,
  tasks: readonly string[],
  signal: AbortSignal,
): Promise<DeviceAttributes[]> {
  const replies = await Promise.all(tasks.map((task) => peers.call(task, methodOf(WORKER, 'GetStatus'), {}, signal)));
  return replies.flatMap(({ deviceAttributes }) => deviceAttributes);
}

export async function clearVariables(
  peers: Peers,
  tasks: readonly string[],
  container: readonly string[],
  signal: AbortSignal,
): Promise<void> {
  await Promise.all(tasks.map((task) => peers.call(task, methodOf(WORKER, 'CleanupAll'), { container }, signal)));
}

/** A master session's context on each of the other tasks, in which they run the nodes placed on them. */
export class ClusterLink {
  /** Those of the other tasks. */
  devices: readonly DeviceAttributes[] = [];

  constructor(
    private readonly session: WorkerSession,
    private readonly contextId: Long,
    private readonly tasks: readonly string[],
  ) {
    session.contextId = contextId;
  }

  /** Waits for every task, so that `close` comes after whatever this has made. */
  async open(config: ConfigProto | null, signal: AbortSignal): Promise<void> {
    const outcomes = await Promise.allSettled(this.tasks.map((task) => this.openOn(task, config, signal)));
    this.devices = outcomes.flatMap((outcome) => {
      if (outcome.status === 'rejected') throw outcome.reason;
      return outcome.value;
    });
    this.session.learnDevices(this.devices);
  }

  /** A task that cannot be reached has lost its context, or drops it when this master next restarts. */
  async close(): Promise<void> {
    const { host, peers } = this.session;
    const timeout = new AbortController();
    setMaxListeners(0, timeout.signal);
    const cancel = host.clock.after(CLOSE_TIMEOUT_MS, () => timeout.abort());
    const { contextId } = this;
    const sessionHandle = sessionHandleOf(contextId);
    await Promise.allSettled(
      this.tasks.map(async (task) => {
        await peers.call(task, methodOf(EAGER, 'CloseContext'), { contextId }, timeout.signal, true);
        // The session is still there if opening stopped before its context was made.
        await peers.call(task, methodOf(WORKER, 'DeleteWorkerSession'), { sessionHandle }, timeout.signal, true);
      }),
    );
    cancel();
    peers.disconnect();
  }

  private async openOn(task: string, config: ConfigProto | null, signal: AbortSignal): Promise<DeviceAttributes[]> {
    const { contextId, session } = this;
    const { job, taskIndex } = readDeviceSpec(task);
    const serverDef: Init<ServerDef> = { cluster: config?.clusterDef, jobName: job, taskIndex, protocol: 'grpc' };
    // Making the session first is the only way to say who its master is.
    const request = {
      sessionHandle: sessionHandleOf(contextId),
      serverDef,
      isolateSessionState: session.options.isolated,
      masterTask: session.task,
      masterIncarnation: session.host.incarnations[0],
    };
    await session.peers.call(task, methodOf(WORKER, 'CreateWorkerSession'), request, signal);
    const created = await session.peers.call(task, methodOf(EAGER, 'CreateContext'), { contextId, serverDef }, signal);
    return created.deviceAttributes;
  }
}

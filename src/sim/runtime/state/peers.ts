import { setTimeout as sleep } from 'node:timers/promises';
import { parseAddress } from '../../../rpc/address.ts';
import { Channel } from '../../../rpc/channel.ts';
import type { Method } from '../../../rpc/services.ts';
import { Code, RpcError, toStatus } from '../../../rpc/status.ts';
import type { Init } from '../../../schema/codec.ts';
import type { ClusterDef } from '../../../schema/generated/messages.ts';
import { invalid } from '../errors.ts';
import type { Host } from '../host.ts';
import { taskName } from './devices.ts';

/** Addresses by task name. */
export type ClusterSpec = ReadonlyMap<string, string>;

/** Undefined when the message names no job, which leaves a worker with the cluster it was started in. */
export function clusterFromDef(def: ClusterDef | null | undefined, replica = 0): ClusterSpec | undefined {
  if (!def?.job.length) return undefined;
  return new Map(
    def.job.flatMap(({ name, tasks }) =>
      Object.entries(tasks).map(([index, address]) => [taskName(name, Number(index), replica), address]),
    ),
  );
}

export function clusterOfWorkers(host: Host): ClusterSpec {
  return new Map(host.clusterAddresses().map((address, index) => [taskName(host.job, index), address]));
}

/** How often a master tries again to reach a task that is down. */
const RECONNECT_MS = 100;

/** Leaves room in a status for the line about the task. */
const MAX_QUOTED_BYTES = 1500;

/** One session's connections to other tasks. Channel refuses any address that is not loopback. */
export class Peers {
  private readonly channels = new Map<string, Channel>();
  private readonly reportedDown = new Set<string>();

  /** A master's calls wait for a task that is down. Those of a worker fail. */
  constructor(
    private readonly host: Host,
    private readonly clusterSpec: () => ClusterSpec,
    private readonly role: 'master' | 'worker',
  ) {}

  async call<Request, Response>(
    task: string,
    method: Method<Request, Response>,
    request: Init<Request>,
    signal: AbortSignal,
    failFast = this.role === 'worker',
  ): Promise<Response> {
    let channel = this.channelTo(task);
    if (!failFast && !channel.isConnected) channel = await this.waitFor(task, signal);
    const report = this.host.onOutgoing?.(this.clusterSpec().get(task)!, method, request as object);
    try {
      const response = await channel.call(method, request, { signal });
      report?.(undefined, response as object);
      return response;
    } catch (error) {
      const status = toStatus(error);
      report?.(status);
      // ClusterCoordinator looks for these words to tell a dead parameter server from a dead worker.
      const origin = `Additional GRPC error information from remote target ${task} while calling ${method.path}`;
      throw new RpcError(
        status.code,
        `${Buffer.from(status.message).toString('utf8', 0, MAX_QUOTED_BYTES)}\n${origin}`,
      );
    }
  }

  /** Calls under way go on to their end. A later call connects afresh. */
  disconnect(): void {
    for (const channel of this.channels.values()) channel.close();
    this.channels.clear();
  }

  private async waitFor(task: string, signal: AbortSignal): Promise<Channel> {
    for (;;) {
      if (signal.aborted) throw new RpcError(Code.CANCELLED, `The wait for ${task}, which is down, was cancelled.`);
      const channel = this.channelTo(task);
      if (await channel.connects()) {
        this.reportedDown.delete(task);
        return channel;
      }
      // A new channel tries at once, where this one would back off for longer and longer.
      channel.close();
      if (this.channels.get(task) === channel) this.channels.delete(task);
      if (!this.reportedDown.has(task) && !signal.aborted) {
        this.reportedDown.add(task);
        this.host.notice(`a session is waiting for ${task} (${this.clusterSpec().get(task)}), which is down`);
      }
      await sleep(RECONNECT_MS);
    }
  }

  private channelTo(task: string): Channel {
    let channel = this.channels.get(task);
    if (channel) return channel;
    const text = this.clusterSpec().get(task);
    if (text === undefined) {
      throw new RpcError(
        Code.INTERNAL,
        `No worker known as ${task}. The session's server_def gives no address for it: ` +
          'a v1.Session passes addresses on only when its ConfigProto has a cluster_def.',
      );
    }
    const address = parseAddress(text);
    if (!address) throw invalid(`The address of ${task} is "${text}", which is not host:port.`);
    channel = new Channel(address);
    this.channels.set(task, channel);
    return channel;
  }
}

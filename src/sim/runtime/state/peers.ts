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
export type Cluster = ReadonlyMap<string, string>;

/** Undefined when the message names no job, which leaves a worker with the cluster it was started in. */
export function clusterFromDef(def: ClusterDef | null | undefined, replica = 0): Cluster | undefined {
  if (!def?.job.length) return undefined;
  return new Map(
    def.job.flatMap(({ name, tasks }) =>
      Object.entries(tasks).map(([index, address]) => [taskName(name, Number(index), replica), address]),
    ),
  );
}

export function clusterOfWorkers(host: Host): Cluster {
  return new Map(host.clusterAddresses().map((address, index) => [taskName(host.job, index), address]));
}

/** One session's connections to other tasks. Channel refuses any address that is not loopback. */
export class Peers {
  private readonly channels = new Map<string, Channel>();

  constructor(private readonly cluster: () => Cluster) {}

  async call<Request, Response>(
    task: string,
    method: Method<Request, Response>,
    request: Init<Request>,
    signal: AbortSignal,
  ): Promise<Response> {
    const channel = this.channelTo(task);
    try {
      return await channel.call(method, request, { signal });
    } catch (error) {
      const { code, message } = toStatus(error);
      throw new RpcError(code, `${message}\n\t [[${method.name} to ${task}]]`);
    }
  }

  /** Calls under way go on to their end. A later call connects afresh. */
  disconnect(): void {
    for (const channel of this.channels.values()) channel.close();
    this.channels.clear();
  }

  private channelTo(task: string): Channel {
    let channel = this.channels.get(task);
    if (channel) return channel;
    const text = this.cluster().get(task);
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

import { TfwireError } from '../../base/error.ts';
import { type Address, parseAddress } from '../../rpc/address.ts';
import { STANDBY_HOST } from '../../rpc/identity.ts';
import { type MethodName, methodOf, type RequestOf, type ResponseOf } from '../../rpc/services.ts';
import { Code, RpcError } from '../../rpc/status.ts';
import type { Init } from '../../schema/codec.ts';
import type { WorkerState } from '../../schema/generated/messages.ts';
import { RETRY_DELAYS_MS, type WorkerCallOptions, WorkerClient, wasNeverServed } from '../worker.ts';

type Service = 'tfwire.Simulator';

/** These change nothing, so another worker can be asked if the first ends just then. */
const READS: readonly MethodName<Service>[] = ['DescribeCluster', 'ReadOverview', 'ReadCallLog', 'AwaitWorkers'];

/** Where the stand-by address is not configured, a connection to it hangs instead of failing. */
const STANDBY_TIMEOUT_MS = 2000;

/** A running simulator, and those of its workers that a command is about. */
export class Simulator {
  constructor(
    private gateway: WorkerClient,
    /** Each worker's place in the target list, by its task index. */
    private readonly places: ReadonlyMap<number, number>,
    /** Finds the same simulator again, through whichever of its workers answers. */
    private readonly findAgain: () => Promise<Simulator>,
  ) {}

  /** Task indexes, as requests name workers. */
  get workers(): number[] {
    return [...this.places.keys()];
  }

  /** The same message, with its worker numbered as --worker numbers it. */
  renumbered<T extends { worker: number }>(message: T): T {
    return Object.assign(message, { worker: this.places.get(message.worker) });
  }

  async call<M extends MethodName<Service>>(
    name: M,
    request: Init<RequestOf<Service, M>>,
    options: WorkerCallOptions = {},
  ): Promise<ResponseOf<Service, M>> {
    for (let failures = 0; ; failures++) {
      // Left to itself the channel would connect again, to whatever has the port by now.
      if (failures > 0 || !this.gateway.isConnected) this.gateway = (await this.findAgain().catch(asEnded)).gateway;
      try {
        return await this.gateway.call(methodOf('tfwire.Simulator', name), request, options);
      } catch (error) {
        const wasLost = error instanceof TfwireError && error.kind === 'unreachable';
        if (!wasLost || !(READS.includes(name) || wasNeverServed(error)) || failures === RETRY_DELAYS_MS.length)
          throw plainly(error);
      }
    }
  }
}

export interface Whereabouts {
  /** The workers that the command is about. */
  readonly chosen: readonly WorkerClient[];
  /** The whole target list. A chosen worker that has ended is reached through one that has not. */
  readonly all: readonly WorkerClient[];
  /** A port that answers for a cluster whatever becomes of its workers. */
  readonly control?: Address | undefined;
}

/** Runs `work` on the simulators that have a chosen worker. There is usually one. */
export async function withSimulators<T>(
  { chosen, all, control }: Whereabouts,
  work: (simulators: Simulator[]) => Promise<T>,
): Promise<T> {
  const controls = control ? [portClient(control, chosen[0]!)] : [];
  const standby = standbyOf(chosen[0]!);
  const others = all.filter(({ index }) => !chosen.some((worker) => worker.index === index));
  try {
    return await work(await findSimulators(chosen, [...controls, ...chosen, ...others, standby]));
  } finally {
    for (const worker of [...controls, standby]) worker.close();
  }
}

/**
 * What the cluster knows of each of `lost`, asked once of whichever port is likeliest to answer. Only a worker that
 * has been met leads to its stand-by port, so nothing is sent to a stranger.
 */
export async function statesOfLost(
  lost: readonly WorkerClient[],
  { all, control }: Omit<Whereabouts, 'chosen'>,
): Promise<Map<WorkerClient, WorkerState | undefined>> {
  const met = all.filter(({ wasReached }) => wasReached);
  const witness =
    met.find(({ responsive }) => responsive) ?? (control ? portClient(control, all[0]!) : met[0] && standbyOf(met[0]));
  if (!witness) return new Map();
  try {
    const describe = methodOf('tfwire.Simulator', 'DescribeCluster');
    const { workers } = await witness.call(describe, {}, { timeoutMs: STANDBY_TIMEOUT_MS });
    return new Map(lost.map((worker) => [worker, workers.find((state) => describes(state, worker))]));
  } catch (error) {
    if (error instanceof TfwireError) return new Map();
    throw error;
  } finally {
    witness.close();
  }
}

/** A client for a port that answers for a whole cluster, and so has no place in the target list. */
function portClient(address: Address, like: WorkerClient): WorkerClient {
  return new WorkerClient(-1, address, like.options);
}

function standbyOf(worker: WorkerClient): WorkerClient {
  return portClient({ host: STANDBY_HOST, port: parseAddress(worker.address)!.port }, worker);
}

/** Whether `state`, from a simulator's list of its workers, is that of `worker`. */
function describes(state: WorkerState, worker: WorkerClient): boolean {
  return state.address === worker.address.replace('localhost', '127.0.0.1');
}

/**
 * Asks one gateway after another until every chosen worker has been found in some simulator's cluster. `only` has the
 * addresses of the one cluster that will do, since another simulator may take the port of a worker that has ended.
 */
async function findSimulators(
  chosen: readonly WorkerClient[],
  gateways: readonly WorkerClient[],
  only?: string,
): Promise<Simulator[]> {
  const simulators: Simulator[] = [];
  const unplaced = new Set(chosen);
  const failures = new Map<WorkerClient, TfwireError>();
  for (const gateway of gateways) {
    if (unplaced.size === 0) break;
    try {
      const { worker: own } = await gateway.identify(
        gateway === gateways.at(-1) ? { timeoutMs: STANDBY_TIMEOUT_MS } : {},
      );
      const { workers } = await gateway.call(methodOf('tfwire.Simulator', 'DescribeCluster'), {}, { repeatable: true });
      const addresses = workers.map(({ address }) => address).join();
      if (addresses !== (only ?? addresses)) {
        throw new TfwireError('unreachable', `${gateway.label} is gone: another simulator has its port`);
      }
      const places = new Map<number, number>();
      for (const worker of unplaced) {
        // A worker that answered is known by what it says, since its port may be a forwarded one.
        const task = worker === gateway ? own : workers.find((state) => describes(state, worker))?.worker;
        if (task === undefined) continue;
        places.set(task, worker.index);
        unplaced.delete(worker);
      }
      const placed = chosen.filter(({ index }) => [...places.values()].includes(index));
      const findAgain = async () => (await findSimulators(placed, gateways, addresses))[0]!;
      if (places.size > 0) simulators.push(new Simulator(gateway, places, findAgain));
    } catch (error) {
      // These calls pass a hanging worker, so silence from a worker means that the whole process is stuck.
      if (!(error instanceof TfwireError) || (error.kind === 'timeout' && gateway.index >= 0)) throw error;
      failures.set(gateway, error);
    }
  }
  const [lost] = unplaced;
  if (lost) throw failures.get(lost);
  return simulators;
}

/** It answered before, so advice on how to start one would mislead. */
function asEnded(error: unknown): never {
  const isGone = error instanceof TfwireError && error.kind === 'unreachable';
  throw isGone ? new TfwireError('unreachable', 'the simulator has ended', { cause: error }) : error;
}

/** A refusal here is about the request or the chosen workers, and not about whichever worker carried it. */
function plainly(error: unknown): unknown {
  const cause = error instanceof TfwireError && error.cause;
  if (!(cause instanceof RpcError)) return error;
  if (cause.code === Code.INVALID_ARGUMENT) return new TfwireError('usage', cause.message, { cause });
  if (cause.code !== Code.FAILED_PRECONDITION) return error;
  return new TfwireError('unreachable', cause.message, { hint: '`tfwire sim inject restart` brings a worker back' });
}

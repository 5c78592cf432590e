import type { ClusterSettings, Duration, OutfeedItem, SimulatedCluster, WorkerChoice } from '../api-types.ts';
import { parseDuration } from '../base/duration.ts';
import { TfwireError } from '../base/error.ts';
import { readCallRows } from '../client/call-log.ts';
import { faultMessage, inject, reset } from '../client/control/changes.ts';
import { type Simulator, withSimulators } from '../client/control/simulator.ts';
import { readStatus } from '../client/control/status.ts';
import { waitFor } from '../client/control/wait.ts';
import { drainItems } from '../client/drain/items.ts';
import { WorkerClient } from '../client/worker.ts';
import { parseAddress } from '../rpc/address.ts';
import { startCluster } from '../sim/cluster.ts';
import { chosenIn } from '../sim/scenario/fields.ts';
import { findScenario } from '../sim/scenario/read.ts';
import { tensorJson } from './tensor-json.ts';

const DEFAULT_TIMEOUT_MS = 30_000;

/** The methods reach the workers over gRPC, through the same client as the commands. */
export async function startSimulatedCluster({
  pace,
  respawn,
  ...settings
}: ClusterSettings): Promise<SimulatedCluster> {
  const cluster = await startCluster({ ...settings, pace: inMs(pace), respawn: inMs(respawn) });
  const control = parseAddress(await cluster.openControlPort());
  const targets = cluster.addresses;
  const connected = new Set<WorkerClient>();
  let stopped: Promise<void> | undefined;
  const hasStopped = () => new TfwireError('unreachable', 'the cluster has been stopped');

  async function withWorkers<T>(
    { worker = [], timeout }: WorkerChoice,
    work: (workers: WorkerClient[]) => Promise<T>,
  ): Promise<T> {
    if (stopped) throw hasStopped();
    const timeoutMs = inMs(timeout) ?? DEFAULT_TIMEOUT_MS;
    const indexes = chosenIn('worker', [worker].flat(), targets.length).sort((a, b) => a - b);
    const workers = indexes.map((index) => new WorkerClient(index, parseAddress(targets[index]!)!, { timeoutMs }));
    for (const each of workers) connected.add(each);
    try {
      return await work(workers);
    } finally {
      for (const each of workers) {
        each.close();
        connected.delete(each);
      }
    }
  }

  const controlling = <T>(choice: WorkerChoice, work: (simulators: Simulator[]) => Promise<T>) =>
    withWorkers(choice, (chosen) => withSimulators({ chosen, all: chosen, control }, work));

  return {
    targets,
    inject: (name, { worker, timeout, ...fault } = {}) =>
      controlling({ worker, timeout }, (simulators) => inject(simulators, faultMessage(name, fault))),
    wait: (condition) =>
      controlling({ worker: condition.worker }, (simulators) =>
        waitFor(simulators, condition, inMs(condition.timeout) ?? DEFAULT_TIMEOUT_MS),
      ),
    status: (choice = {}) => controlling(choice, readStatus),
    calls: (query = {}) => controlling(query, (simulators) => readCallRows(simulators, query)),
    reset: ({ scenario, ...choice } = {}) =>
      controlling(choice, async (simulators) =>
        reset(simulators, scenario === undefined ? undefined : await findScenario(scenario)),
      ),
    drain: ({ device, count, now, ...choice } = {}) =>
      withWorkers(choice, async (workers) => {
        const items: OutfeedItem[] = [];
        try {
          const devices = device === undefined ? undefined : [device].flat();
          for await (const { worker, device: core, seq, names, tensors } of drainItems(workers, {
            devices,
            count,
            now,
          })) {
            items.push({ worker, device: core, seq, ...(names && { names }), tensors: tensors.map(tensorJson) });
          }
          return items;
        } catch (error) {
          throw Object.assign(error as Error, { items });
        }
      }),
    stop() {
      for (const worker of connected) worker.cancel(hasStopped());
      stopped ??= cluster.close();
      return stopped;
    },
  };
}

function inMs(duration: Duration | undefined): number | undefined {
  return typeof duration === 'string' ? parseDuration(duration) : duration;
}

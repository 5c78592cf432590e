import type {
  ClusterSettings,
  DrainSettings,
  Duration,
  OutfeedItem,
  SimulatedCluster,
  WorkerChoice,
} from '../api-types.ts';
import { parseDuration } from '../base/duration.ts';
import { TfwireError } from '../base/error.ts';
import { readCallRows } from '../client/call-log.ts';
import { faultMessage, inject, reset } from '../client/control/changes.ts';
import { type Simulator, withSimulators } from '../client/control/simulator.ts';
import { readStatus } from '../client/control/status.ts';
import { answerTimeoutMs, waitFor } from '../client/control/wait.ts';
import { drainItems } from '../client/drain/items.ts';
import { WorkerClient } from '../client/worker.ts';
import { parseAddress } from '../rpc/address.ts';
import { checkNames } from '../rpc/signature.ts';
import { type Cluster, startCluster } from '../sim/cluster.ts';
import { MAX_CORES, MAX_DEPTH, MAX_PORT, MAX_WORKERS } from '../sim/limits.ts';
import { chosenIn } from '../sim/scenario/fields.ts';
import { findScenario } from '../sim/scenario/read.ts';
import {
  BOOLEAN,
  checkOptions,
  checkValue,
  DURATION,
  either,
  listOf,
  oneOf,
  oneOrMore,
  TEXT,
  wholeNumber,
} from './options.ts';
import { tensorJson } from './tensor-json.ts';

const DEFAULT_TIMEOUT_MS = 30_000;

const SETTINGS = {
  scenario: TEXT,
  workers: wholeNumber(1, MAX_WORKERS),
  cores: wholeNumber(1, MAX_CORES),
  port: wholeNumber(0, MAX_PORT),
  seed: wholeNumber(),
  outfeed: TEXT,
  replay: TEXT,
  steps: wholeNumber(),
  fill: oneOf('random', 'step'),
  pace: DURATION,
  depth: wholeNumber(1, MAX_DEPTH),
  job: TEXT,
  storage: TEXT,
  respawn: DURATION,
  record: TEXT,
};
const INDEXES = oneOrMore(wholeNumber(0, 2 ** 31 - 1));
const CHOICE = { worker: INDEXES, timeout: DURATION };
const FAULT_SETTINGS = {
  atStep: wholeNumber(),
  grace: DURATION,
  exitCode: wholeNumber(0, 255),
  downtime: DURATION,
  delay: DURATION,
  duration: DURATION,
  method: TEXT,
  op: TEXT,
  status: either(TEXT, wholeNumber()),
  times: wholeNumber(1),
  message: TEXT,
  core: INDEXES,
  tensor: wholeNumber(0, 2 ** 31 - 1),
  items: wholeNumber(1),
};

export async function startSimulatedCluster(settings: ClusterSettings): Promise<SimulatedCluster> {
  checkOptions('startCluster', settings, SETTINGS);
  if (settings.outfeed !== undefined && settings.replay !== undefined) {
    throw new TfwireError('usage', 'outfeed and replay cannot be used together');
  }
  return controlsOf(await startCluster({ ...settings, pace: inMs(settings.pace), respawn: inMs(settings.respawn) }));
}

/** The methods reach the workers over gRPC, through the same client as the commands. */
export async function controlsOf(cluster: Cluster): Promise<SimulatedCluster> {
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
    async inject(name, options = {}) {
      checkValue('the fault', name, TEXT);
      checkOptions('inject', options, { ...CHOICE, ...FAULT_SETTINGS });
      const { worker, timeout, ...settings } = options;
      return controlling(options, (simulators) => inject(simulators, faultMessage(name, settings)));
    },
    async wait(condition = {}) {
      checkOptions('wait', condition, { ...CHOICE, state: oneOrMore(TEXT), taken: wholeNumber(), op: oneOrMore(TEXT) });
      const timeoutMs = inMs(condition.timeout) ?? DEFAULT_TIMEOUT_MS;
      return controlling({ ...condition, timeout: answerTimeoutMs(timeoutMs) }, (simulators) =>
        waitFor(simulators, condition, timeoutMs),
      );
    },
    async status(options = {}) {
      checkOptions('status', options, CHOICE);
      return controlling(options, readStatus);
    },
    async calls(options = {}) {
      checkOptions('calls', options, { ...CHOICE, method: TEXT, op: TEXT, count: wholeNumber() });
      return controlling(options, (simulators) => readCallRows(simulators, options));
    },
    async reset(options = {}) {
      checkOptions('reset', options, { ...CHOICE, scenario: TEXT });
      const scenario = options.scenario === undefined ? undefined : await findScenario(options.scenario);
      return controlling(options, (simulators) => reset(simulators, scenario));
    },
    async drain(options = {}) {
      const own = { device: INDEXES, count: wholeNumber(), now: BOOLEAN, names: listOf(TEXT, 1) };
      checkOptions('drain', options, { ...CHOICE, ...own });
      return withWorkers(options, (workers) => drainAll(workers, options));
    },
    stop() {
      for (const worker of connected) worker.cancel(hasStopped());
      stopped ??= cluster.close();
      return stopped;
    },
  };
}

async function drainAll(workers: WorkerClient[], options: DrainSettings): Promise<OutfeedItem[]> {
  const request = {
    devices: options.device === undefined ? undefined : [options.device].flat(),
    names: options.names && checkNames(options.names),
    count: options.count,
    now: options.now,
  };
  const items: OutfeedItem[] = [];
  try {
    for await (const { worker, device, seq, names, tensors } of drainItems(workers, request)) {
      items.push({ worker, device, seq, ...(names && { names }), tensors: tensors.map(tensorJson) });
    }
    return items;
  } catch (error) {
    throw Object.assign(error as Error, { items });
  }
}

function inMs(duration: Duration | undefined): number | undefined {
  return typeof duration === 'string' ? parseDuration(duration) : duration;
}

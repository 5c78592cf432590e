import { randomFillSync } from 'node:crypto';
import Long from 'long';
import { SIMULATOR_PRODUCT, STANDBY_HOST } from '../rpc/identity.ts';
import { codec } from '../schema/codec.ts';
import type { ScenarioText } from '../schema/generated/messages.ts';
import { IncidentLog } from './control/incident-log.ts';
import { type Controlled, simulatorService } from './control/service.ts';
import { type ClusterSetup, type SimFlags, setupOf } from './scenario/setup.ts';
import { CallLog } from './server/call-log.ts';
import { Port } from './server/port.ts';
import { Recorder } from './server/recorder.ts';
import { RpcServer } from './server/rpc-server.ts';
import { WorkerLog } from './server/worker-log.ts';
import { type Clock, systemClock } from './worker/clock.ts';
import { SimulatedWorker, type WorkerEnvironment } from './worker/worker.ts';

export interface ClusterOptions {
  clock: Clock;
  newIncarnation(): Long;
  notice?: WorkerEnvironment['notice'];
}

/** Starts the cluster that the flags describe, on the real clock. Nothing listens if anything is wrong with them. */
export async function startCluster(flags: SimFlags, notice?: ClusterOptions['notice']): Promise<Cluster> {
  return Cluster.start(await loadSetup(flags), { clock: systemClock, newIncarnation: randomIncarnation, notice });
}

/** The setup that the SIM flags describe. With no scenario, the text parsers are never loaded. */
export async function loadSetup(flags: SimFlags): Promise<ClusterSetup> {
  if (flags.scenario === undefined) return setupOf(codec('tfwire.Scenario').decode(new Uint8Array()), '.', flags);
  const { findScenario, setupFromText } = await import('./scenario/read.ts');
  return setupFromText(await findScenario(flags.scenario), flags);
}

/** The workers of one scenario, each on its own loopback port. */
export class Cluster implements Controlled {
  readonly clock: Clock;
  readonly callLog: CallLog;
  readonly incidentLog: IncidentLog;
  readonly watchers = new Set<() => void>();
  /** Once every worker has ended for good: the first exit code that is not 0, or 0 if they were stopped. */
  readonly exitCode: Promise<number>;
  workers: readonly SimulatedWorker[] = [];
  private readonly ports: readonly Port[];
  private readonly environment: WorkerEnvironment;
  private readonly closing = new Set<Promise<unknown>>();
  /** Answers for the cluster whatever becomes of its workers, on the control port and the stand-by ports. */
  private readonly control: RpcServer;
  private readonly controlPort = new Port(0);
  private readonly standbyPorts = new Map<number, Port>();
  private isClosed = false;
  private finish!: (exitCode: number) => void;

  /** Resolves once every worker listens. */
  static async start(setup: ClusterSetup, options: ClusterOptions): Promise<Cluster> {
    const cluster = new Cluster(setup, options);
    try {
      // Each worker must know all the addresses, and one that ends at once must still have had one.
      await Promise.all(cluster.ports.map((port) => port.open((socket) => socket.destroy())));
      await cluster.begin([...setup.workers.keys()], setup);
    } catch (error) {
      await cluster.close();
      throw error;
    }
    return cluster;
  }

  private constructor(
    private readonly setup: ClusterSetup,
    { clock, newIncarnation, notice }: ClusterOptions,
  ) {
    const { record } = setup.flags;
    this.clock = clock;
    this.callLog = new CallLog(clock, record === undefined ? undefined : new Recorder(record, clock));
    this.callLog.onOpRun = () => this.environment.onProgress();
    this.incidentLog = new IncidentLog(clock);
    this.ports = setup.workers.map((_, index) => new Port(setup.port && setup.port + index));
    this.exitCode = new Promise((resolve) => {
      this.finish = resolve;
    });
    this.control = new RpcServer({
      services: {
        'tfwire.WorkerControl': { Identify: () => ({ product: SIMULATOR_PRODUCT, worker: -1 }) },
        'tfwire.Simulator': simulatorService(this, undefined),
      },
      // A recording needs the faults that were injected here, so it takes them for calls to worker 0.
      traffic: { log: new WorkerLog(this.callLog, 0, () => this.addresses) },
    });
    this.environment = {
      clock,
      newIncarnation,
      notice,
      callLog: this.callLog,
      incidentLog: this.incidentLog,
      simulatorServiceOf: (worker) => simulatorService(this, worker),
      addresses: () => this.addresses,
      onProgress: () => {
        for (const watcher of this.watchers) watcher();
      },
      onEnded: (worker, flushed) => {
        this.closing.add(flushed);
        flushed.then(() => this.closing.delete(flushed));
        // A restart or a reset brings the worker back before this runs.
        queueMicrotask(() => {
          if (this.workers[worker]!.life.ending) this.openStandbyPort(worker);
          this.finishIfOver(() => this.firstFailure());
        });
      },
    };
  }

  get job(): string {
    return this.workers[0]!.setup.job;
  }

  get addresses(): string[] {
    return this.ports.map(({ address }) => address);
  }

  /** Opens a port that answers for the cluster even when every worker has ended. Returns its address. */
  async openControlPort(): Promise<string> {
    await this.controlPort.open(this.control.accept);
    return this.controlPort.address;
  }

  /** The flags still override the new scenario, and the cluster keeps its size, its ports and its job. */
  async reset(indexes: readonly number[], scenario: ScenarioText | undefined): Promise<void> {
    if (!scenario) return this.begin(indexes, { workers: this.workers.map(({ setup }) => setup) });
    const { setupFromText } = await import('./scenario/read.ts');
    const kept = { workers: this.workers.length, port: 0, job: this.job, isUntrusted: true };
    return this.begin(indexes, await setupFromText(scenario, { ...this.setup.flags, ...kept }));
  }

  stop(indexes: readonly number[]): void {
    for (const index of indexes) this.workers[index]!.stop();
    this.finishIfOver(() => 0);
  }

  /** What was planned and never happened, and what clients asked for and the simulator does not have. */
  gapsInRehearsal(): string[] {
    const { unfiredFaults, missingOps } = this.incidentLog;
    const lacking = (noun: string, names: ReadonlySet<string>) =>
      names.size > 0 ? [`could not serve the ${noun}${names.size > 1 ? 's' : ''} ${[...names].join(', ')}`] : [];
    return [
      ...unfiredFaults.map((about) => `a fault never fired: ${about}`),
      ...lacking('op', missingOps),
      ...lacking('call', this.callLog.unservedMethods),
    ];
  }

  /** Resolves when no port, connection or timer is left. */
  async close(): Promise<void> {
    this.isClosed = true;
    for (const worker of this.workers) worker.dispose();
    const ports = [...this.ports, this.controlPort, ...this.standbyPorts.values()].map((port) => port.close());
    await Promise.all([...ports, ...this.closing, this.control.close()]);
    this.callLog.recorder?.close();
  }

  /** Puts new workers, at the start of the scenario, in these places. */
  private async begin(indexes: readonly number[], setup: Pick<ClusterSetup, 'workers'>): Promise<void> {
    const workers = [...this.workers];
    for (const index of indexes) {
      workers[index]?.dispose();
      workers[index] = new SimulatedWorker(index, setup.workers[index]!, this.ports[index]!, this.environment);
    }
    this.workers = workers;
    this.callLog.forget(new Set(indexes));
    await Promise.all(indexes.map((index) => workers[index]!.start()));
    this.environment.onProgress();
  }

  private openStandbyPort(worker: number): void {
    if (this.isClosed || this.standbyPorts.has(worker)) return;
    const port = new Port(this.ports[worker]!.number, STANDBY_HOST);
    this.standbyPorts.set(worker, port);
    // macOS has no such address unless it is configured, and the cluster runs as well without.
    port.open(this.control.accept).catch(() => {});
  }

  private finishIfOver(exitCode: () => number): void {
    if (this.workers.every((worker) => worker.isOver)) this.finish(exitCode());
  }

  private firstFailure(): number {
    return this.workers.map(({ life }) => life.ending!.exitCode).find((code) => code !== 0) ?? 0;
  }
}

/** Never from the seed: a client must be able to tell this run from the last. */
function randomIncarnation(): Long {
  const [low, high] = randomFillSync(new Int32Array(2));
  // TensorFlow takes 0 for an invalid incarnation.
  return new Long(low! | 1, high, true);
}

import type Long from 'long';
import { SIMULATOR_PRODUCT } from '../rpc/identity.ts';
import type { Plan } from './scenario/plan.ts';
import { CallLog } from './server/call-log.ts';
import { Port } from './server/port.ts';
import { RpcServer } from './server/rpc-server.ts';
import { type Controlled, simulatorService } from './simulator-service.ts';
import type { Clock } from './worker/clock.ts';
import { type Surroundings, Worker } from './worker/worker.ts';

export interface ClusterOptions {
  clock: Clock;
  /** Never the seed's: a client must be able to tell this run from the last. */
  newIncarnation(): Long;
  notice?: Surroundings['notice'];
}

/** The workers of one scenario, each on its own loopback port. */
export class Cluster implements Controlled {
  readonly callLog: CallLog;
  /** Once every worker has ended for good: the first exit code that is not 0, or 0 if they were stopped. */
  readonly exitCode: Promise<number>;
  workers: readonly Worker[] = [];
  private readonly ports: readonly Port[];
  private readonly around: Surroundings;
  private readonly closing = new Set<Promise<unknown>>();
  private control: { readonly port: Port; readonly server: RpcServer } | undefined;
  private finish!: (exitCode: number) => void;

  /** Resolves once every worker listens. */
  static async start(plan: Plan, options: ClusterOptions): Promise<Cluster> {
    const cluster = new Cluster(plan, options);
    try {
      // Each worker must know all the addresses, and one that ends at once must still have had one.
      await Promise.all(cluster.ports.map((port) => port.open((socket) => socket.destroy())));
      await cluster.begin(plan.workers.map((_, index) => index));
    } catch (error) {
      await cluster.close();
      throw error;
    }
    return cluster;
  }

  private constructor(
    private readonly plan: Plan,
    { clock, newIncarnation, notice }: ClusterOptions,
  ) {
    this.callLog = new CallLog(clock);
    this.ports = plan.workers.map((_, index) => new Port(plan.port && plan.port + index));
    this.exitCode = new Promise((resolve) => {
      this.finish = resolve;
    });
    this.around = {
      clock,
      newIncarnation,
      notice,
      callLog: this.callLog,
      simulatorService: simulatorService(this),
      addresses: () => this.addresses,
      onEnded: (flushed) => {
        this.closing.add(flushed);
        flushed.then(() => this.closing.delete(flushed));
        // A restart or a reset brings the worker back before this runs.
        queueMicrotask(() => this.finishIfOver(() => this.firstFailure()));
      },
    };
  }

  get job(): string {
    return this.plan.workers[0]!.job;
  }

  get addresses(): string[] {
    return this.ports.map(({ address }) => address);
  }

  /** Opens a port that answers for the cluster even when every worker has ended. Returns its address. */
  async openControlPort(): Promise<string> {
    const server = new RpcServer({
      services: {
        'tfwire.WorkerControl': { Identify: () => ({ product: SIMULATOR_PRODUCT, worker: -1 }) },
        'tfwire.Simulator': this.around.simulatorService,
      },
    });
    this.control = { port: new Port(0), server };
    await this.control.port.open(server.accept);
    return this.control.port.address;
  }

  /** Puts new workers, at the start of the scenario, in these places. */
  async begin(indexes: readonly number[]): Promise<void> {
    const workers = [...this.workers];
    for (const index of indexes) {
      workers[index]?.dispose();
      workers[index] = new Worker(index, this.plan.workers[index]!, this.ports[index]!, this.around);
    }
    this.workers = workers;
    this.callLog.forget(new Set(indexes));
    await Promise.all(indexes.map((index) => workers[index]!.start()));
  }

  stop(indexes: readonly number[]): void {
    for (const index of indexes) this.workers[index]!.stop();
    this.finishIfOver(() => 0);
  }

  /** Resolves when no port, connection or timer is left. */
  async close(): Promise<void> {
    for (const worker of this.workers) worker.dispose();
    const ports = [...this.ports, this.control?.port].map((port) => port?.close());
    await Promise.all([...ports, ...this.closing, this.control?.server.close()]);
  }

  private finishIfOver(exitCode: () => number): void {
    if (this.workers.every((worker) => worker.isOver)) this.finish(exitCode());
  }

  private firstFailure(): number {
    return this.workers.map(({ life }) => life.ending!.exitCode).find((code) => code !== 0) ?? 0;
  }
}

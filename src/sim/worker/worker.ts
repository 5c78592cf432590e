import type Long from 'long';
import { messageOf } from '../../base/error.ts';
import { plural } from '../../base/text.ts';
import { SIMULATOR_PRODUCT } from '../../rpc/identity.ts';
import type { CallContext, Handlers } from '../../rpc/services.ts';
import type { Init } from '../../schema/codec.ts';
import type { LeaseRequest, WorkerState } from '../../schema/generated/messages.ts';
import type { IncidentLog } from '../control/incident-log.ts';
import { Conditions } from '../faults/conditions.ts';
import type { FaultTarget } from '../faults/fault.ts';
import { type PlannedFault, Schedule } from '../faults/schedule.ts';
import type { CoreQueue } from '../outfeed/core-queue.ts';
import { Outfeed, type OutfeedActivity } from '../outfeed/outfeed.ts';
import { Feeder } from '../produce/feeder.ts';
import { Runtime } from '../runtime/runtime.ts';
import type { WorkerSetup } from '../scenario/setup.ts';
import type { CallLog } from '../server/call-log.ts';
import type { Arrival } from '../server/dispatcher.ts';
import type { Port } from '../server/port.ts';
import { RpcServer } from '../server/rpc-server.ts';
import { WorkerLog } from '../server/worker-log.ts';
import { Alarm } from './alarm.ts';
import type { Clock } from './clock.ts';
import { EXIT_CODE, Life } from './life.ts';
import { OutfeedGauge } from './outfeed-gauge.ts';

/** What the workers of a cluster share. */
export interface WorkerEnvironment {
  readonly clock: Clock;
  readonly callLog: CallLog;
  readonly incidentLog: IncidentLog;
  simulatorServiceOf(worker: number): Handlers<'tfwire.Simulator'>;
  newIncarnation(): Long;
  addresses(): string[];
  /** Tells whoever runs the cluster of something that no client can. */
  readonly notice: ((message: string) => void) | undefined;
  /** Told when anything has changed that `sim wait` could be waiting for. */
  onProgress(): void;
  /** Told of each ending, with a promise that the worker's last answers have gone out. */
  onEnded(worker: number, flushed: Promise<unknown>): void;
}

/**
 * One worker, from the start of the scenario until it is reset. A restart replaces its runtime and its server. Its
 * outfeed carries on, as a job resumed from a checkpoint would, so that no item is lost or repeated.
 */
export class SimulatedWorker implements FaultTarget {
  readonly life: Life;
  readonly conditions: Conditions;
  readonly feeders: readonly Feeder[];
  readonly gauge: OutfeedGauge;
  private readonly log: WorkerLog;
  private readonly outfeed: Outfeed;
  private readonly outfeedId: Long;
  private readonly schedule: Schedule;
  private readonly comeback: Alarm;
  private runtime: Runtime;
  private server: RpcServer | undefined;
  private restarts = 0;
  private hasStarved = false;
  /** The request that each call is serving. */
  private readonly arrivals = new WeakMap<CallContext, Arrival>();

  constructor(
    readonly index: number,
    readonly setup: WorkerSetup,
    private readonly port: Port,
    private readonly environment: WorkerEnvironment,
  ) {
    const { clock, incidentLog } = environment;
    const { feeds } = setup;
    this.log = new WorkerLog(environment.callLog, index, environment.addresses);
    this.gauge = new OutfeedGauge(clock);
    this.outfeed = new Outfeed({
      cores: feeds.length,
      depth: (core) => feeds[core]!.depth,
      clock,
      onStarved: (queue) => this.starve(queue),
      onDelivered: (item) => this.gauge.count(item),
    });
    this.outfeedId = environment.newIncarnation();
    this.feeders = feeds.map((feed, core) => new Feeder(this.outfeed.queues[core]!, feed, clock));
    this.life = new Life({
      clock,
      hostname: `tfwire-worker-${index}`,
      step: () => Math.max(...this.outfeed.queues.map(({ delivered }) => delivered)),
      onChange: () => this.followLife(),
    });
    this.conditions = new Conditions(clock, () => this.stallQueues());
    this.schedule = new Schedule(this, clock, ({ fault, about }) => {
      incidentLog.noteFired(about);
      incidentLog.note(index, `fault: ${fault.about}`);
    });
    for (const queue of this.outfeed.queues) queue.onChange(environment.onProgress);
    this.comeback = new Alarm(clock, () => this.comeBack());
    this.runtime = this.newRuntime(undefined);
  }

  /** Whether it has ended, with nothing planned that would bring it back. */
  get isOver(): boolean {
    return this.life.ending !== undefined && this.comeback.remainingMs === undefined && !this.schedule.willRevive;
  }

  /** Outfeed items that have been taken for good, over all cores. */
  get delivered(): number {
    return this.feeders.reduce((sum, { queue }) => sum + queue.delivered, 0);
  }

  /** Resolves once it listens. */
  start(): Promise<void> {
    const listening = this.serve();
    this.addFaults(this.setup.faults);
    for (const feeder of this.feeders) feeder.start();
    return listening;
  }

  /** Resolves when those that need no trigger are in force. */
  addFaults(faults: readonly PlannedFault[]): Promise<void> {
    for (const { about } of faults) this.environment.incidentLog.expectFault(about);
    return this.schedule.add(faults);
  }

  async restart(downtimeMs: number): Promise<void> {
    this.life.end(EXIT_CODE.killed, 'restarting');
    if (downtimeMs > 0) this.comeback.set(downtimeMs);
    else await this.comeBack();
  }

  waitingDequeues(): Arrival[] {
    return [...this.outfeed.waitingCalls].map((call) => this.arrivals.get(call)!);
  }

  /** Ends it, and calls off the rest of the scenario. */
  stop(): void {
    this.life.end(0, 'stopped');
    this.comeback.clear();
    this.schedule.cancel();
  }

  /** Stops it for good, leaving no timer behind. */
  dispose(): void {
    for (const feeder of this.feeders) feeder.stop();
    this.stop();
    this.outfeed.close();
  }

  describe(): Init<WorkerState> {
    const { life, runtime, feeders } = this;
    const givesNan = feeders.some(({ poison, queue }) => poison.covers(queue.nextSeq));
    const { sessions = 0, contexts = 0, handles = 0 } = life.ending ? {} : runtime.counts();
    return {
      worker: this.index,
      address: this.port.address,
      state: life.state,
      ...life.ending,
      shutdownMode: life.mode,
      watchdogMs: life.watchdogMs,
      watchdogLeftMs: life.watchdogLeftMs,
      endsInMs: life.endsInMs,
      incarnation: runtime.incarnation,
      restarts: this.restarts,
      sessions: sessions - contexts,
      contexts,
      handles,
      queued: feeders.reduce((sum, { queue }) => sum + queue.queued, 0),
      delivered: this.delivered,
      outfeed: this.flow(),
      itemsPerSecond: this.gauge.itemsPerSecond,
      faults: [...this.conditions.describe(), ...(givesNan ? ['NaN'] : [])],
      pendingFaults: this.schedule.describe(),
      workerLog: life.log,
    };
  }

  private flow(): OutfeedActivity | 'ended' {
    const { outfeed } = this;
    if (this.life.ending || outfeed.queues.every(({ ended, queued, leased }) => ended && queued + leased === 0))
      return 'ended';
    const flows = outfeed.queues.map(({ device }) => outfeed.flowOf(device));
    return (['stalled', 'flowing'] as const).find((flow) => flows.includes(flow)) ?? 'idle';
  }

  private newRuntime(previous: Runtime | undefined): Runtime {
    const { clock, newIncarnation, addresses, notice, incidentLog } = this.environment;
    const { job, seed, storage } = this.setup;
    const { life, outfeed } = this;
    return new Runtime({
      taskIndex: this.index,
      cores: this.feeders.length,
      clock,
      hardware: {
        heartbeat: (request) => life.heartbeat(request),
        dequeue: (core, specs, caller) => outfeed.dequeue(core, specs, caller),
        enqueue: (core, tensors, caller) => outfeed.enqueue(core, tensors, caller),
        claimOutfeed: () => outfeed.claim(),
        resetOutfeed: () => outfeed.reset(),
        shutDownOutfeed: () => outfeed.shutDown(),
      },
      job,
      seed,
      storage,
      notice,
      onOutgoing: this.log.onOutgoing,
      onMissingOps: (names) => incidentLog.noteMissingOps(names),
      newIncarnation,
      clusterAddresses: addresses,
      previous,
    });
  }

  private serve(): Promise<void> {
    const { index, runtime, conditions, schedule, outfeedId } = this;
    const { task, incarnation } = runtime;
    const identity = {
      product: SIMULATOR_PRODUCT,
      worker: index,
      task,
      cores: this.feeders.length,
      incarnation,
      outfeedId,
    };
    this.server = new RpcServer({
      services: {
        'tensorflow.WorkerService': runtime.workerService,
        'tensorflow.eager.EagerService': runtime.eagerService,
        'tensorflow.MasterService': runtime.masterService,
        'tfwire.WorkerControl': { ...runtime.controlHandlers, Identify: () => identity },
        'tfwire.OutfeedControl': this.outfeed.controlHandlers,
        'tfwire.Simulator': this.environment.simulatorServiceOf(index),
      },
      traffic: {
        log: this.log,
        opsOf: (method, request) => runtime.opsOf(method, request),
        admit: (arrival) => {
          if (isReturningDrain(arrival)) return;
          this.arrivals.set(arrival.call, arrival);
          schedule.count(arrival);
          return conditions.admit(arrival);
        },
        unfrozen: () => conditions.unfrozen(),
      },
      onDeserted: () => this.life.lastCallerLeft(),
    });
    // Something else may have taken the port while it was closed.
    return this.port.open(this.server.accept).catch((error: unknown) => this.life.end(1, messageOf(error)));
  }

  private async comeBack(): Promise<void> {
    this.comeback.clear();
    this.restarts++;
    this.runtime = this.newRuntime(this.runtime);
    this.life.restart();
    await this.serve();
  }

  private followLife(): void {
    const { state, summary } = this.life;
    this.environment.incidentLog.note(this.index, state === 'running' ? 'running again' : summary);
    this.environment.onProgress();
    this.server?.setServing(this.life.state === 'running');
    this.stallQueues();
    this.outfeed.setDown(this.life.ending !== undefined);
    if (!this.life.ending) return;
    // The calls end first, so that lifting a hang lets none of them through.
    const flushed = Promise.all([this.server?.close(), this.port.close()]);
    this.server = undefined;
    this.runtime.close();
    this.conditions.liftAll();
    this.comeback.set(this.setup.respawnMs);
    this.environment.onEnded(this.index, flushed);
  }

  private starve({ device, produced }: CoreQueue): void {
    if (this.hasStarved) return;
    this.hasStarved = true;
    const why = `the outfeed of TPU:${device} has ended after ${plural(produced, 'item')}`;
    this.environment.notice?.(`worker ${this.index}: a dequeue will wait for ever, since ${why}; --steps gives more`);
  }

  private stallQueues(): void {
    for (const queue of this.outfeed.queues) queue.stalled = this.conditions.stalls(queue.device);
  }
}

/** No fault touches the request with which a drain only picks its lease up again, or its items could go to another. */
function isReturningDrain({ method, request }: Arrival): boolean {
  const { terms, wantItems } = request as Partial<LeaseRequest>;
  return method.name === 'Lease' && Boolean(terms) && wantItems === 0;
}

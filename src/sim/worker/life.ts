import { formatDuration } from '../../base/duration.ts';
import { Code, RpcError } from '../../rpc/status.ts';
import { enumName, type Init } from '../../schema/codec.ts';
import {
  type Event,
  LogMessage_Level,
  WorkerHealth,
  type WorkerHeartbeatRequest,
  type WorkerHeartbeatResponse,
  WorkerShutdownMode,
} from '../../schema/generated/messages.ts';
import { Alarm } from './alarm.ts';
import type { Clock } from './clock.ts';

export type LifeState = 'running' | 'preempted' | 'internal-error' | 'shutting-down' | 'ended';

const HEALTH: Record<Exclude<LifeState, 'ended'>, number> = {
  running: WorkerHealth.OK,
  preempted: WorkerHealth.RECEIVED_SHUTDOWN_SIGNAL,
  'internal-error': WorkerHealth.INTERNAL_ERROR,
  'shutting-down': WorkerHealth.SHUTTING_DOWN,
};

/** What a shell would report after timeout(1), SIGKILL and SIGTERM. */
export const EXIT_CODE = { watchdog: 124, killed: 137, preempted: 143 } as const;

export const MAX_LOG_EVENTS = 64;

/** TensorFlow fetches a heartbeat's answer with further calls, which a worker that ended at once would refuse. */
const FETCH_ALLOWANCE_MS = 500;

export interface Ending {
  readonly exitCode: number;
  readonly cause: string;
}

export interface LifeOptions {
  clock: Clock;
  hostname: string;
  /** The step to stamp on an event. */
  step(): number;
  /** Called after every change of state. */
  onChange(): void;
}

/** One worker's health, watchdog and end. docs/simulator.md has the table of transitions. */
export class Life {
  state: LifeState = 'running';
  ending: Ending | undefined;
  mode: number = WorkerShutdownMode.NOT_CONFIGURED;
  /** Undefined while the watchdog is disarmed. */
  watchdogMs: number | undefined;
  readonly log: Init<Event>[] = [];

  private requestedExitCode: number | undefined;
  /** Set from a preemption on, whatever else happens to the worker's health. */
  private graceMs: number | undefined;
  private shutdownAt = 0;
  private readonly watchdog: Alarm;
  private readonly preemption: Alarm;
  private readonly shutdown: Alarm;

  constructor(private readonly options: LifeOptions) {
    const { clock } = options;
    this.watchdog = new Alarm(clock, () => {
      this.end(this.requestedExitCode ?? EXIT_CODE.watchdog, `no heartbeat for ${formatDuration(this.watchdogMs!)}`);
    });
    this.preemption = new Alarm(clock, () => this.end(EXIT_CODE.preempted, 'preempted'));
    this.shutdown = new Alarm(clock, () => this.end(this.requestedExitCode ?? 0, 'shut down on request'));
  }

  /** The state, with the exit code and the cause of an end. */
  get summary(): string {
    return this.ending ? `ended with exit code ${this.ending.exitCode}: ${this.ending.cause}` : this.state;
  }

  get watchdogLeftMs(): number | undefined {
    return this.watchdog.remainingMs;
  }

  /** The time left of a shutdown or a preemption. */
  get endsInMs(): number | undefined {
    const left = [this.shutdown.remainingMs, this.preemption.remainingMs].filter((ms) => ms !== undefined);
    return left.length > 0 ? Math.min(...left) : undefined;
  }

  heartbeat({ shutdownMode, watchdogConfig, exitCode }: WorkerHeartbeatRequest): Init<WorkerHeartbeatResponse> {
    if (this.ending) throw new RpcError(Code.UNAVAILABLE, 'The worker has ended.');
    if (!Object.values<number>(WorkerShutdownMode).includes(shutdownMode)) {
      throw new RpcError(Code.INVALID_ARGUMENT, `${shutdownMode} is not a WorkerShutdownMode.`);
    }
    const timeoutMs = watchdogConfig?.timeoutMs.toNumber();
    if (exitCode) this.requestedExitCode = exitCode.exitCode;
    if (shutdownMode === WorkerShutdownMode.SHUTDOWN_AFTER_TIMEOUT) {
      this.beginShutdown(Math.max(0, timeoutMs ?? this.watchdogMs ?? 0));
    } else if (this.state !== 'shutting-down') {
      if (shutdownMode !== WorkerShutdownMode.DEFAULT) this.setMode(shutdownMode);
      if (timeoutMs !== undefined) this.setWatchdog(timeoutMs > 0 ? timeoutMs : undefined);
      this.watchdog.set(this.watchdogMs);
    }
    const healthStatus = HEALTH[this.state as keyof typeof HEALTH];
    return { healthStatus, workerLog: [...this.log], hostname: this.options.hostname };
  }

  preempt(graceMs: number): void {
    if (this.ending || this.graceMs !== undefined) return;
    this.graceMs = graceMs;
    this.note('WARN', 'received a shutdown signal');
    this.reactToSignal();
    if (this.state === 'running') this.become('preempted');
    // A timer, however short, would let a waiting dequeue through first.
    if (graceMs === 0 && this.preemption.remainingMs !== undefined) this.end(EXIT_CODE.preempted, 'preempted');
  }

  failInternally(message: string): void {
    if (this.ending) return;
    this.note('ERROR', `internal error: ${message}`);
    if (this.state !== 'shutting-down') this.become('internal-error');
  }

  /** Undoes a preemption or an internal error. A shutdown that was asked for goes ahead. */
  recover(): void {
    this.graceMs = undefined;
    this.preemption.clear();
    if (this.state !== 'preempted' && this.state !== 'internal-error') return;
    this.note('INFO', 'healthy again');
    this.become('running');
  }

  /** With nobody connected, no answer is waiting to be fetched and a shutdown can keep to its time. */
  lastCallerLeft(): void {
    if (this.state === 'shutting-down') this.shutdown.set(Math.max(0, this.shutdownAt - this.options.clock.now()));
  }

  end(exitCode: number, cause: string): void {
    if (this.ending) return;
    for (const alarm of [this.watchdog, this.preemption, this.shutdown]) alarm.clear();
    this.watchdogMs = undefined;
    this.ending = { exitCode, cause };
    this.note(exitCode === 0 ? 'INFO' : 'FATAL', this.summary);
    this.become('ended');
  }

  /** A new process in the place of one that has ended. Only the log carries over. */
  restart(): void {
    this.ending = this.requestedExitCode = this.graceMs = undefined;
    this.mode = WorkerShutdownMode.NOT_CONFIGURED;
    this.note('INFO', 'restarted');
    this.become('running');
  }

  note(level: keyof typeof LogMessage_Level, message: string): void {
    const { clock, step } = this.options;
    const logMessage = { level: LogMessage_Level[level], message };
    this.log.push({ wallTime: clock.now() / 1000, step: step(), logMessage });
    if (this.log.length > MAX_LOG_EVENTS) this.log.shift();
  }

  private become(state: LifeState): void {
    this.state = state;
    this.options.onChange();
  }

  private setMode(mode: number): void {
    if (mode === this.mode) return;
    this.mode = mode;
    this.note('INFO', `shutdown mode set to ${enumName(WorkerShutdownMode, mode)}`);
    if (this.graceMs !== undefined) this.reactToSignal();
  }

  private setWatchdog(timeoutMs: number | undefined): void {
    if (timeoutMs === this.watchdogMs) return;
    this.watchdogMs = timeoutMs;
    this.note('INFO', timeoutMs === undefined ? 'watchdog disarmed' : `watchdog set to ${formatDuration(timeoutMs)}`);
  }

  private reactToSignal(): void {
    if (this.state === 'shutting-down') return;
    const waits = this.mode === WorkerShutdownMode.WAIT_FOR_COORDINATOR;
    this.preemption.set(waits ? undefined : this.graceMs);
    this.note('WARN', waits ? 'waiting for the coordinator' : `ending in ${formatDuration(this.graceMs!)}`);
  }

  private beginShutdown(delayMs: number): void {
    this.mode = WorkerShutdownMode.SHUTDOWN_AFTER_TIMEOUT;
    this.watchdogMs = undefined;
    this.watchdog.clear();
    this.shutdownAt = this.options.clock.now() + delayMs;
    this.shutdown.set(Math.max(delayMs, FETCH_ALLOWANCE_MS));
    this.note('WARN', `shutting down in ${formatDuration(delayMs)} with exit code ${this.requestedExitCode ?? 0}`);
    this.become('shutting-down');
  }
}

import type { WorkerStateName, WorkerStatus } from '../../api-types.ts';
import { enumName } from '../../schema/codec.ts';
import { LogMessage_Level, WorkerShutdownMode, type WorkerState } from '../../schema/generated/messages.ts';
import type { Simulator } from './simulator.ts';

/** Asks each simulator, and returns the states in the answers, in the order of the target list. */
export async function statusAfter(
  simulators: readonly Simulator[],
  ask: (simulator: Simulator) => Promise<{ workers: WorkerState[] }>,
): Promise<WorkerStatus[]> {
  const answers = await Promise.all(
    simulators.map(async (simulator) => (await ask(simulator)).workers.map((state) => simulator.renumbered(state))),
  );
  return answers
    .flat()
    .map(statusOf)
    .sort((a, b) => a.worker - b.worker);
}

export function readStatus(simulators: readonly Simulator[]): Promise<WorkerStatus[]> {
  return statusAfter(simulators, (simulator) => simulator.call('DescribeCluster', { workers: simulator.workers }));
}

export function statusOf(state: WorkerState): WorkerStatus {
  return {
    worker: state.worker,
    address: state.address,
    state: state.state as WorkerStateName,
    exitCode: state.exitCode,
    cause: state.cause || null,
    shutdownMode: enumName(WorkerShutdownMode, state.shutdownMode),
    watchdogMs: state.watchdogMs,
    endsInMs: state.endsInMs === null ? null : Math.round(state.endsInMs),
    incarnation: state.incarnation.toString(),
    restarts: state.restarts,
    sessions: state.sessions,
    contexts: state.contexts,
    handles: state.handles,
    queued: state.queued,
    delivered: state.delivered,
    faults: state.faults,
    pendingFaults: state.pendingFaults,
    events: state.workerLog.map(({ wallTime, step, logMessage }) => ({
      time: new Date(wallTime * 1000).toISOString(),
      step: step.toNumber(),
      level: enumName(LogMessage_Level, logMessage?.level ?? 0),
      message: logMessage?.message,
    })),
  };
}

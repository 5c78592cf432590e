import { formatDuration } from '../../../base/duration.ts';
import type { Palette } from '../../../base/palette.ts';
import { formatCount, printable } from '../../../base/text.ts';
import { enumName } from '../../../schema/codec.ts';
import { LogMessage_Level, WorkerShutdownMode, type WorkerState } from '../../../schema/generated/messages.ts';
import { type ListingFormat, printListing } from '../../io/listing.ts';

type Row = ReturnType<typeof rowOf>;

export function printStates(format: ListingFormat, states: readonly WorkerState[]): void {
  printListing(format, states.map(rowOf), {
    WORKER: ({ worker }) => worker,
    ADDRESS: ({ address }) => address,
    STATE: ({ state }, palette) => paintFor(state, palette)(printable(state)),
    EXIT: ({ exitCode }) => exitCode ?? '-',
    TAKEN: ({ delivered }) => formatCount(delivered),
    NOTES: (row) => printable(notesOf(row).join('; ')),
  });
}

/** The keys of `--format json`. */
function rowOf(state: WorkerState) {
  return {
    worker: state.worker,
    address: state.address,
    state: state.state,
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

function notesOf({ state, cause, endsInMs, watchdogMs, restarts, faults, pendingFaults }: Row): string[] {
  const [next, ...later] = pendingFaults;
  const notes = [
    cause,
    endsInMs !== null && `ends in ${formatDuration(endsInMs < 1000 ? endsInMs : Math.round(endsInMs / 1000) * 1000)}`,
    state === 'preempted' && endsInMs === null && 'waits for its coordinator',
    watchdogMs !== null && `watchdog ${formatDuration(watchdogMs)}`,
    restarts > 0 && (restarts === 1 ? 'restarted' : `restarted ${restarts} times`),
    ...faults,
    next && `due: ${next}${later.length > 0 ? ` and ${later.length} more` : ''}`,
  ];
  return notes.filter((note) => typeof note === 'string');
}

function paintFor(state: string, palette: Palette) {
  return state === 'running' ? palette.good : state === 'ended' ? palette.bad : palette.warning;
}

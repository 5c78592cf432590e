import type { WorkerStatus } from '../../../api-types.ts';
import { formatDuration } from '../../../base/duration.ts';
import type { Paint, Palette } from '../../../base/palette.ts';
import { formatCount, printable } from '../../../base/text.ts';
import { readStatus } from '../../../client/control/status.ts';
import { TfwireCommand } from '../../command.ts';
import { type ListingFormat, listingFormatOption, printListing } from '../../io/listing.ts';
import type { ClientOptions } from '../../options/client.ts';
import { addControlOptions, withControl } from './control.ts';

export function statusCommand(): TfwireCommand {
  const command = new TfwireCommand('status')
    .summary("show each worker's state, faults and exit code")
    .description(
      'Shows whether each worker is running, preempted, in internal-error, shutting-down or ended, with its exit ' +
        'code, the outfeed items taken from it, and its faults, in force or still due.\n\n' +
        'Any worker answers for all the others, so this works while some hang or have ended. ' +
        'It is no heartbeat: it feeds no watchdog, and exits with 0 whatever it shows.',
    )
    .examples(
      { about: 'See what a scenario has in store', run: 'tfwire sim status --sim --scenario preemption' },
      {
        about: 'Read the exit code of a worker that crashed',
        run: "tfwire sim run -- sh -c 'tfwire sim inject crash; tfwire sim status --format json'",
      },
    )
    .addOption(listingFormatOption());
  return addControlOptions(command).action((options: ClientOptions & { format: ListingFormat }) =>
    withControl(options, async (simulators) => printStatus(options.format, await readStatus(simulators))),
  );
}

export function printStatus(format: ListingFormat, workers: readonly WorkerStatus[]): void {
  printListing(format, workers, {
    WORKER: ({ worker }) => worker,
    ADDRESS: ({ address }) => address,
    STATE: ({ state }, palette) => paintOfState(state, palette)(printable(state)),
    EXIT: ({ exitCode }) => exitCode ?? '-',
    TAKEN: ({ delivered }) => formatCount(delivered),
    NOTES: (row) => printable(notesOf(row).join('; ')),
  });
}

export function notesOf({
  state,
  cause,
  endsInMs,
  watchdogMs,
  restarts,
  faults,
  pendingFaults,
}: WorkerStatus): string[] {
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

export function paintOfState(state: string, palette: Palette): Paint {
  return state === 'running' ? palette.good : state === 'ended' ? palette.bad : palette.warning;
}

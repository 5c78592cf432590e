import { TfwireCommand } from '../../command.ts';
import { type ListingFormat, listingFormatOption } from '../../io/listing.ts';
import type { ClientOptions } from '../../options/client.ts';
import { addControlOptions, statesAfter } from './control.ts';
import { printStates } from './states.ts';

export function statusCommand(): TfwireCommand {
  const command = new TfwireCommand('status')
    .summary("show each worker's state, faults and exit code")
    .description(
      'Shows whether each worker is running, preempted, in internal-error, shutting-down or ended, with its exit ' +
        'code, the outfeed items taken from it, and its faults, in force or still due.\n\n' +
        'Any worker answers for all the others, so this works while some hang or have ended. Under `tfwire sim run` ' +
        'it works when all have. It is no heartbeat: it feeds no watchdog, and exits with 0 whatever it shows.',
    )
    .examples(
      { about: 'See what a scenario has in store', run: 'tfwire sim status --sim --scenario preemption' },
      {
        about: 'Read the exit code of a worker that crashed',
        run: "tfwire sim run -- sh -c 'tfwire sim inject crash; tfwire sim status --format json'",
      },
    )
    .addOption(listingFormatOption());
  return addControlOptions(command).action(async (options: ClientOptions & { format: ListingFormat }) => {
    const states = await statesAfter(options, (control) =>
      control.call('DescribeCluster', { workers: control.workers }),
    );
    printStates(options.format, states);
  });
}

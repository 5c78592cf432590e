import { didYouMean } from '../../../base/suggest.ts';
import { eachWorker, throwFailures } from '../../../client/each-worker.ts';
import { listSessions, Session } from '../../../client/session.ts';
import { TfwireCommand } from '../../command.ts';
import { type ListingFormat, listingFormatOption, printListing } from '../../io/listing.ts';
import { notice } from '../../io/notice.ts';
import { addClientOptions, type ClientOptions, withClient } from '../../options/client.ts';

export function sessionCloseCommand(): TfwireCommand {
  const command = new TfwireCommand('close')
    .summary('close a session')
    .description(
      'Closes the session on each worker, which releases its tensor handles and private variables. ' +
        'As in TensorFlow, closing a session that is not open succeeds, so this is safe in a clean-up trap.',
    )
    .argument('<handle>', 'what `tfwire session open` printed')
    .addOption(listingFormatOption());
  return addClientOptions(command)
    .examples({
      about: 'Close the session however the script ends',
      run: `tfwire sim run -- sh -c 'H=$(tfwire session open)\n  trap "tfwire session close $H" EXIT\n  tfwire heartbeat --session $H'`,
    })
    .action(close);
}

function close(handle: string, options: ClientOptions & { format: ListingFormat }): Promise<void> {
  return withClient(options, async (workers) => {
    const { results, failures } = await eachWorker(workers, async (worker) => {
      const open = (await listSessions(worker)).map((session) => session.handle);
      await Session.close(worker, handle);
      return open;
    });
    const rows = results.map(({ worker, value }) => ({ worker: worker.index, handle, closed: value.includes(handle) }));
    if (options.format === 'json') printListing('json', rows, {});
    throwFailures(failures);
    if (rows.some(({ closed }) => closed)) return;
    const guess = didYouMean(handle, results[0]!.value);
    notice(`no session "${handle}" was open${guess ? `; ${guess}` : ''}`);
  });
}

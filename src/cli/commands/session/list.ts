import { formatDuration } from '../../../base/duration.ts';
import { printable } from '../../../base/text.ts';
import { eachWorker, throwFailures } from '../../../client/each-worker.ts';
import { listSessions } from '../../../client/session.ts';
import { TfwireCommand } from '../../command.ts';
import { type ListingFormat, listingFormatOption, printListing } from '../../io/listing.ts';
import { notice } from '../../io/notice.ts';
import { addClientOptions, type ClientOptions, withClient } from '../../options/client.ts';

export function sessionListCommand(): TfwireCommand {
  const command = new TfwireCommand('list')
    .summary('list the open sessions of each worker')
    .description(
      "Lists every client's sessions. The eager context of a TensorFlow program appears as eager_ID, and " +
        '`tfwire handle list --session eager_ID` shows the tensors that the program holds.',
    )
    .addOption(listingFormatOption());
  return addClientOptions(command)
    .examples({
      about: 'Open a session and find it again',
      run: "tfwire sim run -- sh -c 'tfwire session open --handle mine; tfwire session list'",
    })
    .action(list);
}

function list(options: ClientOptions & { format: ListingFormat }): Promise<void> {
  return withClient(options, async (workers) => {
    const { results, failures } = await eachWorker(workers, listSessions);
    const rows = results.flatMap(({ worker, value }) =>
      value.map(({ handle, isolated, handles, task, masterTask, openedAt }) => ({
        worker: worker.index,
        handle,
        isolated,
        handles,
        task,
        masterTask,
        openedAt: new Date(openedAt * 1000),
      })),
    );
    printListing(options.format, rows, {
      WORKER: (row) => row.worker,
      SESSION: (row, { name }) => name(printable(row.handle)),
      VARIABLES: (row) => (row.isolated ? 'private' : 'shared'),
      HANDLES: (row) => row.handles,
      AGE: (row) => formatDuration(Math.max(1, Math.round((Date.now() - row.openedAt.getTime()) / 1000)) * 1000),
      MASTER: (row) => printable(row.masterTask) || '-',
    });
    throwFailures(failures);
    if (rows.length === 0 && options.format === 'pretty') notice('no session is open');
  });
}

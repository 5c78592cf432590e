import { printable } from '../../../base/text.ts';
import { eachWorker, throwFailures } from '../../../client/each-worker.ts';
import { chooseDevices, describeOutfeed } from '../../../client/outfeed.ts';
import { formatSpecs, fromSignature } from '../../../rpc/signature.ts';
import { TfwireCommand } from '../../command.ts';
import { type ListingFormat, listingFormatOption, printListing } from '../../io/listing.ts';
import { addClientOptions, type ClientOptions, withClient } from '../../options/client.ts';
import { integerList } from '../../options/values.ts';

interface StatusOptions extends ClientOptions {
  device?: number[];
  format: ListingFormat;
}

export function outfeedStatusCommand(): TfwireCommand {
  const command = new TfwireCommand('status')
    .summary('show what each outfeed holds')
    .description(
      'Shows, for each core, the items that are queued, those leased to a drain that has not yet written them, ' +
        'those delivered for good, and the dtype and shape of the next. It takes nothing.',
    )
    .option('--device <n>', 'only this core, from 0; may be a list', integerList)
    .addOption(listingFormatOption());
  return addClientOptions(command)
    .examples({ about: 'See what is waiting', run: "tfwire outfeed status --sim --outfeed 'float32[2,3]' --steps 5" })
    .action(status);
}

function status(options: StatusOptions): Promise<void> {
  return withClient(options, async (workers) => {
    const { results, failures } = await eachWorker(workers, async (worker) => {
      const devices = await chooseDevices(worker, options.device);
      const cores = await describeOutfeed(worker);
      return devices.map((device) => {
        const { produced, delivered, queued, leased, depth, ended, stalled, next } = cores[device]!;
        const counts = { produced: produced.toNumber(), delivered: delivered.toNumber(), queued, leased, depth };
        return {
          worker: worker.index,
          device,
          ...counts,
          ended,
          stalled,
          next: next && formatSpecs(fromSignature(next).specs),
          ...(next?.names.length ? { names: next.names } : {}),
        };
      });
    });
    const rows = results.flatMap(({ value }) => value);
    printListing(options.format, rows, {
      WORKER: (row) => row.worker,
      DEVICE: (row) => row.device,
      STATE: (row, { good, faint, warning }) =>
        row.stalled ? warning('stalled') : row.ended ? faint('ended') : good('open'),
      QUEUED: (row) => row.queued,
      LEASED: (row) => row.leased,
      DELIVERED: (row) => row.delivered,
      NEXT: (row) => row.next ?? '-',
      NAMES: (row) => printable(row.names?.join(',') ?? '-'),
    });
    throwFailures(failures);
  });
}

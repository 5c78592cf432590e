import { eachWorker, throwFailures } from '../../../client/each-worker.ts';
import { chooseDevices, endOutfeed } from '../../../client/outfeed.ts';
import { TfwireCommand } from '../../command.ts';
import { type ListingFormat, listingFormatOption, printListing } from '../../io/listing.ts';
import { addClientOptions, type ClientOptions, withClient } from '../../options/client.ts';
import { integerList } from '../../options/values.ts';

interface CloseOptions extends ClientOptions {
  device?: number[];
  format: ListingFormat;
}

export function outfeedCloseCommand(): TfwireCommand {
  const command = new TfwireCommand('close')
    .summary('end the outfeed, so that drains can finish')
    .description(
      'Says that no more items will come. Those that are queued stay, and a drain exits once it has taken them. ' +
        'It never reads standard input, so it is safe in a `while read` loop. Closing twice does no harm.',
    )
    .option('--device <n>', 'only this core, from 0; may be a list', integerList)
    .addOption(listingFormatOption());
  return addClientOptions(command)
    .examples({
      about: 'Push a value, end the outfeed and drain it',
      run: "tfwire sim run --outfeed none -- sh -c '\n  tfwire outfeed push -d 7 && tfwire outfeed close && tfwire outfeed drain'",
    })
    .action(close);
}

function close(options: CloseOptions): Promise<void> {
  return withClient(options, async (workers) => {
    const { results, failures } = await eachWorker(workers, async (worker) => {
      const devices = await chooseDevices(worker, options.device);
      await endOutfeed(worker, devices);
      return devices.map((device) => ({ worker: worker.index, device, ended: true }));
    });
    const rows = results.flatMap(({ value }) => value);
    if (options.format === 'json') printListing('json', rows, {});
    throwFailures(failures);
  });
}

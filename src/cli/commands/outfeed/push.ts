import { eachWorker, throwFailures } from '../../../client/each-worker.ts';
import { chooseDevices, endOutfeed, pushItem } from '../../../client/outfeed.ts';
import { withSession } from '../../../client/session.ts';
import { TfwireError, within } from '../../../common/error.ts';
import { plural } from '../../../common/text.ts';
import { type DType, dtypeByName } from '../../../tensor/dtype.ts';
import { parseTensorValues } from '../../../tensor/parse-values.ts';
import { parseShape } from '../../../tensor/spec.ts';
import type { Tensor } from '../../../tensor/tensor.ts';
import { addClientOptions, type ClientOptions, sessionOption, withClient } from '../../client-options.ts';
import { TfwireCommand } from '../../command.ts';
import { notice } from '../../io/notice.ts';
import { type ListingFormat, listingFormatOption, printListing } from '../../listing.ts';
import { integerList, optionValue, repeated } from '../../option-values.ts';
import { readTensors } from '../../tensor-input.ts';

interface PushOptions extends ClientOptions {
  data?: string[];
  dtype?: DType;
  shape?: number[];
  tuple?: boolean;
  device?: number[];
  close?: boolean;
  format: ListingFormat;
}

export function outfeedPushCommand(): TfwireCommand {
  const command = new TfwireCommand('push')
    .summary('put tensors into the outfeed')
    .description(
      'Runs OutfeedEnqueue on a core of each worker, with an item for each tensor. Start the workers with ' +
        '--outfeed none to get outfeeds that are open and empty.\n\n' +
        'A push waits while a full outfeed is being read, and is refused if nothing reads it.',
    )
    .argument('[files...]', '.npy, TensorProto or tensor JSON (default: standard input)')
    .option('-d, --data <values>', "values such as '[[1,2],[3,4]]'; may be repeated", repeated(String))
    .option('--dtype <dtype>', 'the dtype of -d (default: as tf.constant infers it)', optionValue(dtypeByName))
    .option('--shape <shape>', 'reshape -d, or fill this shape with its one value', optionValue(parseShape))
    .option('--tuple', 'push all the tensors as one item')
    .option('--device <n>', 'the core, from 0; may be a list (default: 0)', integerList)
    .option('--close', 'then end the outfeed of --device, or of every core; alone, push nothing')
    .addOption(listingFormatOption())
    .addOption(sessionOption());
  return addClientOptions(command)
    .examples({
      about: 'Push a matrix and drain it',
      run: `tfwire sim run --outfeed none -- sh -c '\n  tfwire outfeed push -d "[[1,2],[3,4]]" --dtype float32 --close &&\n  tfwire outfeed drain'`,
    })
    .action(push);
}

async function push(files: string[], options: PushOptions): Promise<void> {
  // Everything is read first, so that a bad file pushes nothing.
  const tensors = await tensorsToPush(files, options);
  const items = options.tuple && tensors.length > 0 ? [tensors] : tensors.map((tensor) => [tensor]);
  await withClient(options, async (workers) => {
    const { results, failures } = await eachWorker(workers, async (worker) => {
      const devices = await chooseDevices(worker, options.device ?? [0]);
      let pushed = 0;
      await withSession(worker, options.session, async (session) => {
        for (const item of items) {
          for (const device of devices) await pushItem(session, device, item);
          pushed++;
        }
      }).catch((error: unknown) => {
        if (pushed > 0) notice(`${worker.label} took the first ${plural(pushed, 'item')} of ${items.length}`);
        throw error;
      });
      if (options.close) await endOutfeed(worker, await chooseDevices(worker, options.device));
      return devices.map((device) => ({ worker: worker.index, device, pushed, ended: Boolean(options.close) }));
    });
    if (options.format === 'json')
      printListing(
        'json',
        results.flatMap(({ value }) => value),
        {},
      );
    throwFailures(failures);
  });
}

async function tensorsToPush(files: readonly string[], { data, dtype, shape, close }: PushOptions): Promise<Tensor[]> {
  if (!data && (dtype || shape)) {
    throw new TfwireError('usage', '--dtype and --shape describe -d values', { hint: 'a file carries its own' });
  }
  const tensors: Tensor[] = [];
  for (const file of files.length > 0 || data || close ? files : ['-']) {
    for await (const tensor of readTensors(file)) tensors.push(tensor);
  }
  return [...tensors, ...(data ?? []).map((text) => within('-d', () => parseTensorValues(text, dtype, shape)))];
}

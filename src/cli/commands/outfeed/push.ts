import { TfwireError } from '../../../base/error.ts';
import { plural } from '../../../base/text.ts';
import { eachWorker, throwFailures } from '../../../client/each-worker.ts';
import { chooseDevices, endOutfeed, pushItem } from '../../../client/outfeed.ts';
import { withSession } from '../../../client/session.ts';
import { readTensors, type TensorSource } from '../../../input/tensors.ts';
import { type DType, dtypeByName } from '../../../tensor/core/dtype.ts';
import { parseShape } from '../../../tensor/core/spec.ts';
import type { Tensor } from '../../../tensor/core/tensor.ts';
import { TfwireCommand } from '../../command.ts';
import { openInput } from '../../io/input.ts';
import { type ListingFormat, listingFormatOption, printListing } from '../../io/listing.ts';
import { notice } from '../../io/notice.ts';
import { optionalStandardInput } from '../../io/optional-input.ts';
import { addClientOptions, type ClientOptions, sessionOption, withClient } from '../../options/client.ts';
import { integerList, optionValue, repeated } from '../../options/values.ts';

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
    .argument('[files...]', 'tensors in any form that `tensor show` reads (default: standard input)')
    .option('-d, --data <values>', "values such as '[[1,2],[3,4]]'; may be repeated", repeated(String))
    .option(
      '--dtype <dtype>',
      'convert to this dtype (default for plain values: as tf.constant infers it)',
      optionValue(dtypeByName),
    )
    .option('--shape <shape>', 'reshape, or fill this shape with one value', optionValue(parseShape))
    .option('--tuple', 'push all the tensors as one item')
    .option('--device <n>', 'the core, from 0; may be a list (default: 0)', integerList)
    .option('--close', 'then end the outfeed of --device, or of every core; with no input, only that')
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
      const counts = devices.map((device) => ({ worker: worker.index, device, pushed: 0 }));
      await withSession(worker, options.session, async (session) => {
        for (const item of items) {
          for (const count of counts) {
            await pushItem(session, count.device, item);
            count.pushed++;
          }
        }
      }).catch((error: unknown) => {
        for (const { device, pushed } of counts.filter((count) => count.pushed > 0)) {
          notice(`${worker.label}, device ${device} took the first ${plural(pushed, 'item')} of ${items.length}`);
        }
        throw error;
      });
      if (options.close) await endOutfeed(worker, await chooseDevices(worker, options.device));
      return counts.map((count) => ({ ...count, ended: Boolean(options.close) }));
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
  const tensors: Tensor[] = [];
  const read = async (source: TensorSource, preferValues = false) => {
    for await (const { tensor } of readTensors([source], { dtype, shape, preferValues, notify: notice }))
      tensors.push(tensor);
  };
  for (const file of files) await read(file === '-' ? openInput(file) : file);
  if (files.length === 0 && !data) {
    const input = close ? await optionalStandardInput() : openInput(undefined);
    if (input) await read(input).catch((error: unknown) => Promise.reject(close ? withCloseHint(error) : error));
  }
  for (const text of data ?? []) await read(openInput(undefined, text), true);
  return tensors;
}

/** Inside a `while read` loop, what was read is the rest of the loop's lines. */
function withCloseHint(error: unknown): unknown {
  if (!(error instanceof TfwireError)) return error;
  const hint = '--close first pushes what is on standard input; `tfwire outfeed close` only closes';
  return new TfwireError(error.kind, error.message, { hint, cause: error });
}

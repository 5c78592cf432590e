import { Option } from 'commander';
import { TfwireError } from '../../../base/error.ts';
import { plural } from '../../../base/text.ts';
import { Delivery, type DrainedItem, type ItemWriter } from '../../../client/drain/delivery.ts';
import { drain } from '../../../client/drain/drain.ts';
import { throwFailures } from '../../../client/each-worker.ts';
import type { Worker } from '../../../client/worker.ts';
import { type DType, dtypeByName } from '../../../tensor/core/dtype.ts';
import { formatSpec } from '../../../tensor/core/spec.ts';
import { hasNaN } from '../../../tensor/core/statistics.ts';
import { TfwireCommand } from '../../command.ts';
import { DRAIN_FORMATS, type DrainOutputOptions, openWriter } from '../../drain-output/open-writer.ts';
import { showProgress } from '../../drain-output/progress.ts';
import { QuietExit } from '../../exit.ts';
import { notice } from '../../io/notice.ts';
import { formatWorkers, groupWorkers } from '../../io/worker-list.ts';
import { addClientOptions, type ClientOptions, sessionOption, withClient } from '../../options/client.ts';
import { parseShapes } from '../../options/shape-list.ts';
import { integer, integerList, optionValue } from '../../options/values.ts';

const FEW_WORKERS = 8;

interface DrainOptions extends ClientOptions, DrainOutputOptions {
  device?: number[];
  dtype?: DType[];
  shape?: number[][];
  count?: number;
  now?: boolean;
  failOnNan?: boolean;
}

export function outfeedDrainCommand(): TfwireCommand {
  const command = new TfwireCommand('drain')
    .summary('take and print the tensors in the outfeed')
    .description(
      'Dequeues from every core of every worker at once, and waits for data until each outfeed has ended. ' +
        'Each core stays in order, and seq counts its items from 0.\n\n' +
        'An item leaves its worker only once it has been written out. However a drain ends, the next goes on from ' +
        'the next item; only after SIGKILL may it repeat some. If a worker dies, the others are finished first.\n\n' +
        'pretty shows a summary and the values of each tensor, and summary a line for each. json is an item a line. ' +
        'raw is the little-endian elements. tfrecord holds a TensorProto a record. npy writes a file a tensor into ' +
        'the directory that -o names, such as worker0-device1-seq000042.npy.',
    )
    .addOption(new Option('--format <format>', 'how to write items').choices(DRAIN_FORMATS).default('pretty'))
    .option('-o, --output <path>', 'write to this new file, or for npy to this directory')
    .option('--device <n>', 'only this core, from 0; may be a list', integerList)
    .option('--count <n>', 'stop after this many items in all', integer())
    .option('--now', 'take what is queued, and do not wait for more')
    .option('--fail-on-nan', 'stop after the first item that holds NaN, with status 1')
    .option('--dtype <dtype>', 'ask for this dtype; repeat it for a tuple', addDTypes)
    .option('--shape <shape>', 'ask for this shape, such as 2,3 or []; repeat it for a tuple', addShapes)
    .option('--full', 'in pretty, show every element of a large tensor')
    .option('--precision <n>', 'in pretty and summary, the digits to show', integer(0, 17))
    .addOption(sessionOption());
  return addClientOptions(command)
    .mayFail('check')
    .examples(
      { about: 'Drain the built-in demo', run: 'tfwire outfeed drain --sim' },
      {
        about: 'Take three items as JSON lines',
        run: "tfwire outfeed drain --sim --outfeed 'float32[2,3]' --count 3 --format json",
      },
      { about: 'Save every tensor for numpy', run: 'tfwire outfeed drain --sim --format npy -o tensors' },
    )
    .action(run);
}

async function run(options: DrainOptions): Promise<void> {
  const { dtype, shape } = options;
  if (dtype && shape && dtype.length !== shape.length) {
    throw new TfwireError('usage', `${plural(dtype.length, 'dtype')} and ${plural(shape.length, 'shape')} were given`, {
      hint: 'give one of each for every tensor of an item, or leave both out and the drain finds them',
    });
  }
  await withClient(options, async (workers, interrupted) => {
    const writer = await openWriter(options, interrupted);
    try {
      await drainInto(writer, workers, interrupted, options);
    } finally {
      await writer.close();
    }
  });
}

async function drainInto(
  writer: ItemWriter,
  workers: readonly Worker[],
  interrupted: AbortSignal,
  options: DrainOptions,
): Promise<void> {
  const { session, device, dtype, shape, now, count, failOnNan } = options;
  const delivery = new Delivery(writer, { count, check: failOnNan ? objectToNaN : undefined });
  interrupted.addEventListener('abort', () => delivery.stop(interrupted.reason));
  const progress = await showProgress(delivery);
  const plan = { session, devices: device, dtypes: dtype, shapes: shape, now };
  const failures = await drain(workers, plan, delivery).finally(() => progress.end());

  if (failures.length > 0 && delivery.items > 0) notice(`drained ${shares(workers, delivery).join(',\n')}`);
  // A closed pipe ends a drain quietly, but must not turn a worker's failure into success.
  if (delivery.error instanceof QuietExit && delivery.error.status === 0) throwFailures(failures);
  if (delivery.error) {
    for (const { message } of failures) notice(message);
    throw delivery.error;
  }
  throwFailures(failures);
}

/** What came from each worker. In a large cluster, those that gave the same number share a line. */
function shares(workers: readonly Worker[], { itemsByWorker }: Delivery): string[] {
  const itemsOf = ({ index }: Worker) => plural(itemsByWorker.get(index) ?? 0, 'item');
  if (workers.length <= FEW_WORKERS) return workers.map((worker) => `${itemsOf(worker)} from worker ${worker.index}`);
  return [...groupWorkers(workers, itemsOf)].map(
    ([items, indexes]) => `${items} from ${indexes.length > 1 ? 'each of ' : ''}${formatWorkers(indexes)}`,
  );
}

function objectToNaN({ worker, device, seq, tensors }: DrainedItem): TfwireError | undefined {
  const index = tensors.findIndex(hasNaN);
  if (index < 0) return undefined;
  const tensor = `${tensors.length > 1 ? `tensor ${index}, ` : ''}${formatSpec(tensors[index]!)}`;
  return new TfwireError('check', `NaN at seq ${seq} of worker ${worker}, device ${device} (${tensor})`, {
    hint: 'that item is the last one written, and the next drain goes on after it',
  });
}

function addDTypes(text: string, earlier: DType[] = []): DType[] {
  return [...earlier, ...text.split(',').map(optionValue(dtypeByName))];
}

function addShapes(text: string, earlier: number[][] = []): number[][] {
  return [...earlier, ...optionValue(parseShapes)(text)];
}

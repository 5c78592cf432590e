import { Option } from 'commander';
import { writeFully } from '../../../base/descriptor.ts';
import { TfwireError } from '../../../base/error.ts';
import { formatWorkers, plural } from '../../../base/text.ts';
import { Delivery, type DrainedItem, type ItemWriter } from '../../../client/drain/delivery.ts';
import { drain } from '../../../client/drain/drain.ts';
import { type Destination, terminalDestination } from '../../../client/drain/output/destination.ts';
import { FileDestination, isPipe } from '../../../client/drain/output/file-destination.ts';
import {
  DRAIN_FORMATS,
  type DrainFormat,
  openWriter,
  readsBestAsRow,
} from '../../../client/drain/output/open-writer.ts';
import { PipeDestination } from '../../../client/drain/output/pipe-destination.ts';
import { Recap } from '../../../client/drain/output/recap.ts';
import { ReaderGone } from '../../../client/drain/output/stream-writer.ts';
import { groupWorkers, throwFailures } from '../../../client/each-worker.ts';
import type { WorkerClient } from '../../../client/worker.ts';
import { checkNames } from '../../../rpc/signature.ts';
import { MAX_CORES } from '../../../sim/limits.ts';
import { type DType, dtypeByName } from '../../../tensor/core/dtype.ts';
import { formatSpec, parseShapes } from '../../../tensor/core/spec.ts';
import { hasNaN } from '../../../tensor/core/statistics.ts';
import { TfwireCommand } from '../../command.ts';
import { QuietExit } from '../../exit.ts';
import { notice } from '../../io/notice.ts';
import { descriptorNamed, refuseBinaryOnTerminal } from '../../io/output.ts';
import { fileColors, isTerminal, paletteFor, STDERR, STDOUT, widthOf } from '../../io/terminal.ts';
import { addClientOptions, type ClientOptions, sessionOption, withClient } from '../../options/client.ts';
import { integer, integerList, optionValue, repeated } from '../../options/values.ts';
import { tuneHeap } from '../../tune-heap.ts';
import { showProgress } from './progress.ts';

const FEW_WORKERS = 8;

/** What a shell reports for a program that SIGPIPE ended. */
const CLOSED_PIPE_STATUS = 141;

const FORMATS_FOR_PEOPLE: readonly (DrainFormat | undefined)[] = [undefined, 'table', 'pretty', 'summary'];

interface DrainOptions extends ClientOptions {
  format?: DrainFormat | undefined;
  output?: string;
  names?: readonly string[];
  full?: boolean;
  precision?: number;
  device?: number[];
  dtype?: DType[][];
  shape?: number[][][];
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
        'table and csv give a row an item, with a summary in the cell of a larger tensor. pretty shows a summary and ' +
        'the values of each tensor, and summary a line for each. After table, pretty and summary, a recap on stderr ' +
        'shows how each scalar went.\n\n' +
        'json is an item a line. raw is the little-endian elements. tfrecord holds a TensorProto a record. npy writes ' +
        'a file a tensor, and tfevents a TensorBoard run for each core, into the directory that -o names.',
    )
    .addOption(
      new Option('--format <format>', 'how to write items (default: table for named scalars, else pretty)').choices(
        DRAIN_FORMATS,
      ),
    )
    .option('-o, --output <path>', 'a new file, or a directory; {worker} and {device} give each core its own')
    .option('--names <names>', 'name the tensors of each item, as in step,loss', optionValue(parseNames))
    .option('--device <n>', 'only this core, from 0; may be a list', integerList)
    .option('--count <n>', 'stop after this many items in all', integer())
    .option('--now', 'take what is queued, and do not wait for more')
    .option('--fail-on-nan', 'stop after the first item that holds NaN, with status 1')
    .option(
      '--dtype <dtype>',
      'ask for this dtype; repeat it for a tuple',
      repeated(optionValue((text) => text.split(',').map((name) => dtypeByName(name)))),
    )
    .option(
      '--shape <shape>',
      'ask for this shape, such as 2,3 or []; repeat it for a tuple',
      repeated(optionValue(parseShapes)),
    )
    .option('--full', 'in pretty, show every element of a large tensor')
    .option('--precision <n>', 'in table, pretty and summary, the digits to show', integer(0, 17))
    .addOption(sessionOption());
  return addClientOptions(command)
    .mayFail('check')
    .examples(
      { about: 'Drain the built-in demo', run: 'tfwire outfeed drain --sim' },
      {
        about: 'Take three items as JSON lines',
        run: "tfwire outfeed drain --sim --outfeed 'float32[2,3]' --count 3 --format json",
      },
      { about: 'Write the curves for TensorBoard', run: 'tfwire outfeed drain --sim --format tfevents -o logs' },
      {
        about: 'Write a CSV file for each core',
        run: "tfwire outfeed drain --sim --format csv -o 'w{worker}-d{device}.csv'",
      },
      { about: 'Save every tensor for numpy', run: 'tfwire outfeed drain --sim --format npy -o tensors' },
    )
    .action(run);
}

async function run(options: DrainOptions): Promise<void> {
  const [dtype, shape] = [options.dtype?.flat(), options.shape?.flat()];
  if (dtype && shape && dtype.length !== shape.length) {
    throw new TfwireError('usage', `${plural(dtype.length, 'dtype')} and ${plural(shape.length, 'shape')} were given`, {
      hint: 'give one of each for every tensor of an item, or leave both out and the drain finds them',
    });
  }
  const format = options.format ?? (options.full ? 'pretty' : undefined);
  await withClient(options, async (workers, interrupted) => {
    tuneHeap(workers.length);
    const writer = await openOutput({ ...options, format }, workers, interrupted);
    try {
      await drainInto(writer, workers, interrupted, { ...options, format });
    } finally {
      writer.close?.();
    }
  });
}

function openOutput(options: DrainOptions, workers: readonly WorkerClient[], signal: AbortSignal): Promise<ItemWriter> {
  const { format, output, full, precision } = options;
  const devices = options.device ?? Array.from({ length: MAX_CORES }, (_, device) => device);
  const cores = workers.flatMap(({ index }) => devices.map((device) => ({ worker: index, device })));
  const shared = { format, full, precision, cores, signal };
  // Opening /dev/stdout afresh fails on a socket, and in a file would not move the shell's position.
  if (output !== undefined && descriptorNamed(output) !== STDOUT)
    return openWriter(output, { ...shared, palette: fileColors() });
  if (format === 'raw' || format === 'tfrecord')
    refuseBinaryOnTerminal('add -o FILE, pipe it somewhere, or use --format json');
  return openWriter(standardOutput(), { ...shared, palette: paletteFor(STDOUT), width: widthOf(STDOUT) });
}

function standardOutput(): Destination {
  if (isTerminal(STDOUT)) return terminalDestination(process.stdout);
  const name = 'standard output';
  return isPipe(STDOUT) ? new PipeDestination(name, STDOUT, process.stdout) : new FileDestination(name, STDOUT);
}

async function drainInto(
  writer: ItemWriter,
  workers: readonly WorkerClient[],
  interrupted: AbortSignal,
  options: DrainOptions,
): Promise<void> {
  const { format, session, device, dtype, shape, names, now, count, failOnNan, precision } = options;
  const recap = FORMATS_FOR_PEOPLE.includes(format) ? new Recap() : undefined;
  let halfRead = 0;
  const onItem = (item: DrainedItem) => {
    recap?.add(item, format ? format === 'table' : readsBestAsRow(item));
    if (item.missing) halfRead++;
  };
  const delivery = new Delivery(writer, { count, check: failOnNan ? objectToNaN : undefined, onItem });
  interrupted.addEventListener('abort', () => delivery.stop(interrupted.reason));
  const progress = await showProgress(delivery);
  const request = { session, devices: device, dtypes: dtype?.flat(), shapes: shape?.flat(), names, now };
  const failures = await drain(workers, request, delivery).finally(() => progress.end());

  const isReaderGone = delivery.error instanceof ReaderGone;
  const recapText = isReaderGone
    ? ''
    : recap?.format({ palette: paletteFor(STDERR), width: widthOf(STDERR), precision });
  if (recapText) writeToStderr(recapText);
  else progress.sayTotal();
  if (halfRead > 0)
    notice(`a dequeue had begun to read ${plural(halfRead, 'tuple')}; only the rest of each was written`);
  for (const [worker, repeats] of delivery.repeatsByWorker) {
    const cause = 'an earlier drain was sent them, and never said whether it wrote them';
    notice(`${plural(repeats, 'item')} from worker ${worker} may be repeats: ${cause}; seq shows which`);
  }
  if (failures.length > 0 && delivery.items > 0) notice(`drained ${shares(workers, delivery).join(',\n')}`);
  if (isReaderGone) {
    const handed = `${plural(delivery.items, 'item')} had been handed to it`;
    notice(`the pipe was closed after ${handed}; any that its reader left are lost, so use --count to take a few`);
    throwFailures(failures);
    throw new QuietExit(CLOSED_PIPE_STATUS);
  }
  if (delivery.error) {
    for (const { message } of failures) notice(message);
    throw delivery.error;
  }
  throwFailures(failures);
}

function writeToStderr(text: string): void {
  try {
    writeFully(STDERR, text);
  } catch {
    // The items are written, and with stderr gone there is nobody to show a recap to.
  }
}

/** What came from each worker. In a large cluster, those that gave the same number share a line. */
function shares(workers: readonly WorkerClient[], { itemsByWorker }: Delivery): string[] {
  const itemsOf = ({ index }: WorkerClient) => plural(itemsByWorker.get(index) ?? 0, 'item');
  if (workers.length <= FEW_WORKERS) return workers.map((worker) => `${itemsOf(worker)} from worker ${worker.index}`);
  return [...groupWorkers(workers, itemsOf)].map(
    ([items, indexes]) => `${items} from ${indexes.length > 1 ? 'each of ' : ''}${formatWorkers(indexes)}`,
  );
}

function objectToNaN({ worker, device, seq, tensors, names, missing = [] }: DrainedItem): TfwireError | undefined {
  const index = tensors.findIndex(hasNaN);
  if (index < 0) return undefined;
  const place = missing.length + tensors.length > 1 ? `tensor ${missing.length + index}` : undefined;
  const tensor = [place, names?.[index], formatSpec(tensors[index]!)].filter(Boolean).join(', ');
  return new TfwireError('check', `NaN at seq ${seq} of worker ${worker}, device ${device} (${tensor})`, {
    hint: 'that item is the last one written, and the next drain goes on after it',
  });
}

function parseNames(text: string): readonly string[] {
  return checkNames(text.split(',').map((name) => name.trim()));
}

import { Option } from 'commander';
import { printable } from '../../base/text.ts';
import { eachWorker, type Outcomes, throwFailures } from '../../client/each-worker.ts';
import { fetchHandle, type HandleKey, listHandles, releaseHandles } from '../../client/operations.ts';
import { type Session, withSession } from '../../client/session.ts';
import { CommandGroup, TfwireCommand } from '../command.ts';
import { type ListingFormat, listingFormatOption, printListing } from '../io/listing.ts';
import { notice } from '../io/notice.ts';
import { addClientOptions, type ClientOptions, requiredSessionOption, withClient } from '../options/client.ts';
import { optionValue, repeated } from '../options/values.ts';
import { formatHandleKey, parseHandleKey } from './handle/key.ts';
import { printHandles, specOf, withValuePrinter } from './handle/print.ts';
import { type DisplayOptions, TENSOR_FORMATS } from './tensor/formats.ts';

/** An example script in which handle 1:0 of session $H holds a vector. */
function withHandle(line: string): string {
  return `tfwire sim run -- sh -c 'H=$(tfwire session open)\n  tfwire op run Identity --session $H --input "[1.5, 2]"\n  ${line}'`;
}

export function handleCommand(): TfwireCommand {
  return new CommandGroup('handle')
    .summary("list, fetch and release a session's tensors")
    .description(
      'The outputs of `tfwire op run` stay on the worker, each named by a RemoteTensorHandle. Here a handle is ' +
        'written OP_ID:OUTPUT, or OP_ID alone for output 0.',
    )
    .examples({ about: 'Read the output of op 1', run: withHandle('tfwire handle fetch 1 --session $H') })
    .addCommand(listCommand())
    .addCommand(fetchCommand())
    .addCommand(releaseCommand());
}

function listCommand(): TfwireCommand {
  const command = new TfwireCommand('list')
    .summary('list the handles of a session')
    .description('Lists the tensors that a session holds. In JSON each is a RemoteTensorHandle.')
    .addOption(listingFormatOption());
  return addSessionOptions(command)
    .examples({ about: 'See what a session holds', run: withHandle('tfwire handle list --session $H') })
    .action((options: ClientOptions & { format: ListingFormat }) =>
      inEachSession(options, listHandles, (results) => {
        if (options.format === 'json') return printHandles(results, 'json');
        const rows = results.flatMap(({ worker, value }) => value.map((info) => ({ worker, info })));
        if (rows.length === 0) return notice('the session holds no handle');
        printListing('pretty', rows, {
          WORKER: ({ worker }) => worker.index,
          HANDLE: ({ info }, { name }) => name(formatHandleKey(info.handle!)),
          TENSOR: ({ info }) => specOf(info),
          DEVICE: ({ info }) => printable(info.handle!.device.replace(/.*\/device:/, '')),
          FROM: ({ info }) => printable(info.op) || 'the client',
        });
      }),
    );
}

function fetchCommand(): TfwireCommand {
  const command = new TfwireCommand('fetch')
    .summary('print the value of a handle')
    .description('Prints each tensor as `tfwire tensor show` does, worker by worker. The handle stays.')
    .argument('<handles...>', 'OP_ID or OP_ID:OUTPUT', repeated(optionValue(parseHandleKey)))
    .addOption(new Option('--format <format>', 'how to print').choices(TENSOR_FORMATS).default('pretty'))
    .option('--full', 'show every element of a large tensor')
    .option('-o, --output <path>', 'write to this file, whole or not at all');
  return addSessionOptions(command)
    .examples({ about: 'Fetch a value as JSON', run: withHandle('tfwire handle fetch 1:0 --session $H --format json') })
    .action((keys: HandleKey[], options: ClientOptions & DisplayOptions) =>
      withValuePrinter(options, (print) =>
        inEachSession(options, (session) => Promise.all(keys.map((key) => fetchHandle(session, key))), print),
      ),
    );
}

function releaseCommand(): TfwireCommand {
  const command = new TfwireCommand('release')
    .summary('free handles')
    .description('Frees each tensor on the workers. Using its handle after that is refused, with the reason.')
    .argument('<handles...>', 'OP_ID or OP_ID:OUTPUT', repeated(optionValue(parseHandleKey)))
    .addOption(listingFormatOption());
  return addSessionOptions(command)
    .examples({ about: 'Free the output of op 1', run: withHandle('tfwire handle release 1 --session $H') })
    .action((keys: HandleKey[], options: ClientOptions & { format: ListingFormat }) =>
      inEachSession(
        options,
        (session) => releaseHandles(session, keys),
        (results) => {
          const rows = results.map(({ worker }) => ({ worker: worker.index, released: keys.map(formatHandleKey) }));
          if (options.format === 'json') printListing('json', rows, {});
        },
      ),
    );
}

function addSessionOptions(command: TfwireCommand): TfwireCommand {
  return addClientOptions(command.addOption(requiredSessionOption()));
}

function inEachSession<T>(
  options: ClientOptions,
  work: (session: Session) => Promise<T>,
  print: (results: Outcomes<T>['results']) => void | Promise<void>,
): Promise<void> {
  return withClient(options, async (workers) => {
    const { results, failures } = await eachWorker(workers, (worker) => withSession(worker, options.session, work));
    if (results.length > 0) await print(results);
    throwFailures(failures);
  });
}

import { TfwireError } from '../../../base/error.ts';
import { printable } from '../../../base/text.ts';
import { eachWorker, throwFailures } from '../../../client/each-worker.ts';
import { newSessionHandle, Session, type SessionRequest } from '../../../client/session.ts';
import type { WorkerClient } from '../../../client/worker.ts';
import { readOneMessage } from '../../../input/messages.ts';
import { codec } from '../../../schema/codec.ts';
import { TfwireCommand } from '../../command.ts';
import { openInput } from '../../io/input.ts';
import { jsonLine, type ListingFormat, listingFormatOption } from '../../io/listing.ts';
import { notice } from '../../io/notice.ts';
import { standardOutput } from '../../io/output.ts';
import { addClientOptions, type ClientOptions, withClient } from '../../options/client.ts';

const REQUEST = codec('tensorflow.CreateWorkerSessionRequest');

interface OpenOptions extends ClientOptions {
  handle?: string;
  isolate: boolean;
  request?: string;
  format: ListingFormat;
}

export function sessionOpenCommand(): TfwireCommand {
  const command = new TfwireCommand('open')
    .summary('open a session and print its handle')
    .description(
      'Sends CreateWorkerSession to each worker, and prints the handle. The session lasts until it is closed or ' +
        'the worker restarts. If a worker fails, the session is closed again on the others.\n\n' +
        'As in TensorFlow, opening a handle that is already open succeeds and changes nothing.',
    )
    .option('--handle <handle>', 'name the session (default: a random name)')
    .option('--no-isolate', 'share variables with other such sessions, and keep them after this one')
    .option('--request <file>', 'send this CreateWorkerSessionRequest, in any form; - is standard input')
    .addOption(listingFormatOption());
  return addClientOptions(command)
    .examples(
      { about: 'Keep the handle in a variable', run: "tfwire sim run -- sh -c 'H=$(tfwire session open) && echo $H'" },
      {
        about: 'Send a request of your own',
        run: `echo 'session_handle: "job-7" master_task: "/job:chief/task:0"' |\n  tfwire session open --sim --request -`,
      },
    )
    .action(open);
}

async function open(options: OpenOptions): Promise<void> {
  const request = await requestOf(options);
  const handle = request.sessionHandle;
  await withClient(options, async (workers) => {
    const opened: WorkerClient[] = [];
    try {
      const { failures } = await eachWorker(workers, async (worker) => {
        if (await Session.open(worker, request)) opened.push(worker);
      });
      throwFailures(failures);
    } catch (error) {
      await Promise.all(opened.map((worker) => Session.abandon(worker, handle)));
      throw error;
    }
    if (opened.length < workers.length) notice(`session "${handle}" was open already, and stays as it is`);
    const json = { handle, workers: workers.map(({ index }) => index) };
    standardOutput().write(options.format === 'json' ? jsonLine(json) : `${printable(handle)}\n`);
  });
}

async function requestOf({ handle, isolate, request }: OpenOptions): Promise<SessionRequest> {
  if (handle === '') throw new TfwireError('usage', '--handle is empty');
  const given =
    request === undefined
      ? undefined
      : REQUEST.decode(await readOneMessage(openInput(request), { type: REQUEST.type, notify: notice }));
  return {
    ...given,
    sessionHandle: handle ?? (given?.sessionHandle || newSessionHandle()),
    isolateSessionState: isolate && (given?.isolateSessionState ?? true),
  };
}

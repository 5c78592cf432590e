import { formatDuration } from '../../base/duration.ts';
import { TfwireError } from '../../base/error.ts';
import type { Init } from '../../schema/codec.ts';
import type { LeaseTerms } from '../../schema/generated/messages.ts';
import { describeOutfeed } from '../outfeed.ts';
import type { Session } from '../session.ts';
import type { WorkerClient } from '../worker.ts';

/** The least time that a worker gets to show that it does not hang. */
const MIN_PROBE_MS = 1000;

/** The error for a worker that has stopped answering, or undefined if it answers within `timeoutMs`. */
export async function hangOf(session: Session, timeoutMs: number): Promise<TfwireError | undefined> {
  try {
    await session.keepAlive({ timeoutMs: Math.max(timeoutMs, MIN_PROBE_MS) });
    return undefined;
  } catch (cause) {
    if (!(cause instanceof TfwireError)) throw cause;
    // A refusal is an answer too, and the loss of the connection ends the lease's own stream.
    if (cause.kind !== 'timeout') return undefined;
    return new TfwireError('timeout', `${timedOut(session.worker)}, and no answer to any call: the worker hangs`, {
      hint: '`tfwire sim status` shows the faults in force, and --timeout 0 waits for ever',
      cause,
    });
  }
}

/** Says why a worker that answers has given a drain nothing. */
export async function explainWait(worker: WorkerClient, terms: Init<LeaseTerms>): Promise<TfwireError> {
  const all = await describeOutfeed(worker, { timeoutMs: Math.max(worker.options.timeoutMs, MIN_PROBE_MS) });
  const cores = terms.cores!.map(({ device }) => all[device!]!);
  const error = (reason: string, hint: string) =>
    new TfwireError('timeout', `${timedOut(worker)}: ${reason}`, { hint });
  if (cores.some(({ stalled }) => stalled)) {
    return error('the worker answers, but its outfeed is stalled', '`tfwire sim status` shows the faults in force');
  }
  if (cores.some(({ leased }) => leased > 0)) {
    return error(
      'another drain holds the next items',
      'its reader may have stalled; `tfwire outfeed status` shows each queue',
    );
  }
  if (cores.some(({ queued }) => queued > 0)) {
    return error('items are queued, but there was no answer to Lease', '`tfwire sim status` shows the faults in force');
  }
  return error(
    'the worker answers, and its outfeed is open but idle',
    '`tfwire outfeed close` ends it, --now takes only what is there, and --timeout 0 waits for ever',
  );
}

function timedOut({ label, options }: WorkerClient): string {
  return `${label} timed out with no outfeed item in ${formatDuration(options.timeoutMs)}`;
}

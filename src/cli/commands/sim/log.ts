import { plural } from '../../../base/text.ts';
import { TfwireCommand } from '../../command.ts';
import { notice } from '../../io/notice.ts';
import { standardOutput } from '../../io/output.ts';
import { addCallViewOptions, type CallViewOptions } from '../../options/calls.ts';
import type { ClientOptions } from '../../options/client.ts';
import { integer } from '../../options/values.ts';
import { addControlOptions, withControl } from './control.ts';

interface LogOptions extends ClientOptions, CallViewOptions {
  count?: number;
}

export function logCommand(): TfwireCommand {
  const command = new TfwireCommand('log')
    .summary('show the calls that clients have made')
    .description(
      "Shows the calls made to TensorFlow's services, oldest first, each with its result and status, and the calls " +
        'that were refused because a worker has no such method. Each request on a stream is shown as a call. One ' +
        'that has no answer yet is PENDING.\n\n' +
        'The log keeps the newest 16 MiB of calls for the whole cluster. A message of 256 KiB or more is kept ' +
        'without its long tensors and lists, and marked as abridged. `tfwire sim run --record` keeps everything.',
    );
  addCallViewOptions(command)
    .option('--count <n>', 'only this many of the newest', integer(1, 2 ** 31 - 1))
    .examples(
      { about: 'See what a ping sends', run: "tfwire sim run -- sh -c 'tfwire heartbeat; tfwire sim log'" },
      {
        about: 'Assert that the watchdog was configured',
        run: [
          "tfwire sim run -- sh -c '",
          '  tfwire heartbeat configure --mode WAIT_FOR_COORDINATOR --watchdog 1m',
          "  tfwire sim log --op WorkerHeartbeat | grep WAIT_FOR_COORDINATOR'",
        ].join('\n'),
      },
    );
  return addControlOptions(command).action(showLog);
}

async function showLog(options: LogOptions): Promise<void> {
  const { printCallLog, readCallLog } = await import('../../../client/call-log.ts');
  await withControl(options, async (simulators) => {
    const { calls, dropped } = await readCallLog(simulators, options);
    if (dropped > 0) notice(`the log is full, and has dropped ${plural(dropped, 'older call')}`);
    const output = standardOutput();
    printCallLog(calls, { format: options.format, palette: output.palette }, output);
  });
}

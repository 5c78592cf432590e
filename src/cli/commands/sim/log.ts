import { Option } from 'commander';
import { plural } from '../../../base/text.ts';
import { TfwireCommand } from '../../command.ts';
import { notice } from '../../io/notice.ts';
import { standardOutput } from '../../io/output.ts';
import type { ClientOptions } from '../../options/client.ts';
import { integer } from '../../options/values.ts';
import { addControlOptions, askSimulators } from './control.ts';
import type { LogFormat } from './print-calls.ts';

interface LogOptions extends ClientOptions {
  format: LogFormat;
  method?: string;
  op?: string;
  count?: number;
}

export function logCommand(): TfwireCommand {
  const command = new TfwireCommand('log')
    .summary('show the calls that clients have made')
    .description(
      "Shows the calls made to TensorFlow's services, oldest first, each with its status and its decoded request. " +
        'Each request on a stream is shown as a call. One that has no answer yet is PENDING.\n\n' +
        'The log keeps the newest 16 MiB of calls for the whole cluster. A request of more than 256 KiB is kept ' +
        'without its long tensors and lists, and marked as abridged.',
    )
    .addOption(
      new Option('--format <format>', 'summary gives one line a call')
        .choices(['pretty', 'summary', 'json'])
        .default('pretty'),
    )
    .option('--method <name>', 'only calls to this gRPC method, such as CreateWorkerSession')
    .option('--op <name>', 'only calls that run this op, such as WorkerHeartbeat')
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
  const { method, op, count = 0, format } = options;
  let dropped = 0;
  const logs = await askSimulators(options, async (control) => {
    const log = await control.call('ReadCallLog', { workers: control.workers, method, op, count });
    dropped += log.dropped;
    return log.calls.map((call) => control.renumbered(call));
  });
  const calls = logs.flat().sort((a, b) => a.timeMs - b.timeMs);
  const hasAllAskedFor = count > 0 && calls.length >= count;
  if (dropped > 0 && !hasAllAskedFor) notice(`the log is full, and has let go of ${plural(dropped, 'older call')}`);
  const { printCalls } = await import('./print-calls.ts');
  printCalls(calls.slice(-count), format, standardOutput());
}

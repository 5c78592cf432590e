import { Option } from 'commander';
import type { TfwireError } from '../../../base/error.ts';
import { following } from '../../../base/signals.ts';
import { eachWorker, throwFailures } from '../../../client/each-worker.ts';
import { type Beat, Heart } from '../../../client/heartbeat.ts';
import type { WorkerClient } from '../../../client/worker.ts';
import { TfwireCommand } from '../../command.ts';
import { standardOutput } from '../../io/output.ts';
import { canAnimate, STDOUT } from '../../io/terminal.ts';
import { withClient } from '../../options/client.ts';
import { duration, integer } from '../../options/values.ts';
import { LiveTable } from './live-table.ts';
import { beatJson, beatLine, writeUnlessClosed } from './report.ts';
import { addHeartbeatOptions, type HeartbeatOptions } from './send.ts';

interface WatchOptions extends HeartbeatOptions {
  interval: number;
  count?: number;
}

export function heartbeatWatchCommand(): TfwireCommand {
  const command = new TfwireCommand('watch')
    .summary('keep pinging, which keeps the watchdog fed')
    .description(
      'Pings each worker on its own schedule, so one that hangs never starves the watchdog of another. ' +
        'A terminal gets a live table, and anything else a line a ping.\n\n' +
        'It runs until interrupted, until --count, or until no worker is reachable. The exit status is that of ' +
        'the worst answer seen.',
    )
    .addOption(new Option('--interval <duration>', 'time between pings').argParser(duration).default(1000, '1s'))
    .option('--count <n>', 'stop after this many pings of each worker', integer(1));
  return addHeartbeatOptions(command)
    .examples({ about: 'Ping five times, quickly', run: 'tfwire heartbeat watch --sim --count 5 --interval 50ms' })
    .action((options: WatchOptions) => withClient(options, (workers, signal) => watch(workers, signal, options)));
}

async function watch(workers: readonly WorkerClient[], interrupted: AbortSignal, options: WatchOptions): Promise<void> {
  const output = standardOutput();
  const table = options.format === 'pretty' && canAnimate(STDOUT) ? new LiveTable(output) : undefined;
  const problems = new Map<string, TfwireError>();
  const gone = new Set<WorkerClient>();
  const ended = following(interrupted);

  const report = (beat: Beat) => {
    if (beat.problem) problems.set(`${beat.worker.index} ${beat.state}`, beat.problem);
    if (table) table.update(beat);
    else if (!writeUnlessClosed(output, options.format === 'json' ? beatJson(beat) : beatLine(beat, output.palette)))
      ended.abort();
    // A refusal does not mend itself, and a watch that went on without this worker would hide it.
    if (beat.state === 'refused') ended.abort();
    if (beat.state === 'unreachable') gone.add(beat.worker);
    else gone.delete(beat.worker);
    if (gone.size === workers.length && options.count === undefined) ended.abort();
  };
  const { failures } = await eachWorker(workers, async (worker) => {
    const heart = new Heart(worker, options.session);
    let pings = 0;
    try {
      await heart.watch(options.interval, ended.signal, (beat) => {
        report(beat);
        return ++pings !== options.count;
      });
    } catch (error) {
      ended.abort();
      throw error;
    } finally {
      await heart.release();
    }
  }).finally(() => table?.draw());
  throwFailures([...failures, ...problems.values()]);
}

import { Option } from 'commander';
import { parseDuration } from '../../base/duration.ts';
import { TfwireError } from '../../base/error.ts';
import { didYouMean } from '../../base/suggest.ts';
import { PING } from '../../client/heartbeat.ts';
import { readOneMessage } from '../../input/messages.ts';
import { codec } from '../../schema/codec.ts';
import { WorkerShutdownMode } from '../../schema/generated/messages.ts';
import { CommandGroup, TfwireCommand } from '../command.ts';
import { openInput } from '../io/input.ts';
import { notice } from '../io/notice.ts';
import { integer, optionValue } from '../options/values.ts';
import { addHeartbeatOptions, type HeartbeatOptions, sendHeartbeat } from './heartbeat/send.ts';
import { heartbeatWatchCommand } from './heartbeat/watch.ts';

const REQUEST = codec('tensorflow.WorkerHeartbeatRequest');
const DISARM = -1;

export function heartbeatCommand(): TfwireCommand {
  return new CommandGroup('heartbeat')
    .summary('ping, watch, configure or shut down workers')
    .description(
      'Runs the WorkerHeartbeat op on each worker and shows the answers. With no subcommand it pings.\n\n' +
        'A worker is ok, lame (any health but OK), refusing, timed out or unreachable. Each has its own exit ' +
        'status, and when workers differ, the last of those counts.',
    )
    .examples(
      { about: 'Ping two workers', run: 'tfwire heartbeat --sim --workers 2' },
      {
        about: 'Ping three times, as JSON lines',
        run: 'tfwire heartbeat watch --sim --count 3 --interval 100ms --format json',
      },
    )
    .addCommand(pingCommand(), { isDefault: true })
    .addCommand(heartbeatWatchCommand())
    .addCommand(configureCommand())
    .addCommand(shutdownCommand())
    .addCommand(sendCommand());
}

function pingCommand(): TfwireCommand {
  const command = new TfwireCommand('ping')
    .summary('ask each worker how it is')
    .description('Sends an empty WorkerHeartbeatRequest, which renews the watchdog and changes nothing else.');
  return addHeartbeatOptions(command)
    .examples({
      about: 'Check that every worker is healthy',
      run: 'tfwire sim run --workers 4 -- tfwire heartbeat ping',
    })
    .allowExcessArguments()
    .action((options: HeartbeatOptions) => {
      // As the default, ping is given any word that names no subcommand.
      const [word] = command.args;
      if (word === undefined) return sendHeartbeat(PING, options);
      const names = command.parent!.commands.map((sibling) => sibling.name());
      throw new TfwireError('usage', `heartbeat has no subcommand "${word}"`, {
        hint: didYouMean(word, names) ?? `it has ${names.join(', ')}; --target chooses the workers`,
      });
    });
}

function configureCommand(): TfwireCommand {
  const command = new TfwireCommand('configure')
    .summary('set the shutdown mode and the watchdog')
    .description(
      'Under wait_for_coordinator a preempted worker stays up, lame, until it is told to shut down. ' +
        'An armed watchdog ends the worker when heartbeats stop for that long.',
    )
    .addOption(
      new Option('--mode <mode>', 'how to react to a shutdown signal')
        .choices(Object.keys(WorkerShutdownMode).map((name) => name.toLowerCase()))
        .argParser(optionValue(parseMode)),
    )
    .option('--watchdog <duration>', 'arm the watchdog; off or -1 disarms it', (text) =>
      /^(off|-1(ms)?)$/i.test(text) ? DISARM : optionValue(parseDuration)(text),
    );
  return addHeartbeatOptions(command)
    .examples({
      about: "Arm the watchdog, as TensorFlow's WatchdogManager does",
      run: 'tfwire heartbeat configure --sim --mode wait_for_coordinator --watchdog 2m',
    })
    .action((options: HeartbeatOptions & { mode?: number; watchdog?: number }) => {
      const { mode, watchdog } = options;
      if (mode === undefined && watchdog === undefined) {
        throw new TfwireError('usage', 'nothing to configure', { hint: 'give --mode, --watchdog or both' });
      }
      const watchdogConfig = watchdog === undefined ? undefined : { timeoutMs: Math.ceil(watchdog) };
      return sendHeartbeat(REQUEST.encode({ shutdownMode: mode, watchdogConfig }), options);
    });
}

function shutdownCommand(): TfwireCommand {
  const command = new TfwireCommand('shutdown')
    .summary('tell workers to exit')
    .description(
      'Sends SHUTDOWN_AFTER_TIMEOUT. Each worker reports SHUTTING_DOWN, which counts as success here, and exits ' +
        'after the delay. `tfwire sim status` shows the exit code.',
    )
    .addOption(
      new Option('--after <duration>', 'the delay before exit').argParser(optionValue(parseDuration)).default(0, '0'),
    )
    .option('--exit-code <n>', 'the status to exit with', integer(0, 255), 0);
  return addHeartbeatOptions(command)
    .examples({
      about: 'Shut one worker down, and see its exit code',
      run: "tfwire sim run --workers 2 -- sh -c '\n  tfwire heartbeat shutdown --worker 1 --exit-code 42; tfwire sim status'",
    })
    .action((options: HeartbeatOptions & { after: number; exitCode: number }) => {
      const request = REQUEST.encode({
        shutdownMode: WorkerShutdownMode.SHUTDOWN_AFTER_TIMEOUT,
        watchdogConfig: { timeoutMs: Math.ceil(options.after) },
        exitCode: { exitCode: options.exitCode },
      });
      return sendHeartbeat(request, options);
    });
}

function sendCommand(): TfwireCommand {
  const command = new TfwireCommand('send')
    .summary('send a WorkerHeartbeatRequest of your own')
    .description('Sends a request that is binary, pasted as hex or base64, or written in text format or JSON.')
    .argument('[file]', 'the request (default: standard input)')
    .option('-d, --data <text>', 'take the request from this text instead of a file');
  return addHeartbeatOptions(command)
    .examples({ about: 'Send a request found in a log', run: 'tfwire heartbeat send --sim -d CAISBAjg1AM=' })
    .action(async (file: string | undefined, options: HeartbeatOptions & { data?: string }) =>
      sendHeartbeat(
        await readOneMessage(openInput(file, options.data), { type: REQUEST.type, notify: notice }),
        options,
      ),
    );
}

function parseMode(text: string): number {
  const name = text.toUpperCase().replaceAll('-', '_');
  const mode = Object.entries(WorkerShutdownMode).find(([known, value]) => known === name || String(value) === name);
  if (mode) return mode[1];
  const names = Object.keys(WorkerShutdownMode);
  throw new TfwireError('usage', `"${text}" is not a shutdown mode`, {
    hint: didYouMean(text, names) ?? `the modes are ${names.join(', ')}`,
  });
}

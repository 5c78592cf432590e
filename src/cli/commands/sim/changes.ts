// The commands that change running workers: inject, reset and stop.
import { Argument, Option } from 'commander';
import type { FaultName, WorkerStatus } from '../../../api-types.ts';
import { formatWorkers } from '../../../base/text.ts';
import { faultMessage, inject, reset, stop } from '../../../client/control/changes.ts';
import type { Simulator } from '../../../client/control/simulator.ts';
import { TfwireCommand } from '../../command.ts';
import { type ListingFormat, listingFormatOption } from '../../io/listing.ts';
import { notice } from '../../io/notice.ts';
import { isTerminal, STDERR } from '../../io/terminal.ts';
import type { ClientOptions } from '../../options/client.ts';
import { readScenario } from '../../options/sim.ts';
import { duration, integer, integerList } from '../../options/values.ts';
import { addControlOptions, withControl } from './control.ts';
import { printStatus } from './status.ts';

type ChangeOptions = ClientOptions & { format: ListingFormat };

const FAULTS: Record<FaultName, string> = {
  preempt: 'report RECEIVED_SHUTDOWN_SIGNAL, then end unless the mode is WAIT_FOR_COORDINATOR',
  'internal-error': 'report INTERNAL_ERROR and go on serving',
  crash: 'end without warning',
  restart: 'come back on the same port, with new incarnations and no sessions',
  hang: 'accept calls and answer none',
  latency: 'make each call wait',
  fail: 'fail the next calls with a status',
  stall: 'give out no outfeed items, and stay healthy',
  nan: 'put a NaN in the outfeed items to come',
  clear: 'undo every fault that has not ended the worker',
};

const MAX_INT32 = 2 ** 31 - 1;

/** Each flag sets the scenario's field of the same name. */
function settingOptions(): Option[] {
  const option = (flags: string, about: string, parse: (text: string) => unknown = String) =>
    new Option(flags, about).argParser(parse);
  return [
    option('--at-step <n>', 'not now, but once items 0 to n - 1 have been taken', integer()),
    option('--grace <duration>', 'preempt: how long the worker lives on (default: 30s)', duration),
    option('--exit-code <n>', 'crash: the exit code (default: 137)', integer(0, 255)),
    option('--downtime <duration>', 'restart: how long the port stays closed (default: 0)', duration),
    option('--delay <duration>', 'latency: how long each call waits (default: 200ms)', duration),
    option('--duration <duration>', 'hang, latency, stall: how long it lasts (default: until cleared)', duration),
    option('--method <name>', 'hang, latency, fail: only this gRPC method, such as GetStatus'),
    option('--op <name>', 'hang, latency, fail: only calls that run this op, such as WorkerHeartbeat'),
    option('--status <code>', 'fail: the gRPC status (default: UNAVAILABLE)'),
    option('--times <n>', 'fail: how many calls (default: 1)', integer(1)),
    option('--message <text>', 'fail, internal-error: what the worker says'),
    new Option('--core <n>', 'stall, nan: only this core; may be a list').argParser(integerList),
    option('--tensor <n>', "nan: the tensor's place in the tuple (default: the first float)", integer(0, MAX_INT32)),
    option('--items <n>', 'nan: how many items (default: all to come)', integer(1)),
  ];
}

export function injectCommand(): TfwireCommand {
  const command = new TfwireCommand('inject')
    .summary('make running workers fail')
    .description(
      [
        'Applies a fault to every worker, or to those that --worker names. It is in force by the time the command ' +
          'returns, unless --at-step puts it off. A scenario can also trigger a fault at a time or a call count.',
        ...Object.entries(FAULTS).map(([name, about]) => `${name}: ${about}.`),
      ].join('\n\n'),
    )
    .addArgument(new Argument('<fault>', 'what happens').choices(Object.keys(FAULTS)))
    .examples(
      {
        about: 'Preempt one worker, which a heartbeat then finds lame',
        run: "tfwire sim run --workers 2 -- sh -c '\n  tfwire sim inject preempt --worker 1\n  tfwire heartbeat; test $? = 7'",
      },
      {
        about: 'Crash a worker after exactly three items on each core',
        run: "tfwire sim run -- sh -c '\n  tfwire sim inject crash --at-step 3\n  tfwire outfeed drain --format summary; test $? = 4'",
      },
      {
        about: 'Refuse the next two attempts to open a session',
        run: 'tfwire sim run -- tfwire sim inject fail \\\n  --method CreateWorkerSession --status ABORTED --times 2',
      },
    );
  for (const option of settingOptions()) command.addOption(option);
  return addChangeOptions(command).action((name: FaultName, options: ChangeOptions) => {
    const flags = new Map(settingOptions().map((option) => [option.attributeName(), option.long!]));
    const settings = Object.fromEntries(Object.entries(options).filter(([key]) => flags.has(key)));
    const fault = faultMessage(name, settings, (setting) => flags.get(setting)!);
    const done = 'atStep' in settings ? `planned ${name} for` : `applied ${name} to`;
    return change(options, done, (simulators) => inject(simulators, fault));
  });
}

export function resetCommand(): TfwireCommand {
  const command = new TfwireCommand('reset')
    .summary('begin the scenario again, or another one')
    .description(
      'Puts new workers on the same ports, at the start of the scenario: outfeeds at step 0, no sessions, an empty ' +
        'call log, and the faults due again. A TensorFlow client must connect again, as after any restart.\n\n' +
        'With --scenario they begin that one instead. The cluster keeps its size and its job, and the flags that it ' +
        'was started with still override the scenario.',
    )
    .examples(
      {
        about: 'Drain the same items twice',
        run: "tfwire sim run -- sh -c 'tfwire outfeed drain && tfwire sim reset && tfwire outfeed drain'",
      },
      {
        about: 'Go on with another scenario',
        run: "tfwire sim run --workers 2 -- sh -c 'tfwire sim reset --scenario lame-worker && tfwire sim status'",
      },
    );
  addChangeOptions(command);
  const flag = command.options.find(({ long }) => long === '--scenario')!;
  flag.helpGroup('Options:').description = 'begin this scenario instead: a file, or a name from `tfwire sim scenarios`';
  return command.action(async ({ scenario: name, ...options }: ChangeOptions) => {
    // With --sim the flag describes the temporary workers, as it does for every command.
    if (options.sim || name === undefined) return change({ ...options, scenario: name }, 'reset', reset);
    const scenario = await readScenario(name);
    return change(options, 'reset', (simulators) => reset(simulators, scenario));
  });
}

export function stopCommand(): TfwireCommand {
  const command = new TfwireCommand('stop')
    .summary('end the workers')
    .description(
      "Ends the workers at once with exit code 0, and calls off the scenario's remaining faults. When none is left, " +
        '`tfwire sim start` exits. The command of a `tfwire sim run` goes on.',
    )
    .examples({
      about: 'Stop one worker of two',
      run: "tfwire sim run --workers 2 -- sh -c 'tfwire sim stop --worker 1 && tfwire sim status'",
    });
  return addChangeOptions(command).action((options: ChangeOptions) => change(options, 'stopped', stop));
}

export function addChangeOptions(command: TfwireCommand): TfwireCommand {
  const format = listingFormatOption();
  format.description = 'json prints what `sim status` would afterwards';
  return addControlOptions(command.addOption(format));
}

/** Standard output stays empty unless asked for, since scripts do this in passing. */
function change(
  options: ChangeOptions,
  done: string,
  ask: (simulators: Simulator[]) => Promise<WorkerStatus[]>,
): Promise<void> {
  return withControl(options, async (simulators) => {
    const workers = await ask(simulators);
    if (options.format === 'json') printStatus('json', workers);
    else if (isTerminal(STDERR)) notice(`${done} ${formatWorkers(workers.map(({ worker }) => worker))}`);
  });
}

import { Argument, InvalidArgumentError, Option } from 'commander';
import { TfwireError } from '../../../base/error.ts';
import { didYouMean } from '../../../base/suggest.ts';
import { codec } from '../../../schema/codec.ts';
import { Code } from '../../../schema/generated/messages.ts';
import { TfwireCommand } from '../../command.ts';
import { duration, integer, integerList } from '../../options/values.ts';
import { addChangeOptions, type ChangeOptions, change } from './change.ts';

const FAULTS = {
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
} as const;

type FaultName = keyof typeof FAULTS;

const MAX_INT32 = 2 ** 31 - 1;

/** Each flag sets the field of the same name in the scenario message of the fault. */
function settingOptions(): Option[] {
  const option = (flags: string, about: string, parse: (text: string) => unknown = String) =>
    new Option(flags, about).argParser(parse);
  const durationText = (text: string) => `${duration(text).toFixed(3)}ms`;
  return [
    option('--grace <duration>', 'preempt: how long the worker lives on (default: 30s)', durationText),
    option('--exit-code <n>', 'crash: the exit code (default: 137)', integer(0, 255)),
    option('--downtime <duration>', 'restart: how long the port stays closed (default: 0)', durationText),
    option('--delay <duration>', 'latency: how long each call waits (default: 200ms)', durationText),
    option('--duration <duration>', 'hang, latency, stall: how long it lasts (default: until cleared)', durationText),
    option('--method <name>', 'hang, latency, fail: only this gRPC method, such as GetStatus'),
    option('--op <name>', 'hang, latency, fail: only calls that run this op, such as WorkerHeartbeat'),
    option('--status <code>', 'fail: the gRPC status (default: UNAVAILABLE)', statusCode),
    option('--times <n>', 'fail: how many calls (default: 1)', integer(1)),
    option('--message <text>', 'fail, internal-error: what the worker says'),
    new Option('--core <n>', 'stall, nan: only this core; may be a list').argParser(integerList),
    option('--tensor <n>', "nan: the tensor's place in the tuple (default: the first float)", integer(0, MAX_INT32)),
    option('--items <n>', 'nan: how many items (default: all to come)', integer(1)),
  ];
}

export function injectCommand(): TfwireCommand {
  const command = new TfwireCommand('inject')
    .summary('make running workers fail now')
    .description(
      [
        'Applies a fault to every worker, or to those that --worker names. It is in force by the time the command ' +
          'returns. A scenario can trigger the same faults at a time, a step or a call count.',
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
        about: 'Refuse the next two attempts to open a session',
        run: 'tfwire sim run -- tfwire sim inject fail \\\n  --method CreateWorkerSession --status ABORTED --times 2',
      },
    );
  for (const option of settingOptions()) command.addOption(option);
  return addChangeOptions(command).action((name: FaultName, options: ChangeOptions) => {
    const fault = faultOf(name, options);
    return change(options, `applied ${name} to`, (control) =>
      control.call('Inject', { ...fault, worker: control.workers }),
    );
  });
}

function faultOf(name: FaultName, options: object): Record<string, object> {
  const kind = name.replace(/-(.)/, (_, letter: string) => letter.toUpperCase());
  const { type } = codec('tfwire.Scenario.Fault');
  const { fields } = type.fields.find(({ jsonName }) => jsonName === kind)!.child!;
  const isSetting = (option: Option) => fields.some(({ jsonName }) => jsonName === option.attributeName());
  const given = settingOptions().filter((option) => option.attributeName() in options);
  const stray = given.find((option) => !isSetting(option));
  if (stray) {
    const flags = settingOptions().flatMap((option) => (isSetting(option) ? [option.long] : []));
    throw new TfwireError('usage', `${stray.long} is not a setting of ${name}`, {
      hint: flags.length > 0 ? `${name} takes ${flags.join(', ')}` : undefined,
    });
  }
  const keys = given.map((option) => option.attributeName());
  return { [kind]: Object.fromEntries(keys.map((key) => [key, Reflect.get(options, key)])) };
}

/** A name in any letter case, or a number. */
function statusCode(text: string): number {
  const failures = Object.entries(Code).filter(([, code]) => code >= Code.CANCELLED && code <= Code.UNAUTHENTICATED);
  const wanted = text.toUpperCase().replaceAll('-', '_');
  const found = failures.find(([name, code]) => name === wanted || String(code) === wanted);
  if (found) return found[1];
  const names = failures.map(([name]) => name);
  throw new InvalidArgumentError(didYouMean(text, names) ?? `Give one of ${names.join(', ')}.`);
}

import { Option } from 'commander';
import { TfwireError } from '../../../base/error.ts';
import { eachWorker, throwFailures } from '../../../client/each-worker.ts';
import {
  awaitOps,
  fetchHandle,
  INLINE_OP_ID,
  listHandles,
  reserveOpId,
  runInline,
  runKept,
} from '../../../client/operations.ts';
import { Session } from '../../../client/session.ts';
import type { WorkerClient } from '../../../client/worker.ts';
import { FORMATS, type Format } from '../../../proto/print/printer.ts';
import type { Operation } from '../../../schema/generated/messages.ts';
import { TfwireCommand } from '../../command.ts';
import { notice } from '../../io/notice.ts';
import { addClientOptions, type ClientOptions, sessionOption, withClient } from '../../options/client.ts';
import { optionValue, repeated } from '../../options/values.ts';
import { parseInt64 } from '../handle/key.ts';
import { printHandles, withValuePrinter } from '../handle/print.ts';
import { type DisplayOptions, TENSOR_FORMATS } from '../tensor/formats.ts';
import { buildOperation, type OperationFlags } from './operation.ts';

interface RunOptions extends ClientOptions, OperationFlags {
  fetch?: boolean;
  format: Format | DisplayOptions['format'];
  output?: string;
}

export function opRunCommand(): TfwireCommand {
  const command = new TfwireCommand('run')
    .summary('run one op, and print its handles or values')
    .description(
      'Runs an op on each worker and prints a RemoteTensorHandle for each output. The outputs stay in the session, ' +
        'under the same op id on every worker. With --fetch it prints their values instead.\n\n' +
        'An input is one of these:\n\n' +
        '  3:0                 output 0 of op 3\n' +
        "  '[[1,2],[3,4]]'     values\n" +
        '  float32:3           values with a dtype\n' +
        "  'int64[2,2]:0'      values with a dtype and shape\n" +
        '  string:@req.bin     the bytes of a file, as one string\n' +
        '  weights.npy         a file that holds one tensor, in any form\n\n' +
        'The op says how an attr is read: dtype=float32, shape=2,3, dtypes=float32,int64, shapes=[],[4], ' +
        'device_ordinal=0. A value in braces is an AttrValue in text format.',
    )
    .argument('[op]', 'the op, such as AddV2 (default: the name in --file)')
    .addOption(sessionOption())
    .option('--input <tensor>', 'a handle, values or a file; repeat it for each input', repeated(String))
    .option('--attr <name=value>', 'set an attr; may be repeated', repeated(String))
    .option('--device <device>', 'where to run, such as TPU:1 (default: the CPU)')
    .option('--after <op-id>', 'wait for this op first; may be repeated', repeated(optionValue(parseInt64)))
    .option('--file <file>', 'an Operation in any form, to which the flags add; - is standard input')
    .option('--fetch', 'print the values of the outputs')
    .addOption(
      new Option('--format <format>', 'text is for handles, and values, summary, raw and npy are for --fetch')
        .choices([...new Set([...FORMATS, ...TENSOR_FORMATS])])
        .default('pretty'),
    )
    .option('-o, --output <path>', 'with --fetch, write to this file');
  return addClientOptions(command)
    .examples(
      {
        about: 'Multiply, with broadcasting',
        run: "tfwire op run Mul --sim --input '[1.5,2]' --input float32:2 --fetch",
      },
      {
        about: 'Feed the output of one op to the next',
        run: `tfwire sim run -- sh -c 'H=$(tfwire session open)\n  tfwire op run Identity --session $H --input "[1,2]"\n  tfwire op run AddV2 --session $H --input 1:0 --input 1:0 --fetch'`,
      },
      {
        about: 'Dequeue one tensor by hand',
        run: "tfwire op run OutfeedDequeue --sim --outfeed 'float32[2]' --fetch \\\n  --device TPU:0 --attr dtype=float32 --attr shape=2",
      },
    )
    .action(run);
}

async function run(name: string | undefined, options: RunOptions): Promise<void> {
  const operation = await buildOperation(name, options);
  const fetch = options.fetch || operation.id.equals(INLINE_OP_ID);
  const formats: readonly string[] = fetch ? TENSOR_FORMATS : FORMATS;
  if (!formats.includes(options.format) || (options.output !== undefined && !fetch)) {
    const flag = formats.includes(options.format) ? '-o' : `--format ${options.format}`;
    throw new TfwireError('usage', `${flag} ${fetch ? 'is for handles, not for values' : 'needs --fetch'}`);
  }
  await withClient(options, async (workers) => {
    const opened = await eachWorker(workers, (worker) => Session.use(worker, options.session));
    const sessions = new Map(opened.results.map(({ worker, value }) => [worker, value]));
    try {
      // An op that ran on only some workers would leave them out of step.
      throwFailures(opened.failures);
      await runEverywhere(sessions, operation, { ...options, fetch });
    } finally {
      await Promise.all([...sessions.values()].map((session) => session.release()));
    }
  });
}

async function runEverywhere(
  sessions: Map<WorkerClient, Session>,
  operation: Operation,
  options: RunOptions,
): Promise<void> {
  const inEach = <T>(work: (session: Session, placed: Operation) => Promise<T>) =>
    eachWorker([...sessions.keys()], async (worker) => {
      const session = sessions.get(worker)!;
      // A session's context is not async, so the worker ignores the op's control_op_ids.
      if (options.after) await awaitOps(session, options.after);
      return work(session, { ...operation, device: fullDeviceName(session, operation.device) });
    });
  const isInline = operation.id.equals(INLINE_OP_ID) || (options.fetch && operation.id.isZero());
  const id = isInline || !operation.id.isZero() ? operation.id : await reserveOpId([...sessions.values()]);
  const keep = async (session: Session, placed: Operation) => {
    if (!operation.id.isZero() && (await listHandles(session)).some(({ handle }) => handle?.opId.equals(id))) {
      notice(`${session.worker.label} has outputs for op id ${id} already; as in TensorFlow, those first ones stay`);
    }
    return runKept(session, placed, id);
  };

  if (options.fetch) {
    let failures: TfwireError[] = [];
    await withValuePrinter(options as DisplayOptions, async (print) => {
      const outcomes = await inEach(async (session, placed) =>
        isInline
          ? runInline(session, placed)
          : Promise.all((await keep(session, placed)).map(({ handle }) => fetchHandle(session, handle!))),
      );
      // What came is kept though another worker failed: a dequeued value exists nowhere else.
      if (outcomes.results.length === 0) throwFailures(outcomes.failures);
      print(outcomes.results);
      failures = outcomes.failures;
    });
    return throwFailures(failures);
  }
  const { results, failures } = await inEach(keep);
  printHandles(results, options.format as Format);
  throwFailures(failures);
  if (results.every(({ value }) => value.length === 0)) return;
  if (options.session === undefined) notice('these handles ended with the temporary session; use --session or --fetch');
}

/** TensorFlow wants a task in a device name. `TPU:1` here means that device of each worker. */
function fullDeviceName(session: Session, device: string): string {
  const [, type, ordinal = '0'] = /^(?:\/?device:|\/)?(CPU|TPU)(?::(\d+))?$/i.exec(device) ?? [];
  return type ? session.device(type.toUpperCase() as 'CPU' | 'TPU', Number(ordinal)) : device;
}

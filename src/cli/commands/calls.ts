import { Option } from 'commander';
import { TfwireError } from '../../base/error.ts';
import { plural } from '../../base/text.ts';
import { decodeCall, isMethod } from '../../calls/call.ts';
import { readCalls } from '../../calls/read-calls.ts';
import { CallPrinter } from '../../calls/view.ts';
import type { RecordedCall } from '../../client/replay/script.ts';
import type { Input } from '../../input/source.ts';
import { loadSchema, type SchemaOptions } from '../../schema/load.ts';
import type { Schema } from '../../schema/lookup.ts';
import { TfwireCommand } from '../command.ts';
import { ClosedPipe } from '../exit.ts';
import { openInput } from '../io/input.ts';
import { notice } from '../io/notice.ts';
import { standardOutput } from '../io/output.ts';
import { addCallViewOptions, type CallViewOptions } from '../options/calls.ts';
import { type ClientOptions, withClient } from '../options/client.ts';
import { addSchemaOptions } from '../options/schema.ts';
import { servingOptions } from '../options/sim.ts';
import { addTargetOptions } from '../options/target.ts';
import { keepHeapSmall } from '../tune-heap.ts';

/** By then start-up is over, which a small heap would slow. */
const LONG_CAPTURE_CALLS = 10_000;

interface CallsOptions extends CallViewOptions, SchemaOptions, Omit<ClientOptions, 'replay'> {
  replay?: boolean;
}

export function callsCommand(): TfwireCommand {
  const command = new TfwireCommand('calls')
    .summary('show the gRPC calls in a capture or a recording, or replay them')
    .description(
      `Read a pcap or pcapng capture, gRPC's binary log, or the HTTP/2 bytes that one side sent, and print each call as it finishes, with its result and status. gRPC is found on any port. Nothing is captured, and without --replay nothing is contacted.

Where a capture begins after a call's headers, the method is worked out from the messages and marked as inferred. A gap or a short snap length is reported, the rest is printed, and the exit status is 3.

--replay sends the recorded requests in order to simulated workers, prints the calls whose status differs, and exits 1 if there are any.`,
    )
    .argument('[file]', 'the capture or recording (default: standard input)');
  addSchemaOptions(addCallViewOptions(command))
    .addOption(new Option('--replay', 'send the requests to simulated workers again').conflicts(['method', 'op']))
    .mayFail('check')
    .examples(
      {
        about: 'Record a ping, and read it',
        run: 'tfwire sim run --record ping.binlog -- tfwire heartbeat\ntfwire calls ping.binlog --op WorkerHeartbeat',
      },
      {
        about: 'Run a recording again on fresh workers',
        run: 'tfwire sim run --record ping.binlog -- tfwire heartbeat\ntfwire calls ping.binlog --replay --sim',
      },
    );
  const viewFlags = new Set(command.options);
  addTargetOptions(command.optionsGroup('Workers:')).optionsGroup('Temporary workers:');
  command.addOption(new Option('--sim', 'start simulated workers for this replay alone').conflicts('target'));
  // The simulator's own --replay, of a drained outfeed, can be given in a scenario.
  const simFlags = servingOptions().filter(({ long }) => long !== '--replay');
  for (const option of simFlags) command.addOption(option);
  return command.action(async (file: string | undefined, options: CallsOptions) => {
    const refuse = (flags: readonly Option[], reason: string) => {
      const given = flags.find((flag) => command.getOptionValueSource(flag.attributeName()) === 'cli');
      if (given) throw new TfwireError('usage', `${given.long} ${reason}`);
    };
    const replayFlags = command.options.filter((flag) => !viewFlags.has(flag) && flag.long !== '--worker');
    if (!options.replay) refuse(replayFlags, 'is for a replay, and needs --replay');
    if (!options.sim) refuse(simFlags, 'describes workers to start, and needs --sim');
    if (options.worker && options.replay)
      throw new TfwireError('usage', 'a replay cannot leave workers out with --worker');
    const schema = await loadSchema(options);
    const output = standardOutput();
    const printer = new CallPrinter({ ...options, schema, palette: output.palette, withAddresses: true }, output);
    await (options.replay ? replayCalls : showCalls)(openInput(file), schema, printer, options);
  });
}

async function showCalls(input: Input, schema: Schema, printer: CallPrinter, options: CallsOptions): Promise<void> {
  const { method, op, worker } = options;
  let read = 0;
  let shown = 0;
  await readCalls(input, schema, {
    call(call, decoded, context, startMs) {
      if (++read === LONG_CAPTURE_CALLS) keepHeapSmall();
      if ((method && !isMethod(call, method)) || (op && !context.ops.includes(op))) return;
      if (worker && !worker.includes(call.worker ?? 0)) return;
      shown++;
      printer.print(call, decoded, context, startMs);
    },
    flush: () => printer.flush(),
    notify: notice,
  });
  if (read > 0 && shown === 0) notice(`no call matches, of ${plural(read, 'call')} read`);
}

async function replayCalls(input: Input, schema: Schema, printer: CallPrinter, options: CallsOptions): Promise<void> {
  const recorded: RecordedCall[] = [];
  let originMs = 0;
  await readCalls(input, schema, {
    call(call, decoded, context, startMs) {
      originMs = startMs;
      recorded.push({ call, decoded, context });
    },
    flush() {},
    notify: notice,
  });
  const { ReplayScript } = await import('../../client/replay/script.ts');
  const script = new ReplayScript(recorded);
  const { drains, incomplete } = script.leftOut;
  if (drains > 0) notice(`left out ${plural(drains, 'call')} in which drains read items, since those depend on timing`);
  if (incomplete > 0) notice(`left out ${plural(incomplete, 'call')} whose request or method is not known`);
  const unknown = script.calls.filter(({ call }) => call.status === undefined).length;
  if (unknown > 0) notice(`${plural(unknown, 'call')} cannot be compared, having no recorded status`);
  if (script.calls.length === 0) throw new TfwireError('input', `${input.name} holds no calls that can be replayed`);

  // Temporary workers take the recorded cluster's size, unless something else gives one.
  const size = options.sim &&
    !options.scenario && { workers: Math.max(...script.workers) + 1, cores: script.cores || undefined };
  await withClient({ ...size, ...options, replay: undefined }, async (workers, signal) => {
    const { replay } = await import('../../client/replay/replay.ts');
    const { sent, differences, stoppedEarly } = await replay(script, workers, {
      timeoutMs: options.timeout,
      signal,
      notify: notice,
      onDifference({ call, context }, { status, error, response: bytes }) {
        const response = bytes && { bytes, size: bytes.length };
        const now = { ...call, status, error, response, durationMs: undefined, recordedStatus: call.status };
        try {
          printer.print(now, decodeCall(now), { ...context, heartbeatResponses: [] }, originMs);
          printer.flush();
        } catch (failure) {
          if (!(failure instanceof ClosedPipe)) throw failure;
        }
      },
    });
    if (differences === 0) return notice(`replayed ${plural(sent, 'call')} with no difference`);
    const ending = stoppedEarly ? ', and the replay stopped at one that got no answer' : '';
    throw new TfwireError('check', `the status differs in ${differences} of ${plural(sent, 'call')}${ending}`, {
      hint: 'a replay needs workers like the recorded ones: give the same --scenario, --outfeed and other flags',
    });
  });
}

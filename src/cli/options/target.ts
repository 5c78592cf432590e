import { Option } from 'commander';
import { parseDuration } from '../../base/duration.ts';
import { TfwireError } from '../../base/error.ts';
import { plural } from '../../base/text.ts';
import type { WorkerClient } from '../../client/worker.ts';
import { type Address, formatAddress, parseAddress } from '../../rpc/address.ts';
import type { TfwireCommand } from '../command.ts';
import { interruptible } from '../exit.ts';
import { integerList, optionValue } from './values.ts';

export interface TargetOptions {
  target?: string;
  worker?: number[];
  timeout: number;
}

/** Adds the flags that every command which talks to workers shares. */
export function addTargetOptions(command: TfwireCommand): TfwireCommand {
  return command
    .usesEnvironment('TFWIRE_TARGET', 'The workers to talk to when --target is not given.')
    .mayFail('unreachable', 'timeout', 'refused')
    .addOption(new Option('--target <addresses>', 'workers as host:port,... (default: $TFWIRE_TARGET)'))
    .addOption(new Option('--worker <n>', 'only this worker of the list, from 0; may be a list').argParser(integerList))
    .addOption(
      new Option('--timeout <duration>', 'give up after this long without progress; 0 never does')
        .argParser(optionValue(parseDuration))
        .default(30_000, '30s'),
    );
}

/** Runs `work` on the chosen workers, none of them contacted yet. Ctrl-C aborts `signal` and every call. */
export function withWorkers(
  options: TargetOptions,
  work: (workers: WorkerClient[], signal: AbortSignal) => Promise<void>,
): Promise<void> {
  return interruptible(async (signal) => {
    // Loaded here, so that a command which only may talk to workers does not always pay for gRPC.
    const client = await import('../../client/worker.ts');
    const addresses = parseTargets(options.target ?? process.env.TFWIRE_TARGET ?? '');
    const workers = choose(options.worker, addresses.length).map(
      (index) => new client.WorkerClient(index, addresses[index]!, { timeoutMs: options.timeout, signal }),
    );
    try {
      await work(workers, signal);
    } catch (error) {
      throw await (await import('../../client/control/endings.ts')).withEndings(error, workers, controlAddress());
    } finally {
      for (const worker of workers) worker.close();
    }
  });
}

/** The port at which `sim run` answers for its cluster, whatever becomes of the workers. */
export function controlAddress(): Address | undefined {
  return parseAddress(process.env.TFWIRE_CONTROL ?? '');
}

function parseTargets(list: string): Address[] {
  const entries = list.split(/[\s,]+/).filter(Boolean);
  if (entries.length === 0) {
    throw new TfwireError('usage', 'no workers to talk to', {
      hint: 'give --target host:port, set TFWIRE_TARGET (`tfwire sim run` does), or give --sim for temporary workers',
    });
  }
  const seen = new Set<string>();
  return entries.map((entry) => {
    const address = parseAddress(entry);
    if (!address) {
      throw new TfwireError('usage', `the target "${entry}" is not host:port`, {
        hint: 'use the addresses that `tfwire sim start` prints, such as 127.0.0.1:8470',
      });
    }
    if (seen.has(formatAddress(address))) throw new TfwireError('usage', `the target ${entry} is listed twice`);
    seen.add(formatAddress(address));
    return address;
  });
}

function choose(wanted: readonly number[] | undefined, count: number): number[] {
  const missing = wanted?.find((index) => index >= count);
  if (missing !== undefined) {
    throw new TfwireError('usage', `there is no worker ${missing}: the target has ${plural(count, 'worker')}`, {
      hint: 'workers are numbered from 0, in the order of the target list',
    });
  }
  return Array.from({ length: count }, (_, index) => index).filter((index) => wanted?.includes(index) ?? true);
}

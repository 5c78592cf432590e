import { Option } from 'commander';
import { TfwireError } from '../../base/error.ts';
import type { WorkerClient } from '../../client/worker.ts';
import type { TfwireCommand } from '../command.ts';
import { type SimOptions, simOptions, startCluster } from './sim.ts';
import { addTargetOptions, type TargetOptions, withWorkers } from './target.ts';

export interface ClientOptions extends TargetOptions, SimOptions {
  sim?: boolean;
  session?: string;
}

/** Adds the flags that choose workers: running ones by address, or with `--sim` ones that last as long as the command. */
export function addClientOptions(command: TfwireCommand): TfwireCommand {
  addTargetOptions(command.optionsGroup('Workers:'));
  command.optionsGroup('Temporary workers:');
  command.addOption(new Option('--sim', 'start simulated workers for this command alone').conflicts('target'));
  for (const option of simOptions()) command.addOption(option);
  return command;
}

export function sessionOption(): Option {
  return new Option('--session <handle>', 'use this open session (default: a temporary one)');
}

export function requiredSessionOption(): Option {
  return new Option('--session <handle>', 'the session, from `tfwire session open`').makeOptionMandatory();
}

export async function withClient(
  options: ClientOptions,
  work: (workers: WorkerClient[], signal: AbortSignal) => Promise<void>,
): Promise<void> {
  if (options.session === '') {
    throw new TfwireError('usage', '--session is empty', { hint: 'did `tfwire session open` fail?' });
  }
  if (!options.sim) {
    const stray = simOptions().find((option) => Reflect.get(options, option.attributeName()) !== undefined);
    if (!stray) return withWorkers(options, work);
    throw new TfwireError('usage', `${stray.long} describes workers to start, and needs --sim`, {
      hint: stray.long === '--workers' ? 'to choose among running workers, use --worker' : undefined,
    });
  }
  const cluster = await startCluster(options);
  try {
    await withWorkers({ ...options, target: cluster.addresses.join(',') }, work);
  } finally {
    await cluster.close();
  }
}

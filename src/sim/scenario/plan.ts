import { mkdirSync, realpathSync } from 'node:fs';
import { onFile, TfwireError } from '../../base/error.ts';
import { plural } from '../../base/text.ts';
import type { Scenario, Scenario_Fault } from '../../schema/generated/messages.ts';
import { faultOf } from '../faults/catalogue.ts';
import type { PlannedFault, Trigger } from '../faults/schedule.ts';
import { MAX_CORES, MAX_PORT, MAX_WORKERS } from '../limits.ts';
import type { Feed } from '../produce/feeder.ts';
import { CallFilter, TENSORFLOW_CALLS } from '../server/call-filter.ts';
import { type OutfeedFlags, planFeeds, readLayers } from './feeds.ts';
import { chosenIn, durationIn, inField, mistake, numberIn } from './mistake.ts';

const DEFAULT_WORKERS = 1;
const DEFAULT_CORES = 2;
const DEFAULT_JOB = 'worker';

/** The SIM flags. Each one that is given overrides the scenario. */
export interface SimFlags extends OutfeedFlags {
  scenario?: string | undefined;
  workers?: number | undefined;
  cores?: number | undefined;
  port?: number | undefined;
  seed?: number | undefined;
  job?: string | undefined;
  /** Milliseconds. */
  respawn?: number | undefined;
  storage?: string | undefined;
}

export interface WorkerPlan {
  /** By core. */
  readonly feeds: readonly Feed[];
  readonly faults: readonly PlannedFault[];
  readonly job: string;
  readonly seed: number;
  /** How long after its end the worker comes back. Undefined if it stays down. */
  readonly respawnMs: number | undefined;
  /** The directory below which ops may touch files, with its links resolved. */
  readonly storage: string | undefined;
}

/** A scenario with its flags applied, its defaults filled in and nothing wrong with it. */
export interface Plan {
  /** Of worker 0, or 0 for any free ports. */
  readonly port: number;
  readonly workers: readonly WorkerPlan[];
}

/** Throws a Mistake for what is wrong in the scenario, and a plain TfwireError for what is wrong in the flags. */
export async function planOf(scenario: Scenario, directory: string, flags: SimFlags): Promise<Plan> {
  const own = {
    workers: numberIn('workers', scenario.workers, 1, MAX_WORKERS),
    cores: numberIn('cores', scenario.cores, 1, MAX_CORES),
    port: numberIn('port', scenario.port, 0, MAX_PORT)!,
    seed: numberIn('seed', scenario.seed, 0)!,
  };
  const layers = await readLayers(scenario.outfeed, directory, flags);
  const recorded = (count: 'workers' | 'cores') =>
    layers.reduce((most, { recording }) => Math.max(most, recording?.[count] ?? 0), 0) || undefined;
  const workers = flags.workers ?? own.workers ?? recorded('workers') ?? DEFAULT_WORKERS;
  const cores = flags.cores ?? own.cores ?? recorded('cores') ?? DEFAULT_CORES;
  const port = flags.port ?? own.port;
  if (port + workers - 1 > MAX_PORT) {
    const problem = `${plural(workers, 'worker')} from port ${port} would go past the last port, ${MAX_PORT}`;
    throw flags.port === undefined ? mistake(['port'], problem) : new TfwireError('usage', problem);
  }

  const seed = flags.seed ?? own.seed;
  const shared = {
    seed,
    job: jobName(flags.job ?? DEFAULT_JOB),
    respawnMs: flags.respawn,
    storage: flags.storage === undefined ? undefined : storageDirectory(flags.storage),
  };
  const feeds = planFeeds(layers, { workers, cores, seed });
  const faults = feeds.map((): PlannedFault[] => []);
  scenario.fault.forEach((spec, index) => {
    inField(['fault', index], () => {
      const planned = { fault: faultOf(spec, cores), trigger: triggerOf(spec) };
      for (const worker of chosenIn('worker', spec.worker, workers)) {
        checkCanHappen(planned, worker, feeds[worker]!);
        faults[worker]!.push(planned);
      }
    });
  });
  return { port, workers: feeds.map((each, worker) => ({ ...shared, feeds: each, faults: faults[worker]! })) };
}

function jobName(name: string): string {
  if (/^[a-z]\w*$/i.test(name)) return name;
  throw new TfwireError('usage', `TensorFlow cannot name a job "${name}"`, {
    hint: 'start with a letter, and go on with letters, digits and underscores',
  });
}

function storageDirectory(path: string): string {
  return onFile('write', path, () => {
    mkdirSync(path, { recursive: true });
    return realpathSync(path);
  });
}

function triggerOf({ trigger, atTime, atStep, atCall }: Scenario_Fault): Trigger {
  switch (trigger) {
    case undefined:
      return { at: 'start' };
    case 'atTime':
      return { at: 'time', delayMs: durationIn('at_time', atTime)! };
    case 'atStep':
      return { at: 'step', step: numberIn('at_step', atStep, 0)! };
    case 'atCall':
      return inField(['at_call'], () => ({
        at: 'call',
        count: numberIn('count', atCall!.count, 1)!,
        calls: new CallFilter(atCall!, TENSORFLOW_CALLS),
      }));
  }
}

/** A rehearsal in which the failure never comes would pass, and prove nothing. */
function checkCanHappen({ fault, trigger }: PlannedFault, worker: number, feeds: readonly Feed[]): void {
  const step = trigger.at === 'step' ? trigger.step : 0;
  const steps = Math.max(...feeds.map((feed) => feed.steps));
  if (step > steps) {
    const problem = `step ${step} never comes: worker ${worker} produces ${plural(steps, 'item')} on a core`;
    throw mistake(['at_step'], problem, 'lower at_step, or raise steps');
  }
  fault.check?.(feeds, () => step);
}

import { existsSync, mkdirSync, realpathSync } from 'node:fs';
import { join, resolve, sep } from 'node:path';
import { onFile, TfwireError } from '../../base/error.ts';
import { plural } from '../../base/text.ts';
import type { Scenario } from '../../schema/generated/messages.ts';
import { takesEnqueues } from '../faults/outfeed-faults.ts';
import { type PlannedFault, planFault } from '../faults/schedule.ts';
import { MAX_CORES, MAX_PORT, MAX_WORKERS } from '../limits.ts';
import type { Feed } from '../produce/feeder.ts';
import { type OutfeedFlags, planFeeds, readLayers } from './feeds.ts';
import { chosenIn, durationIn, inField, numberIn, scenarioError } from './fields.ts';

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
  record?: string | undefined;
  /** Set for a scenario that a client has sent, which may replay only what is below `storage`. */
  isUntrusted?: boolean | undefined;
}

export interface WorkerSetup {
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
export interface ClusterSetup {
  /** Of worker 0, or 0 for any free ports. */
  readonly port: number;
  readonly workers: readonly WorkerSetup[];
  readonly flags: SimFlags;
}

/** Throws a ScenarioError for what is wrong in the scenario, and a plain TfwireError for what is wrong in the flags. */
export async function setupOf(scenario: Scenario, directory: string, flags: SimFlags): Promise<ClusterSetup> {
  const own = {
    workers: numberIn('workers', scenario.workers, 1, MAX_WORKERS),
    cores: numberIn('cores', scenario.cores, 1, MAX_CORES),
    port: numberIn('port', scenario.port, 0, MAX_PORT)!,
    seed: numberIn('seed', scenario.seed, 0)!,
  };
  const storage = flags.storage === undefined ? undefined : storageDirectory(flags.storage);
  if (flags.isUntrusted) confineReplays(scenario, directory, storage);
  const layers = await readLayers(scenario.outfeed, directory, flags);
  const recorded = (count: 'workers' | 'cores') =>
    layers.reduce((most, { recording }) => Math.max(most, recording?.[count] ?? 0), 0) || undefined;
  const workers = flags.workers ?? own.workers ?? recorded('workers') ?? DEFAULT_WORKERS;
  const cores = flags.cores ?? own.cores ?? recorded('cores') ?? DEFAULT_CORES;
  const port = flags.port ?? own.port;
  if (port + workers - 1 > MAX_PORT) {
    const problem = `${plural(workers, 'worker')} from port ${port} would go past the last port, ${MAX_PORT}`;
    throw flags.port === undefined ? scenarioError(['port'], problem) : new TfwireError('usage', problem);
  }

  const seed = flags.seed ?? own.seed;
  const shared = {
    seed,
    job: flags.job === undefined ? inField(['job'], () => jobName(scenario.job || DEFAULT_JOB)) : jobName(flags.job),
    respawnMs: flags.respawn ?? durationIn('respawn', scenario.respawn),
    storage,
  };
  const feeds = planFeeds(layers, { workers, cores, seed });
  const faults = feeds.map((): PlannedFault[] => []);
  scenario.fault.forEach((spec, index) => {
    inField(['fault', index], () => {
      const planned = planFault(spec, cores);
      for (const worker of chosenIn('worker', spec.worker, workers)) {
        checkCanHappen(planned, worker, feeds[worker]!);
        faults[worker]!.push(planned);
      }
    });
  });
  return { port, flags, workers: feeds.map((each, worker) => ({ ...shared, feeds: each, faults: faults[worker]! })) };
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

/** Anyone who can reach a port can send a scenario, and could otherwise read any file through the outfeed. */
function confineReplays({ outfeed }: Scenario, directory: string, storage: string | undefined): void {
  outfeed.forEach(({ replay }, index) => {
    if (!replay) return;
    const path = resolve(directory, replay.path);
    if (storage !== undefined && existsSync(path) && `${realpathSync(path)}${sep}`.startsWith(join(storage, sep)))
      return;
    const problem = `a running simulator replays only what is below its --storage directory, and ${replay.path} is not`;
    throw scenarioError(
      ['outfeed', index, 'replay', 'path'],
      problem,
      'start it with --storage, or with this --scenario',
    );
  });
}

/** A rehearsal in which the failure never comes would pass, and prove nothing. */
function checkCanHappen({ fault, trigger }: PlannedFault, worker: number, feeds: readonly Feed[]): void {
  const step = trigger.at === 'step' ? trigger.step : 0;
  checkStepComes(step, worker, feeds);
  fault.check?.(feeds, () => step);
}

export function checkStepComes(step: number, worker: number, feeds: readonly Feed[]): void {
  const steps = Math.max(...feeds.map((feed) => feed.steps));
  if (step <= steps || feeds.some(takesEnqueues)) return;
  const problem = `step ${step} never comes: worker ${worker} produces ${plural(steps, 'item')} on a core`;
  throw scenarioError(['at_step'], problem, 'lower at_step, or raise steps');
}

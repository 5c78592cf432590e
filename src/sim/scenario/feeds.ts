import { isAbsolute, join } from 'node:path';
import { TfwireError } from '../../base/error.ts';
import { plural } from '../../base/text.ts';
import { checkNames, type ItemSignature, parseSignature } from '../../rpc/signature.ts';
import { type Scenario_Outfeed, Scenario_Outfeed_Fill } from '../../schema/generated/messages.ts';
import { MAX_DEPTH } from '../limits.ts';
import type { Feed } from '../produce/feeder.ts';
import { RandomSources, stepSource, TRAINING, trainingSource } from '../produce/generated.ts';
import type { Recording, RecordingOptions } from '../produce/replay.ts';
import { type CorePosition, checkItem, listed, MAX_TUPLE_SIZE, type Source } from '../produce/source.ts';
import { blamed, chosenIn, durationIn, type FieldPath, ifSet, inField, numberIn, scenarioError } from './fields.ts';

const DEFAULT_STEPS = 10;
const TRAINING_STEPS = 5;
const DEFAULT_DEPTH = 4096;

export interface OutfeedFlags {
  outfeed?: string | undefined;
  replay?: string | undefined;
  steps?: number | undefined;
  fill?: 'random' | 'step' | undefined;
  /** Milliseconds. */
  pace?: number | undefined;
  depth?: number | undefined;
}

type Origin = 'training' | 'none' | ItemSignature | Recording;

interface Settings {
  origin?: Origin | undefined;
  steps?: number | undefined;
  fillsWithStep?: boolean | undefined;
  paceMs?: number | undefined;
  depth?: number | undefined;
  keepOpen?: boolean | undefined;
  names?: readonly string[] | undefined;
}

/** One outfeed block, or the flags, which act as a last block for every core. */
export interface Layer {
  /** Undefined for the flags. */
  readonly path: FieldPath | undefined;
  readonly worker: readonly number[];
  readonly core: readonly number[];
  readonly settings: Settings;
  readonly recording: Recording | undefined;
}

interface ClusterShape {
  readonly workers: number;
  readonly cores: number;
  readonly seed: number;
}

/** Checks each block, and reads what it replays. */
export async function readLayers(
  blocks: readonly Scenario_Outfeed[],
  directory: string,
  flags: OutfeedFlags,
): Promise<Layer[]> {
  const layers: Layer[] = [];
  for (const [index, block] of blocks.entries()) {
    const path = ['outfeed', index];
    try {
      layers.push({ path, worker: block.worker, core: block.core, ...(await readBlock(block, directory)) });
    } catch (error) {
      throw blamed(path, error);
    }
  }
  const { outfeed, replay, steps, fill, pace, depth } = flags;
  const recording = replay === undefined ? undefined : await record({ path: replay });
  const origin = outfeed === undefined ? recording : originOf(outfeed);
  const settings = { origin, steps, fillsWithStep: fill && fill === 'step', paceMs: pace, depth };
  return [...layers, { path: undefined, worker: [], core: [], settings, recording }];
}

/** What each core of each worker produces. */
export function planFeeds(layers: readonly Layer[], shape: ClusterShape): Feed[][] {
  const { workers, cores, seed } = shape;
  const settings = Array.from({ length: workers }, () => Array.from({ length: cores }, (): Settings => ({})));
  for (const layer of layers) {
    const { origin, names = typeof origin === 'object' && 'specs' in origin ? origin.names : undefined } =
      layer.settings;
    const given = Object.fromEntries(
      Object.entries({ ...layer.settings, names }).filter(([, value]) => value !== undefined),
    );
    const apply = () => {
      checkRecordingFits(layer, shape);
      const chosenCores = chosenIn('core', layer.core, cores);
      for (const worker of chosenIn('worker', layer.worker, workers)) {
        for (const core of chosenCores) Object.assign(settings[worker]![core]!, given);
      }
    };
    if (layer.path) inField(layer.path, apply);
    else apply();
  }
  const random = new RandomSources();
  return settings.map((row, worker) => row.map((each, core) => feedOf(each, { seed, worker, core }, random)));
}

async function readBlock(block: Scenario_Outfeed, directory: string): Promise<Pick<Layer, 'settings' | 'recording'>> {
  const { tensors, replay } = block;
  const fill = ifSet(block, 'fill');
  if (fill !== null && !Object.values<number>(Scenario_Outfeed_Fill).includes(fill)) {
    throw scenarioError(['fill'], `fill is RANDOM or STEP, not ${fill}`);
  }
  const settings: Settings = {
    origin: block.source === 'tensors' ? inField(['tensors'], () => originOf(tensors!)) : undefined,
    steps: numberIn('steps', ifSet(block, 'steps'), 0),
    fillsWithStep: fill === null ? undefined : fill === Scenario_Outfeed_Fill.STEP,
    paceMs: durationIn('pace', block.pace),
    depth: numberIn('depth', block.depth, 1, MAX_DEPTH),
    keepOpen: block.keepOpen ?? undefined,
    names: block.names.length > 0 ? inField(['names'], () => checkNames(block.names)) : undefined,
  };
  const { origin, names } = settings;
  if (names && typeof origin === 'object' && 'specs' in origin && origin.specs.length !== names.length) {
    throw scenarioError(
      ['names', 0],
      `${plural(names.length, 'name')} cannot name ${plural(origin.specs.length, 'tensor')}`,
    );
  }
  if (!replay) return { settings, recording: undefined };
  if (replay.path === '') throw scenarioError(['replay'], 'the replay has no path');
  const recording = await record({
    path: isAbsolute(replay.path) ? replay.path : join(directory, replay.path),
    unstack: replay.unstack,
    tupleSize: inField(['replay'], () => numberIn('tuple_size', replay.tupleSize, 1, MAX_TUPLE_SIZE)),
  }).catch((error: unknown) => {
    throw blamed(['replay', 'path'], error);
  });
  return { settings: { ...settings, origin: recording }, recording };
}

async function record(options: RecordingOptions): Promise<Recording> {
  const { readRecording } = await import('../produce/replay.ts');
  return readRecording(options);
}

function originOf(text: string): Origin {
  const word = text.trim().toLowerCase();
  if (word === 'training' || word === 'none') return word;
  const signature = parseSignature(text);
  checkItem(signature.specs);
  return signature;
}

/** Items are left out only when a block asks for that, by naming the workers or cores it wants. */
function checkRecordingFits({ recording, worker, core }: Layer, shape: ClusterShape): void {
  for (const [noun, count, chosen] of [
    ['worker', 'workers', worker],
    ['core', 'cores', core],
  ] as const) {
    const needed = recording?.[count] ?? 0;
    if (chosen.length > 0 || needed <= shape[count]) continue;
    const problem = `the replay has items of ${noun} ${needed - 1}, and the cluster is set to ${plural(shape[count], noun)}`;
    throw new TfwireError('usage', problem, { hint: `leave the number of ${count} out, and it follows the replay` });
  }
}

function feedOf(settings: Settings, place: CorePosition, random: RandomSources): Feed {
  const { origin = 'training', paceMs = 0, depth = DEFAULT_DEPTH, keepOpen = origin === 'none' } = settings;
  const source = sourceOf(origin, settings.fillsWithStep ?? false, place, random);
  const usual = origin === 'training' ? TRAINING_STEPS : Number.isFinite(source.length) ? source.length : DEFAULT_STEPS;
  const steps = Math.min(settings.steps ?? usual, source.length);
  return { source, steps, paceMs, depth, keepOpen, names: settings.names, givesWay: settings.origin === undefined };
}

function sourceOf(origin: Origin, fillsWithStep: boolean, place: CorePosition, random: RandomSources): Source {
  if (origin === 'none') return listed([]);
  if (origin === 'training') return fillsWithStep ? stepSource(TRAINING) : trainingSource(place);
  if ('itemsOf' in origin) return listed(origin.itemsOf(place));
  return fillsWithStep ? stepSource(origin) : random.of(origin, place);
}

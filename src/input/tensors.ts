// The one way in for tensors, wherever they are: docs/tensors.md describes what is taken.
import { existsSync } from 'node:fs';
import { basename, dirname, relative } from 'node:path';
import { TfwireError, within } from '../base/error.ts';
import { didYouMean } from '../base/suggest.ts';
import { formatCount, plural } from '../base/text.ts';
import { convertTensor, reshape } from '../tensor/core/fit.ts';
import { sameSpec } from '../tensor/core/spec.ts';
import { contentsOf, isNamedForRecords } from './paths.ts';
import { fileInput, type Input, standardInput } from './source.ts';
import { isTensorsOnly, tensorsInInput } from './tensors/choose-reader.ts';
import type { FoundTensor, TensorBatches, TensorOptions, TensorSearch } from './tensors/found.ts';
import { latestCheckpoint, tensorsInCheckpoint } from './tensors/in-files.ts';

export type { DrainedPlace, FoundTensor, TensorOptions } from './tensors/found.ts';

/** An open input, or a path: a file, `-`, a checkpoint's prefix or a directory. */
export type TensorSource = Input | string;

/** What TensorFlow adds to the name of a variable in a checkpoint or in print, and `name` may leave out. */
const NAME_SUFFIXES = ['/.ATTRIBUTES/VARIABLE_VALUE', ':0'];
const MAX_REMEMBERED_NAMES = 10_000;
const MAX_LISTED_NAMES = 10;
const NUMPY_FILE = /\.np[yz]$/i;

/** Every tensor in `sources`, in order. Finding none is an error, except in a stream whose framing was given. */
export async function* readTensors(
  sources: readonly TensorSource[],
  options: TensorOptions = {},
): AsyncGenerator<FoundTensor> {
  for await (const batch of tensorBatches(sources, options)) yield* batch;
}

/** `readTensors` in batches, each as soon as its bytes have come. Use up one before asking for the next. */
export async function* tensorBatches(
  sources: readonly TensorSource[],
  options: TensorOptions = {},
): AsyncGenerator<Iterable<FoundTensor>> {
  const { name } = options;
  const wantedNames = name === undefined ? undefined : [name, ...NAME_SUFFIXES.map((suffix) => name + suffix)];
  const otherNames = new Set<string>();
  const wants = (candidate: string): boolean => {
    if (!wantedNames || wantedNames.includes(candidate)) return true;
    if (otherNames.size < MAX_REMEMBERED_NAMES) otherNames.add(candidate);
    return false;
  };
  let count = 0;
  function* finish(batch: Iterable<FoundTensor>, run: string | undefined): Generator<FoundTensor> {
    for (const each of batch) {
      count++;
      const converted = asRequested(each, options);
      yield run === undefined ? converted : { ...converted, run };
    }
  }

  const parts = sources.flatMap((source) => partsOf(source, sources.length > 1, options));
  const hasRuns = new Set(parts.map(({ run }) => run).filter((run) => run !== undefined)).size > 1;
  let graphs: Iterable<FoundTensor>[] = [];
  let damage: TfwireError | undefined;
  for (const { open, run } of parts) {
    const label = hasRuns ? run : undefined;
    const onGraph = (constants: Iterable<FoundTensor>) => graphs.push(finish(constants, label));
    try {
      for await (const batch of open({ ...options, wants, onGraph })) yield finish(batch, label);
    } catch (error) {
      // A job that was killed leaves a cut event file, and goes on in the next one.
      if (run === undefined || !(error instanceof TfwireError) || error.kind !== 'input') throw error;
      if (damage) options.notify?.(damage.message);
      damage = error;
    }
    if (options.withGraphs) yield* graphs;
    if (options.withGraphs || count > 0) graphs = [];
  }
  yield* graphs;
  if (damage) throw damage;
  if (count > 0 || (name === undefined && !/auto|none/.test(options.framing ?? 'auto'))) return;
  const [first] = sources;
  const where =
    sources.length > 1 ? 'the input' : typeof first === 'object' ? first.name : first === '-' ? 'stdin' : first;
  throw nothingFound(where ?? 'the input', name, [...otherNames]);
}

/** Whether `source` holds tensors and no messages: numpy's files, a checkpoint, tensor JSON, printed values or a table. */
export function holdsOnlyTensors(source: TensorSource): boolean {
  if (typeof source !== 'string') return isTensorsOnly(source);
  const { kind, files, checkpoints } = contentsOf(source);
  if (kind === 'logs' || kind === 'saved-model') return false;
  if (checkpoints.length > 0 || files.some((file) => NUMPY_FILE.test(file))) return true;
  const input = files[0] === undefined ? undefined : fileInput(files[0]);
  try {
    // Peeking at a pipe would take bytes that a later reader needs.
    return input?.size !== undefined && holdsOnlyTensors(input);
  } finally {
    input?.close?.();
  }
}

/** One file or checkpoint of a source. */
interface Part {
  open(search: TensorSearch): TensorBatches;
  /** Set for an event file. */
  readonly run?: string | undefined;
}

function partsOf(source: TensorSource, isOneOfSeveral: boolean, { notify }: TensorOptions): Part[] {
  if (typeof source !== 'string') return [{ open: (search) => tensorsInInput(source, { name: '' }, search) }];
  if (source === '-') return [{ open: (search) => tensorsInInput(standardInput(), { name: '' }, search) }];
  // An index can be listed without its shards.
  const stem = source.replace(/\.index$/, '');
  const { kind, files, checkpoints } = contentsOf(existsSync(source) && !existsSync(stem) ? stem : source);
  const chosen = kind !== 'directory' ? files : checkpoints.length > 0 ? [] : withoutSideFiles(files);
  const parts = chosen.flatMap((file): Part[] => {
    const input = fileInput(file);
    // A writer leaves an empty file until its first flush.
    if (kind !== 'file' && input.size === 0) return [];
    const name = kind === 'file' && !isOneOfSeveral ? '' : basename(file).replace(NUMPY_FILE, '');
    const isLog = kind === 'logs' || basename(file).includes('tfevents');
    const run = isOneOfSeveral ? dirname(file) : relative(source, dirname(file)) || '.';
    return [{ open: (search) => tensorsInInput(input, { name, path: file }, search), run: isLog ? run : undefined }];
  });
  const prefix = latestCheckpoint(checkpoints);
  if (prefix === undefined) return parts;
  async function* open(search: TensorSearch): AsyncGenerator<Iterable<FoundTensor>> {
    const { Checkpoint } = await import('../tensor/formats/checkpoint/read.ts');
    const tensors = [...tensorsInCheckpoint(new Checkpoint(prefix!), search)].reverse();
    if (checkpoints.length > 1 && tensors.length > 0) {
      notify?.(`read ${prefix}, the latest of ${plural(checkpoints.length, 'checkpoint')}`);
    }
    // Taking each off the list lets go of its elements once the next is asked for.
    while (tensors.length > 0) yield [tensors.pop()!];
  }
  return [...parts, { open }];
}

/** Arrays and datasets are often kept beside notes and metadata. */
function withoutSideFiles(files: readonly string[]): readonly string[] {
  const kinds = [files.filter((file) => NUMPY_FILE.test(file)), files.filter(isNamedForRecords)];
  return kinds.find((kind) => kind.length > 0) ?? files;
}

/** In the dtype and shape that were asked for, if any. */
function asRequested(each: FoundTensor, { dtype, shape }: TensorOptions): FoundTensor {
  if (!dtype && !shape) return each;
  const spec = { dtype: dtype ?? each.spec.dtype, shape: shape ?? each.spec.shape };
  if (sameSpec(spec, each.spec)) return each;
  const { tensor: original } = each;
  const tensor = within(each.place, () => reshape(convertTensor(original, spec.dtype), spec.shape));
  return { ...each, spec, tensor, parts: undefined };
}

function nothingFound(where: string, name: string | undefined, otherNames: readonly string[]): TfwireError {
  if (name === undefined || otherNames.length === 0) {
    return new TfwireError('input', `${where} holds no tensor`, { hint: '`tfwire decode` shows what a message holds' });
  }
  const names = otherNames.filter(Boolean);
  const more = names.length > MAX_LISTED_NAMES ? ` and ${formatCount(names.length - MAX_LISTED_NAMES)} more` : '';
  const listing = names.length > 0 ? `it has ${names.slice(0, MAX_LISTED_NAMES).join(', ')}${more}` : 'none has a name';
  return new TfwireError('usage', `${where} has no tensor named "${name}"`, {
    hint: didYouMean(name, names) ?? listing,
  });
}

// The one way in for tensors, wherever they are: docs/tensors.md describes what is taken.
import { basename, dirname, relative } from 'node:path';
import { TfwireError, within } from '../base/error.ts';
import { didYouMean } from '../base/suggest.ts';
import { formatCount, plural } from '../base/text.ts';
import { fitsType } from '../proto/binary/check.ts';
import { builtInType } from '../schema/type-source.ts';
import type { DType } from '../tensor/core/dtype.ts';
import { convertTensor, reshape } from '../tensor/core/fit.ts';
import { sameSpec } from '../tensor/core/spec.ts';
import { isNpy, isZip } from '../tensor/formats/npy/npy-read.ts';
import { tensorIn } from '../tensor/formats/tensor-proto/tensor-proto.ts';
import { openContent } from './content.ts';
import { detectLayout } from './frames/read.ts';
import { contentsOf } from './paths.ts';
import { asUtf8, isText, plainInput } from './plain.ts';
import { fileInput, type Input, inputOf, standardInput } from './source.ts';
import { type FoundTensor, found, type TensorBatches, type TensorOptions, type TensorSearch } from './tensors/found.ts';
import {
  bareElements,
  latestCheckpoint,
  type NpyFile,
  tensorsInCheckpoint,
  tensorsInNpy,
  tensorsInNpz,
} from './tensors/in-files.ts';
import { tensorsInMessages } from './tensors/in-messages.ts';
import { kindOfText, tensorsInJson, tensorsInValues } from './tensors/in-text.ts';

export type { DrainedPlace, FoundTensor, TensorOptions } from './tensors/found.ts';

/** An open input, or a path: a file, `-`, a checkpoint's prefix or a directory. */
export type TensorSource = Input | string;

/** What TensorFlow adds to the name of a variable in a checkpoint or in print, and `name` may leave out. */
const NAME_SUFFIXES = ['/.ATTRIBUTES/VARIABLE_VALUE', ':0'];
const MAX_REMEMBERED_NAMES = 10_000;
const MAX_LISTED_NAMES = 10;
const NUMPY_FILE = /\.np[yz]$/i;
const MAGIC_BYTES = 6;

/** Every tensor in `sources`, in order. Finding none is an error, unless every source is an empty stream. */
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
  for (const { open, run } of parts) {
    for await (const batch of open({ ...options, wants })) yield finish(batch, hasRuns ? run : undefined);
  }
  if (count > 0) return;
  const [first] = sources;
  const where =
    sources.length > 1 ? 'the input' : typeof first === 'object' ? first.name : first === '-' ? 'stdin' : first;
  throw nothingFound(where ?? 'the input', name, [...otherNames]);
}

/** Whether `source` holds tensors and no messages: numpy's files, a checkpoint, tensor JSON, printed values or a table. */
export function holdsOnlyTensors(source: TensorSource): boolean {
  if (typeof source !== 'string') {
    const input = asUtf8(source);
    const head = input.peek(MAGIC_BYTES);
    return isNpy(head) || isZip(head) || (isText(input) && /json|numbers/.test(kindOfText(input) ?? ''));
  }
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
  readonly run?: string | undefined;
}

function partsOf(source: TensorSource, isOneOfSeveral: boolean, { notify }: TensorOptions): Part[] {
  if (typeof source !== 'string') return [{ open: (search) => tensorsInInput(source, { name: '' }, search) }];
  if (source === '-') return [{ open: (search) => tensorsInInput(standardInput(), { name: '' }, search) }];
  const { kind, files, checkpoints } = contentsOf(source);
  const arrays = files.filter((file) => NUMPY_FILE.test(file));
  const chosen = kind !== 'directory' ? files : checkpoints.length > 0 ? [] : arrays.length > 0 ? arrays : files;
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
  async function* open(search: TensorSearch): TensorBatches & AsyncGenerator<Iterable<FoundTensor>> {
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

async function* tensorsInInput(
  stored: Input,
  file: NpyFile,
  search: TensorSearch,
): AsyncGenerator<Iterable<FoundTensor>> {
  try {
    const { from = 'auto', framing = 'auto', type, dtype, preferValues, notify } = search;
    const input = from === 'binary' ? stored : await plainInput(stored);
    const isOpen = from === 'auto' && framing === 'auto' && !type;
    const isTextual = isText(input);
    const kind = isTextual && (isOpen || from === 'json') ? kindOfText(input) : undefined;
    const head = !isTextual && [0x93, 0x50].includes(input.peek(1)[0]!) ? input.peek(MAGIC_BYTES) : Buffer.alloc(0);
    if (isNpy(head)) yield tensorsInNpy(input, input === stored ? file : { name: file.name }, search);
    else if (isZip(head)) yield tensorsInNpz(input, search);
    else if (kind === 'json') yield* tensorsInJson(input, search);
    else if (kind === 'numbers') {
      if (!preferValues) notify?.(`read ${input.name} as printed values`);
      yield tensorsInValues(input, search);
    } else if (isTextual && isOpen && (preferValues || kind === 'strings' || dtype?.kind === 'string')) {
      yield await eitherReading(input, kind === 'strings', search);
    } else yield* tensorsInBytes(input, search);
  } finally {
    stored.close?.();
  }
}

/** Text that may be values or pasted bytes. The likelier reading is tried first, and the other only if that fails. */
async function eitherReading(input: Input, looksLikeValues: boolean, search: TensorSearch): Promise<FoundTensor[]> {
  const text = input.readAll();
  const again = (): Input => ({ ...inputOf(input.name, text), isString: input.isString === true });
  const isValuesFirst = search.preferValues || search.dtype?.kind === 'string';
  const asValues = (within: TensorSearch): TensorBatches => {
    if (!search.preferValues) within.notify?.(`read ${input.name} as printed values`);
    return [tensorsInValues(again(), within)];
  };
  const asBytes = (within: TensorSearch): TensorBatches => tensorsInBytes(again(), within);
  const failures = new Map<unknown, unknown>();
  for (const read of isValuesFirst ? [asValues, asBytes] : [asBytes, asValues]) {
    const notices: string[] = [];
    const tensors: FoundTensor[] = [];
    try {
      for await (const batch of read({ ...search, notify: (message) => notices.push(message) })) {
        for (const each of batch) tensors.push(each);
      }
    } catch (error) {
      if (!(error instanceof TfwireError)) throw error;
      failures.set(read, error);
      continue;
    }
    if (tensors.length === 0) continue;
    for (const message of notices) search.notify?.(message);
    return tensors;
  }
  const isMessageText = /^\s*(?:\w+\s*[:{]|\{)/.test(text.toString('utf8', 0, 256)) && !looksLikeValues;
  const failure = failures.get(isMessageText ? asBytes : asValues);
  if (failure) throw failure;
  return [];
}

/** Messages in any form. With a dtype and nothing else to say what they are, the bytes may be bare elements instead. */
async function* tensorsInBytes(input: Input, search: TensorSearch): AsyncGenerator<Iterable<FoundTensor>> {
  const { from, framing = 'auto', dtype, shape, name, type, notify } = search;
  const mayBeBare = dtype && dtype.byteSize > 0 && name === undefined && !type && /auto|none/.test(framing);
  if (!mayBeBare || (framing === 'auto' && detectLayout(input, 'auto').framing === 'tfrecord')) {
    yield* tensorsInMessages(input, search);
    return;
  }
  const whole = input.readAll();
  const again = (): Input => ({ ...inputOf(input.name, whole), isString: input.isString === true });
  const notices: string[] = [];
  const bytes = await bytesOf(again(), dtype, { from, notify: (message) => notices.push(message) });
  if (!bytes || isNpy(bytes) || isWholeTensorProto(bytes)) {
    yield* tensorsInMessages(again(), search);
    return;
  }
  for (const message of notices) notify?.(message);
  yield [
    found(
      '',
      within(input.name, () => bareElements(bytes, dtype, shape)),
      input.name,
    ),
  ];
}

/** Undefined for text format and JSON. */
async function bytesOf(input: Input, dtype: DType, options: TensorOptions): Promise<Buffer | undefined> {
  const fits = (bytes: Buffer) => bytes.length % dtype.byteSize === 0 || isWholeTensorProto(bytes);
  const content = openContent(input, { ...options, framing: 'none', raw: true, fits });
  if (content.kind !== 'bytes') return undefined;
  const parts: Buffer[] = [];
  for await (const records of content.batches) for (const { bytes } of records) parts.push(bytes);
  return parts.length === 1 ? parts[0] : Buffer.concat(parts);
}

/** Up to four bytes are a TensorProto too easily, by chance. */
function isWholeTensorProto(bytes: Buffer): boolean {
  return bytes.length > 4 && fitsType(builtInType('tensorflow.TensorProto'), bytes) && tensorIn(bytes) !== undefined;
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

// What a PATH argument stands for, and what TensorFlow's file names say about a file's type.
import { type Dirent, existsSync, readdirSync, statSync } from 'node:fs';
import { basename, join } from 'node:path';
import { onFile, TfwireError } from '../base/error.ts';
import type { MessageType } from '../schema/message-type.ts';
import { fileInput, type Input, standardInput } from './source.ts';

export interface PathContents {
  readonly kind: 'file' | 'checkpoint' | 'saved-model' | 'logs' | 'directory';
  /** In order of name: the file itself, a SavedModel's graph, the event files at any depth, or a directory's files. */
  readonly files: readonly string[];
  /** The prefix of each checkpoint: the path itself, a SavedModel's variables, or those directly in a directory. */
  readonly checkpoints: readonly string[];
}

const EVENT_FILE = /tfevents(?!.*\.(?:sagemaker-uploaded|crc)$)/;
const SAVED_MODEL = /^saved_model\.pb(?:txt)?$/;
const CHECKPOINT_PART = /\.(?:index|data-\d+-of-\d+)$/;

/** The first pattern that a name matches gives the types that such a file holds, the likeliest first. */
const TYPES_BY_NAME: readonly (readonly [RegExp, ...string[]])[] = [
  [/^tfdbg_events\./, 'tensorflow.DebugEvent'],
  [EVENT_FILE, 'tensorflow.Event'],
  [/saved_model\.pb/, 'tensorflow.SavedModel'],
  [/^fingerprint\.pb/, 'tensorflow.FingerprintDef'],
  [/^keras_metadata\.pb/, 'third_party.tensorflow.python.keras.protobuf.SavedMetadata'],
  [/\.xplane\.pb/, 'tensorflow.profiler.XSpace'],
  [/\.meta$/, 'tensorflow.MetaGraphDef'],
  [/^checkpoint$/, 'tensorflow.CheckpointState'],
  [/^tf_serving_warmup_requests/, 'tensorflow.serving.PredictionLog'],
  [/\.(?:protoset|desc)$/, 'google.protobuf.FileDescriptorSet'],
  [/(?:graph|frozen|model).*\.pb(?:txt)?$/i, 'tensorflow.GraphDef'],
];

/** The full names of the types that TensorFlow writes to files of this name. */
export function typesSuggestedBy(path: string): readonly string[] {
  const [, ...types] = TYPES_BY_NAME.find(([pattern]) => pattern.test(basename(path))) ?? [];
  return types;
}

/** Whether a file of this name holds TFRecords, which its bytes cannot tell when it has none. */
export function isNamedForRecords(path: string): boolean {
  return /tfevents|\.tfrec(?:ords?)?\b/.test(basename(path));
}

/** Whether `path` is `-`, a file, a directory or a checkpoint's prefix. */
export function isInputPath(path: string): boolean {
  return path === '-' || existsSync(path) || existsSync(`${path}.index`);
}

export function contentsOf(path: string): PathContents {
  if (!existsSync(path) && existsSync(`${path}.index`)) return { kind: 'checkpoint', files: [], checkpoints: [path] };
  if (!onFile('read', path, () => statSync(path)).isDirectory()) {
    const prefix = path.replace(CHECKPOINT_PART, '');
    return prefix !== path && isCheckpoint(prefix)
      ? { kind: 'checkpoint', files: [], checkpoints: [prefix] }
      : { kind: 'file', files: [path], checkpoints: [] };
  }
  const own = filesIn(path, 0);
  const graph = own.find((file) => SAVED_MODEL.test(basename(file)));
  if (graph) {
    const checkpoints = [join(path, 'variables', 'variables')].filter(isCheckpoint);
    return { kind: 'saved-model', files: [graph], checkpoints };
  }
  const checkpoints = own.flatMap((file) => (file.endsWith('.index') ? [file.slice(0, -6)] : [])).filter(isCheckpoint);
  const events = filesIn(path).filter((file) => EVENT_FILE.test(basename(file)));
  if (events.length > 0) return { kind: 'logs', files: events, checkpoints };
  const files = checkpoints.length > 0 ? own.filter((file) => !CHECKPOINT_PART.test(file)) : own;
  return { kind: 'directory', files, checkpoints };
}

/** An input for each file of messages at `paths`. In a directory, `type` picks the files that are named for it. */
export function inputsAt(paths: readonly string[], type?: MessageType): Input[] {
  if (paths.indexOf('-') !== paths.lastIndexOf('-')) {
    throw new TfwireError('usage', 'only one of the inputs can be standard input');
  }
  return paths.flatMap((path) => (path === '-' ? [standardInput()] : messageFilesAt(path, type).map(fileInput)));
}

function messageFilesAt(path: string, type: MessageType | undefined): readonly string[] {
  const { kind, files, checkpoints } = contentsOf(path);
  if (kind === 'file') return files;
  if (type && kind !== 'checkpoint') {
    const named = filesIn(path).filter((file) => typesSuggestedBy(file).includes(type.name));
    if (named.length > 0 && !(kind === 'saved-model' && named.includes(files[0]!))) return named;
  }
  if (checkpoints.length > 0 && (kind === 'checkpoint' || kind === 'directory'))
    return checkpoints.map((prefix) => `${prefix}.index`);
  if (files.length > 0) return files;
  throw new TfwireError('input', `the directory ${path} holds no files, and no event files below it`);
}

export function isCheckpointIndex(path: string): boolean {
  return path.endsWith('.index') && isCheckpoint(path.slice(0, -'.index'.length));
}

function isCheckpoint(prefix: string): boolean {
  const shard = `${basename(prefix)}.data-`;
  return existsSync(`${prefix}.index`) && entriesOf(join(prefix, '..')).some(({ name }) => name.startsWith(shard));
}

/** Leaves out hidden files. A link is followed to a file or a directory, but no directory is entered twice. */
function filesIn(directory: string, depth = Number.POSITIVE_INFINITY, entered = new Set<string>()): string[] {
  const { dev, ino } = onFile('read', directory, () => statSync(directory, { bigint: true }));
  if (entered.size === entered.add(`${dev}:${ino}`).size) return [];
  return entriesOf(directory).flatMap((entry) => {
    const path = join(directory, entry.name);
    const target = entry.isSymbolicLink() ? existsSync(path) && statSync(path) : entry;
    if (!target || entry.name.startsWith('.')) return [];
    if (target.isDirectory()) return depth > 0 ? filesIn(path, depth - 1, entered) : [];
    return target.isFile() ? [path] : [];
  });
}

/** Numbers in names count as numbers, so that step10 follows step9. */
function entriesOf(directory: string): Dirent[] {
  return onFile('read', directory, () => readdirSync(directory, { withFileTypes: true }))
    .map((entry) => ({ entry, key: entry.name.replace(/\d+/g, (digits) => digits.padStart(20, '0')) }))
    .sort((a, b) => (a.key < b.key ? -1 : 1))
    .map(({ entry }) => entry);
}

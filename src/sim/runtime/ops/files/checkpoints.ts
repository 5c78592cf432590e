import { randomUUID } from 'node:crypto';
import { existsSync, mkdirSync, readdirSync, renameSync, rmdirSync, rmSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { formatShape, sameShape } from '../../../../tensor/core/spec.ts';
import { byteLengthOf, type Tensor } from '../../../../tensor/core/tensor.ts';
import { indexPath } from '../../../../tensor/formats/checkpoint/bundle.ts';
import { Checkpoint } from '../../../../tensor/formats/checkpoint/read.ts';
import { resolveExtents, WHOLE_AXIS } from '../../../../tensor/formats/checkpoint/slices.ts';
import {
  type CheckpointFile,
  encodeCheckpoint,
  mergeCheckpoints,
  type SavedTensor,
} from '../../../../tensor/formats/checkpoint/write.ts';
import { invalid } from '../../errors.ts';
import { attr, cppName } from '../attrs.ts';
import { op, STATEFUL } from '../compute/kit/define.ts';
import { checkRank, textOf, textsOf } from '../compute/kit/values.ts';
import type { Op } from '../op.ts';
import { Storage, withFileErrors } from './storage.ts';

const NAMING_ARGS = 'prefix: string, tensor_names: string, shape_and_slices: string';

/** Reads `4 6 0,2:-`: the whole tensor's shape, then `start,length` or `-` for each axis. Empty means all of it. */
function parseSlice(text: string): SavedTensor['slice'] {
  if (text === '') return undefined;
  const words = text.split(' ');
  const parts = words.pop()!.split(':');
  const fullShape = words.map(Number);
  const extents = parts.map((part) => {
    const [start, length] = part.split(',').map(Number);
    return part === '-' ? WHOLE_AXIS : { start: start!, length: length! };
  });
  const isWellFormed =
    words.every((word) => /^\d+$/.test(word)) && parts.every((part) => /^(-|\d+,0*[1-9]\d*)$/.test(part));
  if (isWellFormed && resolveExtents(extents, fullShape)) return { fullShape, extents };
  throw invalid(`"${text}" is not a shape and a slice of it, such as "4 6 0,2:-"`);
}

/** The name and slice of each of `count` tensors. */
function namesAndSlices(names: Tensor, slices: Tensor, count: number): Omit<SavedTensor, 'tensor'>[] {
  const [nameList, sliceList] = [
    textsOf(checkRank(names, 'tensor_names', 1)),
    textsOf(checkRank(slices, 'shape_and_slices', 1)),
  ];
  if (nameList.length !== count || sliceList.length !== count) {
    throw invalid(`Got ${nameList.length} tensor names and ${sliceList.length} slices for ${count} tensors.`);
  }
  return nameList.map((name, at) => ({ name, slice: parseSlice(sliceList[at]!) }));
}

/** No reader sees a file half written. */
function writeWhole(storage: Storage, { path, bytes }: CheckpointFile): void {
  const target = storage.locate(path);
  const temporary = storage.locate(`${target}.tempstate${randomUUID()}`);
  mkdirSync(dirname(target), { recursive: true });
  try {
    writeFileSync(temporary, bytes, { flag: 'wx' });
    renameSync(temporary, target);
  } finally {
    rmSync(temporary, { force: true });
  }
}

function open(storage: Storage, prefix: string): Checkpoint {
  return new Checkpoint(prefix, (path) => storage.locate(path));
}

function merge(
  storage: Storage,
  prefixes: readonly string[],
  destination: string,
  deleteOldDirectories: boolean,
): void {
  const { moves, index } = mergeCheckpoints(
    destination,
    prefixes.map((prefix) => open(storage, prefix)),
  );
  // Every path is checked before any file moves.
  const located = moves.map(({ from, to }) => [storage.locate(from), storage.locate(to)] as const);
  const newIndex = storage.locate(index.path);
  const oldIndexes = prefixes.map((prefix) => storage.locate(indexPath(prefix))).filter((path) => path !== newIndex);
  mkdirSync(dirname(newIndex), { recursive: true });
  for (const [from, to] of located) renameSync(from, to);
  writeWhole(storage, index);
  for (const path of oldIndexes) rmSync(path, { force: true });
  if (!deleteOldDirectories) return;
  for (const directory of new Set(oldIndexes.map((path) => dirname(path)))) {
    if (!storage.isRoot(directory) && readdirSync(directory).length === 0) rmdirSync(directory);
  }
}

export const CHECKPOINT_OPS: Record<string, Op> = {
  SaveV2: op(
    'Writes tensors to a checkpoint below --storage',
    `${NAMING_ARGS}, tensors: dtypes ->`,
    { dtypes: attr.types(1) },
    ([prefix, names, slices, ...tensors], _, { env }) => {
      const storage = new Storage(env.storage);
      const path = textOf(prefix, 'prefix');
      storage.locate(indexPath(path));
      const saved = namesAndSlices(names, slices, tensors.length).map((entry, at) => ({
        ...entry,
        tensor: tensors[at]!,
      }));
      // A constant takes no room until it is written out.
      env.allowance.checkBytes(tensors.reduce((bytes, tensor) => bytes + byteLengthOf(tensor) - tensor.data.length, 0));
      withFileErrors(() => {
        for (const file of encodeCheckpoint(path, saved)) writeWhole(storage, file);
      });
      return [];
    },
    STATEFUL,
  ),

  RestoreV2: op(
    'Reads tensors from a checkpoint below --storage',
    `${NAMING_ARGS} -> tensors: dtypes`,
    { dtypes: attr.types(1) },
    ([prefix, names, slices], { dtypes }, { env }) =>
      withFileErrors(() => {
        const storage = new Storage(env.storage);
        const path = textOf(prefix, 'prefix');
        storage.locate(indexPath(path));
        const wanted = namesAndSlices(names, slices, dtypes.length);
        const checkpoint = open(storage, path);
        return wanted.map(({ name, slice }, at) => {
          const { dtype, shape } = checkpoint.spec(name);
          if (dtype !== dtypes[at]) {
            throw invalid(
              `tensor_name = ${name}; expected dtype ${cppName(dtypes[at]!)} does not equal original dtype ${cppName(dtype)}`,
            );
          }
          if (slice && !sameShape(slice.fullShape, shape)) {
            throw invalid(
              `tensor_name = ${name}; shape in shape_and_slice spec ${formatShape(slice.fullShape)} does not match the shape stored in checkpoint: ${formatShape(shape)}`,
            );
          }
          return checkpoint.read(name, slice?.extents);
        });
      }),
    STATEFUL,
  ),

  MergeV2Checkpoints: op(
    'Makes one checkpoint of the shards that several devices saved',
    'checkpoint_prefixes: string, destination_prefix: string ->',
    { delete_old_dirs: attr.bool(true), allow_missing_files: attr.bool(false) },
    ([prefixes, destination], { delete_old_dirs, allow_missing_files }, { env }) => {
      const storage = new Storage(env.storage);
      const target = textOf(destination, 'destination_prefix');
      storage.locate(indexPath(target));
      const wanted = textsOf(checkRank(prefixes, 'checkpoint_prefixes', 1));
      const found = wanted.filter((prefix) => existsSync(storage.locate(indexPath(prefix))));
      if (found.length === 0 || (found.length < wanted.length && !allow_missing_files)) {
        throw invalid(`Only ${found.length} of the ${wanted.length} checkpoints to merge into ${target} exist.`);
      }
      withFileErrors(() => merge(storage, found, target, delete_old_dirs));
      return [];
    },
    STATEFUL,
  ),
};

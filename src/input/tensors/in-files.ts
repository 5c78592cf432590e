// The tensors in files that hold nothing else: numpy's, and checkpoints.
import { closeSync, existsSync, openSync, readFileSync, readSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { onFile, TfwireError, within } from '../../base/error.ts';
import type { DType } from '../../tensor/core/dtype.ts';
import { fromContent, type Tensor } from '../../tensor/core/tensor.ts';
import type { Checkpoint } from '../../tensor/formats/checkpoint/read.ts';
import { decodeNpyArrays, plainNpyArray } from '../../tensor/formats/npy/npy-read.ts';
import { unpackNpz } from '../../tensor/formats/npy/npz.ts';
import { fileInput, type Input } from '../source.ts';
import { type FoundTensor, found, lazily, type TensorSearch } from './found.ts';
import { tupleName } from './in-json.ts';

/** How `outfeed drain --format npy` names its files. */
const DRAINED_NPY = /^worker(\d+)-device(\d+)-seq(\d+)(?:-(\d+))?\.npy$/;

const LARGE_FILE_BYTES = 4 * 2 ** 20;
/** Small enough to stay in the processor's cache. */
const PART_BYTES = 256 * 1024;

export interface NpyFile {
  /** An array has no name of its own. Among others it is given that of its file. */
  readonly name: string;
  /** Set if the input is a regular file, as it is stored. */
  readonly path?: string | undefined;
}

export function* tensorsInNpy(
  input: Input,
  { name: fileName, path }: NpyFile,
  search: TensorSearch,
): Generator<FoundTensor> {
  const [, worker, device, seq, index = 0] = DRAINED_NPY.exec(basename(input.name))?.map(Number) ?? [];
  const item = worker === undefined ? undefined : { worker, device: device!, seq: seq!, index: index || 0 };
  const name = item ? tupleName(item.index) : fileName;
  if (!search.wants(name)) return;
  try {
    const isLarge = path !== undefined && input.size! > LARGE_FILE_BYTES && !search.dtype;
    const array = isLarge && plainNpyArray(input.peek(PART_BYTES), input.size!);
    if (array) {
      const read = () => [...decodeNpyArrays(fileInput(path!).readAll())][0]!;
      const parts = () => partsOfFile(path!, array.dataOffset, array.dtype);
      yield lazily({ name, spec: array, place: input.name, item, parts }, () => within(input.name, read));
      return;
    }
    for (const tensor of decodeNpyArrays(input.readAll(), search.dtype))
      yield found(name, tensor, input.name, { item });
  } catch (error) {
    throw error instanceof TfwireError && error.kind === 'input' ? error.at(input.name) : error;
  }
}

function* partsOfFile(path: string, start: number, dtype: DType): Generator<Tensor> {
  const fd = onFile('read', path, () => openSync(path, 'r'));
  const buffer = Buffer.allocUnsafeSlow(PART_BYTES);
  try {
    for (let position = start; ; ) {
      const length = onFile('read', path, () => readSync(fd, buffer, 0, PART_BYTES, position));
      const count = Math.floor(length / dtype.byteSize);
      if (count === 0) return;
      position += count * dtype.byteSize;
      yield fromContent(dtype, [count], buffer.subarray(0, count * dtype.byteSize));
    }
  } finally {
    closeSync(fd);
  }
}

export function* tensorsInNpz(input: Input, search: TensorSearch): Generator<FoundTensor> {
  const archive = input.readAll();
  for (const [name, file] of within(input.name, () => unpackNpz(archive, search.wants))) {
    const tensors = within(`${input.name}: ${name}`, () => [...decodeNpyArrays(file, search.dtype)]);
    for (const tensor of tensors) yield found(name, tensor, input.name);
  }
}

export function* tensorsInCheckpoint(checkpoint: Checkpoint, search: TensorSearch): Generator<FoundTensor> {
  for (const name of checkpoint.names()) {
    if (!search.wants(name)) continue;
    yield lazily({ name, spec: checkpoint.spec(name), place: checkpoint.prefix }, () => checkpoint.read(name));
  }
}

/** Of the checkpoints in one directory, the one that its `checkpoint` file names, or else the last by name. */
export function latestCheckpoint(prefixes: readonly string[]): string | undefined {
  if (prefixes.length < 2) return prefixes[0];
  const path = join(dirname(prefixes[0]!), 'checkpoint');
  const state = existsSync(path) ? onFile('read', path, () => readFileSync(path, 'utf8')) : '';
  const named = /^model_checkpoint_path: *"(?:.*[/\\])?(.*)"/m.exec(state)?.[1];
  return prefixes.find((prefix) => basename(prefix) === named) ?? prefixes.at(-1);
}

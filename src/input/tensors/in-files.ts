// The tensors in files that hold nothing else: numpy's, checkpoints, and bare elements.
import { existsSync, readFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { onFile, TfwireError, within } from '../../base/error.ts';
import { plural } from '../../base/text.ts';
import type { DType } from '../../tensor/core/dtype.ts';
import { fromContent, type Tensor } from '../../tensor/core/tensor.ts';
import type { Checkpoint } from '../../tensor/formats/checkpoint/read.ts';
import { decodeNpyArrays, npzMembers } from '../../tensor/formats/npy/npy-read.ts';
import type { Input } from '../source.ts';
import { type FoundTensor, found, type TensorSearch } from './found.ts';
import { tupleName } from './in-text.ts';

/** How `outfeed drain --format npy` names its files. */
const DRAINED_NPY = /^worker(\d+)-device(\d+)-seq(\d+)(?:-(\d+))?\.npy$/;

/** An array has no name of its own. Among others in a directory it is given that of its file. */
export function* tensorsInNpy(input: Input, fileName: string, search: TensorSearch): Generator<FoundTensor> {
  const [, worker, device, seq, index = 0] = DRAINED_NPY.exec(basename(input.name))?.map(Number) ?? [];
  const item = worker === undefined ? undefined : { worker, device: device!, seq: seq!, index: index || 0 };
  const name = item ? tupleName(item.index) : fileName;
  if (!search.wants(name)) return;
  try {
    for (const tensor of decodeNpyArrays(input.readAll(), search.dtype))
      yield found(name, tensor, input.name, { item });
  } catch (error) {
    throw error instanceof TfwireError && error.kind === 'input' ? error.at(input.name) : error;
  }
}

export function* tensorsInNpz(input: Input, search: TensorSearch): Generator<FoundTensor> {
  const archive = input.readAll();
  for (const [name, extract] of within(input.name, () => npzMembers(archive))) {
    if (!search.wants(name)) continue;
    const tensors = within(`${input.name}: ${name}`, () => [...decodeNpyArrays(extract(), search.dtype)]);
    for (const tensor of tensors) yield found(name, tensor, input.name);
  }
}

export function* tensorsInCheckpoint(checkpoint: Checkpoint, search: TensorSearch): Generator<FoundTensor> {
  for (const name of checkpoint.names()) {
    if (!search.wants(name)) continue;
    let tensor: Tensor | undefined;
    yield {
      name,
      spec: checkpoint.spec(name),
      place: checkpoint.prefix,
      get tensor() {
        tensor ??= checkpoint.read(name);
        return tensor;
      },
    };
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

/** Little-endian elements with nothing around them, as `--format raw` writes them. Without a shape they are a vector. */
export function bareElements(bytes: Uint8Array, dtype: DType, shape: readonly number[] | undefined): Tensor {
  if (!shape && bytes.length % dtype.byteSize !== 0) {
    const sizes = `${plural(bytes.length, 'byte')} are not a whole number of ${dtype.name} elements`;
    throw new TfwireError('input', `${sizes}, which take ${dtype.byteSize} each`);
  }
  return fromContent(dtype, shape ?? [bytes.length / dtype.byteSize], bytes);
}

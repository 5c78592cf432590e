// Makes the files of a checkpoint. Putting them on disk is left to the caller, who knows where it may write.
import type { Init } from '../../../schema/codec.ts';
import type { BundleEntryProto } from '../../../schema/generated/messages.ts';
import { formatShape, sameShape, sameSpec } from '../../core/spec.ts';
import type { Tensor, TensorSpec } from '../../core/tensor.ts';
import { shapeToProto } from '../tensor-proto/tensor-proto.ts';
import { CheckpointError, encodeIndex, encodeStored, indexPath, keyOf, nameOf, shardPath } from './bundle.ts';
import type { Checkpoint } from './read.ts';
import { type Extent, resolveExtents, SLICE_KEY_PREFIX, shapeOf, sliceKey } from './slices.ts';

type Entry = Init<BundleEntryProto>;

export interface SavedTensor {
  readonly name: string;
  readonly tensor: Tensor;
  /** Set when `tensor` is a part of a larger one. */
  readonly slice?: { readonly fullShape: readonly number[]; readonly extents: readonly Extent[] } | undefined;
}

export interface CheckpointFile {
  readonly path: string;
  readonly bytes: Uint8Array;
}

/** The files of a checkpoint of one shard, as SaveV2 writes them. The index comes last, since it marks one as whole. */
export function encodeCheckpoint(prefix: string, tensors: readonly SavedTensor[]): CheckpointFile[] {
  const index = new IndexBuilder();
  let offset = 0;
  const stored = tensors.map(({ name, tensor, slice }) => {
    if (name === '') throw invalid('a tensor in a checkpoint needs a name');
    const { bytes, checksum } = encodeStored(tensor);
    const entry = { ...specToEntry(tensor), offset, size: bytes.length, crc32c: checksum };
    offset += bytes.length;
    const extents = slice && resolveExtents(slice.extents, slice.fullShape);
    if (slice && !(extents && sameShape(shapeOf(extents), tensor.shape))) {
      throw invalid(`${name}, ${formatShape(tensor.shape)}, is not the given slice of ${formatShape(slice.fullShape)}`);
    }
    if (!slice || sameShape(tensor.shape, slice.fullShape)) index.add(keyOf(name), entry);
    else {
      const extent = slice.extents.map((one) => (one.length === -1 ? {} : one));
      index.addSlices(name, { dtype: tensor.dtype, shape: slice.fullShape }, [{ extent }]);
      index.add(sliceKey(keyOf(name), slice.extents), entry);
    }
    return bytes;
  });
  return [
    { path: shardPath(prefix, 0, 1), bytes: Buffer.concat(stored) },
    { path: indexPath(prefix), bytes: encodeIndex({ shardCount: 1, entries: index.entries }) },
  ];
}

/**
 * What MergeV2Checkpoints does: rename each shard of the parts as `moves` says, write `index`, and delete the indexes
 * of the parts. No tensor is read.
 */
export function mergeCheckpoints(
  prefix: string,
  parts: readonly Checkpoint[],
): { moves: { from: string; to: string }[]; index: CheckpointFile } {
  const index = new IndexBuilder();
  const shards = new Map<string, number>();
  for (const part of parts) {
    const { entries, shardCount } = part.index;
    const renumber = (shard: number): number => {
      const path = shardPath(part.prefix, shard, shardCount);
      if (!shards.has(path)) shards.set(path, shards.size);
      return shards.get(path)!;
    };
    // A part with no tensors still has a shard, which must not be left behind.
    renumber(0);
    for (const [key, entry] of entries) {
      if (entry.slices.length > 0) index.addSlices(nameOf(key), part.spec(nameOf(key)), entry.slices);
      else {
        const { dtype, shape, offset, size, crc32c } = entry;
        index.add(key, { dtype, shape, offset, size, crc32c, shardId: renumber(entry.shardId) });
      }
    }
  }
  return {
    moves: Array.from(shards, ([from, shard]) => ({ from, to: shardPath(prefix, shard, shards.size) })),
    index: { path: indexPath(prefix), bytes: encodeIndex({ shardCount: shards.size, entries: index.entries }) },
  };
}

class IndexBuilder {
  readonly entries = new Map<string, Entry>();
  private readonly partitioned = new Map<
    string,
    { spec: TensorSpec; slices: NonNullable<Entry['slices']>[number][] }
  >();

  add(key: string, entry: Entry): void {
    if (this.entries.has(key)) {
      throw invalid(`${key.startsWith(SLICE_KEY_PREFIX) ? 'a slice' : nameOf(key)} is in the checkpoint twice`);
    }
    this.entries.set(key, entry);
  }

  /** The entry under a partitioned variable's own name has no bytes, and lists its slices. */
  addSlices(name: string, spec: TensorSpec, slices: NonNullable<Entry['slices']>): void {
    let variable = this.partitioned.get(name);
    if (!variable) {
      variable = { spec, slices: [] };
      this.partitioned.set(name, variable);
      this.add(keyOf(name), { ...specToEntry(spec), slices: variable.slices });
    }
    if (!sameSpec(variable.spec, spec)) throw invalid(`the slices of ${name} differ in their dtype or full shape`);
    for (const slice of slices) variable.slices.push(slice);
  }
}

function specToEntry({ dtype, shape }: TensorSpec): Entry {
  return { dtype: dtype.id, shape: shapeToProto(shape) };
}

function invalid(message: string): CheckpointError {
  return new CheckpointError('INVALID_ARGUMENT', message);
}

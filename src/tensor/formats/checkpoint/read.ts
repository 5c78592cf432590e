import { closeSync, fstatSync, openSync, readFileSync, readSync } from 'node:fs';
import { fileError, systemCode, TfwireError } from '../../../base/error.ts';
import { didYouMean } from '../../../base/suggest.ts';
import { formatCount, plural } from '../../../base/text.ts';
import type { BundleEntryProto } from '../../../schema/generated/messages.ts';
import { formatShape, formatSpec, sameShape, sameSpec } from '../../core/spec.ts';
import { checkExpandable, elementCount, type Tensor, type TensorSpec } from '../../core/tensor.ts';
import { shapeFromProto, usableDType } from '../tensor-proto/tensor-proto.ts';
import {
  asDamage,
  type BundleIndex,
  CheckpointError,
  decodeIndex,
  decodeStored,
  extentsOf,
  indexPath,
  keyOf,
  nameOf,
  shardPath,
} from './bundle.ts';
import {
  assemble,
  type Extent,
  overlapOf,
  resolveExtents,
  SLICE_KEY_PREFIX,
  type StoredSlice,
  shapeOf,
  sliceKey,
  WHOLE_AXIS,
} from './slices.ts';

/** An open checkpoint. Opening reads just the index, and `read` just the bytes of the tensor that is asked for. */
export class Checkpoint {
  readonly index: BundleIndex;

  /** Each file's path goes through `locate`, which may refuse it, before the file is opened. */
  constructor(
    readonly prefix: string,
    private readonly locate: (path: string) => string = (path) => path,
  ) {
    const path = indexPath(prefix);
    const file = withFile(locate(path), (fd) => readFileSync(fd));
    this.index = asDamage(path, () => decodeIndex(file));
  }

  /** In sorted order. A partitioned variable is named once. */
  names(): string[] {
    return [...this.index.entries.keys()].filter((key) => !key.startsWith(SLICE_KEY_PREFIX)).map(nameOf);
  }

  /** Of the whole tensor, however it is partitioned. */
  spec(name: string): TensorSpec {
    const entry = this.entry(name);
    return asDamage(`${indexPath(this.prefix)}: ${name}`, () => specOf(entry));
  }

  /** The whole tensor, or the given part of it, with its checksums verified. */
  read(name: string, extents?: readonly Extent[]): Tensor {
    const { dtype, shape } = this.spec(name);
    const wanted = resolveExtents(extents ?? shape.map(() => WHOLE_AXIS), shape);
    if (!wanted) throw new CheckpointError('INVALID_ARGUMENT', `the slice is outside ${name}, ${formatShape(shape)}`);
    const slices = this.slicesOf(name);
    if (slices.length === 1 && sameShape(shapeOf(wanted), shape) && sameShape(shapeOf(slices[0]!.extents), shape)) {
      return slices[0]!.read();
    }
    const covered = slices.reduce((sum, slice) => sum + elementCount(shapeOf(overlapOf(wanted, slice.extents))), 0);
    if (covered !== elementCount(shapeOf(wanted))) {
      const share = `${formatCount(covered)} of the ${plural(elementCount(shapeOf(wanted)), 'element')} wanted`;
      throw new CheckpointError('INVALID_ARGUMENT', `the slices of ${name} in ${this.prefix} hold ${share}`);
    }
    return assemble(dtype, wanted, slices);
  }

  private entry(name: string): BundleEntryProto {
    const entry = this.index.entries.get(keyOf(name));
    if (entry) return entry;
    throw new CheckpointError('NOT_FOUND', `Key ${name} not found in checkpoint`, {
      hint: didYouMean(name, this.names()),
    });
  }

  /** A tensor that was saved whole is its own one slice. */
  private slicesOf(name: string): StoredSlice[] {
    const whole = this.entry(name);
    const { dtype, shape } = this.spec(name);
    if (whole.slices.length === 0) {
      return [{ extents: shape.map((length) => ({ start: 0, length })), read: () => this.readEntry(name, whole) }];
    }
    return whole.slices.map((slice) =>
      asDamage(indexPath(this.prefix), () => {
        const entry = this.index.entries.get(sliceKey(keyOf(name), extentsOf(slice)));
        const extents = resolveExtents(extentsOf(slice), shape);
        if (!entry || !extents || !sameSpec(specOf(entry), { dtype, shape: shapeOf(extents) })) {
          throw new TfwireError(
            'input',
            `a slice of ${name} is missing, or does not fit ${formatSpec({ dtype, shape })}`,
          );
        }
        return { extents, read: () => this.readEntry(name, entry) };
      }),
    );
  }

  private readEntry(name: string, entry: BundleEntryProto): Tensor {
    const path = shardPath(this.prefix, entry.shardId, this.index.shardCount);
    const [spec, offset, size] = [specOf(entry), entry.offset.toNumber(), entry.size.toNumber()];
    checkExpandable(spec, size);
    const bytes = withFile(this.locate(path), (fd) => readRange(fd, offset, size));
    return asDamage(`${path}: ${name}`, () => {
      if (!bytes)
        throw new TfwireError('input', 'it lies past the end of the file', { hint: 'the file was cut short' });
      return decodeStored(spec, bytes, entry.crc32c);
    });
  }
}

function specOf(entry: BundleEntryProto): TensorSpec {
  return { dtype: usableDType(entry.dtype), shape: shapeFromProto(entry.shape) };
}

function withFile<T>(path: string, use: (fd: number) => T): T {
  let fd: number | undefined;
  try {
    fd = openSync(path, 'r');
    return use(fd);
  } catch (cause) {
    const error = fileError('read', path, cause);
    throw systemCode(cause) === 'ENOENT' ? new CheckpointError('NOT_FOUND', error.message, { cause }) : error;
  } finally {
    if (fd !== undefined) closeSync(fd);
  }
}

/** Undefined if the file does not reach that far. */
function readRange(fd: number, offset: number, size: number): Buffer | undefined {
  if (offset < 0 || size < 0 || offset + size > fstatSync(fd).size) return undefined;
  const bytes = Buffer.allocUnsafeSlow(size);
  for (let done = 0; done < size; ) {
    const length = readSync(fd, bytes, done, size - done, offset + done);
    if (length === 0) return undefined;
    done += length;
  }
  return bytes;
}

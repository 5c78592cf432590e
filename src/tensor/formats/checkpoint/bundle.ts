// A checkpoint is a tensor bundle: PREFIX.index says where each tensor lies in the shards PREFIX.data-*.
// This file has what its reader and its writer share: the index, and the bytes of one tensor in a shard.
import { maskedCrc32c } from '../../../base/crc32c.ts';
import { Cursor } from '../../../base/cursor.ts';
import { type ErrorDetails, messageOf, TfwireError } from '../../../base/error.ts';
import { codec, type Init } from '../../../schema/codec.ts';
import type { BundleEntryProto } from '../../../schema/generated/messages.ts';
import { lengthAt } from '../../core/string-content.ts';
import type { Tensor, TensorSpec } from '../../core/tensor.ts';
import { contentOf, elementCount, fromContent, fromStrings } from '../../core/tensor.ts';
import { type Extent, WHOLE_AXIS } from './slices.ts';
import { decodeTable, encodeTable, type TableEntry } from './table.ts';

const HEADER = codec('tensorflow.BundleHeaderProto');
const ENTRY = codec('tensorflow.BundleEntryProto');

const VERSION = 1;
const LITTLE_ENDIAN = 0;
const CHECKSUM_BYTES = 4;
/** The format before tensor bundles is a table too. Its header opens with a message in field 1, not a number. */
const V1_HEADER_TAG = 0x0a;

/** `status` is the one that TensorFlow gives for the same failure. */
export class CheckpointError extends TfwireError {
  constructor(
    readonly status: 'NOT_FOUND' | 'DATA_LOSS' | 'INVALID_ARGUMENT' | 'UNIMPLEMENTED',
    message: string,
    details?: ErrorDetails,
  ) {
    super('input', message, details);
  }
}

export function indexPath(prefix: string): string {
  return `${prefix}.index`;
}

export function shardPath(prefix: string, shard: number, shardCount: number): string {
  return `${prefix}.data-${String(shard).padStart(5, '0')}-of-${String(shardCount).padStart(5, '0')}`;
}

/** A tensor's name as a key of the table. */
export function keyOf(name: string): string {
  return Buffer.from(name).toString('latin1');
}

export function nameOf(key: string): string {
  return Buffer.from(key, 'latin1').toString();
}

export interface BundleIndex<Entry = BundleEntryProto> {
  readonly shardCount: number;
  readonly entries: ReadonlyMap<string, Entry>;
}

export function decodeIndex(file: Buffer): BundleIndex {
  const [header, ...rest] = decodeTable(file);
  if (header?.[0] !== '') throw new TfwireError('input', 'it has no header');
  if (header[1][0] === V1_HEADER_TAG) {
    throw new CheckpointError('UNIMPLEMENTED', 'it is a checkpoint in the format of TensorFlow 0.11 and earlier', {
      hint: 'restore it with tf.compat.v1.train.Saver, and save it again',
    });
  }
  const { numShards, endianness, version } = HEADER.decode(header[1]);
  if (endianness !== LITTLE_ENDIAN)
    throw new CheckpointError('UNIMPLEMENTED', 'it was written on a big-endian machine');
  if (version && version.minConsumer > VERSION) {
    throw new CheckpointError('UNIMPLEMENTED', `it needs a reader of bundle version ${version.minConsumer}`);
  }
  return { shardCount: numShards, entries: new Map(rest.map(([key, value]) => [key, ENTRY.decode(value)])) };
}

export function encodeIndex({ shardCount, entries }: BundleIndex<Init<BundleEntryProto>>): Uint8Array {
  const header: TableEntry = ['', HEADER.encode({ numShards: shardCount, version: { producer: VERSION } })];
  return encodeTable([header, ...Array.from(entries, ([key, entry]): TableEntry => [key, ENTRY.encode(entry)])]);
}

export function extentsOf({ extent }: BundleEntryProto['slices'][number]): Extent[] {
  return extent.map(({ start, length, hasLength }) =>
    hasLength && length ? { start: start.toNumber(), length: length.toNumber() } : WHOLE_AXIS,
  );
}

/** Runs `work`, and reports any other failure than a CheckpointError as damage at `place`. */
export function asDamage<T>(place: string, work: () => T): T {
  try {
    return work();
  } catch (cause) {
    if (cause instanceof TfwireError && cause.kind === 'io') throw cause;
    const status = cause instanceof CheckpointError ? cause.status : 'DATA_LOSS';
    const hint = cause instanceof TfwireError ? cause.hint : undefined;
    throw new CheckpointError(status, `${place}: ${messageOf(cause)}`, { cause, hint });
  }
}

/**
 * A tensor's bytes in a shard, and their checksum. Numbers are stored as they are. Strings are their lengths as varints,
 * a checksum of the lengths, and their bytes. The checksums count each length as four bytes, not as its varint.
 */
export function encodeStored(tensor: Tensor): { bytes: Uint8Array; checksum: number } {
  if (tensor.dtype.message) {
    throw new CheckpointError('UNIMPLEMENTED', `a ${tensor.dtype.name} tensor cannot be saved in a checkpoint`);
  }
  const content = contentOf(tensor);
  if (!tensor.ends) return { bytes: content, checksum: checksumOf(content) };
  const { data, ends } = fromContent(tensor.dtype, tensor.shape, content);
  const lengths = Uint32Array.from(ends!, (_, index) => lengthAt(ends!, index));
  const fixed = new Uint8Array(lengths.buffer);
  const rest = Buffer.concat([uint32Bytes(checksumOf(fixed)), data]);
  const bytes = Buffer.concat([content.subarray(0, content.length - data.length), rest]);
  return { bytes, checksum: checksumOf(Buffer.concat([fixed, rest])) };
}

export function decodeStored(spec: TensorSpec, bytes: Uint8Array, checksum: number): Tensor {
  const { dtype, shape } = spec;
  if (dtype.kind === 'variant') return decodeVariants(spec, bytes, checksum);
  if (dtype.byteSize > 0) {
    verify(bytes, checksum);
    return fromContent(dtype, shape, bytes);
  }
  const cursor = new Cursor(bytes);
  const lengths = Uint32Array.from({ length: countWithin(spec, bytes) }, () => cursor.varint());
  const rest = bytes.subarray(cursor.pos);
  verify(Buffer.concat([new Uint8Array(lengths.buffer), rest]), checksum);
  return fromContent(dtype, shape, Buffer.concat([bytes.subarray(0, cursor.pos), rest.subarray(CHECKSUM_BYTES)]));
}

/** Each variant is a varint length, a message and a checksum. The entry's checksum counts a length as eight bytes. */
function decodeVariants(spec: TensorSpec, bytes: Uint8Array, checksum: number): Tensor {
  const cursor = new Cursor(bytes);
  const checked: Uint8Array[] = [];
  const messages = Array.from({ length: countWithin(spec, bytes) }, () => {
    const length = cursor.varint() >>> 0;
    const start = cursor.pos;
    cursor.pos += length + CHECKSUM_BYTES;
    checked.push(uint32Bytes(length), uint32Bytes(0), bytes.subarray(start, cursor.pos));
    return bytes.subarray(start, start + length);
  });
  verify(Buffer.concat(checked), checksum);
  return fromStrings(spec.shape, messages, spec.dtype);
}

/** Every element takes a byte at least, which bounds what a damaged shape can make us allocate. */
function countWithin({ shape }: TensorSpec, bytes: Uint8Array): number {
  if (elementCount(shape) > bytes.length) throw new TfwireError('input', 'it has fewer bytes than elements');
  return elementCount(shape);
}

function verify(bytes: Uint8Array, checksum: number): void {
  if (checksumOf(bytes) === checksum) return;
  throw new TfwireError('input', 'its bytes do not match their checksum', {
    hint: 'the file is damaged, or belongs to another checkpoint than the index does',
  });
}

function checksumOf(bytes: Uint8Array): number {
  return maskedCrc32c(bytes, 0, bytes.length);
}

function uint32Bytes(value: number): Uint8Array {
  return new Uint8Array(Uint32Array.of(value).buffer);
}

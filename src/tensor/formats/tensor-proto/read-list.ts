// One list of a serialized TensorProto, read with no object for each entry.
import { type Cursor, MAX_VARINT_BYTES, Wire } from '../../../base/cursor.ts';
import { forEachField } from '../../../base/each-field.ts';
import { builtInFacts } from '../../../schema/built-in-facts.ts';
import type { Facts } from '../../../schema/facts.ts';
import { checkExpandable, elementCount, fromStrings, type Tensor, type TensorSpec } from '../../core/tensor.ts';
import { fromEntries } from './value-list.ts';

const WIRE_TYPES: Readonly<Record<string, Wire>> = { float: Wire.Fixed32, double: Wire.Fixed64, bytes: Wire.Length };

/** Visits each stretch of a list: one entry, or several that are packed. */
type Stretches = (visit: (start: number, end: number) => void) => void;

/** The tensor whose elements are in the list for its dtype. */
export function readList(cursor: Cursor, spec: TensorSpec): Tensor {
  const { bytes } = cursor;
  const { fields } = builtInFacts('tensorflow.TensorProto') as Extract<Facts, { kind: 'message' }>;
  const list = fields.find(({ jsonName }) => jsonName === spec.dtype.list)!;
  const wire = WIRE_TYPES[list.type] ?? Wire.Varint;
  const stretches: Stretches = (visit) =>
    forEachField(cursor, 0, bytes.length, (tag, start, end) => {
      if (tag >>> 3 === list.number && ((tag & 7) === wire || (tag & 7) === Wire.Length)) visit(start, end);
    });
  if (wire === Wire.Varint) return readVarints(cursor, stretches, spec);
  if (wire !== Wire.Length) return readFloats(bytes, stretches, spec);
  if (list.repeated) return readStrings(bytes, stretches, spec);
  let last = bytes.subarray(0, 0);
  stretches((start, end) => (last = bytes.subarray(start, end)));
  return fromEntries(spec.dtype, spec.shape, last);
}

/** These are laid out as elements are, so a list that is packed in one piece is not even copied. */
function readFloats(bytes: Uint8Array, stretches: Stretches, { dtype, shape }: TensorSpec): Tensor {
  let [first, total, count] = [0, 0, 0];
  stretches((start, end) => {
    if ((end - start) % dtype.storage.BYTES_PER_ELEMENT !== 0) throw new RangeError('a list ends inside a number');
    if (count++ === 0) first = start;
    total += end - start;
  });
  // The two parts of a complex number may fall in different stretches.
  const length = Math.min(elementCount(shape), Math.floor(total / dtype.byteSize)) * dtype.byteSize;
  if (length === 0) return fromEntries(dtype, shape, []);
  const data = count === 1 ? bytes.subarray(first, first + length) : join(bytes, stretches, length);
  return { dtype, shape, data, ends: undefined };
}

function readStrings(bytes: Uint8Array, stretches: Stretches, { dtype, shape }: TensorSpec): Tensor {
  let count = 0;
  stretches(() => count++);
  const ends = new Uint32Array(Math.min(count, elementCount(shape)));
  if (ends.length === 0) return fromStrings(shape, []);
  let [index, length] = [0, 0];
  stretches((start, end) => {
    if (index === ends.length) return;
    length += end - start;
    ends[index++] = length;
  });
  return { dtype, shape, data: join(bytes, stretches, length), ends };
}

/** Below this, a loop copies sooner than a view can be made. */
const SHORT_STRETCH = 64;

/** The first `length` bytes of the stretches, end to end. */
function join(bytes: Uint8Array, stretches: Stretches, length: number): Uint8Array {
  const data = Buffer.allocUnsafe(length);
  let filled = 0;
  stretches((start, end) => {
    const size = Math.min(end - start, length - filled);
    if (size >= SHORT_STRETCH) data.set(bytes.subarray(start, start + size), filled);
    else for (let at = 0; at < size; at++) data[filled + at] = bytes[start + at]!;
    filled += size;
  });
  return data;
}

function readVarints(cursor: Cursor, stretches: Stretches, spec: TensorSpec): Tensor {
  const { bytes } = cursor;
  const { dtype, shape } = spec;
  let count = 0;
  stretches((start, end) => {
    if (start < end && bytes[end - 1]! >= 0x80) throw new RangeError('a list ends inside a number');
    count += countVarints(bytes, start, end);
  });
  count = Math.min(count, elementCount(shape));
  checkExpandable(spec, count * dtype.byteSize);

  const lanes = dtype.byteSize === 8 ? 2 : 1;
  const words = new (lanes === 2 ? Int32Array : dtype.storage)(lanes * count) as Int32Array;
  let filled = 0;
  stretches((start, end) => {
    cursor.pos = start;
    filled = fill(words, filled, lanes, cursor, end, dtype.kind === 'bool');
  });
  return fromEntries(dtype, shape, lanes === 2 ? new BigInt64Array(words.buffer) : words);
}

function countVarints(bytes: Uint8Array, start: number, end: number): number {
  let continued = 0;
  for (let at = start; at < end; at++) continued += bytes[at]! >> 7;
  return end - start - continued;
}

/** Reads up to `end` into `words`, which keeps the low bits of each number, and returns how far they are filled. */
function fill(words: Int32Array, from: number, lanes: number, cursor: Cursor, end: number, isBool: boolean): number {
  let at = from;
  for (; at < words.length && cursor.pos < end; at += lanes) {
    const start = cursor.pos;
    const low = cursor.varint();
    if (cursor.pos - start > MAX_VARINT_BYTES) throw new RangeError('a number runs on past 10 bytes');
    words[at] = isBool ? Number((low | cursor.high) !== 0) : low;
    if (lanes === 2) words[at + 1] = cursor.high;
  }
  return at;
}

// The typed lists of a TensorProto (float_val, int_val and so on), which hold its elements when tensor_content does not.
import { Cursor, countVarints, MAX_VARINT_BYTES, Wire } from '../../../base/cursor.ts';
import { checkedFieldAt } from '../../../base/each-field.ts';
import { type DType, dtypeByName, type ValueList } from '../../core/dtype.ts';
import { fromElements, storedElements } from '../../core/elements.ts';
import { checkMessages } from '../../core/fit.ts';
import type { Tensor, TensorSpec } from '../../core/tensor.ts';
import { checkExpandable, elementCount, fromStrings, storedCount, stringsOf } from '../../core/tensor.ts';

/** Each list's field number, and the wire type of an entry that is not packed. */
const LISTS: Readonly<Record<ValueList, { readonly number: number; readonly wire: Wire }>> = {
  floatVal: { number: 5, wire: Wire.Fixed32 },
  doubleVal: { number: 6, wire: Wire.Fixed64 },
  intVal: { number: 7, wire: Wire.Varint },
  stringVal: { number: 8, wire: Wire.Length },
  scomplexVal: { number: 9, wire: Wire.Fixed32 },
  int64Val: { number: 10, wire: Wire.Varint },
  boolVal: { number: 11, wire: Wire.Varint },
  dcomplexVal: { number: 12, wire: Wire.Fixed64 },
  halfVal: { number: 13, wire: Wire.Varint },
  resourceHandleVal: { number: 14, wire: Wire.Length },
  variantVal: { number: 15, wire: Wire.Length },
  uint32Val: { number: 16, wire: Wire.Varint },
  uint64Val: { number: 17, wire: Wire.Varint },
  float8Val: { number: 18, wire: Wire.Length },
};

/** Steps through the stretches of a list: each is one entry, or several that are packed. */
class Stretches {
  start = 0;
  end: number;

  constructor(
    private readonly cursor: Cursor,
    private readonly from: number,
    private readonly tag: number,
  ) {
    this.end = from;
  }

  /** Moves to the next stretch. Past the last it returns false, and is ready to go through them again. */
  next(): boolean {
    const { cursor } = this;
    const { length } = cursor.bytes;
    while (this.end < length) {
      const tag = checkedFieldAt(cursor, this.end, length);
      this.start = cursor.start;
      this.end = cursor.end;
      if (tag === this.tag || tag === ((this.tag & ~7) | Wire.Length)) return true;
    }
    this.end = this.from;
    return false;
  }
}

/** Hears how many values a list has, which need not be how many the shape takes. */
export type OnListLength = (length: number) => void;

/** The tensor whose elements are in the list for its dtype, among the fields from `from` on. */
export function readList(cursor: Cursor, from: number, spec: TensorSpec, onLength?: OnListLength): Tensor {
  const { bytes } = cursor;
  const { number, wire } = LISTS[spec.dtype.list];
  const stretches = new Stretches(cursor, from, (number << 3) | wire);
  if (wire === Wire.Varint) return readVarints(cursor, stretches, spec, onLength);
  if (wire !== Wire.Length) return readFloats(cursor, stretches, spec, onLength);
  if (spec.dtype.byteSize === 0) return checkMessages(readStrings(cursor, stretches, spec, onLength));
  // float8_val is one bytes field, so the last counts.
  let last = bytes.subarray(0, 0);
  while (stretches.next()) last = bytes.subarray(stretches.start, stretches.end);
  onLength?.(last.length);
  return fromEntries(spec.dtype, spec.shape, last);
}

/** The stored elements, as the entries of their list. */
export function toValueList(tensor: Tensor): ArrayLike<unknown> {
  switch (tensor.dtype.list) {
    case 'stringVal':
      return stringsOf({ ...tensor, shape: [storedCount(tensor)] });
    case 'int64Val':
    case 'uint64Val':
      return Array.from<number | bigint, string>(storedElements(tensor), String);
    case 'halfVal':
      return storedElements({ ...tensor, dtype: dtypeByName('uint16') });
    case 'float8Val':
      return tensor.data;
    default:
      return storedElements(tensor);
  }
}

/** The entries of half_val and float8_val are bit patterns, not values. */
function fromEntries(dtype: DType, shape: readonly number[], entries: ArrayLike<number | bigint>): Tensor {
  if (!dtype.narrow) return fromElements(dtype, shape, entries);
  return { ...fromElements(dtypeByName(dtype.byteSize === 2 ? 'uint16' : 'uint8'), shape, entries), dtype };
}

/** These are laid out as elements are, so a list that is packed in one piece is not even copied. */
function readFloats(
  cursor: Cursor,
  stretches: Stretches,
  { dtype, shape }: TensorSpec,
  onLength?: OnListLength,
): Tensor {
  let first = 0;
  let total = 0;
  let count = 0;
  while (stretches.next()) {
    const { start, end } = stretches;
    if ((end - start) % dtype.storage.BYTES_PER_ELEMENT !== 0) throw new RangeError('a list ends inside a number');
    if (count++ === 0) first = start;
    total += end - start;
  }
  // The two parts of a complex number may fall in different stretches.
  const listed = Math.floor(total / dtype.byteSize);
  onLength?.(listed);
  const length = Math.min(elementCount(shape), listed) * dtype.byteSize;
  if (length === 0) return fromEntries(dtype, shape, []);
  const data = count === 1 ? cursor.bytes.subarray(first, first + length) : join(cursor, stretches, length);
  return { dtype, shape, data, ends: undefined };
}

/** So many are joined only when they are read, since a summary needs no more than their lengths. */
const MANY_STRING_BYTES = 2 ** 20;

function readStrings(
  cursor: Cursor,
  stretches: Stretches,
  { dtype, shape }: TensorSpec,
  onLength?: OnListLength,
): Tensor {
  let count = 0;
  while (stretches.next()) count++;
  // A list of messages does not repeat its last: the elements past its end are empty.
  if (dtype.message) count++;
  else onLength?.(count);
  const ends = new Uint32Array(Math.min(count, elementCount(shape)));
  if (ends.length === 0) return fromStrings(shape, [], dtype);
  let [index, length] = [0, 0];
  while (stretches.next()) {
    const { start, end } = stretches;
    if (index === ends.length) continue;
    length += end - start;
    ends[index++] = length;
  }
  ends.fill(length, index);
  if (length < MANY_STRING_BYTES) return { dtype, shape, data: join(cursor, stretches, length), ends };
  let joined: Uint8Array | undefined;
  return {
    dtype,
    shape,
    get data() {
      joined ??= join(cursor, stretches, length);
      return joined;
    },
    ends,
  };
}

/** Below this, a loop copies sooner than a view can be made. */
const SHORT_STRETCH = 256;

/** The first `length` bytes of the stretches, end to end. */
function join(cursor: Cursor, stretches: Stretches, length: number): Uint8Array {
  const data = new Cursor(Buffer.allocUnsafe(length));
  for (let left = length; stretches.next(); left = length - data.pos) {
    const { start, end } = stretches;
    append(data, cursor, start, Math.min(end - start, left));
  }
  return data.bytes;
}

function append(target: Cursor, source: Cursor, start: number, size: number): void {
  const { bytes, pos } = target;
  target.pos = pos + size;
  if (size >= SHORT_STRETCH) {
    bytes.set(source.bytes.subarray(start, start + size), pos);
    return;
  }
  let at = 0;
  if (bytes.length > SHORT_STRETCH) {
    const from = source.view;
    const to = target.view;
    for (; at + 4 <= size; at += 4) to.setInt32(pos + at, from.getInt32(start + at, true), true);
  }
  for (; at < size; at++) bytes[pos + at] = source.bytes[start + at]!;
}

function readVarints(cursor: Cursor, stretches: Stretches, spec: TensorSpec, onLength?: OnListLength): Tensor {
  const { bytes } = cursor;
  const { dtype, shape } = spec;
  let count = 0;
  while (stretches.next()) {
    const { start, end } = stretches;
    if (start < end && bytes[end - 1]! >= 0x80) throw new RangeError('a list ends inside a number');
    count += countVarints(bytes, start, end);
  }
  onLength?.(count);
  count = Math.min(count, elementCount(shape));
  checkExpandable(spec, count * dtype.byteSize);

  const lanes = dtype.byteSize === 8 ? 2 : 1;
  const data = Buffer.allocUnsafe(count * dtype.byteSize);
  const words = new (lanes === 2 ? Int32Array : dtype.storage)(
    data.buffer,
    data.byteOffset,
    lanes * count,
  ) as Int32Array;
  let filled = 0;
  while (stretches.next()) {
    const { start, end } = stretches;
    cursor.pos = start;
    filled = fill(words, filled, lanes, cursor, end, dtype.kind === 'bool');
  }
  return count === 0 || dtype.bits < 8 ? fromEntries(dtype, shape, words) : { dtype, shape, data, ends: undefined };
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

// A partitioned variable is saved as slices, each under a key made of the variable's name and the slice's place.

import type { Tensor, TensorSpec } from '../../core/tensor.ts';
import { bytesAt, checkExpandable, contentOf, elementCount, fromStrings, stridesOf } from '../../core/tensor.ts';

/** The part of one axis that a slice takes. A length of -1 is the whole axis, as in TensorFlow's TensorSlice. */
export interface Extent {
  readonly start: number;
  readonly length: number;
}

export const WHOLE_AXIS: Extent = { start: 0, length: -1 };

/** Every slice's key starts with this, and so sorts before the names. */
export const SLICE_KEY_PREFIX = '\x00';

/** In TensorFlow's OrderedCode: zero, the name, the rank, then each start and length. Keys are latin1, as in table.ts. */
export function sliceKey(nameKey: string, extents: readonly Extent[]): string {
  const name = [...nameKey].map((byte) => (byte === '\x00' ? '\x00\xff' : byte === '\xff' ? '\xff\x00' : byte));
  const rank = extents.length === 0 ? '\x00' : String.fromCharCode(1, extents.length);
  const places = extents.map(({ start, length }) => orderedInteger(start) + orderedInteger(length));
  return `${SLICE_KEY_PREFIX}${name.join('')}\x00\x01${rank}${places.join('')}`;
}

/** Big-endian two's complement in the fewest bytes that leave one leading bit a byte, with those bits flipped. */
function orderedInteger(value: number): string {
  let size = 1;
  while (value >= 2 ** (7 * size - 1) || value < -(2 ** (7 * size - 1))) size++;
  const code = BigInt.asUintN(8 * size, BigInt(value)) ^ (((1n << BigInt(size)) - 1n) << BigInt(7 * size));
  return Buffer.from(code.toString(16).padStart(2 * size, '0'), 'hex').toString('latin1');
}

/** The same extents with the length of each whole axis written out, or undefined if they do not lie within `shape`. */
export function resolveExtents(extents: readonly Extent[], shape: readonly number[]): Extent[] | undefined {
  const resolved = extents.map((extent, axis) => (extent.length === -1 ? { start: 0, length: shape[axis]! } : extent));
  const isInside = ({ start, length }: Extent, axis: number) =>
    start >= 0 && length >= 0 && start + length <= shape[axis]!;
  return extents.length === shape.length && resolved.every(isInside) ? resolved : undefined;
}

export function shapeOf(extents: readonly Extent[]): number[] {
  return extents.map(({ length }) => length);
}

/** What two slices with resolved extents have in common. */
export function overlapOf(a: readonly Extent[], b: readonly Extent[]): Extent[] {
  return a.map((one, axis) => {
    const other = b[axis]!;
    const start = Math.max(one.start, other.start);
    return { start, length: Math.max(0, Math.min(one.start + one.length, other.start + other.length) - start) };
  });
}

/** A slice that is read only when it is needed. Its extents are resolved. */
export interface StoredSlice {
  readonly extents: readonly Extent[];
  read(): Tensor;
}

/** The `wanted` part of a tensor, copied from slices that together cover it. */
export function assemble(
  dtype: TensorSpec['dtype'],
  wanted: readonly Extent[],
  slices: readonly StoredSlice[],
): Tensor {
  const shape = shapeOf(wanted);
  const size = dtype.byteSize;
  checkExpandable({ dtype, shape }, elementCount(shape) * (size || 8));
  const data = Buffer.alloc(elementCount(shape) * size);
  const strings = new Array<Uint8Array>(size === 0 ? elementCount(shape) : 0).fill(new Uint8Array());
  for (const { extents, read } of slices) {
    const overlap = overlapOf(wanted, extents);
    if (elementCount(shapeOf(overlap)) === 0) continue;
    const slice = read();
    const content = slice.ends ? undefined : contentOf(slice);
    forEachRow(overlap, extents, wanted, (from, to, length) => {
      if (content) data.set(content.subarray(from * size, (from + length) * size), to * size);
      else for (let at = 0; at < length; at++) strings[to + at] = bytesAt(slice, from + at);
    });
  }
  return size === 0 ? fromStrings(shape, strings, dtype) : { dtype, shape, data, ends: undefined };
}

/** Visits each row of `region`, with its row-major index in `source` and in `target`. */
function forEachRow(
  region: readonly Extent[],
  source: readonly Extent[],
  target: readonly Extent[],
  visit: (from: number, to: number, length: number) => void,
): void {
  const [sourceStrides, targetStrides] = [stridesOf(shapeOf(source)), stridesOf(shapeOf(target))];
  const descend = (axis: number, from: number, to: number): void => {
    const { start, length } = region[axis]!;
    const isRow = axis === region.length - 1;
    for (let at = start; at < start + (isRow ? 1 : length); at++) {
      const nextFrom = from + (at - source[axis]!.start) * sourceStrides[axis]!;
      const nextTo = to + (at - target[axis]!.start) * targetStrides[axis]!;
      if (isRow) visit(nextFrom, nextTo, length);
      else descend(axis + 1, nextFrom, nextTo);
    }
  };
  if (region.length === 0) visit(0, 0, 1);
  else descend(0, 0, 0);
}

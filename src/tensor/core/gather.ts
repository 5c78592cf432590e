// Copies the elements that a slice, or Fortran order, picks out of a tensor.
import { bytesAt, checkExpandable, elementCount, storedCount, type Tensor } from './tensor.ts';

/** One axis of a selection: `count` places from `start` in steps of `step`, each `stride` elements apart. */
export interface AxisSelection {
  readonly start: number;
  readonly step: number;
  readonly count: number;
  readonly stride: number;
}

/** A tensor of the given shape, holding the elements that `axes` reach, in row-major order. */
export function gather(tensor: Tensor, axes: readonly AxisSelection[], shape: readonly number[]): Tensor {
  const { dtype, data } = tensor;
  const length = countToStore(tensor, axes);
  const visitAll = (visit: (from: number, to: number) => void) =>
    forEachIndex(axes, length, storedCount(tensor) - 1, visit);
  if (tensor.ends) {
    checkExpandable({ dtype, shape }, length * Uint32Array.BYTES_PER_ELEMENT);
    const ends = new Uint32Array(length);
    let total = 0;
    visitAll((from, to) => {
      total += bytesAt(tensor, from).length;
      ends[to] = total;
    });
    checkExpandable({ dtype, shape }, total);
    const joined = Buffer.allocUnsafe(total);
    visitAll((from, to) => joined.set(bytesAt(tensor, from), to === 0 ? 0 : ends[to - 1]));
    return { dtype, shape, data: joined, ends };
  }
  const size = dtype.byteSize;
  checkExpandable({ dtype, shape }, length * size);
  const gathered = Buffer.allocUnsafe(length * size);
  visitAll((from, to) => {
    for (let byte = 0; byte < size; byte++) gathered[to * size + byte] = data[from * size + byte]!;
  });
  return { dtype, shape, data: gathered, ends: undefined };
}

/** The result stops at the first element after which all are repeats, so a slice of a huge constant is small too. */
function countToStore(tensor: Tensor, axes: readonly AxisSelection[]): number {
  const count = elementCount(axes.map((selection) => selection.count));
  const last = storedCount(tensor) - 1;
  if (count === 0 || last + 1 === elementCount(tensor.shape)) return count;
  const lowest = ({ start, step, count, stride }: AxisSelection) =>
    Math.min(start, start + (count - 1) * step) * stride;
  // Axis by axis, take the latest place from which an index before `last` can still be reached.
  let room = last - 1 - axes.reduce((sum, selection) => sum + lowest(selection), 0);
  if (room < 0) return 1;
  let position = 0;
  for (const selection of axes) {
    const reach = Math.floor(room / (selection.step * selection.stride));
    const at = selection.step < 0 ? selection.count - 1 : Math.min(selection.count - 1, reach);
    if (selection.step > 0) room -= at * selection.step * selection.stride;
    position = position * selection.count + at;
  }
  return Math.min(count, position + 2);
}

function forEachIndex(
  axes: readonly AxisSelection[],
  length: number,
  last: number,
  visit: (from: number, to: number) => void,
): void {
  let done = 0;
  const descend = (axis: number, offset: number): void => {
    const { start, step, count, stride } = axes[axis]!;
    for (let at = 0; at < count && done < length; at++) {
      const index = offset + (start + at * step) * stride;
      if (axis < axes.length - 1) descend(axis + 1, index);
      else visit(Math.min(index, last), done++);
    }
  };
  if (axes.length === 0) visit(0, 0);
  else descend(0, 0);
}

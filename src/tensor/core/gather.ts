// Copies the elements that a slice, or Fortran order, picks out of a tensor.
import { bytesAt, checkExpandable, elementCount, storedCount, type Tensor } from './tensor.ts';

/** One axis of a selection: `count` places from `start` in steps of `step`, each `stride` elements apart. */
export interface Walk {
  readonly start: number;
  readonly step: number;
  readonly count: number;
  readonly stride: number;
}

/** A tensor of the given shape, holding the elements that `walks` reach, with the last walk turning fastest. */
export function gather(tensor: Tensor, walks: readonly Walk[], shape: readonly number[]): Tensor {
  const { dtype, data } = tensor;
  const length = countToStore(tensor, walks);
  const visitAll = (visit: (from: number, to: number) => void) =>
    forEachIndex(walks, length, storedCount(tensor) - 1, visit);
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
function countToStore(tensor: Tensor, walks: readonly Walk[]): number {
  const count = elementCount(walks.map((walk) => walk.count));
  const last = storedCount(tensor) - 1;
  if (count === 0 || last + 1 === elementCount(tensor.shape)) return count;
  const lowest = ({ start, step, count, stride }: Walk) => Math.min(start, start + (count - 1) * step) * stride;
  // Axis by axis, take the latest place from which an index before `last` can still be reached.
  let room = last - 1 - walks.reduce((sum, walk) => sum + lowest(walk), 0);
  if (room < 0) return 1;
  let position = 0;
  for (const walk of walks) {
    const reach = Math.floor(room / (walk.step * walk.stride));
    const at = walk.step < 0 ? walk.count - 1 : Math.min(walk.count - 1, reach);
    if (walk.step > 0) room -= at * walk.step * walk.stride;
    position = position * walk.count + at;
  }
  return Math.min(count, position + 2);
}

function forEachIndex(
  walks: readonly Walk[],
  length: number,
  last: number,
  visit: (from: number, to: number) => void,
): void {
  let done = 0;
  const descend = (axis: number, offset: number): void => {
    const { start, step, count, stride } = walks[axis]!;
    for (let at = 0; at < count && done < length; at++) {
      const index = offset + (start + at * step) * stride;
      if (axis < walks.length - 1) descend(axis + 1, index);
      else visit(Math.min(index, last), done++);
    }
  };
  if (walks.length === 0) visit(0, 0);
  else descend(0, 0);
}

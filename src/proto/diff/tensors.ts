import { elementReader } from '../../tensor/core/elements.ts';
import { formatSpec, sameSpec } from '../../tensor/core/spec.ts';
import { bytesAt, elementCount, storedCount, type Tensor, unravel } from '../../tensor/core/tensor.ts';
import { formatElement } from '../print/numbers.ts';
import { type Difference, distanceBetween, isWithin, type Sides, type Tolerance } from './difference.ts';
import { showBytes } from './show.ts';

/** Compares values, however they are stored. A repeated last element is compared once, so a huge constant is quick. */
export function diffTensors(path: string, a: Tensor, b: Tensor, tolerance: Tolerance): Difference | undefined {
  const sides = () => ({ a: formatSpec(a), b: formatSpec(b) });
  if (!sameSpec(a, b)) return { path, sides };

  const total = elementCount(a.shape);
  const stored = Math.min(total, Math.max(storedCount(a), storedCount(b)));
  if (stored === 0 || (!a.ends && Buffer.compare(a.data, b.data) === 0)) return undefined;
  const { gapAt, show } = a.ends ? stringPairs(a, b) : numberPairs(a, b, tolerance);
  let differing = 0;
  let first = -1;
  let worst = -1;
  let distance = 0;
  for (let index = 0; index < stored; index++) {
    const gap = gapAt(index);
    if (gap === 0) continue;
    differing += index === stored - 1 ? total - index : 1;
    if (first < 0) first = index;
    if (gap > distance) {
      distance = gap;
      worst = index;
    }
  }
  if (differing === 0) return undefined;
  const at = (index: number) => ({ index: unravel(index, a.shape), ...show(index) });
  const hasDistance = !a.ends && a.dtype.kind !== 'bool';
  const elements = { differing, total, first: at(first), ...(hasDistance && { worst: { ...at(worst), distance } }) };
  return { path, sides, elements };
}

interface Pairs {
  /** How far apart the two elements are, or 0 if they match. */
  gapAt(index: number): number;
  show(index: number): Sides;
}

function stringPairs(a: Tensor, b: Tensor): Pairs {
  return {
    gapAt: (index) => Math.abs(Buffer.compare(bytesAt(a, index), bytesAt(b, index))),
    show: (index) => showBytes(bytesAt(a, index), bytesAt(b, index)),
  };
}

function numberPairs(a: Tensor, b: Tensor, tolerance: Tolerance): Pairs {
  const [readA, readB] = [elementReader(a), elementReader(b)];
  const { kind } = a.dtype;

  return {
    gapAt(index) {
      const x = readA(index);
      const y = readB(index);
      if (x === y && kind !== 'complex') return 0;
      if (kind === 'bool') return 1;
      let distance = typeof x === 'bigint' ? Math.abs(Number(x - (y as bigint))) : distanceBetween(x, y as number);
      let size = Math.abs(Number(y));
      if (kind === 'complex') {
        const imaginary = readB(index, 1) as number;
        distance = Math.hypot(distance, distanceBetween(readA(index, 1) as number, imaginary));
        size = Math.hypot(size, imaginary);
      }
      return isWithin(tolerance, distance, size) ? 0 : distance;
    },
    show: (index) => ({ a: formatElement(a.dtype, readA, index), b: formatElement(a.dtype, readB, index) }),
  };
}

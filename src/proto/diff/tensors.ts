import { TfwireError } from '../../base/error.ts';
import { type DType, dtypeByName } from '../../tensor/core/dtype.ts';
import { elementReader, fromElements, storedElements } from '../../tensor/core/elements.ts';
import { convertTensor } from '../../tensor/core/fit.ts';
import { formatSpec, sameSpec } from '../../tensor/core/spec.ts';
import { bytesAt, elementCount, storedCount, type Tensor, unravel } from '../../tensor/core/tensor.ts';
import { formatElement, formatNumber } from '../print/numbers.ts';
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

interface Operand {
  readonly tensor: Tensor;
  /** Whether it was written as numbers with no dtype, so that the one it has is a guess. */
  readonly isUntyped?: boolean | undefined;
}

/** Numbers that were written with no dtype take that of the other side, if they fit it. */
export function inOneDType(a: Operand, b: Operand): [Tensor, Tensor] {
  const [x, y] = [a.tensor, b.tensor];
  if (x.dtype === y.dtype || x.ends || y.ends || !(a.isUntyped || b.isUntyped)) return [x, y];
  const widest = dtypeByName(x.dtype.kind === 'float' || y.dtype.kind === 'float' ? 'float64' : 'int64');
  const dtype = !a.isUntyped ? x.dtype : !b.isUntyped ? y.dtype : widest;
  try {
    return [retyped(x, dtype), retyped(y, dtype)];
  } catch (error) {
    if (error instanceof TfwireError) return [x, y];
    throw error;
  }
}

/** Goes by the digits that were written: 0.1 as a float32 is not 0.1 as a float64. */
function retyped(tensor: Tensor, dtype: DType): Tensor {
  if (tensor.dtype === dtype || tensor.dtype.name !== 'float32') return convertTensor(tensor, dtype);
  const written = Float64Array.from(storedElements(tensor) as Float32Array, (value) =>
    Number.isFinite(value) ? Number(formatNumber(value, true)) : value,
  );
  return convertTensor(fromElements(dtypeByName('float64'), tensor.shape, written), dtype);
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

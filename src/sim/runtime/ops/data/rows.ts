import { sliceTensor } from '../../../../tensor/core/slice.ts';
import { formatSpec, sameShape } from '../../../../tensor/core/spec.ts';
import { byteLengthOf, type Tensor } from '../../../../tensor/core/tensor.ts';
import { invalid } from '../../errors.ts';
import type { Allowance } from '../../state/memory.ts';
import { concatenate } from '../compute/kit/rearrange.ts';
import { withShape } from '../compute/kit/values.ts';

/** The slice at `index` along the first axis. Of numbers that are stored whole, it is a view. */
export function rowOf(tensor: Tensor, index: number): Tensor {
  const { dtype, shape, data, ends } = tensor;
  if (ends || data.length !== byteLengthOf(tensor)) return sliceTensor(tensor, [index]);
  const size = data.length / shape[0]!;
  return { dtype, shape: shape.slice(1), data: data.subarray(index * size, (index + 1) * size), ends };
}

/** Joins at least one tensor along a new first axis. */
export function stackRows(rows: readonly Tensor[], allowance: Allowance): Tensor {
  const first = rows[0]!;
  const { dtype } = first;
  const odd = rows.findIndex((row) => row.dtype !== dtype || !sameShape(row.shape, first.shape));
  if (odd >= 0) {
    throw invalid(
      `Cannot batch tensors with different shapes. First element had ${formatSpec(first)} and element ${odd} had ` +
        `${formatSpec(rows[odd]!)}.`,
    );
  }
  allowance.spendBytes(rows.reduce((sum, row) => sum + byteLengthOf(row), 0));
  return concatenate(
    rows.map((row) => withShape(row, [1, ...row.shape])),
    0,
  );
}

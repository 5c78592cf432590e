import { Code, RpcError } from '../../../../rpc/status.ts';
import { sliceTensor } from '../../../../tensor/core/slice.ts';
import { formatSpec, sameShape } from '../../../../tensor/core/spec.ts';
import { byteLengthOf, type Tensor } from '../../../../tensor/core/tensor.ts';
import { invalid } from '../../errors.ts';
import type { Allowance } from '../../state/memory.ts';
import { concatenate, TensorBuilder, viewFrom } from '../compute/kit/rearrange.ts';
import { checkRank, type Shape, withShape } from '../compute/kit/values.ts';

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

/** Pads each row at its end to `shape`, where a size of -1 is that of the longest row. */
export function padRows(rows: readonly Tensor[], shape: Shape, padding: Tensor): Tensor[] {
  const longest = (axis: number) => rows.reduce((most, row) => Math.max(most, row.shape[axis] ?? 0), 0);
  const padded = shape.map((size, axis) => (size === -1 ? longest(axis) : size));
  const corner = viewFrom(padded, []);
  return rows.map((row) => {
    if (row.shape.length !== padded.length || row.dtype !== padding.dtype)
      throw invalid(`Cannot pad ${formatSpec(row)} to ${formatSpec({ dtype: padding.dtype, shape: padded })}.`);
    if (row.shape.some((size, axis) => size > padded[axis]!))
      throw new RpcError(Code.DATA_LOSS, 'Attempted to pad to a smaller size than the input element.');
    return TensorBuilder.from(checkRank(padding, 'A padding value', 0), padded)
      .place(row.shape, corner, row)
      .finish();
  });
}

import type { DType } from '../../../../tensor/core/dtype.ts';
import { formatShape, sameShape } from '../../../../tensor/core/spec.ts';
import type { Tensor } from '../../../../tensor/core/tensor.ts';
import { invalid } from '../../errors.ts';
import { type Attr, attr } from '../attrs.ts';
import type { Environment, Op } from '../op.ts';
import { atSlices, POLICY } from './gather.ts';
import { type Inputs, op } from './kit/define.ts';
import {
  ANY_TYPE,
  BOOL,
  FLOATS,
  INDEX_TYPE,
  INDICES,
  NUMBER_TYPE,
  NUMBERS,
  REALS,
  typeWithKernels,
} from './kit/dtypes.ts';
import { ADD, DIVIDE, MAXIMUM, MINIMUM, MULTIPLY, type Operation, SUBTRACT } from './kit/elementwise.ts';
import type { Scatter } from './kit/rearrange.ts';
import { checkIndices, checkRank, indicesOf, isZeroKey, keysOf, withShape } from './kit/values.ts';
import {
  type Missing,
  NOT_FOUND,
  ON_REFERENCE,
  ON_RESOURCE,
  peekVariable,
  scatterVariable,
  UNINITIALIZED,
} from './kit/variable.ts';

const ON_REFERENCE_ARGS = 'ref: Ref(T), indices: Tindices, updates: T -> output_ref: Ref(T)';
const ORDERED_TYPES = [attr.type([...FLOATS, ...INDICES]), { ...NUMBER_TYPE, kernels: REALS }] as const;

function atRows(old: Tensor, indices: Tensor, updates: Tensor, operation: Operation | undefined): Scatter {
  const shape = checkRank(old, 'The variable', 1, Infinity).shape.toSpliced(0, 1, ...indices.shape);
  if (updates.shape.length > 0 && !sameShape(updates.shape, shape)) {
    throw invalid(
      `updates must be a scalar or have shape ${formatShape(shape)}, but have shape ${formatShape(updates.shape)}`,
    );
  }
  const rows = indicesOf(indices);
  checkIndices(rows, old.shape[0]!);
  return { rows, updates: withShape(updates, shape), operation };
}

/** `ScatterNAME` for references, and `ResourceScatterNAME` for resources. */
function rowScatters(
  name: string,
  summary: string,
  operation: Operation | undefined,
  T: Attr<DType>,
  dtype = T,
): Record<string, Op> {
  const apply = ([variable, indices, updates]: Inputs, env: Environment, missing: Missing) => {
    const old = peekVariable(env, variable, updates.dtype, missing);
    scatterVariable(env, variable, old, atRows(old, indices, updates, operation));
    return variable;
  };
  return {
    [`Scatter${name}`]: op(
      `${summary} some rows of a v1 variable`,
      ON_REFERENCE_ARGS,
      { T, Tindices: INDEX_TYPE, use_locking: attr.bool(!operation) },
      (inputs, _, { env }) => apply(inputs, env, UNINITIALIZED),
      ON_REFERENCE,
    ),

    [`ResourceScatter${name}`]: op(
      `${summary} some rows of a variable`,
      'resource: resource, indices: Tindices, updates: dtype ->',
      { dtype, Tindices: INDEX_TYPE },
      (inputs, _, { env }) => {
        if (operation === DIVIDE && Array.from(keysOf(inputs[2])).some(isZeroKey))
          throw invalid('updates must not contain 0');
        apply(inputs, env, NOT_FOUND);
        return [];
      },
      ON_RESOURCE,
    ),
  };
}

/** `ScatterNdNAME` for references, and `ResourceScatterNdNAME` for resources. */
function sliceScatters(name: string, summary: string, operation?: Operation): Record<string, Op> {
  const apply = ([variable, indices, updates]: Inputs, policy: string, env: Environment, missing: Missing) => {
    const old = peekVariable(env, variable, updates.dtype, missing);
    // Adding bools is their `or`.
    const combine = operation === ADD && old.dtype === BOOL ? MAXIMUM : operation;
    scatterVariable(env, variable, old, atSlices(old, indices, updates, policy, combine));
    return variable;
  };
  return {
    [`ScatterNd${name}`]: op(
      `${summary} some slices of a v1 variable`,
      ON_REFERENCE_ARGS,
      { T: operation ? NUMBER_TYPE : ANY_TYPE, Tindices: INDEX_TYPE, use_locking: attr.bool(!operation), ...POLICY },
      (inputs, attrs, { env }) => apply(inputs, attrs.bad_indices_policy, env, UNINITIALIZED),
      ON_REFERENCE,
    ),

    [`ResourceScatterNd${name}`]: op(
      `${summary} some slices of a variable`,
      'ref: resource, indices: Tindices, updates: T ->',
      {
        T: operation ? typeWithKernels(undefined, operation === ADD ? [...NUMBERS, BOOL] : NUMBERS) : ANY_TYPE,
        Tindices: INDEX_TYPE,
        use_locking: attr.bool(true),
        ...POLICY,
      },
      (inputs, attrs, { env }) => {
        apply(inputs, attrs.bad_indices_policy, env, NOT_FOUND);
        return [];
      },
      ON_RESOURCE,
    ),
  };
}

/** Ops that change part of a variable. */
export const VARIABLE_SCATTER_OPS: Record<string, Op> = {
  ...rowScatters('Update', 'Replaces', undefined, ANY_TYPE),
  ...rowScatters('Add', 'Adds to', ADD, NUMBER_TYPE),
  ...rowScatters('Sub', 'Subtracts from', SUBTRACT, NUMBER_TYPE),
  ...rowScatters('Mul', 'Multiplies', MULTIPLY, NUMBER_TYPE),
  ...rowScatters('Div', 'Divides', DIVIDE, NUMBER_TYPE),
  ...rowScatters('Max', 'Raises', MAXIMUM, ...ORDERED_TYPES),
  ...rowScatters('Min', 'Lowers', MINIMUM, ...ORDERED_TYPES),
  ...sliceScatters('Update', 'Replaces'),
  ...sliceScatters('Add', 'Adds to', ADD),
  ...sliceScatters('Sub', 'Subtracts from', SUBTRACT),
};

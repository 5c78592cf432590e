import type { Op } from '../op.ts';
import { BATCH_NORM_OPS } from './batch-norm.ts';
import { CONVERSION_OPS } from './conversions.ts';
import { DEBUGGING_OPS } from './debugging.ts';
import { FUSED_OPS } from './fused.ts';
import { GATHER_OPS } from './gather.ts';
import { IDENTITY_OPS } from './identity.ts';
import { LOGIC_OPS } from './logic.ts';
import { MATH_OPS } from './math.ts';
import { MATRIX_OPS } from './matrices.ts';
import { NEURAL_NET_OPS } from './neural-net.ts';
import { OPTIMIZER_OPS } from './optimizers.ts';
import { RANDOM_OPS } from './random.ts';
import { REDUCTION_OPS } from './reductions.ts';
import { SEGMENT_OPS } from './segments.ts';
import { SHAPE_OPS } from './shapes.ts';
import { SLICE_OPS } from './slices.ts';
import { SPARSE_OPS } from './sparse.ts';
import { STRING_OPS } from './strings.ts';
import { VARIABLE_SCATTER_OPS } from './variable-scatters.ts';
import { VARIABLE_OPS } from './variables.ts';

/** The ops whose results follow from their inputs, their attrs, the variables and the seed. */
export const COMPUTE_OPS: Record<string, Op> = {
  ...IDENTITY_OPS,
  ...SHAPE_OPS,
  ...SLICE_OPS,
  ...GATHER_OPS,
  ...MATH_OPS,
  ...CONVERSION_OPS,
  ...LOGIC_OPS,
  ...REDUCTION_OPS,
  ...SEGMENT_OPS,
  ...SPARSE_OPS,
  ...MATRIX_OPS,
  ...NEURAL_NET_OPS,
  ...BATCH_NORM_OPS,
  ...FUSED_OPS,
  ...RANDOM_OPS,
  ...STRING_OPS,
  ...DEBUGGING_OPS,
  ...VARIABLE_OPS,
  ...VARIABLE_SCATTER_OPS,
  ...OPTIMIZER_OPS,
};

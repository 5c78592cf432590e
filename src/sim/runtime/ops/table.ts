import { COMPUTE_OPS } from './compute/index.ts';
import { CHECKPOINT_OPS } from './files/checkpoints.ts';
import { SUMMARY_OPS } from './files/summaries.ts';
import type { Op } from './op.ts';
import { RUNTIME_OPS } from './runtime-ops.ts';

/** Every op a simulated worker runs, by itself, in a function or in a graph. Importing this loads no gRPC code. */
export const OPS: ReadonlyMap<string, Op> = new Map(
  Object.entries({ ...RUNTIME_OPS, ...COMPUTE_OPS, ...CHECKPOINT_OPS, ...SUMMARY_OPS }),
);

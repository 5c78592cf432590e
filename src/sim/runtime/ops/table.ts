import { BASIC_OPS } from './basic-ops.ts';
import { MATH_OPS } from './math-ops.ts';
import type { Op } from './op.ts';
import { OPTIMIZER_OPS } from './optimizer-ops.ts';
import { RUNTIME_OPS } from './runtime-ops.ts';
import { VARIABLE_OPS } from './variable-ops.ts';

/** Every op a simulated worker runs, by itself, in a function or in a graph. Importing this loads no gRPC code. */
export const OPS: ReadonlyMap<string, Op> = new Map(
  Object.entries({ ...RUNTIME_OPS, ...BASIC_OPS, ...VARIABLE_OPS, ...MATH_OPS, ...OPTIMIZER_OPS }),
);

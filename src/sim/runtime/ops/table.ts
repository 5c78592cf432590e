import { COMPUTE_OPS } from './compute/index.ts';
import { DATAFLOW_OPS } from './control/dataflow.ts';
import { FUNCTIONAL_OPS } from './control/functional.ts';
import { TRANSFER_OPS } from './control/transfers.ts';
import { DATASET_OPS } from './data/datasets.ts';
import { ITERATOR_OPS } from './data/iterators.ts';
import { LIST_OPS } from './data/lists.ts';
import { TENSOR_ARRAY_OPS } from './data/tensor-arrays.ts';
import { CHECKPOINT_OPS } from './files/checkpoints.ts';
import { SUMMARY_OPS } from './files/summaries.ts';
import type { Op } from './op.ts';
import { FEED_OPS } from './tpu/feeds.ts';
import { WORKER_HEARTBEAT } from './tpu/heartbeat.ts';
import { REPLICATION_OPS } from './tpu/replication.ts';
import { SYSTEM_OPS } from './tpu/system.ts';

/** Every op a simulated worker runs, by itself, in a function or in a graph. Importing this loads no gRPC code. */
export const OPS: ReadonlyMap<string, Op> = new Map(
  Object.entries({
    WorkerHeartbeat: WORKER_HEARTBEAT,
    ...FEED_OPS,
    ...SYSTEM_OPS,
    ...REPLICATION_OPS,
    ...FUNCTIONAL_OPS,
    ...DATAFLOW_OPS,
    ...TRANSFER_OPS,
    ...DATASET_OPS,
    ...ITERATOR_OPS,
    ...LIST_OPS,
    ...TENSOR_ARRAY_OPS,
    ...COMPUTE_OPS,
    ...CHECKPOINT_OPS,
    ...SUMMARY_OPS,
  }),
);

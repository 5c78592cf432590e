import { Code, RpcError } from '../../../../rpc/status.ts';
import { dtypeByName } from '../../../../tensor/core/dtype.ts';
import { elementsOf } from '../../../../tensor/core/elements.ts';
import { formatSpec } from '../../../../tensor/core/spec.ts';
import { elementCount, fromStrings, type Tensor } from '../../../../tensor/core/tensor.ts';
import { invalid } from '../../errors.ts';
import type { Replica } from '../../tpu/replica.ts';
import { attr } from '../attrs.ts';
import { INT32 } from '../compute/kit/dtypes.ts';
import { constant } from '../compute/kit/values.ts';
import { defineOp, type Op } from '../op.ts';

function notReplicated(): never {
  throw new RpcError(Code.FAILED_PRECONDITION, 'This op runs only as part of a computation that tpu.replicate made.');
}

/** The replicas that share a sum with this one. An empty assignment puts them all in one group. */
function groupOf({ index, exchange: { replicaCount } }: Replica, assignment: Tensor): number[] {
  const everyone = Array.from({ length: replicaCount }, (_, replica) => replica);
  const count = elementCount(assignment.shape);
  if (count === 0) return everyone;
  const ids =
    assignment.shape.length === 2 && count === replicaCount ? [...(elementsOf(assignment) as Int32Array)] : [];
  if (!everyone.every((replica) => ids.includes(replica))) {
    throw invalid(
      `group_assignment must be a matrix that names each of ${replicaCount} replicas once, and this ${formatSpec(assignment)} is not.`,
    );
  }
  const size = assignment.shape[1]!;
  const start = size * Math.floor(ids.indexOf(index) / size);
  return ids.slice(start, start + size);
}

export const REPLICATION_OPS: Record<string, Op> = {
  TPUReplicateMetadata: defineOp({
    summary: 'Says on how many cores, and which, a replicated computation runs',
    runs: 'here',
    attrs: {
      num_replicas: attr.count(0),
      num_cores_per_replica: attr.smallInt(1),
      topology: attr.string(''),
      use_tpu: attr.bool(true),
      device_assignment: attr.ints([]),
      computation_shape: attr.ints([]),
      host_compute_core: attr.strings([]),
      padding_map: attr.strings([]),
      step_marker_location: attr.string('STEP_MARK_AT_ENTRY'),
      allow_soft_placement: attr.bool(false),
      use_spmd_for_xla_partitioning: attr.bool(false),
      tpu_compile_options_proto: attr.string(''),
    },
    run: () => [],
  }),

  TPUReplicatedInput: defineOp({
    summary: 'Gives each replica its own one of the inputs',
    inputs: { inputs: 'N*T' },
    outputs: { output: 'T' },
    attrs: {
      N: attr.count(1),
      T: attr.type(),
      is_mirrored_variable: attr.bool(false),
      index: attr.smallInt(-1),
      is_packed: attr.bool(false),
    },
    run: notReplicated,
  }),

  TPUReplicatedOutput: defineOp({
    summary: "Gives each replica's value of its input",
    inputs: { input: 'T' },
    outputs: { outputs: 'num_replicas*T' },
    attrs: { num_replicas: attr.count(1), T: attr.type() },
    run: notReplicated,
  }),

  TPUCompilationResult: defineOp({
    summary: 'Gives a CompilationResultProto of success. The step is refused if the computation needs a missing op',
    runs: 'here',
    outputs: { output: 'string' },
    run: () => [fromStrings([], [])],
  }),

  CrossReplicaSum: defineOp({
    summary: 'Gives the sum of its input over a group of replicas',
    stateful: true,
    inputs: { input: 'T', group_assignment: 'int32' },
    outputs: { output: 'T' },
    attrs: { T: attr.type(['float16', 'bfloat16', 'float32', 'float64', 'int32', 'uint32'].map(dtypeByName)) },
    async run({ inputs, node, env }) {
      const replica = env.replica ?? notReplicated();
      const group = groupOf(replica, inputs[1]!);
      const sum = (terms: Tensor[]) => env.runOp('AddN', terms, { N: { i: terms.length } }, env.session.cpu);
      return replica.exchange.combine(env.callPath + node, group, replica.index, inputs[0]!, sum);
    },
  }),

  XlaReplicaId: defineOp({
    summary: "Gives the replica's number",
    outputs: { id: 'int32' },
    run: ({ env }) => [constant(INT32, (env.replica ?? notReplicated()).index)],
  }),
};

import { randomUUID } from 'node:crypto';
import { plural } from '../../../base/text.ts';
import { Code, RpcError } from '../../../rpc/status.ts';
import type { Tensor } from '../../../tensor/core/tensor.ts';
import { invalid } from '../errors.ts';
import type { CompiledGraph } from '../graph/compile.ts';
import type { Environment } from '../ops/op.ts';
import type { Device } from '../state/devices.ts';
import { findResource } from '../state/resource.ts';
import { Exchange, Replica, ReplicaVariables, variableKey } from './replica.ts';
import { Topology } from './topology.ts';

/** Those attrs of TPUReplicateMetadata that say where replicas run. */
export interface ReplicationAttrs {
  readonly num_replicas: number;
  readonly num_cores_per_replica: number;
  /** Four mesh coordinates for each replica, or none. */
  readonly device_assignment: readonly number[];
}

export interface Computation {
  readonly graph: CompiledGraph;
  readonly attrs: ReplicationAttrs;
  /** How many inputs stand for each feed of the graph: one for each replica, or one for all. */
  readonly feedSizes: readonly number[];
}

/**
 * Runs a computation once for each replica, and gives the results replica by replica. This worker does the arithmetic
 * for them all, and each reaches its own core's infeed and outfeed on whichever worker has that core.
 */
export async function replicate(
  computation: Computation,
  inputs: readonly Tensor[],
  env: Environment,
): Promise<Tensor[]> {
  const cores = assignCores(computation.attrs, new Topology(env.session.clusterDevices));
  const hosts = [...new Map(cores.map((core) => [core.task, core])).values()];
  const attrs = { run: { s: Buffer.from(randomUUID()) } };
  const onEveryHost = (op: string) => Promise.all(hosts.map(async (host) => env.runOp(op, [], attrs, host)));

  env.session.host.tpuSystem.checkInitialized();
  const running = runReplicas(computation, cores, inputs, env);
  // A call stays open on each worker meanwhile, so that the death of any fails the step, and no variable changes.
  await Promise.all([onEveryHost('_TfwireHoldCores'), running.then(() => onEveryHost('_TfwireReleaseCores'))]);
  const { results, replicas } = await running;
  await keepVariables(replicas, env);
  return results;
}

function assignCores(attrs: ReplicationAttrs, topology: Topology): readonly Device[] {
  const { device_assignment: assignment, num_replicas: count } = attrs;
  if (attrs.num_cores_per_replica !== 1) {
    throw new RpcError(Code.UNIMPLEMENTED, 'The simulator has no model parallelism: give each replica one core.');
  }
  if (count < 1 || count > topology.cores.length) {
    throw invalid(`Requested num_replicas=${count} but the TPU system has ${plural(topology.cores.length, 'core')}.`);
  }
  if (assignment.length === 0) return topology.cores.slice(0, count);
  if (assignment.length !== 4 * count) throw invalid('device_assignment must have four coordinates for each replica.');
  const cores = Array.from({ length: count }, (_, replica) => {
    const coordinates = assignment.slice(4 * replica, 4 * replica + 4);
    const core = topology.coreAt(coordinates);
    if (!core) throw invalid(`device_assignment names the core (${coordinates.join(', ')}), which the topology lacks.`);
    return core;
  });
  if (new Set(cores).size < count) throw invalid('device_assignment gives one core to two replicas.');
  return cores;
}

async function runReplicas(
  { graph, feedSizes }: Computation,
  cores: readonly Device[],
  inputs: readonly Tensor[],
  env: Environment,
): Promise<{ results: Tensor[]; replicas: Replica[] }> {
  const values = await readVariables(inputs, env);
  const exchange = new Exchange(cores.length, env.signal);
  const replicas = cores.map((_, index) => new Replica(index, new ReplicaVariables(), exchange));
  const rest = [...inputs];
  const sources = feedSizes.map((size) => rest.splice(0, size));
  const runs = replicas.map(async (replica, index) => {
    const feeds = sources.map((tensors) => tensors[index] ?? tensors[0]!);
    for (const feed of feeds) if (values.has(feed)) replica.variables.copy(feed, values.get(feed)!);
    const results = await env.asReplica(replica).run(graph, feeds, cores[index]!);
    exchange.leave(index);
    return results;
  });
  return { results: (await Promise.all(runs)).flat(), replicas };
}

/** The value of each input that is a variable's handle. */
async function readVariables(inputs: readonly Tensor[], env: Environment): Promise<Map<Tensor, Tensor>> {
  const reads = inputs.flatMap((input) => {
    const dtype = findResource(input)?.dtypesAndShapes[0]?.dtype;
    return dtype === undefined ? [] : { input, attrs: { dtype: { type: dtype } } };
  });
  const values = await Promise.all(
    reads.map(async ({ input, attrs }) => env.runOp('ReadVariableOp', [input], attrs, env.session.cpu)),
  );
  return new Map(reads.map(({ input }, position) => [input, values[position]![0]!]));
}

/** A variable takes the value of the first replica that has a copy: replica 0, unless each was given its own. */
async function keepVariables(replicas: readonly Replica[], env: Environment): Promise<void> {
  const copies = replicas.toReversed().flatMap(({ variables }) => variables.list());
  const kept = new Map(copies.map((copy) => [variableKey(findResource(copy.handle)!), copy]));
  const changed = [...kept.values()].filter(({ value, initial }) => value !== initial);
  await Promise.all(
    changed.map(async ({ handle, value }) =>
      env.runOp('AssignVariableOp', [handle, value], { dtype: { type: value.dtype.id } }, env.session.cpu),
    ),
  );
}

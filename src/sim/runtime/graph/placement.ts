import type { Tensor } from '../../../tensor/core/tensor.ts';
import type { Kernel } from '../ops/kernel.ts';
import { KernelState } from '../ops/op.ts';
import type { Device, DeviceSet } from '../state/devices.ts';
import { resourceOf } from '../state/resource.ts';
import type { WorkerSession } from '../state/session.ts';
import { atNode, type CompiledGraph, type CompiledNode } from './compile.ts';
import type { Node } from './subgraph.ts';

/** A node on a device. */
export interface Placement {
  readonly node: string;
  readonly device: Device;
  /** Whether this worker runs it. It may do so for another task's device, when the op cannot tell the difference. */
  readonly isLocal: boolean;
  readonly state: KernelState;
}

interface PlacedGraph {
  readonly devices: DeviceSet;
  readonly usual: Device;
  readonly inReplica: boolean;
  readonly placements: readonly Placement[];
}

const placedGraphs = new WeakMap<CompiledGraph, PlacedGraph[]>();

/** By node and then device, so that steps which fetch different things still share each node's state. */
const kernelStates = new WeakMap<Node, Map<string, KernelState>>();

/**
 * Places every node, by id. Those that ask for no device get `usual`, as do all in a replica. As in TensorFlow, a graph
 * with a node that has nowhere to run is refused before any node has had an effect.
 */
export function placeGraph(
  graph: CompiledGraph,
  usual: Device,
  session: WorkerSession,
  inReplica: boolean,
): readonly Placement[] {
  const devices = session.clusterDevices;
  const known = placedGraphs.get(graph) ?? [];
  for (const placed of known) {
    if (placed.usual === usual && placed.devices === devices && placed.inReplica === inReplica)
      return placed.placements;
  }
  const placements = graph.nodes.map((node) => placeNode(node, usual, session, inReplica));
  const current = known.filter((placed) => placed.devices === devices);
  placedGraphs.set(graph, [...current, { devices, usual, inReplica, placements }]);
  return placements;
}

function placeNode(
  { def, kernel }: CompiledNode,
  usual: Device,
  session: WorkerSession,
  inReplica: boolean,
): Placement {
  const { runs, stateful } = kernel.op;
  try {
    const requested = inReplica || runs === 'resource' ? '' : def.device;
    const device = session.clusterDevices.place(requested, usual, runs === 'tpu');
    const runsAnywhere = inReplica ? runs !== 'tpu' : runs === 'here' || (requested === '' && !stateful);
    const isLocal = runsAnywhere || device.task === session.task;
    return { node: def.name, device, isLocal, state: stateOf(def, device) };
  } catch (error) {
    throw atNode(error, def);
  }
}

function stateOf(def: Node, { name }: Device): KernelState {
  const byDevice = kernelStates.get(def) ?? new Map<string, KernelState>();
  const state = byDevice.get(name) ?? new KernelState();
  kernelStates.set(def, byDevice.set(name, state));
  return state;
}

/** The input that decides where an op on a resource runs. */
export function resourceInput(inputs: readonly Tensor[]): Tensor {
  return inputs.find(({ dtype }) => dtype.kind === 'resource') ?? inputs[0]!;
}

/** Places an op that runs by itself, on one of the worker's own devices. */
export function placeOp({ op }: Kernel, inputs: readonly Tensor[], requested: string, session: WorkerSession): Device {
  if (op.runs === 'resource') return session.ownDevices.get(resourceOf(resourceInput(inputs)).device);
  return session.ownDevices.place(requested, session.cpu, op.runs === 'tpu');
}

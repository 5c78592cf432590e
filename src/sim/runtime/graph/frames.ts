import type { RpcError } from '../../../rpc/status.ts';
import { invalid } from '../errors.ts';
import type { CompiledGraph, CompiledNode, Edge } from './compile.ts';

/** The whole graph, or the body of one of its v1 loops. */
export class Frame {
  /** How many arrivals each of its nodes waits for in one iteration, by `slot`. */
  readonly arrivals: number[] = [];
  readonly exits: CompiledNode[] = [];
  readonly children = new Map<string, Frame>();
  enterCount = 0;

  constructor(
    readonly name: string,
    readonly parent: Frame | undefined,
  ) {}
}

/** Visits each node after those that it depends on, which also finds cycles. */
export function assignFrames(
  nodes: readonly CompiledNode[],
  feedEdges: readonly Edge[],
  sink: CompiledNode,
): Pick<CompiledGraph, 'root' | 'sources'> {
  const root = new Frame('', undefined);
  const frames = new Array<Frame | undefined>(nodes.length);
  const arrivals = nodes.map(() => 0);
  for (const { flow, edges } of nodes) if (flow !== 'next') for (const { to } of edges) arrivals[to.id]!++;
  for (const { to } of feedEdges) arrivals[to.id]!++;
  const unvisited = [...arrivals];
  const sources = nodes.filter(({ id }) => arrivals[id] === 0);
  const ready = [...sources];
  frames[sink.id] = root;

  const follow = (edges: readonly Edge[], frame: Frame) => {
    for (const { to } of edges) {
      frames[to.id] ??= frame;
      if (frames[to.id] !== frame) throw mixedFrames(to === sink ? undefined : to, frames[to.id]!, frame);
      if (--unvisited[to.id]! === 0) ready.push(to);
    }
  };
  follow(feedEdges, root);
  for (const node of ready) {
    const frame = frames[node.id] ?? root;
    // Of a Merge's data inputs, only one counts.
    const skipped = node.flow === 'merge' ? node.forwardInputs - 1 : 0;
    node.slot = frame.arrivals.push(arrivals[node.id]! - skipped) - 1;
    checkLoopEdges(node, frame);
    follow(node.edges, outputFrame(node, frame));
  }
  const stuck = nodes.findLast(({ id }) => unvisited[id]! > 0);
  if (stuck) throw invalid(`The graph has a cycle, so node '${stuck.def.name}' could never run.`);
  return { root, sources };
}

function checkLoopEdges({ flow, edges, def, forwardInputs }: CompiledNode, frame: Frame): void {
  if (flow === 'merge' && forwardInputs === 0) throw invalid(`Node '${def.name}' has no input from outside its loop.`);
  if (flow !== 'next' && flow !== 'exit') return;
  if (!frame.parent) throw invalid(`The ${def.op} node '${def.name}' is not inside a loop.`);
  if (flow === 'next' && edges.some(({ to, input }) => to.flow !== 'merge' || input < 0)) {
    throw invalid(`The NextIteration node '${def.name}' leads to something other than an input of a Merge.`);
  }
}

/** Also notes an Enter or Exit node in the frame that it borders. */
function outputFrame(node: CompiledNode, frame: Frame): Frame {
  if (node.flow === 'exit') {
    frame.exits.push(node);
    return frame.parent!;
  }
  if (node.flow !== 'enter') return frame;
  const name = node.kernel.attrs.frame_name as string;
  node.enters = frame.children.get(name) ?? new Frame(name, frame);
  node.enters.enterCount++;
  frame.children.set(name, node.enters);
  return node.enters;
}

function mixedFrames(node: CompiledNode | undefined, first: Frame, second: Frame): RpcError {
  if (!node) return invalid(`A tensor inside the loop '${second.name}' cannot be fetched.`);
  return invalid(`Node '${node.def.name}' has inputs from different frames: '${first.name}' and '${second.name}'.`);
}

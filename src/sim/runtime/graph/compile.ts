import { Code, RpcError, toStatus } from '../../../rpc/status.ts';
import type { DType } from '../../../tensor/core/dtype.ts';
import { invalid } from '../errors.ts';
import { bind, dtypesOf, type Kernel, unknownOp } from '../ops/kernel.ts';
import { type Arg, type Flow, type Op, untypedOp } from '../ops/op.ts';
import { isControlInput, type Node, parseTensorName, type Subgraph, tensorKey } from './subgraph.ts';

/** The `output` and `input` of an edge that carries no tensor. */
export const CONTROL = -1;

export interface Edge {
  /** The position of the tensor among the outputs of the node that it leaves, or among the feeds. */
  readonly output: number;
  readonly to: CompiledNode;
  readonly input: number;
}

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

/** A node with its kernel bound and its edges resolved. */
export class CompiledNode {
  readonly flow: Flow | undefined;
  /** Undefined for an input that takes any dtype. */
  readonly inputDTypes: readonly (DType | undefined)[];
  readonly outputCount: number;
  readonly edges: Edge[] = [];
  /** Inputs that arrive as references, and whose variables are read just before the node runs. */
  readonly referencesToRead: number[] = [];
  /** Data edges into it, other than those from a loop's previous iteration. */
  forwardInputs = 0;
  /** Its place among the nodes of its frame. */
  slot = 0;
  /** The frame that an Enter node leads into. */
  enters: Frame | undefined = undefined;

  /** `id` is its place among all the nodes of the graph. */
  constructor(
    readonly id: number,
    readonly def: Node,
    readonly kernel: Kernel,
  ) {
    const { op } = kernel;
    this.flow = op.flow;
    this.inputDTypes = dtypesOf(kernel, op.inputs);
    this.outputCount = dtypesOf(kernel, op.outputs).length;
  }
}

/** A subgraph that is checked and ready to run any number of times. */
export interface CompiledGraph {
  readonly nodes: readonly CompiledNode[];
  readonly root: Frame;
  /** The nodes that wait for nothing. */
  readonly sources: readonly CompiledNode[];
  readonly feedEdges: readonly Edge[];
  /** An added node whose inputs and outputs are the fetches. */
  readonly sink: CompiledNode;
}

export interface OpFinder {
  findOp(name: string): Op | undefined;
}

/** The same error, naming the node in the form that TensorFlow's Python turns into a traceback. */
export function atNode(error: unknown, { name }: Node): RpcError {
  const { code, message } = toStatus(error);
  return new RpcError(code, `${message}\n\t [[{{node ${name}}}]]`);
}

export function compileGraph(subgraph: Subgraph, library: OpFinder): CompiledGraph {
  return new Compiler(subgraph, library).compile();
}

/** An output of a node or, with no node, one of the feeds. */
interface Source {
  readonly node: CompiledNode | undefined;
  readonly output: number;
}

class Compiler {
  private readonly nodes: CompiledNode[] = [];
  private readonly byName = new Map<string, CompiledNode>();
  private readonly feedPositions = new Map<string, number>();
  private readonly feedEdges: Edge[] = [];

  constructor(
    private readonly subgraph: Subgraph,
    private readonly library: OpFinder,
  ) {
    subgraph.feeds.forEach((text, position) => {
      if (this.feedPositions.has(tensorKey(text))) throw invalid(`Endpoint "${text}" fed more than once.`);
      this.feedPositions.set(tensorKey(text), position);
    });
  }

  compile(): CompiledGraph {
    const { nodes, feedEdges } = this;
    const { fetches, targets } = this.subgraph;
    const missing = (what: string) => () => new RpcError(Code.NOT_FOUND, `${what}: not found`);
    for (const text of fetches) this.sourceOf(text, missing(`FetchOutputs node ${text}`));
    for (const text of targets) this.controlSource(text, missing(`Target node ${text}`));
    const ownOp = untypedOp(fetches.length, fetches.length, { flow: 'transfer', run: ({ inputs }) => inputs });
    const sink = this.add({ name: '_Retval', op: '_Retval', input: [...fetches], device: '', attr: {}, ownOp });
    // Connecting a node adds the nodes that it needs, and this loop visits those too.
    for (const node of nodes) this.connect(node);
    const root = assignFrames(nodes, feedEdges, sink);
    return { nodes, root, sources: nodes.filter(({ def }) => this.waitsForNothing(def)), feedEdges, sink };
  }

  private waitsForNothing({ input }: Node): boolean {
    return input.every((text) => isControlInput(text) && this.isFedPlaceholder(text));
  }

  private connect(to: CompiledNode): void {
    const { def, kernel } = to;
    const hasControlInput = def.input.some(isControlInput);
    let input = 0;
    for (const text of def.input) {
      const missing = () => invalid(`Node '${def.name}': Unknown input node '${text}'`);
      if (isControlInput(text)) {
        this.controlSource(text, missing)?.edges.push({ output: CONTROL, to, input: CONTROL });
        continue;
      }
      const { node, output } = this.sourceOf(hasControlInput ? this.behindSnapshot(text) : text, missing);
      const givesReference = node && isReference(node.kernel, node.kernel.op.outputs, output);
      if (givesReference && !isReference(kernel, kernel.op.inputs, input)) to.referencesToRead.push(input);
      if (node?.flow !== 'next') to.forwardInputs++;
      (node?.edges ?? this.feedEdges).push({ output, to, input: input++ });
    }
    if (input === to.inputDTypes.length) return;
    throw atNode(invalid(`${kernel.name} takes ${to.inputDTypes.length} inputs, but the node has ${input}.`), def);
  }

  /**
   * Python reads a v1 variable through an Identity that shares the variable's memory, so a node that waits for an
   * assignment sees its effect. Tensors here never change, so such a node reads the variable itself.
   */
  private behindSnapshot(text: string): string {
    const defOf = (name = '') =>
      this.feedPositions.has(tensorKey(name)) ? undefined : this.subgraph.nodes.get(parseTensorName(name).node);
    const def = defOf(text);
    const isSnapshot = def?.op === 'Identity' && def.input.length === 1 && defOf(def.input[0])?.op === 'VariableV2';
    return isSnapshot ? def.input[0]! : text;
  }

  private sourceOf(text: string, missing: () => RpcError): Source {
    const feed = this.feedPositions.get(tensorKey(text));
    if (feed !== undefined) return { node: undefined, output: feed };
    const name = parseTensorName(text);
    const node = this.include(name.node, missing);
    const { kernel } = node;
    const { outputs } = kernel.op;
    const position = name.output === undefined ? 0 : outputs.findIndex((arg) => arg.name === name.output);
    const output = dtypesOf(kernel, outputs.slice(0, position)).length + name.index;
    if (position >= 0 && output < node.outputCount) return { node, output };
    throw invalid(`'${text}' names an output that ${kernel.name} does not have.`);
  }

  private controlSource(text: string, missing: () => RpcError): CompiledNode | undefined {
    return this.isFedPlaceholder(text) ? undefined : this.include(parseTensorName(text).node, missing);
  }

  /** Such a node, like a function's argument, is ready from the start. */
  private isFedPlaceholder(text: string): boolean {
    const { node } = parseTensorName(text);
    const op = this.subgraph.nodes.get(node)?.op ?? 'Placeholder';
    return op === 'Placeholder' && this.feedPositions.has(tensorKey(node));
  }

  private include(name: string, missing: () => RpcError): CompiledNode {
    let node = this.byName.get(name);
    if (node) return node;
    const def = this.subgraph.nodes.get(name);
    if (!def) throw missing();
    node = this.add(def);
    this.byName.set(name, node);
    return node;
  }

  private add(def: Node): CompiledNode {
    try {
      const op = def.ownOp ?? this.library.findOp(def.op);
      if (!op) throw unknownOp(def.op, `Op type not registered '${def.op}' in binary running`);
      const node = new CompiledNode(this.nodes.length, def, bind(def.op, op, def.attr));
      this.nodes.push(node);
      return node;
    } catch (error) {
      throw atNode(error, def);
    }
  }
}

/** Whether the tensor at `position` among those of `args` is a reference. */
function isReference(kernel: Kernel, args: readonly Arg[], position: number): boolean {
  if (!args.some(({ isRef }) => isRef)) return false;
  return args.flatMap((arg) => dtypesOf(kernel, [arg]).map(() => arg.isRef))[position] ?? false;
}

/** Visits each node after those that it depends on, which also finds cycles. Gives the outermost frame. */
function assignFrames(nodes: readonly CompiledNode[], feedEdges: readonly Edge[], sink: CompiledNode): Frame {
  const root = new Frame('', undefined);
  const frames = new Array<Frame | undefined>(nodes.length);
  const arrivals = nodes.map(() => 0);
  for (const { flow, edges } of nodes) if (flow !== 'next') for (const { to } of edges) arrivals[to.id]!++;
  for (const { to } of feedEdges) arrivals[to.id]!++;
  const unvisited = [...arrivals];
  const ready = nodes.filter(({ id }) => arrivals[id] === 0);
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
  return root;
}

function checkLoopEdges({ flow, edges, def, forwardInputs }: CompiledNode, frame: Frame): void {
  if (flow === 'merge' && forwardInputs === 0) throw invalid(`Node '${def.name}' has no input from outside its loop.`);
  if (flow !== 'next' && flow !== 'exit') return;
  if (!frame.parent) throw invalid(`The ${def.op} node '${def.name}' is not inside a loop.`);
  if (flow === 'next' && edges.some(({ to, input }) => to.flow !== 'merge' || input === CONTROL)) {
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

import { Code, RpcError, toStatus } from '../../../rpc/status.ts';
import type { DType } from '../../../tensor/core/dtype.ts';
import type { Tensor } from '../../../tensor/core/tensor.ts';
import { invalid } from '../errors.ts';
import { bind, dtypesOf, type Kernel, unknownOp } from '../ops/kernel.ts';
import { type Arg, type ControlFlowRole, DEAD, type Op, untypedOp } from '../ops/op.ts';
import { readTensor } from '../state/memory.ts';
import { assignFrames, type Frame } from './frames.ts';
import { isControlInput, type Node, parseTensorName, type Subgraph, tensorKey } from './subgraph.ts';

/** The `output` and `input` of an edge that carries no tensor. */
export const CONTROL = -1;

export interface Edge {
  /** The position of the tensor among the outputs of the node that it leaves, or among the feeds. */
  readonly output: number;
  readonly to: CompiledNode;
  readonly input: number;
}

/** A node with its kernel bound and its edges resolved. */
export class CompiledNode {
  readonly flow: ControlFlowRole | undefined;
  /** Undefined for an input that takes any dtype. */
  readonly inputDTypes: readonly (DType | undefined)[];
  readonly outputCount: number;
  /** Its inputs before any has arrived: the constants, and DEAD for the rest. */
  readonly knownInputs: Tensor[] = [];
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
    const unknown = fetches.find((text) => !this.feedPositions.has(tensorKey(text)) && !this.producerOf(text));
    if (unknown !== undefined) throw missing(`FetchOutputs node ${unknown}`)();
    for (const text of targets) this.controlSource(text, missing(`Target node ${text}`));
    const ownOp = untypedOp(fetches.length, fetches.length, { flow: 'transfer', run: ({ inputs }) => inputs });
    const sink = this.add({ name: '_Retval', op: '_Retval', input: [...fetches], device: '', attr: {}, ownOp });
    // Connecting a node adds the nodes that it needs, and this loop visits those too.
    for (const node of nodes) this.connect(node);
    const { root, sources } = assignFrames(nodes, feedEdges, sink);
    return { nodes, root, sources, feedEdges, sink };
  }

  private connect(to: CompiledNode): void {
    const { def, kernel, knownInputs } = to;
    const hasControlInput = def.input.some(isControlInput);
    for (const text of def.input) {
      const missing = () => invalid(`Node '${def.name}': Unknown input node '${text}'`);
      if (isControlInput(text)) {
        this.controlSource(text, missing)?.edges.push({ output: CONTROL, to, input: CONTROL });
        continue;
      }
      const name = this.behindIdentity(hasControlInput ? this.behindSnapshot(text) : text);
      const constant = to.flow === 'merge' ? undefined : this.constantAt(name);
      const input = knownInputs.push(constant ?? DEAD) - 1;
      if (constant) continue;
      const { node, output } = this.sourceOf(name, missing);
      const givesReference = node && isReference(node.kernel, node.kernel.op.outputs, output);
      if (givesReference && !isReference(kernel, kernel.op.inputs, input)) to.referencesToRead.push(input);
      if (node?.flow !== 'next') to.forwardInputs++;
      (node?.edges ?? this.feedEdges).push({ output, to, input });
    }
    if (knownInputs.length === to.inputDTypes.length) return;
    const counts = `${to.inputDTypes.length} inputs, but the node has ${knownInputs.length}`;
    throw atNode(invalid(`${kernel.name} takes ${counts}.`), def);
  }

  /** The node that gives a tensor, unless the tensor is fed. */
  private producerOf(text: string): Node | undefined {
    return this.feedPositions.has(tensorKey(text)) ? undefined : this.subgraph.nodes.get(parseTensorName(text).node);
  }

  /** As `producerOf`, for a node of `op` that has no device and no control input, so that leaving it out is harmless. */
  private plainProducerOf(text: string, op: string, inputCount: number): Node | undefined {
    const def = this.producerOf(text);
    const { output = 'output', index } = parseTensorName(text);
    const isPlain =
      def?.op === op && def.device === '' && def.input.length === inputCount && !def.input.some(isControlInput);
    return isPlain && output === 'output' && index === 0 ? def : undefined;
  }

  /** Most nodes of a loop's body are constants and Identity nodes, and neither has to run in every iteration. */
  private constantAt(text: string): Tensor | undefined {
    const def = this.plainProducerOf(text, 'Const', 0);
    const value = def?.attr.value?.tensor;
    if (!value || value.dtype !== def.attr.dtype?.type) return undefined;
    try {
      return readTensor(value);
    } catch (error) {
      throw atNode(error, def);
    }
  }

  /** Only in a function, whose tensor names have three parts. In a graph, an Identity may be reading a reference. */
  private behindIdentity(text: string): string {
    const def = parseTensorName(text).output ? this.plainProducerOf(text, 'Identity', 1) : undefined;
    const source = def?.input[0];
    return source !== undefined && (this.feedPositions.has(tensorKey(source)) || this.producerOf(source))
      ? source
      : text;
  }

  /**
   * Python reads a v1 variable through an Identity that shares the variable's memory, so a node that waits for an
   * assignment sees its effect. Tensors here never change, so such a node reads the variable itself.
   */
  private behindSnapshot(text: string): string {
    const def = this.producerOf(text);
    const isSnapshot =
      def?.op === 'Identity' && def.input.length === 1 && this.producerOf(def.input[0]!)?.op === 'VariableV2';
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

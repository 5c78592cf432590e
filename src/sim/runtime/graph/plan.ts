import { formatCount } from '../../../base/text.ts';
import { Code, RpcError, toStatus } from '../../../rpc/status.ts';
import type { NodeDef } from '../../../schema/generated/messages.ts';
import { exhausted, invalid } from '../errors.ts';
import { MAX_NODES } from '../limits.ts';
import { bind, dtypesOf, type Kernel, unknownOp } from '../ops/kernel.ts';
import type { Op } from '../ops/op.ts';

/** Where a tensor comes from: an output of a node of the plan or, with no node, one of the feeds. */
export interface Source {
  readonly node: PlanNode | undefined;
  readonly index: number;
}

export interface PlanNode {
  /** Its place in the plan's list. */
  readonly id: number;
  readonly def: NodeDef;
  readonly kernel: Kernel;
  readonly outputCount: number;
  readonly inputs: Source[];
  /** A node appears once for each edge to it, control edges included. */
  readonly dependents: PlanNode[];
  dependencyCount: number;
}

/** The part of a graph that some fetches and targets need, checked and free of cycles. */
export interface Plan {
  readonly nodes: readonly PlanNode[];
  readonly fetches: readonly Source[];
}

/** Tensors are named `node`, `node:1` or, in a function, `node:output:1`. */
export interface PlanRequest {
  readonly nodes: ReadonlyMap<string, NodeDef>;
  /** Tensors that each run supplies. A function's arguments are feeds that belong to no node. */
  readonly feeds: readonly string[];
  readonly fetches: readonly string[];
  /** Nodes that run whether or not their outputs are needed. */
  readonly targets: readonly string[];
  findOp(name: string): Op | undefined;
}

/** Indexes `defs` by name. They must not clash with each other, or with `existing`. */
export function indexNodes(defs: readonly NodeDef[], existing?: ReadonlyMap<string, NodeDef>): Map<string, NodeDef> {
  if (defs.length + (existing?.size ?? 0) > MAX_NODES) throw exhausted(`${formatCount(MAX_NODES)} nodes in a graph`);
  const nodes = new Map<string, NodeDef>();
  for (const def of defs) {
    if (nodes.has(def.name) || existing?.has(def.name)) throw invalid(`Node '${def.name}' is not unique`);
    nodes.set(def.name, def);
  }
  return nodes;
}

/** The same error, naming the node in the form that TensorFlow's Python turns into a traceback. */
export function atNode(error: unknown, { name }: NodeDef): RpcError {
  const { code, message } = toStatus(error);
  return new RpcError(code, `${message}\n\t [[{{node ${name}}}]]`);
}

interface TensorName {
  readonly node: string;
  readonly output: string | undefined;
  readonly index: number;
}

export function parseTensorName(text: string): TensorName {
  const [, node = text, output, index = 0] = /^([^:]*)(?::([^:]+))?:(\d+)$/.exec(text) ?? [];
  return { node, output, index: Number(index) };
}

export function makePlan(request: PlanRequest): Plan {
  return new Planner(request).plan();
}

class Planner {
  private readonly planned = new Map<string, PlanNode>();
  /** Feed positions by `node:index`. */
  private readonly feeds = new Map<string, number>();

  constructor(private readonly request: PlanRequest) {
    request.feeds.forEach((text, position) => {
      const { node, index } = parseTensorName(text);
      if (this.feeds.has(`${node}:${index}`)) throw invalid(`Endpoint "${text}" fed more than once.`);
      this.feeds.set(`${node}:${index}`, position);
    });
  }

  plan(): Plan {
    const missing = (what: string) => () => new RpcError(Code.NOT_FOUND, `${what}: not found`);
    const fetches = this.request.fetches.map((text) => this.sourceOf(text, missing(`FetchOutputs node ${text}`)));
    for (const text of this.request.targets) {
      this.controlSource(parseTensorName(text).node, missing(`Target node ${text}`));
    }
    // A map's iterator also visits entries added on the way, so this walks the whole graph without recursion.
    for (const node of this.planned.values()) this.connect(node);
    const nodes = [...this.planned.values()];
    checkAcyclic(nodes);
    return { nodes, fetches };
  }

  private connect(node: PlanNode): void {
    for (const text of node.def.input) {
      const missing = () => invalid(`Node '${node.def.name}': Unknown input node '${text}'`);
      const source = text.startsWith('^') ? undefined : this.sourceOf(text, missing);
      if (source) node.inputs.push(source);
      const dependency = source ? source.node : this.controlSource(text.slice(1), missing);
      if (!dependency) continue;
      dependency.dependents.push(node);
      node.dependencyCount++;
    }
  }

  private sourceOf(text: string, missing: () => RpcError): Source {
    const name = parseTensorName(text);
    const feed = this.feeds.get(`${name.node}:${name.index}`);
    if (feed !== undefined) return { node: undefined, index: feed };
    const node = this.include(name.node, missing);
    const { kernel } = node;
    const { outputs } = kernel.op;
    const position = name.output === undefined ? 0 : outputs.findIndex((arg) => arg.name === name.output);
    const index = dtypesOf(kernel, outputs.slice(0, position)).length + name.index;
    if (position >= 0 && index < node.outputCount) return { node, index };
    throw invalid(`'${text}' names an output that ${kernel.name} does not have.`);
  }

  /** Undefined for an argument or a fed placeholder, which is ready from the start. */
  private controlSource(name: string, missing: () => RpcError): PlanNode | undefined {
    const op = this.request.nodes.get(name)?.op ?? 'Placeholder';
    return op === 'Placeholder' && this.feeds.has(`${name}:0`) ? undefined : this.include(name, missing);
  }

  private include(name: string, missing: () => RpcError): PlanNode {
    let node = this.planned.get(name);
    if (node) return node;
    const def = this.request.nodes.get(name);
    if (!def) throw missing();
    try {
      const op = this.request.findOp(def.op);
      if (!op) throw unknownOp(def.op, `Op type not registered '${def.op}' in binary running`);
      const kernel = bind(def.op, op, def.attr);
      const outputCount = dtypesOf(kernel, op.outputs).length;
      node = { id: this.planned.size, def, kernel, outputCount, inputs: [], dependents: [], dependencyCount: 0 };
    } catch (error) {
      throw atNode(error, def);
    }
    this.planned.set(name, node);
    return node;
  }
}

function checkAcyclic(nodes: readonly PlanNode[]): void {
  const waiting = nodes.map((node) => node.dependencyCount);
  const ready = nodes.filter((node) => node.dependencyCount === 0);
  for (const { dependents } of ready) {
    for (const dependent of dependents) if (--waiting[dependent.id]! === 0) ready.push(dependent);
  }
  const stuck = nodes.findLast((node) => waiting[node.id]! > 0);
  if (stuck) throw invalid(`The graph has a cycle, so node '${stuck.def.name}' could never run.`);
}

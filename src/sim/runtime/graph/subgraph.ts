import { formatCount } from '../../../base/text.ts';
import type { NodeDef } from '../../../schema/generated/messages.ts';
import { exhausted, invalid } from '../errors.ts';
import { MAX_NODES } from '../limits.ts';
import type { Op } from '../ops/op.ts';

/** A NodeDef, or a node that the runtime has added, which brings its own op. */
export interface Node extends Pick<NodeDef, 'name' | 'op' | 'input' | 'device' | 'attr'> {
  readonly ownOp?: Op;
}

/** Nodes, and what a run of them is given and asked for. Tensors are named `node`, `node:1` or `node:output:1`. */
export interface Subgraph {
  readonly nodes: ReadonlyMap<string, Node>;
  /** Tensors that each run supplies. A function's arguments are feeds that belong to no node. */
  readonly feeds: readonly string[];
  readonly fetches: readonly string[];
  /** Nodes that run whether or not their outputs are needed. */
  readonly targets: readonly string[];
}

interface TensorName {
  readonly node: string;
  /** The name of the op's output, which only functions give. */
  readonly output: string | undefined;
  readonly index: number;
}

/** The `^` of a control input is dropped. */
export function parseTensorName(text: string): TensorName {
  const [, node = text, output, index = 0] = /^\^?([^:]*)(?:(?::([^:]+))?:(\d+))?$/.exec(text) ?? [];
  return { node, output, index: Number(index) };
}

/** One spelling for each tensor: `a` and `a:0` are the same. */
export function tensorKey(text: string): string {
  const { node, output = '', index } = parseTensorName(text);
  return `${node}:${output}:${index}`;
}

export function isControlInput(text: string): boolean {
  return text.startsWith('^');
}

/** Indexes `defs` by name. They must not clash with each other, or with `existing`. */
export function indexNodes(defs: readonly Node[], existing?: ReadonlyMap<string, Node>): Map<string, Node> {
  if (defs.length + (existing?.size ?? 0) > MAX_NODES) throw exhausted(`${formatCount(MAX_NODES)} nodes in a graph`);
  const nodes = new Map<string, Node>();
  for (const def of defs) {
    if (nodes.has(def.name) || existing?.has(def.name)) throw invalid(`Node '${def.name}' is not unique`);
    nodes.set(def.name, def);
  }
  return nodes;
}

/** The nodes that the fetches and targets need. A name that no node has is left for compiling to refuse. */
export function neededNodes({ nodes, feeds, fetches, targets }: Subgraph): Map<string, Node> {
  const fed = new Set(feeds.map(tensorKey));
  const needed = new Map<string, Node>();
  const need = (text: string) => {
    const node = nodes.get(parseTensorName(text).node);
    if (node && (isControlInput(text) || !fed.has(tensorKey(text)))) needed.set(node.name, node);
  };
  fetches.forEach(need);
  for (const target of targets) need(`^${target}`);
  // A map's iterator also visits entries added on the way, so this walks the whole graph without recursion.
  for (const { input } of needed.values()) input.forEach(need);
  return needed;
}

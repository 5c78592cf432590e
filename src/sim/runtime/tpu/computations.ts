import type { AttrValue } from '../../../schema/generated/messages.ts';
import { invalid } from '../errors.ts';
import { atNode, compileGraph, type OpFinder } from '../graph/compile.ts';
import { isControlInput, type Node, parseTensorName, type Subgraph, tensorKey } from '../graph/subgraph.ts';
import { bind } from '../ops/kernel.ts';
import { untypedOp } from '../ops/op.ts';
import { type Computation, type ReplicationAttrs, replicate } from './replicate.ts';

// tpu.replicate leaves a computation's nodes in the graph, marked with its name. Inputs that differ between replicas
// pass through TPUReplicatedInput nodes, and results through TPUReplicatedOutput nodes.

function textOf(value: AttrValue | undefined): string | undefined {
  return value?.s ? Buffer.from(value.s).toString() : undefined;
}

function computationOf(node: Node | undefined): string | undefined {
  return textOf(node?.attr._tpu_replicate);
}

/** The nodes on which a TPUCompilationResult reports. None for any other node. */
export function nodesCompiledBy(node: Node, nodes: ReadonlyMap<string, Node>): Node[] {
  const name = node.op === 'TPUCompilationResult' && textOf(node.attr._tpu_compilation_status);
  return name ? [...nodes.values()].filter((each) => computationOf(each) === name) : [];
}

/** Replaces each replicated computation with one node that runs its replicas. */
export function collapseComputations(subgraph: Subgraph, library: OpFinder): Subgraph {
  const metadataNodes = [...subgraph.nodes.values()].filter(({ op }) => op === 'TPUReplicateMetadata');
  if (metadataNodes.length === 0) return subgraph;
  const nodes = new Map(subgraph.nodes);
  for (const metadata of metadataNodes) {
    try {
      for (const node of collapse(metadata, nodes, library)) nodes.set(node.name, node);
    } catch (error) {
      throw atNode(error, metadata);
    }
  }
  return { ...subgraph, nodes };
}

function noOp(name: string, input: string[] = []): Node {
  return { name, op: 'NoOp', input, device: '', attr: {} };
}

/** Gives the node for the computation, and stand-ins for its old nodes, on which others may depend. */
function collapse(metadata: Node, nodes: ReadonlyMap<string, Node>, library: OpFinder): Node[] {
  const computationName = computationOf(metadata);
  const producer = (text = '') => nodes.get(parseTensorName(text).node);
  const isMember = (node: Node | undefined) => node !== undefined && computationOf(node) === computationName;
  const members = computationName === undefined ? [] : [...nodes.values()].filter(isMember);
  // A step that only asks how the compilation went needs no other member.
  if (members.length <= 1) return [];

  const attrs = bind(metadata.op, library.findOp(metadata.op)!, metadata.attr).attrs as unknown as ReplicationAttrs;
  const replicaCount = attrs.num_replicas;
  const fromOutside = members.flatMap(({ input }) => input.filter((text) => !isMember(producer(text))));
  const controlInputs = [...new Set(fromOutside.filter(isControlInput))];
  const feeds = [...new Set(fromOutside.filter((text) => !isControlInput(text)).map(tensorKey))].map(nameFromKey);
  const feedSources = feeds.map((text) => sourcesOf(text, producer(text), replicaCount));
  const outputs = [...nodes.values()].filter(
    ({ op, input }) => op === 'TPUReplicatedOutput' && isMember(producer(input[0])),
  );

  const body = [...controlInputs.map((text) => noOp(parseTensorName(text).node)), ...members];
  const subgraph = {
    nodes: new Map(body.map((node) => [node.name, node])),
    feeds,
    fetches: outputs.map(({ input }) => input[0]!),
    targets: members.map(({ name }) => name),
  };
  const computation: Computation = {
    graph: compileGraph(subgraph, library),
    attrs,
    feedSizes: feedSources.map(({ length }) => length),
  };

  const name = `${computationName}/_replicas`;
  const inputs = feedSources.flat();
  const ownOp = untypedOp(inputs.length, outputs.length * replicaCount, {
    run: ({ inputs: tensors, env }) => replicate(computation, tensors, env),
  });
  const passOn = untypedOp(replicaCount, replicaCount, { run: ({ inputs: tensors }) => tensors });
  const resultsAt = (position: number) =>
    Array.from({ length: replicaCount }, (_, replica) => `${name}:${replica * outputs.length + position}`);
  return [
    { ...noOp(name, [...inputs, ...controlInputs]), op: 'TPUReplicate', ownOp },
    ...members.map((member) => noOp(member.name, [`^${name}`])),
    ...outputs.map((output, position) => ({ ...noOp(output.name, resultsAt(position)), op: output.op, ownOp: passOn })),
  ];
}

function nameFromKey(key: string): string {
  return key.replace('::', ':');
}

/** The tensors behind one feed of the computation: one for each replica, or one for all. */
function sourcesOf(text: string, producer: Node | undefined, replicaCount: number): string[] {
  if (producer?.op !== 'TPUReplicatedInput') return [text];
  const sources = producer.input.filter((input) => !isControlInput(input));
  if (sources.length === 1 || sources.length === replicaCount) return sources;
  throw invalid(`Node '${producer.name}' has ${sources.length} inputs for ${replicaCount} replicas.`);
}

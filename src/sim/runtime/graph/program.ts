import type { Host } from '../host.ts';
import { unknownOps } from '../ops/kernel.ts';
import { OPS } from '../ops/table.ts';
import { collapseComputations, nodesCompiledBy } from '../tpu/computations.ts';
import { atNode, type CompiledGraph, compileGraph } from './compile.ts';
import type { FunctionLibrary } from './functions.ts';
import { type Node, neededNodes, type Subgraph } from './subgraph.ts';

/** The ops that some nodes would run, in the functions that they call too. */
export class OpSurvey {
  readonly names = new Set<string>();
  /** The first node of each op that the simulator lacks. */
  private readonly missing = new Map<string, Node>();

  constructor(nodes: Iterable<Node>, library: FunctionLibrary) {
    const bodies = new Map([[nodes, library]]);
    for (const [body, functions] of bodies) {
      for (const node of body) {
        const callees = functions.calledBy(node);
        for (const callee of callees) bodies.set(callee.program.nodes, callee.library);
        if (callees[0]?.name === node.op) continue;
        this.names.add(node.op);
        if (!OPS.has(node.op) && !this.missing.has(node.op)) this.missing.set(node.op, node);
      }
    }
  }

  get isComplete(): boolean {
    return this.missing.size === 0;
  }

  /** Refuses the nodes if any op is missing, and names all that are. */
  check(onMissingOps: (names: readonly string[]) => void): void {
    const [first] = this.missing.values();
    if (!first) return;
    const names = [...this.missing.keys()];
    onMissingOps(names);
    throw atNode(unknownOps(names), first);
  }
}

/** A function's body, a registered graph or a master's step. Each part of the preparation is done once, when needed. */
export class Program {
  /** Those that a run needs. */
  readonly nodes: readonly Node[];
  private readonly needed: Subgraph;
  private compiled: CompiledGraph | undefined;
  private surveyed: OpSurvey | undefined;

  constructor(
    private readonly subgraph: Subgraph,
    readonly library: FunctionLibrary,
  ) {
    this.needed = { ...subgraph, nodes: neededNodes(subgraph) };
    this.nodes = [...this.needed.nodes.values()];
  }

  get ops(): OpSurvey {
    // What looks like a missing op may be a function that the client has registered since.
    if (!this.surveyed?.isComplete) {
      const compiled = this.nodes.flatMap((node) => nodesCompiledBy(node, this.subgraph.nodes));
      this.surveyed = new OpSurvey([...this.nodes, ...compiled], this.library);
    }
    return this.surveyed;
  }

  /** Refuses it now, if it could never run. */
  check({ onMissingOps }: Host): CompiledGraph {
    this.ops.check(onMissingOps);
    return this.graph;
  }

  get graph(): CompiledGraph {
    this.compiled ??= compileGraph(collapseComputations(this.needed, this.library), this.library);
    return this.compiled;
  }
}

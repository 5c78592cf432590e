import type Long from 'long';
import { BoundedMap } from '../../../../base/bounded-map.ts';
import { formatCount } from '../../../../base/text.ts';
import type { CallContext } from '../../../../rpc/services.ts';
import { Code, RpcError, toStatus } from '../../../../rpc/status.ts';
import type { Init } from '../../../../schema/codec.ts';
import type { CallableOptions, GraphDef, RunOptions, TensorProto } from '../../../../schema/generated/messages.ts';
import { exhausted, invalid } from '../../errors.ts';
import type { CompiledGraph } from '../../graph/compile.ts';
import { execute } from '../../graph/execution.ts';
import { FunctionLibrary } from '../../graph/functions.ts';
import { Program } from '../../graph/program.ts';
import { indexNodes, type Node, parseTensorName } from '../../graph/subgraph.ts';
import { MAX_GRAPHS } from '../../limits.ts';
import { fillsOutfeed } from '../../ops/tpu/feeds.ts';
import { onEveryTpuHost } from '../../ops/tpu/system.ts';
import { readTensor } from '../../state/memory.ts';
import { stepKey } from '../../state/rendezvous.ts';
import type { WorkerSession } from '../../state/session.ts';
import type { ClusterLink } from './cluster-link.ts';

/** What a step is given, gives back and runs for its effects. */
export interface Signature {
  readonly feed: readonly string[];
  readonly fetch: readonly string[];
  readonly target: readonly string[];
}

interface Callable {
  readonly graph: CompiledGraph;
  readonly ops: ReadonlySet<string>;
  readonly feedCount: number;
  readonly options: RunOptions | null;
}

/** A v1.Session: a graph that grows, and steps that each run part of it. */
export class MasterSession {
  private readonly nodes = new Map<string, Node>();
  private readonly library = new FunctionLibrary();
  private readonly programs = new BoundedMap<string, Program>(64);
  private readonly callables = new Map<string, Callable>();
  private callablesMade = 0;
  private stepsRun = 0;
  private version = 0;

  /** `timeoutMs` is for steps that set none, and 0 waits for ever. */
  constructor(
    readonly session: WorkerSession,
    readonly link: ClusterLink,
    private readonly timeoutMs: number,
  ) {}

  /** Ops are checked only when a step needs them, so that a graph may also hold some that the simulator lacks. */
  addGraph(graph: GraphDef | null): void {
    const added = indexNodes(graph?.node ?? [], this.nodes);
    this.library.addAll(graph?.library);
    for (const [name, node] of added) this.nodes.set(name, node);
  }

  /** If the graph fills an outfeed, tells every worker before any step can dequeue the demo's items instead. */
  async claimOutfeeds(graph: GraphDef | null, call: CallContext): Promise<void> {
    const { session, library } = this;
    const bodies = [graph?.node ?? [], ...(graph?.library?.function.map(({ nodeDef }) => nodeDef) ?? [])];
    if (!bodies.some(fillsOutfeed)) return;
    await execute({ session, step: '', library }, call, (env) => onEveryTpuHost('_TfwireClaimOutfeed', env));
  }

  /** Gives the new version. */
  extend(graph: GraphDef | null, expected: Long): number {
    if (expected.notEquals(this.version)) {
      throw new RpcError(Code.ABORTED, `Current version is ${this.version} but caller expected ${expected}.`);
    }
    this.addGraph(graph);
    return ++this.version;
  }

  /** Nodes never change once added, so a program stays good as the graph grows. */
  programFor({ feed, fetch, target }: Signature): Program {
    const key = JSON.stringify([feed, fetch, target]);
    let program = this.programs.get(key);
    if (program) return program;
    if (fetch.length + target.length === 0) throw invalid('Must specify at least one target to fetch or execute.');
    const isUnknown = (name: string) => !this.nodes.has(parseTensorName(name).node);
    const unknown = feed.find(isUnknown);
    if (unknown !== undefined) throw new RpcError(Code.NOT_FOUND, `FeedInputs: unable to find feed output ${unknown}`);
    program = new Program({ nodes: this.nodes, feeds: feed, fetches: fetch, targets: target }, this.library);
    // One that names a node yet to be added would stay wrong once the node is there.
    if (![...fetch, ...target].some(isUnknown)) this.programs.set(key, program);
    return program;
  }

  prepare(signature: Signature, options: RunOptions | null): Callable {
    const program = this.programFor(signature);
    const graph = program.check(this.session.host);
    return { graph, ops: program.ops.names, feedCount: signature.feed.length, options };
  }

  /** Gives the callable's handle. */
  makeCallable(options: CallableOptions | null): number {
    if (!options) throw invalid('MakeCallable needs options that name what to feed, fetch or run.');
    if (options.tensorConnection.length > 0) {
      throw new RpcError(Code.UNIMPLEMENTED, 'The simulator does not do tensor_connection.');
    }
    if (this.callables.size >= MAX_GRAPHS) throw exhausted(`${formatCount(MAX_GRAPHS)} callables in a session`);
    this.callables.set(String(this.callablesMade), this.prepare(options, options.runOptions));
    return this.callablesMade++;
  }

  callable(handle: Long): Callable {
    const callable = this.callables.get(handle.toString());
    if (callable) return callable;
    throw invalid(`Attempted to run callable after handle was released, or before it was made: ${handle}`);
  }

  releaseCallable(handle: Long): void {
    this.callables.delete(handle.toString());
  }

  /** Gives the fetches. Nodes placed on other tasks run there, one call a node. */
  async run(
    callable: Callable,
    feeds: readonly (TensorProto | null)[],
    call: CallContext,
  ): Promise<Init<TensorProto>[]> {
    const { graph, feedCount, options } = callable;
    if (feeds.length !== feedCount) throw invalid(`Expected ${feedCount} feed tensors, but got ${feeds.length}`);
    const { session, library } = this;
    const { clock, rendezvous } = session.host;
    // An id of the step's own, for any send and receive ops in the graph.
    const step = stepKey(session.contextId!.add(2 ** 32 * ++this.stepsRun));
    const timeoutMs = options?.timeoutInMs.toNumber() || this.timeoutMs;
    let cancelTimeout = () => {};
    try {
      return await execute({ session, step, library }, call, async (execution) => {
        if (timeoutMs > 0) {
          const expire = () =>
            execution.control.abort(new RpcError(Code.DEADLINE_EXCEEDED, `The step took over ${timeoutMs} ms.`));
          cancelTimeout = clock.after(timeoutMs, expire);
        }
        const fetched = await execution.run(graph, feeds.map(readTensor), session.cpu);
        return fetched.map((tensor) => execution.allowance.write(tensor));
      });
    } catch (error) {
      const { code, message } = toStatus(error);
      throw new RpcError(code, `From ${session.task}:\n${message}`);
    } finally {
      cancelTimeout();
      rendezvous.cleanup(step);
    }
  }
}

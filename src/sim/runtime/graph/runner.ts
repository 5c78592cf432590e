import type { Tensor } from '../../../tensor/core/tensor.ts';
import { invalid } from '../errors.ts';
import { checkInputs } from '../ops/kernel.ts';
import { DEAD, type Outputs } from '../ops/op.ts';
import { childFrameId, type LoopPosition } from '../state/rendezvous-key.ts';
import { atNode, CONTROL, type CompiledGraph, type CompiledNode, type Edge } from './compile.ts';
import type { Frame } from './frames.ts';
import type { RequestControl } from './request-control.ts';

/** Runs single nodes for the graph runner, which knows nothing of devices. */
export interface NodeRunner {
  readonly control: RequestControl;
  runNode(node: CompiledNode, inputs: readonly Tensor[], loop: LoopPosition): Outputs;
  readReference(reference: Tensor): Outputs;
}

/**
 * Starts each node as soon as its inputs are ready: one that waits holds up only those that depend on it. A run that
 * never waits makes no promise. When a node fails, the whole request is aborted.
 */
export function runGraph(graph: CompiledGraph, feeds: readonly Tensor[], runner: NodeRunner): Outputs {
  // A loop calls the same two functions in each iteration, and making a run costs as much as a small body does.
  const { latestRuns } = runner.control;
  const known = latestRuns.get(graph);
  const run = known?.isIdle ? known : new GraphRun(graph, runner);
  if (run !== known) latestRuns.set(graph, run);
  return run.start(feeds, runner);
}

const NO_TENSORS: readonly Tensor[] = [];

/** In `deadInputs`, marks a Merge that has had its one live input. */
const MERGED = -1;

/** What a node gave. Undefined when it lay in a branch not taken, and so did not run. */
type Result = readonly Tensor[] | undefined;

/** One pass through a frame, of the graph or of a loop. A loop's iterations run one after another and reuse it. */
class ActiveFrame implements LoopPosition {
  iteration = 0;
  /** By slot: the arrivals that each node still waits for, how many of its inputs are dead, and those it has. */
  readonly awaited: number[];
  readonly deadInputs: number[];
  readonly inputs: (Tensor[] | undefined)[];
  /** Nodes that are ready or running, loops inside it that have not ended, and Enter nodes yet to arrive. */
  unfinished: number;
  /** What loop-invariant Enter nodes gave, which every iteration gets again. */
  readonly invariants: [CompiledNode, Result][] = [];
  /** What NextIteration nodes gave in this iteration. */
  carried: [CompiledNode, Result][] = [];
  readonly exited: CompiledNode[] = [];
  children: Map<Frame, ActiveFrame> | undefined = undefined;
  private knownId: bigint | undefined = undefined;

  constructor(
    readonly frame: Frame,
    readonly parent: ActiveFrame | undefined,
  ) {
    this.awaited = frame.arrivals.slice();
    this.deadInputs = new Array<number>(frame.arrivals.length).fill(0);
    this.inputs = new Array(frame.arrivals.length);
    this.unfinished = frame.enterCount;
  }

  get frameId(): bigint {
    this.knownId ??= this.parent ? childFrameId(this.parent, this.frame.name) : 0n;
    return this.knownId;
  }

  /** Makes every node wait for its inputs again. */
  rearm(): void {
    const { arrivals } = this.frame;
    for (let slot = 0; slot < arrivals.length; slot++) {
      this.awaited[slot] = arrivals[slot]!;
      this.deadInputs[slot] = 0;
    }
  }
}

export class GraphRun {
  /** Whether it has ended, and so can start again. */
  isIdle = false;
  private readonly root: ActiveFrame;
  private readonly control: RequestControl;
  /** A queue of the nodes that can start, each with its frame, from `readyStart` up to `readyEnd`. */
  private readonly readyNodes: CompiledNode[] = [];
  private readonly readyFrames: ActiveFrame[] = [];
  private readyStart = 0;
  private readyEnd = 0;
  private waiting = 0;
  private fetched = NO_TENSORS;
  private wake: (() => void) | undefined = undefined;

  constructor(
    private readonly graph: CompiledGraph,
    private runner: NodeRunner,
  ) {
    this.root = new ActiveFrame(graph.root, undefined);
    this.control = runner.control;
  }

  start(feeds: readonly Tensor[], runner: NodeRunner): Outputs {
    if (this.isIdle) this.root.rearm();
    this.isIdle = false;
    this.runner = runner;
    for (const node of this.graph.sources) this.markReady(node, this.root);
    this.deliver(this.graph.feedEdges, feeds, this.root);
    return this.runReadyNodes() ?? this.runToEnd();
  }

  private async runToEnd(): Promise<readonly Tensor[]> {
    for (;;) {
      if (this.readyStart < this.readyEnd) await this.control.pause();
      else if (this.waiting > 0) await new Promise<void>((resolve) => (this.wake = resolve));
      const fetched = this.runReadyNodes();
      if (fetched) return fetched;
    }
  }

  /** Gives the fetches once the run has ended, and undefined when it has to wait or to let other calls in. */
  private runReadyNodes(): readonly Tensor[] | undefined {
    const { control } = this;
    while (this.readyStart < this.readyEnd && !control.failure) {
      if (control.isDueToPause()) return undefined;
      const node = this.readyNodes[this.readyStart]!;
      const active = this.readyFrames[this.readyStart++]!;
      if (this.readyStart === this.readyEnd) this.readyStart = this.readyEnd = 0;
      else if (this.readyStart > this.graph.nodes.length) this.compactQueue();
      try {
        this.runNode(node, active);
      } catch (error) {
        control.abort(atNode(error, node.def));
      }
    }
    if (control.failure) throw control.failure;
    if (this.waiting > 0) return undefined;
    if (this.root.unfinished > 0) throw invalid('A loop waits for an input that depends on its own result.');
    const dead = this.fetched.indexOf(DEAD);
    if (dead >= 0) throw invalid(`Retval[${dead}] does not have value. It comes from a branch that was not taken.`);
    const { fetched } = this;
    this.fetched = NO_TENSORS;
    this.isIdle = true;
    return fetched;
  }

  /** Two loops side by side never let the queue empty, and it would grow with every iteration. */
  private compactQueue(): void {
    for (const queue of [this.readyNodes, this.readyFrames]) queue.copyWithin(0, this.readyStart, this.readyEnd);
    this.readyEnd -= this.readyStart;
    this.readyStart = 0;
  }

  private runNode(node: CompiledNode, active: ActiveFrame): void {
    const { slot, flow } = node;
    const inputs = active.inputs[slot] ?? node.knownInputs;
    active.inputs[slot] = undefined;
    if (active.deadInputs[slot]! > 0 && flow !== 'transfer') {
      this.finish(node, active, undefined);
      return;
    }
    const outputs =
      node.referencesToRead.length > 0 ? this.readThenInvoke(node, inputs, active) : this.invoke(node, inputs, active);
    if (!(outputs instanceof Promise)) {
      this.finish(node, active, outputs);
      return;
    }
    this.waiting++;
    this.control
      .waitFor(outputs)
      .then((tensors) => this.finish(node, active, tensors))
      .catch((error) => this.control.abort(atNode(error, node.def)))
      .then(() => {
        this.waiting--;
        this.wake?.();
      });
  }

  private readThenInvoke(node: CompiledNode, inputs: readonly Tensor[], active: ActiveFrame): Outputs {
    const read = inputs.map((input, position) =>
      input !== DEAD && node.referencesToRead.includes(position) ? this.runner.readReference(input) : [input],
    );
    const invoke = (values: (readonly Tensor[])[]) => this.invoke(node, values.flat(), active);
    if (read.some((value) => value instanceof Promise)) return Promise.all(read).then(invoke);
    return invoke(read as Tensor[][]);
  }

  private invoke(node: CompiledNode, inputs: readonly Tensor[], active: ActiveFrame): Outputs {
    const { inputDTypes } = node;
    for (let position = 0; position < inputs.length; position++) {
      const input = inputs[position]!;
      const dtype = inputDTypes[position];
      if (input.dtype !== dtype && dtype !== undefined && input !== DEAD) checkInputs(node.kernel, inputs);
    }
    return this.runner.runNode(node, inputs, active);
  }

  private finish(node: CompiledNode, active: ActiveFrame, result: Result): void {
    if (result && result.length !== node.outputCount) {
      throw invalid(`${node.kernel.name} gave ${result.length} outputs where ${node.outputCount} were declared.`);
    }
    switch (node.flow) {
      case 'enter':
        this.enter(node, active, result);
        break;
      case 'next':
        if (result) active.carried.push([node, result]);
        break;
      case 'exit':
        // An Exit is dead in every iteration but the last.
        if (!result || active.exited.includes(node)) break;
        active.exited.push(node);
        this.deliver(node.edges, result, active.parent!);
        break;
      default:
        if (node === this.graph.sink) this.fetched = result!;
        this.deliver(node.edges, result, active);
    }
    this.countFinished(active);
  }

  private enter(node: CompiledNode, parent: ActiveFrame, result: Result): void {
    parent.children ??= new Map();
    let loop = parent.children.get(node.enters!);
    if (!loop) {
      loop = new ActiveFrame(node.enters!, parent);
      parent.children.set(node.enters!, loop);
      parent.unfinished++;
    }
    if (node.kernel.attrs.is_constant) loop.invariants.push([node, result]);
    this.deliver(node.edges, result, loop);
    this.countFinished(loop);
  }

  /** When an iteration has nothing left to run, starts the next one or ends the loop. */
  private countFinished(active: ActiveFrame): void {
    const { parent, carried, frame } = active;
    if (--active.unfinished > 0 || !parent) return;
    if (carried.length > 0) {
      active.carried = [];
      active.iteration++;
      active.rearm();
      this.control.allowance.renew();
      for (const [{ edges }, result] of active.invariants) this.deliver(edges, result, active);
      for (const [{ edges }, result] of carried) this.deliver(edges, result, active);
      if (active.unfinished > 0) return;
    }
    for (const exit of frame.exits) if (!active.exited.includes(exit)) this.deliver(exit.edges, undefined, parent);
    parent.children!.delete(frame);
    this.countFinished(parent);
  }

  private deliver(edges: readonly Edge[], result: Result, active: ActiveFrame): void {
    const { awaited, deadInputs, inputs } = active;
    for (const { output, to, input } of edges) {
      const { slot } = to;
      if (input === CONTROL) {
        if (!result && to.flow !== 'merge') deadInputs[slot] = 1;
      } else {
        const tensor = result ? result[output]! : DEAD;
        if (to.flow === 'merge') {
          if (!this.merge(to, input, tensor, active)) continue;
        } else {
          if (tensor === DEAD) deadInputs[slot] = 1;
          const arrived = inputs[slot] ?? to.knownInputs.slice();
          arrived[input] = tensor;
          inputs[slot] = arrived;
        }
      }
      if (--awaited[slot]! === 0) this.markReady(to, active);
    }
  }

  /** Whether this input settles the Merge: it is the first that is live, or the last and all are dead. */
  private merge(node: CompiledNode, input: number, tensor: Tensor, { deadInputs, inputs }: ActiveFrame): boolean {
    const { slot } = node;
    if (deadInputs[slot] === MERGED) return false;
    if (tensor === DEAD) return ++deadInputs[slot]! === node.forwardInputs;
    deadInputs[slot] = MERGED;
    inputs[slot] = node.knownInputs.with(input, tensor);
    return true;
  }

  private markReady(node: CompiledNode, active: ActiveFrame): void {
    active.unfinished++;
    this.readyNodes[this.readyEnd] = node;
    this.readyFrames[this.readyEnd++] = active;
  }
}

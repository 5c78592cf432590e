import { type CallContext, methodOf } from '../../../rpc/services.ts';
import { toStatus } from '../../../rpc/status.ts';
import { codec, type Init } from '../../../schema/codec.ts';
import type { AttrValue, Operation } from '../../../schema/generated/messages.ts';
import type { Tensor } from '../../../tensor/core/tensor.ts';
import { exhausted, invalid } from '../errors.ts';
import { MAX_CALL_DEPTH } from '../limits.ts';
import { bind, checkInputs, type Kernel } from '../ops/kernel.ts';
import { type CallSite, type Environment, KernelState, type Outputs } from '../ops/op.ts';
import { OPS } from '../ops/table.ts';
import type { Device } from '../state/devices.ts';
import { readTensor } from '../state/memory.ts';
import type { LoopPosition, RendezvousKey } from '../state/rendezvous-key.ts';
import { resourceOf } from '../state/resource.ts';
import type { WorkerSession } from '../state/session.ts';
import type { Replica } from '../tpu/replica.ts';
import type { CompiledGraph, CompiledNode } from './compile.ts';
import type { FunctionLibrary, GraphFunction } from './functions.ts';
import { type Placement, placeGraph, resourceInput } from './placement.ts';
import { RequestControl } from './request-control.ts';
import { type NodeRunner, runGraph } from './runner.ts';

/** The operation id that asks for outputs in the reply, and keeps no handles. */
export const INLINE_ID = -1;

/** Where ops run: in which session and rendezvous step, and among which functions. */
export interface Scope {
  readonly session: WorkerSession;
  readonly step: string;
  readonly library: FunctionLibrary;
}

/** Gives `work` an execution that is aborted when the call is cancelled or the session closes. */
export async function execute<T>(
  scope: Scope,
  call: CallContext,
  work: (execution: Execution) => T | Promise<T>,
): Promise<T> {
  const { session, step, library } = scope;
  const control = new RequestControl(call, session.closed);
  try {
    session.closed.throwIfAborted();
    return await work(new Execution(session, step, library, control, undefined, undefined));
  } catch (error) {
    control.abort(toStatus(error));
    throw control.failure;
  } finally {
    control.end();
  }
}

/** A function call that is under way. */
interface StackFrame {
  readonly caller: StackFrame | undefined;
  readonly node: string;
  readonly depth: number;
}

/** One request's running of ops, functions and graphs. Each function call has its own, so it is cheap to make. */
export class Execution implements Environment {
  constructor(
    readonly session: WorkerSession,
    private readonly step: string,
    readonly library: FunctionLibrary,
    readonly control: RequestControl,
    readonly replica: Replica | undefined,
    private readonly stack: StackFrame | undefined,
  ) {}

  get hardware() {
    return this.session.host.hardware;
  }

  get cores() {
    return this.session.host.cores;
  }

  get seed() {
    return this.session.host.seed;
  }

  get storage() {
    return this.session.host.storage;
  }

  get variables() {
    return this.replica?.variables ?? this.session.variables;
  }

  get resources() {
    return this.session.resources;
  }

  get allowance() {
    return this.control.allowance;
  }

  get signal() {
    return this.control.signal;
  }

  get call() {
    return this.control.call;
  }

  get callPath(): string {
    let path = '';
    for (let frame = this.stack; frame; frame = frame.caller) path = `${frame.node}>${path}`;
    return path;
  }

  inStep(step: string): Execution {
    return new Execution(this.session, step, this.library, this.control, this.replica, this.stack);
  }

  asReplica(replica: Replica): Execution {
    return new Execution(this.session, this.step, this.library, this.control, replica, this.stack);
  }

  send(key: RendezvousKey, tensor: Tensor): void {
    this.session.send(this.step, key, tensor);
  }

  receive(key: RendezvousKey): Tensor | Promise<Tensor> {
    return this.session.receive(this.step, key, this.signal);
  }

  roomToSend(): Promise<void> | undefined {
    return this.session.host.rendezvous.room(this.step, this);
  }

  callFunction(fn: GraphFunction, inputs: readonly Tensor[], { device, node }: CallSite): Outputs {
    const depth = (this.stack?.depth ?? 0) + 1;
    if (depth > MAX_CALL_DEPTH) {
      throw exhausted(`functions to call functions ${MAX_CALL_DEPTH} deep`, `Does ${fn.name} call itself?`);
    }
    fn.checkArguments(inputs);
    const stack = { caller: this.stack, node, depth };
    const callee = new Execution(this.session, this.step, fn.library, this.control, this.replica, stack);
    return callee.run(fn.program.graph, inputs, device);
  }

  run(graph: CompiledGraph, feeds: readonly Tensor[], usual: Device): Outputs {
    const placements = placeGraph(graph, usual, this.session, this.replica !== undefined);
    return runGraph(graph, feeds, new PlacedNodes(this, placements));
  }

  runOp(name: string, inputs: readonly Tensor[], given: Record<string, Init<AttrValue>>, device: Device): Outputs {
    const { encode, decode } = codec('tensorflow.eager.Operation');
    const { attrs } = decode(encode({ attrs: given }));
    const kernel = bind(name, OPS.get(name)!, attrs, inputs);
    checkInputs(kernel, inputs);
    const isLocal = device.task === this.session.task;
    return this.runKernel(kernel, attrs, inputs, { node: name, device, isLocal, state: new KernelState() }, undefined);
  }

  /** Runs an op where it is placed or, if it works on a resource, where that is. */
  runKernel(
    { name, op, attrs }: Kernel,
    given: Record<string, AttrValue>,
    inputs: readonly Tensor[],
    placement: Placement,
    loop: LoopPosition | undefined,
  ): Outputs {
    let { device, isLocal } = placement;
    if (op.runs === 'resource') {
      const handle = resourceOf(resourceInput(inputs));
      isLocal = this.replica?.variables.has(handle) ?? false;
      if (!isLocal) device = this.session.clusterDevices.get(handle.device);
      isLocal ||= device.task === this.session.task;
    }
    if (isLocal)
      return op.run({ inputs, attrs, device, node: placement.node, state: placement.state, loop, env: this });
    const opInputs = inputs.map((tensor) => ({ tensor: this.allowance.write(tensor) }));
    // The task may be a real TensorFlow client, which refuses a graph's private attrs on an eager op.
    const publicAttrs = Object.fromEntries(Object.entries(given).filter(([attr]) => !attr.startsWith('_')));
    return this.runOn(device.task, { name, attrs: publicAttrs, device: device.name, opInputs }, op.failsFast);
  }

  /** Runs one op on another task, in the context that the session has there. */
  async runOn(task: string, operation: Init<Operation>, failFast?: boolean): Promise<readonly Tensor[]> {
    const { contextId, peers } = this.session;
    if (!contextId) throw invalid(`A registered graph cannot run ${operation.name} on another task (${task}).`);
    const request = { contextId, queue: [{ operation: { ...operation, id: INLINE_ID } }] };
    const method = methodOf('tensorflow.eager.EagerService', 'Enqueue');
    const { queueResponse } = await peers.call(task, method, request, this.signal, failFast);
    return queueResponse[0]?.tensor.map(readTensor) ?? [];
  }
}

class PlacedNodes implements NodeRunner {
  readonly control: RequestControl;

  constructor(
    private readonly execution: Execution,
    private readonly placements: readonly Placement[],
  ) {
    this.control = execution.control;
  }

  runNode({ id, kernel, def }: CompiledNode, inputs: readonly Tensor[], loop: LoopPosition): Outputs {
    return this.execution.runKernel(kernel, def.attr, inputs, this.placements[id]!, loop);
  }

  readReference(reference: Tensor): Outputs {
    const { execution } = this;
    const name = '_TfwireReadReference';
    const placement = { node: name, device: execution.session.cpu, isLocal: true, state: new KernelState() };
    return execution.runKernel({ name, op: OPS.get(name)!, attrs: {} }, {}, [reference], placement, undefined);
  }
}

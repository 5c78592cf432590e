import { setMaxListeners } from 'node:events';
import { type Call, methodOf } from '../../../rpc/services.ts';
import { Code, RpcError, toStatus } from '../../../rpc/status.ts';
import type { Init } from '../../../schema/codec.ts';
import type { Operation } from '../../../schema/generated/messages.ts';
import type { Tensor } from '../../../tensor/core/tensor.ts';
import type { Hardware } from '../../worker/hardware.ts';
import { exhausted, invalid } from '../errors.ts';
import { MAX_CALL_DEPTH } from '../limits.ts';
import { checkInputs, type Kernel, unknownOp } from '../ops/kernel.ts';
import type { Environment, Outputs } from '../ops/op.ts';
import type { Device, DeviceSet } from '../state/devices.ts';
import { Allowance, readTensor } from '../state/memory.ts';
import type { RendezvousKey } from '../state/rendezvous-key.ts';
import { resourceOf } from '../state/resource.ts';
import type { Resources } from '../state/resources.ts';
import type { Session } from '../state/session.ts';
import type { Variables } from '../state/variables.ts';
import type { FunctionLibrary } from './functions.ts';
import { atNode, type Plan, type PlanNode } from './plan.ts';
import { runPlan } from './run-plan.ts';

/** The operation id that asks for outputs in the reply, and keeps no handles. */
export const INLINE_ID = -1;

/** Where ops run: in which session and rendezvous step, and among which functions. */
export interface Setting {
  readonly session: Session;
  readonly step: string;
  readonly library: FunctionLibrary;
}

/** Gives `work` an execution that is aborted when the call is cancelled or the session closes. */
export async function execute<T>(setting: Setting, call: Call, work: (execution: Execution) => Promise<T>): Promise<T> {
  const controller = new AbortController();
  const { signal } = controller;
  setMaxListeners(0, signal);
  const causes = [call.signal, setting.session.closed];
  const stop = () => {
    const { reason } = causes.find(({ aborted }) => aborted)!;
    controller.abort(reason instanceof RpcError ? reason : new RpcError(Code.CANCELLED, 'The call was cancelled.'));
  };
  for (const cause of causes) cause.addEventListener('abort', stop);
  try {
    if (causes.some(({ aborted }) => aborted)) stop();
    signal.throwIfAborted();
    return await work(new Execution(setting, call, controller, new Allowance(), 0));
  } catch (error) {
    throw toStatus(signal.aborted ? signal.reason : error);
  } finally {
    for (const cause of causes) cause.removeEventListener('abort', stop);
  }
}

/** One request's running of ops, functions and graphs. */
export class Execution implements Environment {
  readonly hardware: Hardware;
  readonly cores: number;
  readonly seed: number;
  readonly storage: string | undefined;
  readonly variables: Variables;
  readonly resources: Resources;
  readonly signal: AbortSignal;
  private readonly session: Session;

  constructor(
    private readonly setting: Setting,
    readonly call: Call,
    private readonly controller: AbortController,
    readonly allowance: Allowance,
    private readonly callDepth: number,
  ) {
    this.session = setting.session;
    this.hardware = this.session.host.hardware;
    this.cores = this.session.host.incarnations.length - 1;
    this.variables = this.session.variables;
    this.resources = this.session.resources;
    this.seed = this.session.host.seed;
    this.storage = this.session.host.storage;
    this.signal = controller.signal;
  }

  inStep(step: string): Execution {
    return new Execution({ ...this.setting, step }, this.call, this.controller, this.allowance, this.callDepth);
  }

  abort(reason: Error): void {
    this.controller.abort(reason);
  }

  send(key: RendezvousKey, tensor: Tensor): void {
    this.session.send(this.setting.step, key, tensor);
  }

  receive(key: RendezvousKey): Tensor | Promise<Tensor> {
    return this.session.receive(this.setting.step, key, this.signal);
  }

  callFunction(name: string, inputs: readonly Tensor[], device: Device): Outputs {
    const fn = this.setting.library.find(name);
    if (!fn) throw unknownOp(name, `Function ${name} is not defined`);
    if (this.callDepth >= MAX_CALL_DEPTH) {
      throw exhausted(`functions to call functions ${MAX_CALL_DEPTH} deep`, `Does ${name} call itself?`);
    }
    checkInputs({ name, op: fn.op, attrs: {} }, inputs);
    const setting = { ...this.setting, library: fn.library };
    return new Execution(setting, this.call, this.controller, this.allowance, this.callDepth + 1).run(
      fn.plan,
      inputs,
      device,
    );
  }

  /** Nodes that ask for no device run on `usual`. */
  run(plan: Plan, feeds: readonly Tensor[], usual: Device): Promise<readonly Tensor[]> {
    this.checkDevices(plan, usual);
    return runPlan(plan, feeds, {
      allowance: this.allowance,
      signal: this.signal,
      abort: (reason) => this.abort(reason),
      runNode: (node, inputs) => this.runNode(node, inputs, usual),
    });
  }

  /** Runs one op on another task, in the context that the session has there. */
  async runOn(task: string, operation: Init<Operation>): Promise<readonly Tensor[]> {
    const { contextId, peers } = this.session;
    if (!contextId) throw invalid(`A registered graph cannot run ${operation.name} on another task (${task}).`);
    const request = { contextId, queue: [{ operation: { ...operation, id: INLINE_ID } }] };
    const method = methodOf('tensorflow.eager.EagerService', 'Enqueue');
    const { queueResponse } = await peers.call(task, method, request, this.signal);
    return queueResponse[0]?.tensor.map(readTensor) ?? [];
  }

  /** As in TensorFlow, a step with a node that has nowhere to run is refused before any node has had an effect. */
  private checkDevices({ nodes }: Plan, usual: Device): void {
    for (const { def, kernel } of nodes) {
      try {
        if (kernel.op.runs !== 'resource') this.session.clusterDevices.place(def.device, usual, false);
      } catch (error) {
        throw atNode(error, def);
      }
    }
  }

  private runNode({ def, kernel }: PlanNode, inputs: readonly Tensor[], usual: Device): Outputs {
    checkInputs(kernel, inputs);
    const device = placeOp(kernel, inputs, def.device, usual, this.session.clusterDevices);
    if (device.task === this.session.task || kernel.op.runs === 'here') {
      return kernel.op.run({ inputs, attrs: kernel.attrs, device, node: def.name, state: kernel.state, env: this });
    }
    const opInputs = inputs.map((tensor) => ({ tensor: this.allowance.write(tensor) }));
    // The task may be a real TensorFlow client, which refuses a graph's private attrs on an eager op.
    const attrs = Object.fromEntries(Object.entries(def.attr).filter(([name]) => !name.startsWith('_')));
    return this.runOn(device.task, { name: def.op, attrs, device: device.name, opInputs });
  }
}

/** An op on a variable runs where the variable is, whichever device it asks for. */
export function placeOp(
  { op }: Kernel,
  inputs: readonly Tensor[],
  requested: string,
  usual: Device,
  devices: DeviceSet,
): Device {
  if (op.runs === 'resource') return devices.get(resourceOf(inputs[0]!).device);
  return devices.place(requested, usual, op.runs === 'tpu');
}

import { once } from 'node:events';
import type Long from 'long';
import { Code, RpcError, toStatus } from '../../../../rpc/status.ts';
import type { Init } from '../../../../schema/codec.ts';
import type {
  Operation,
  Operation_Input,
  QueueResponse,
  RemoteTensorHandle,
} from '../../../../schema/generated/messages.ts';
import type { Tensor } from '../../../../tensor/core/tensor.ts';
import { shapeToProto } from '../../../../tensor/formats/tensor-proto/tensor-proto.ts';
import { invalid } from '../../errors.ts';
import { type Execution, INLINE_ID } from '../../graph/execution.ts';
import type { FunctionLibrary } from '../../graph/functions.ts';
import { placeOp } from '../../graph/placement.ts';
import { OpSurvey } from '../../graph/program.ts';
import { bind, checkInputs, dtypesOf, unknownOp } from '../../ops/kernel.ts';
import type { Op } from '../../ops/op.ts';
import { OPS } from '../../ops/table.ts';
import { type Device, deviceNamed } from '../../state/devices.ts';
import { readTensor } from '../../state/memory.ts';
import { stepKey } from '../../state/rendezvous.ts';
import type { Context } from './context.ts';

export type Reply = Init<QueueResponse> | Promise<Init<QueueResponse>>;

interface RunnerOptions {
  /** Renumbers the outputs, for a component of a function that spans tasks. */
  readonly outputNums?: readonly number[];
  /** Whether the context's poison applies. */
  readonly poisonable?: boolean;
}

/** Runs the Operations of one request. Nothing here makes a promise unless an op has to wait. */
export class OperationRunner {
  /** Whether the latest op got as far as running. An error before that is the request's, and poisons nothing. */
  reachedKernel = false;
  constructor(
    private readonly context: Context,
    private readonly execution: Execution,
    private readonly options: RunnerOptions,
  ) {}

  run(operation: Operation): Reply {
    const { context } = this;
    const { id, controlOpIds } = operation;
    this.reachedKernel = false;
    // The field's definition gives it no effect in a context that is not async.
    const earlier = context.async && controlOpIds.length > 0 ? context.endsOf(controlOpIds) : undefined;
    const reply = earlier?.length ? this.startAfter(earlier, operation) : this.start(operation);
    if (reply instanceof Promise && !isInline(operation)) context.noteUnfinished(id, reply);
    return reply;
  }

  private async startAfter(earlier: Promise<unknown>[], operation: Operation): Promise<Init<QueueResponse>> {
    const { signal } = this.execution;
    await Promise.race([Promise.all(earlier), once(signal, 'abort')]);
    signal.throwIfAborted();
    return this.start(operation);
  }

  private start(operation: Operation): Reply {
    const { name, opInputs } = operation;
    const { library, session } = this.context;
    const op = library.findOp(name);
    if (!op) {
      session.host.onMissingOps([name]);
      const opening = `'${name}' is neither a type of a primitive operation nor a name of a function registered`;
      throw unknownOp(name, `${opening} in binary running`);
    }

    if (operation.isFunction && OPS.has(name)) {
      throw new RpcError(Code.INTERNAL, `is_function is set, but ${name} is an op.`);
    }
    surveyCalls(operation, library)?.check(session.host.onMissingOps);
    session.ownDevices.checkSpelling(operation.device);
    const inputs = opInputs.map((input) => this.resolve(input, operation));
    if (inputs.some((input) => input instanceof Promise)) {
      return Promise.all(inputs).then((fetched) => this.invoke(operation, op, fetched));
    }
    return this.invoke(operation, op, inputs as Tensor[]);
  }

  private resolve({ remoteHandle, tensor }: Operation_Input, { isFunction, device }: Operation) {
    if (!remoteHandle) return readTensor(tensor);
    const { handles, session } = this.context;
    // A client leaves a function's inputs on whichever task has them.
    const owner = isFunction && !handles.has(remoteHandle) ? deviceNamed(remoteHandle.device) : undefined;
    if (owner && owner.task !== session.task) return this.fetch(owner, remoteHandle);
    const { parts, opId } = handles.get(remoteHandle);
    if (parts.length === 1) return parts[0]!.tensor;
    const wanted = session.ownDevices.place(device, session.cpu, false);
    const part = parts.find((each) => each.device === wanted);
    if (!part) throw invalid(`The packed handle ${opId} has no part on ${wanted.name}.`);
    return part.tensor;
  }

  private fetch(owner: Device, remoteHandle: RemoteTensorHandle): Promise<Tensor> {
    const identity = { name: 'Identity', device: owner.name, opInputs: [{ remoteHandle }] };
    const fetched = this.execution.runOn(owner.task, identity).then(([tensor]) => {
      if (!tensor) throw new RpcError(Code.INTERNAL, `${owner.task} returned no tensor for op ${remoteHandle.opId}.`);
      return tensor;
    });
    // A later input may turn out to be missing, and then nothing waits for this one.
    fetched.catch(() => {});
    return fetched;
  }

  private invoke(operation: Operation, op: Op, inputs: readonly Tensor[]): Reply {
    const { name, isFunction, isComponentFunction } = operation;
    const { session, handles } = this.context;
    const { outputNums, poisonable } = this.options;
    const kernel = bind(name, op, operation.attrs, inputs);
    checkInputs(kernel, inputs);
    const device = placeOp(kernel, inputs, operation.device, session);
    const count = dtypesOf(kernel, op.outputs).length;
    if (outputNums || !isInline(operation)) {
      if (outputNums && outputNums.length !== count) {
        throw new RpcError(Code.INTERNAL, `output_num has ${outputNums.length} entries for ${count} outputs.`);
      }
      handles.checkRoom(count);
    }
    const env =
      isFunction && isComponentFunction ? this.execution.inStep(stepKey(operation.funcStepId)) : this.execution;
    if (poisonable && this.context.poison) throw this.context.poison;
    this.reachedKernel = true;
    const state = this.context.stateOf(operation, op.stateful);
    const outputs = op.run({ inputs, attrs: kernel.attrs, device, node: name, state, loop: undefined, env });
    if (outputs instanceof Promise) return outputs.then((tensors) => this.reply(operation, tensors, device));
    return this.reply(operation, outputs, device);
  }

  private reply(operation: Operation, tensors: readonly Tensor[], device: Device): Init<QueueResponse> {
    const { session, handles } = this.context;
    if (isInline(operation)) return { tensor: tensors.map((tensor) => this.execution.allowance.write(tensor)) };
    session.closed.throwIfAborted();
    const outputs = tensors.map((tensor) => [{ tensor, device }]);
    handles.add(operation.id, operation.name, outputs, this.options.outputNums);
    // A client crashes if a shape is missing.
    const shape = tensors.map((tensor) => shapeToProto(tensor.shape));
    if (OPS.has(operation.name)) return { shape };
    // It does not know where a function's outputs are, and takes the empty name for the CPU.
    return { shape, device: tensors.map(() => (device === session.cpu ? '' : device.name)) };
  }
}

/** The ops in the functions that an operation calls. Undefined when it can call none. */
export function surveyCalls({ name, attrs }: Operation, library: FunctionLibrary): OpSurvey | undefined {
  const op = OPS.get(name);
  if (!op) return library.find(name)?.program.ops;
  if (!op.attrs.some(({ type }) => type.includes('func'))) return undefined;
  return new OpSurvey([{ name, op: name, attr: attrs, input: [], device: '' }], library);
}

function isInline({ id }: Operation): boolean {
  return id.low === INLINE_ID && id.high === -1;
}

/** Records an op's failure, for whoever asks for its outputs later. */
export function noteFailure(context: Context, id: Long, error: unknown): void {
  context.handles.explain(id, `failed: ${toStatus(error).message}`);
}

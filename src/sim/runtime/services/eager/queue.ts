import type Long from 'long';
import type { CallContext } from '../../../../rpc/services.ts';
import { RpcError, toStatus } from '../../../../rpc/status.ts';
import type { Init } from '../../../../schema/codec.ts';
import type {
  QueueItem,
  QueueResponse,
  RegisterFunctionOp,
  SendPackedHandleOp,
  SendTensorOp,
} from '../../../../schema/generated/messages.ts';
import { invalid } from '../../errors.ts';
import { execute } from '../../graph/execution.ts';
import { fillsOutfeed } from '../../ops/tpu/feeds.ts';
import { type Device, deviceNamed } from '../../state/devices.ts';
import { readTensor } from '../../state/memory.ts';
import { stepKey } from '../../state/rendezvous.ts';
import type { Context } from './context.ts';
import type { Placed } from './handles.ts';
import { noteFailure, OperationRunner, type Reply } from './operation.ts';

const POISON_NOTE =
  'Encountered when executing an operation using EagerExecutor. This error cancels all future operations';

/** Applies items in order. When one fails, those before it stay applied and those after it are skipped. */
export function runQueue(
  context: Context,
  queue: readonly QueueItem[],
  call: CallContext,
  via: 'unary' | 'stream',
): Promise<Init<QueueResponse>[]> {
  const poisonable = context.async && via === 'unary';
  const running = execute(context, call, async (execution) => {
    const runner = new OperationRunner(context, execution, { poisonable });
    const replies: Init<QueueResponse>[] = [];
    for (const item of queue) {
      const id = idOf(item);
      if (id) context.noteOpId(id);
    }
    try {
      for (const item of queue) {
        if (
          poisonable &&
          context.poison &&
          (item.sendTensor || item.handleToDecref || item.syncRemoteExecutorForStream)
        )
          throw context.poison;
        const reply = item.operation ? runner.run(item.operation) : applyItem(context, item);
        if (reply instanceof Promise) {
          replies.push(await reply);
          execution.signal.throwIfAborted();
        } else {
          replies.push(reply);
        }
      }
      return replies;
    } catch (error) {
      const [failed, ...skipped] = queue.slice(replies.length).map(idOf);
      const { code, message } = toStatus(error);
      if (failed) noteFailure(context, failed, error);
      for (const id of skipped)
        if (id) context.handles.explain(id, 'never ran: an earlier item in its request failed.');
      // A wait that its caller gave up on has done no harm.
      if (poisonable && queue[replies.length]?.operation && runner.reachedKernel && !call.signal.aborted) {
        context.poison ??= new RpcError(code, `${message}\n\t${POISON_NOTE} and poisons their output tensors.`);
      }
      throw error;
    }
  });
  return context.during(running);
}

function idOf(item: QueueItem): Long | undefined {
  return item.operation?.id ?? item.sendTensor?.opId ?? item.sendPackedHandle?.opId;
}

/** Every kind of item but an operation. A sync item has nothing to wait for, since each item ends before the next. */
function applyItem(context: Context, item: QueueItem): Reply {
  const { handles, library, session } = context;
  if (item.handleToDecref) handles.release(item.handleToDecref);
  else if (item.sendTensor) addTensors(context, item.sendTensor);
  else if (item.sendPackedHandle) addPacked(context, item.sendPackedHandle);
  else if (item.registerFunction) addFunction(context, item.registerFunction);
  else if (item.removeFunction) library.remove(item.removeFunction.functionName);
  else if (item.cleanupFunction) session.host.rendezvous.cleanup(stepKey(item.cleanupFunction.stepId));
  return {};
}

function addFunction({ library, session }: Context, { functionDef, library: helpers }: RegisterFunctionOp): void {
  library.add(functionDef, helpers);
  const added = [functionDef!, ...(helpers?.function ?? [])];
  if (added.some(({ nodeDef }) => fillsOutfeed(nodeDef))) session.host.hardware.claimOutfeed();
}

function ownDevice({ session }: Context, name: string): Device {
  return name === '' ? session.cpu : session.ownDevices.get(name);
}

function addTensors(context: Context, { opId, tensors, deviceName }: SendTensorOp): void {
  context.handles.checkRoom(tensors.length);
  const outputs = tensors.map((proto) => [{ tensor: readTensor(proto), device: ownDevice(context, deviceName) }]);
  context.handles.add(opId, '', outputs);
}

/** A packed handle stands for one tensor on each of several devices. Those on other tasks are of no use here. */
function addPacked(context: Context, { opId, handles }: SendPackedHandleOp): void {
  const isElsewhere = (device: string) => (deviceNamed(device) ?? context.session).task !== context.session.task;
  const parts = handles.flatMap(({ localHandle, remoteHandle }): readonly Placed[] => {
    if (isElsewhere((localHandle ?? remoteHandle)?.device ?? '')) return [];
    if (remoteHandle) return context.handles.get(remoteHandle).parts.slice(0, 1);
    return [{ tensor: readTensor(localHandle?.tensor), device: ownDevice(context, localHandle?.device ?? '') }];
  });
  if (parts.length === 0) throw invalid('A packed handle needs at least one handle on this worker.');
  if (parts.some(({ tensor }) => tensor.dtype !== parts[0]!.tensor.dtype)) {
    throw invalid('The handles in a packed handle must have one dtype.');
  }
  context.handles.checkRoom(1);
  context.handles.add(opId, '', [parts]);
}

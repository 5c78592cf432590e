import { TfwireError } from '../../base/error.ts';
import {
  DataType,
  type EnqueueRequest,
  type Operation_Input,
  type TensorProto,
} from '../../schema/generated/messages.ts';
import { elementCount, stringsOf } from '../../tensor/core/tensor.ts';
import { fromTensorProto } from '../../tensor/formats/tensor-proto/tensor-proto.ts';

/** Ops whose output is their input. TensorFlow wraps a Python literal in the second. */
const COPIES = ['Identity', '_EagerConst'];

/**
 * Finds the WorkerHeartbeatRequests in a run of eager calls. TensorFlow sends the request as a tensor in one call, and
 * names only its handle in the call that runs the op.
 */
export class SentHeartbeats {
  private readonly tensors = new Map<string, TensorProto>();

  /** Give it every request in order. Returns the serialized heartbeat requests that this one delivers. */
  in(worker: number, { contextId, queue }: EnqueueRequest): Uint8Array[] {
    const keyOf = (opId: unknown, output: number) => `${worker} ${contextId} ${opId}:${output}`;
    const tensorOf = (input: Operation_Input | undefined) =>
      input?.remoteHandle
        ? this.tensors.get(keyOf(input.remoteHandle.opId, input.remoteHandle.outputNum))
        : (input?.tensor ?? undefined);
    const heartbeats: Uint8Array[] = [];
    for (const { sendTensor, operation } of queue) {
      for (const [output, tensor] of sendTensor?.tensors.entries() ?? []) {
        if (tensor.dtype === DataType.DT_STRING) this.tensors.set(keyOf(sendTensor!.opId, output), tensor);
      }
      const input = tensorOf(operation?.opInputs[0]);
      if (!operation || input?.dtype !== DataType.DT_STRING) continue;
      if (COPIES.includes(operation.name)) this.tensors.set(keyOf(operation.id, 0), input);
      if (operation.name === 'WorkerHeartbeat') heartbeats.push(...onlyString(input));
    }
    return heartbeats;
  }
}

/** Nothing for a tensor that the worker will have refused. */
function onlyString(proto: TensorProto): readonly Uint8Array[] {
  try {
    const tensor = fromTensorProto(proto);
    return elementCount(tensor.shape) === 1 ? stringsOf(tensor) : [];
  } catch (error) {
    if (error instanceof TfwireError) return [];
    throw error;
  }
}

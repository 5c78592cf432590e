import { messageOf } from '../../../../base/error.ts';
import { codec } from '../../../../schema/codec.ts';
import type { WorkerHeartbeatRequest } from '../../../../schema/generated/messages.ts';
import { formatSpec } from '../../../../tensor/core/spec.ts';
import { bytesAt, elementCount, fromStrings, type Tensor } from '../../../../tensor/core/tensor.ts';
import { invalid } from '../../errors.ts';
import { defineOp } from '../op.ts';

const REQUEST = codec('tensorflow.WorkerHeartbeatRequest');
const RESPONSE = codec('tensorflow.WorkerHeartbeatResponse');

export const WORKER_HEARTBEAT = defineOp({
  summary: "Reports the worker's health, and configures its watchdog or shuts it down",
  stateful: true,
  inputs: { request: 'string' },
  outputs: { response: 'string' },
  run: ({ inputs, env }) => [fromStrings([], [RESPONSE.encode(env.hardware.heartbeat(requestIn(inputs[0]!)))])],
});

function requestIn(input: Tensor): WorkerHeartbeatRequest {
  if (elementCount(input.shape) !== 1) throw invalid(`WorkerHeartbeat takes one string, but got ${formatSpec(input)}.`);
  try {
    return REQUEST.decode(bytesAt(input, 0));
  } catch (error) {
    throw invalid(`The input of WorkerHeartbeat is not a serialized WorkerHeartbeatRequest: ${messageOf(error)}.`);
  }
}

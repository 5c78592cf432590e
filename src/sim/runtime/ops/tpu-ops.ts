import type Long from 'long';
import { messageOf } from '../../../base/error.ts';
import { LEASE_ATTR } from '../../../rpc/identity.ts';
import { codec } from '../../../schema/codec.ts';
import type { WorkerHeartbeatRequest } from '../../../schema/generated/messages.ts';
import type { DType } from '../../../tensor/core/dtype.ts';
import { elementsOf } from '../../../tensor/core/elements.ts';
import { formatSpec, shapeProblem } from '../../../tensor/core/spec.ts';
import { bytesAt, elementCount, fromStrings, type Tensor, type TensorSpec } from '../../../tensor/core/tensor.ts';
import { invalid } from '../errors.ts';
import { attr, type PartialShape } from './attrs.ts';
import { defineOp, type Invocation, type Op, type Outputs } from './op.ts';

const HEARTBEAT_REQUEST = codec('tensorflow.WorkerHeartbeatRequest');
const HEARTBEAT_RESPONSE = codec('tensorflow.WorkerHeartbeatResponse');

const NO_LEASE = -1;
const ONE_TENSOR = { dtype: attr.type(), shape: attr.shape(), [LEASE_ATTR]: attr.int(NO_LEASE) };
const TUPLE = { dtypes: attr.types(1), shapes: attr.shapes(), [LEASE_ATTR]: attr.int(NO_LEASE) };

export const TPU_OPS: Record<string, Op> = {
  WorkerHeartbeat: defineOp({
    summary: "Reports the worker's health, and configures its watchdog or shuts it down",
    stateful: true,
    inputs: { request: 'string' },
    outputs: { response: 'string' },
    run({ inputs, env }) {
      const response = env.hardware.heartbeat(heartbeatRequest(inputs[0]!));
      return [fromStrings([], [HEARTBEAT_RESPONSE.encode(response)])];
    },
  }),

  OutfeedDequeue: defineOp({
    summary: "Waits for the next tensor in a core's outfeed",
    stateful: true,
    outputs: { output: 'dtype' },
    attrs: { ...ONE_TENSOR, device_ordinal: attr.int(-1) },
    run: (op) => dequeue(op, op.attrs.device_ordinal.toNumber(), [specOf(op.attrs.dtype, op.attrs.shape)]),
  }),

  OutfeedDequeueV2: defineOp({
    summary: 'As OutfeedDequeue, with the core as an input',
    stateful: true,
    inputs: { device_ordinal: 'int32' },
    outputs: { output: 'dtype' },
    attrs: ONE_TENSOR,
    run: (op) => dequeue(op, ordinalOf(op.inputs[0]!), [specOf(op.attrs.dtype, op.attrs.shape)]),
  }),

  OutfeedDequeueTuple: defineOp({
    summary: "Waits for the next tuple of tensors in a core's outfeed",
    stateful: true,
    outputs: { outputs: 'dtypes' },
    attrs: { ...TUPLE, device_ordinal: attr.int(-1) },
    run: (op) => dequeue(op, op.attrs.device_ordinal.toNumber(), specsOf(op.attrs.dtypes, op.attrs.shapes)),
  }),

  OutfeedDequeueTupleV2: defineOp({
    summary: 'As OutfeedDequeueTuple, with the core as an input',
    stateful: true,
    inputs: { device_ordinal: 'int32' },
    outputs: { outputs: 'dtypes' },
    attrs: TUPLE,
    run: (op) => dequeue(op, ordinalOf(op.inputs[0]!), specsOf(op.attrs.dtypes, op.attrs.shapes)),
  }),

  OutfeedEnqueue: defineOp({
    summary: 'Adds a tensor to the outfeed of the TPU it runs on',
    stateful: true,
    runs: 'tpu',
    inputs: { input: 'dtype' },
    attrs: { dtype: attr.type() },
    run: enqueue,
  }),

  OutfeedEnqueueTuple: defineOp({
    summary: 'Adds a tuple of tensors to the outfeed of the TPU it runs on',
    stateful: true,
    runs: 'tpu',
    inputs: { inputs: 'dtypes' },
    attrs: { dtypes: attr.types(1) },
    run: enqueue,
  }),
};

function heartbeatRequest(input: Tensor): WorkerHeartbeatRequest {
  if (elementCount(input.shape) !== 1) throw invalid(`WorkerHeartbeat takes one string, but got ${formatSpec(input)}.`);
  try {
    return HEARTBEAT_REQUEST.decode(bytesAt(input, 0));
  } catch (error) {
    throw invalid(`The input of WorkerHeartbeat is not a serialized WorkerHeartbeatRequest: ${messageOf(error)}.`);
  }
}

function ordinalOf(input: Tensor): number {
  if (elementCount(input.shape) !== 1) throw invalid(`device_ordinal must be a scalar, but is ${formatSpec(input)}.`);
  return Number(elementsOf(input)[0]);
}

function checkOnTpu(dtype: DType): void {
  if (!dtype.onTpu) throw invalid(`An outfeed cannot carry ${dtype.name}, which is not a TPU dtype.`);
}

function specOf(dtype: DType, shape: PartialShape): TensorSpec {
  checkOnTpu(dtype);
  const problem = shape ? shapeProblem(shape) : 'the shape has an unknown rank';
  if (problem) throw invalid(`A dequeue needs a fully known shape: ${problem}.`);
  return { dtype, shape: shape! };
}

function specsOf(dtypes: readonly DType[], shapes: readonly PartialShape[]): TensorSpec[] {
  if (dtypes.length !== shapes.length) throw invalid('shapes and dtypes must be the same length.');
  return dtypes.map((dtype, index) => specOf(dtype, shapes[index]!));
}

function dequeue(
  { attrs, device, env }: Invocation<{ [LEASE_ATTR]: Long }>,
  ordinal: number,
  specs: readonly TensorSpec[],
): Outputs {
  if (ordinal < 0 && device.type !== 'TPU') {
    throw invalid('outfeed_dequeue ops must specify a device_ordinal when placed on CPU.');
  }
  if (ordinal >= env.cores) {
    throw invalid(`device_ordinal ${ordinal} is out of range: the worker's cores are 0 to ${env.cores - 1}.`);
  }
  // An item too large to return has to stay in the outfeed.
  env.allowance.checkBytes(specs.reduce((sum, { dtype, shape }) => sum + dtype.byteSize * elementCount(shape), 0));
  const lease = attrs[LEASE_ATTR].toNumber();
  const caller = { lease: lease === NO_LEASE ? undefined : lease, signal: env.signal, call: env.call };
  return env.hardware.dequeue(ordinal < 0 ? device.index : ordinal, specs, caller);
}

function enqueue({ inputs, device, env }: Invocation<unknown>): Outputs {
  if (device.type !== 'TPU') throw invalid(`An outfeed enqueue runs on a TPU device, and ${device.name} is not one.`);
  for (const { dtype } of inputs) checkOnTpu(dtype);
  return env.hardware.enqueue(device.index, inputs, env)?.then(() => []) ?? [];
}

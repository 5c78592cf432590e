import type Long from 'long';
import { LEASE_ATTR } from '../../../../rpc/identity.ts';
import type { DType } from '../../../../tensor/core/dtype.ts';
import { formatSpec, sameShape, shapeProblem } from '../../../../tensor/core/spec.ts';
import { elementCount, type Tensor, type TensorSpec } from '../../../../tensor/core/tensor.ts';
import { invalid } from '../../errors.ts';
import { type Attr, attr, type PartialShape } from '../attrs.ts';
import { onlyValueOf } from '../compute/kit/values.ts';
import { defineOp, type Invocation, type Op, type Outputs } from '../op.ts';

const NO_LEASE = -1;
const ONE_TENSOR = { dtype: attr.type(), shape: attr.shape(), [LEASE_ATTR]: attr.int(NO_LEASE) };
const TUPLE = { dtypes: attr.types(1), shapes: attr.shapes(), [LEASE_ATTR]: attr.int(NO_LEASE) };

const SCALAR_BY_DEFAULT: Attr<PartialShape> = { ...attr.shape(), fallback: { value: [], text: '[]' } };

/** The queues between a worker's host and its cores: infeeds lead in, and outfeeds out. */
export const FEED_OPS: Record<string, Op> = {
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
    run: (op) => dequeue(op, onlyValueOf(op.inputs[0]!, 'device_ordinal'), [specOf(op.attrs.dtype, op.attrs.shape)]),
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
    run: (op) => dequeue(op, onlyValueOf(op.inputs[0]!, 'device_ordinal'), specsOf(op.attrs.dtypes, op.attrs.shapes)),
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

  InfeedEnqueue: defineOp({
    summary: "Adds a tensor to a core's infeed",
    stateful: true,
    inputs: { input: 'dtype' },
    attrs: { dtype: attr.type(), shape: SCALAR_BY_DEFAULT, layout: attr.ints([]), device_ordinal: attr.smallInt(-1) },
    run: (op) => feedIn(op, op.attrs.device_ordinal),
  }),

  InfeedEnqueueTuple: defineOp({
    summary: "Adds a tuple of tensors to a core's infeed",
    stateful: true,
    inputs: { inputs: 'dtypes' },
    attrs: { dtypes: attr.types(1), shapes: attr.shapes(), layouts: attr.ints([]), device_ordinal: attr.smallInt(-1) },
    run: (op) => feedIn(op, op.attrs.device_ordinal),
  }),

  InfeedDequeue: defineOp({
    summary: 'Waits for the next tensor in the infeed of the TPU it runs on',
    stateful: true,
    runs: 'tpu',
    outputs: { output: 'dtype' },
    attrs: { dtype: attr.type(), shape: attr.shape() },
    run: (op) => takeInfeed(op, [specOf(op.attrs.dtype, op.attrs.shape)]),
  }),

  InfeedDequeueTuple: defineOp({
    summary: 'Waits for the next tuple of tensors in the infeed of the TPU it runs on',
    stateful: true,
    runs: 'tpu',
    outputs: { outputs: 'dtypes' },
    attrs: { dtypes: attr.types(1), shapes: attr.shapes() },
    run: (op) => takeInfeed(op, specsOf(op.attrs.dtypes, op.attrs.shapes)),
  }),
};

/** Whether some of these ops fill an outfeed. */
export function fillsOutfeed(nodes: readonly { readonly op: string }[]): boolean {
  return nodes.some(({ op }) => op === 'OutfeedEnqueue' || op === 'OutfeedEnqueueTuple');
}

/** The core that a host's op names. On a TPU device, -1 means that device. */
function coreAt(ordinal: number, { device, env }: Invocation<unknown>, opKind: string): number {
  if (ordinal < 0 && device.type !== 'TPU')
    throw invalid(`${opKind} ops must specify a device_ordinal when placed on CPU.`);
  if (ordinal >= env.cores) {
    throw invalid(`device_ordinal ${ordinal} is out of range: the worker's cores are 0 to ${env.cores - 1}.`);
  }
  return ordinal < 0 ? device.index : ordinal;
}

/** The core that runs a core's op. */
function ownCore({ device }: Invocation<unknown>, what: string): number {
  if (device.type !== 'TPU') throw invalid(`${what} runs on a TPU device, and ${device.name} is not one.`);
  return device.index;
}

function checkOnTpu(dtype: DType): void {
  if (!dtype.onTpu) throw invalid(`An infeed or outfeed cannot carry ${dtype.name}, which is not a TPU dtype.`);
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

function dequeue(op: Invocation<{ [LEASE_ATTR]: Long }>, ordinal: number, specs: readonly TensorSpec[]): Outputs {
  const { attrs, env } = op;
  const core = coreAt(ordinal, op, 'outfeed_dequeue');
  env.signal.throwIfAborted();
  // An item too large to return has to stay in the outfeed.
  env.allowance.checkBytes(specs.reduce((sum, { dtype, shape }) => sum + dtype.byteSize * elementCount(shape), 0));
  const lease = attrs[LEASE_ATTR].toNumber();
  const caller = { lease: lease === NO_LEASE ? undefined : lease, signal: env.signal, call: env.call };
  return env.hardware.dequeue(core, specs, caller);
}

function enqueue(op: Invocation<unknown>): Outputs {
  const { inputs, env } = op;
  const core = ownCore(op, 'An outfeed enqueue');
  for (const { dtype } of inputs) checkOnTpu(dtype);
  env.session.host.tpuSystem.hasEnqueued = true;
  return env.hardware.enqueue(core, inputs, env)?.then(() => []) ?? [];
}

async function feedIn(op: Invocation<unknown>, ordinal: number): Promise<Tensor[]> {
  const { inputs, env } = op;
  const core = coreAt(ordinal, op, 'infeed_enqueue');
  for (const { dtype } of inputs) checkOnTpu(dtype);
  await env.session.host.tpuSystem.enqueue(core, inputs, env);
  return [];
}

async function takeInfeed(op: Invocation<unknown>, specs: readonly TensorSpec[]): Promise<Tensor[]> {
  const core = ownCore(op, 'An infeed dequeue');
  const tensors = await op.env.session.host.tpuSystem.dequeue(core, specs.length, op.env);
  if (tensors.every(({ dtype, shape }, at) => dtype === specs[at]!.dtype && sameShape(shape, specs[at]!.shape)))
    return tensors;
  const list = (each: readonly TensorSpec[]) => each.map(formatSpec).join(', ');
  throw invalid(`The infeed of TPU:${core} held ${list(tensors)}, but the dequeue asks for ${list(specs)}.`);
}

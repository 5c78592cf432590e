import { LEASE_ATTR } from '../../rpc/identity.ts';
import { defaultName, type ItemSignature, stackedSpecs } from '../../rpc/signature.ts';
import type { Init } from '../../schema/codec.ts';
import type { EnqueueRequest, EnqueueResponse } from '../../schema/generated/messages.ts';
import { contentOf, elementCount, type Tensor } from '../../tensor/core/tensor.ts';
import { fromTensorProto, shapeToProto } from '../../tensor/formats/tensor-proto/tensor-proto.ts';
import { INLINE_OP_ID } from '../operations.ts';
import type { Session } from '../session.ts';
import type { DrainedItem } from './delivery.ts';

/** Granted items that are fetched with one request. Item i comes from `devices[i]` and has the number `seqs[i]`. */
export interface Batch {
  readonly devices: readonly number[];
  readonly seqs: readonly number[];
  readonly signature: ItemSignature;
}

/** One dequeue for each core, which asks for all its items stacked: an op costs far more than a small tensor does. */
export function dequeueRequest(session: Session, lease: number, { devices, signature }: Batch): Init<EnqueueRequest> {
  const queue = [...countByDevice(devices)].map(([device, count]) => {
    const specs = stackedSpecs(signature.specs, count);
    const type = specs.map(({ dtype }) => dtype.id);
    const shape = specs.map((spec) => shapeToProto(spec.shape));
    const single = specs.length === 1;
    const attrs = {
      ...(single
        ? { dtype: { type: type[0] }, shape: { shape: shape[0] } }
        : { dtypes: { list: { type } }, shapes: { list: { shape } } }),
      device_ordinal: { i: device },
      [LEASE_ATTR]: { i: lease },
    };
    const name = single ? 'OutfeedDequeue' : 'OutfeedDequeueTuple';
    return { operation: { id: INLINE_OP_ID, name, device: session.device('CPU'), attrs } };
  });
  return { contextId: session.contextId, queue };
}

/** Cuts the answer to `dequeueRequest` into items, in the order granted. Their tensors are views of it. */
export function itemsOf(worker: number, batch: Batch, { queueResponse }: EnqueueResponse): DrainedItem[] {
  const { devices, seqs } = batch;
  const { specs, skipped = 0 } = batch.signature;
  const names = batch.signature.names?.slice(skipped);
  const missing = skipped
    ? Array.from({ length: skipped }, (_, index) => batch.signature.names?.[index] ?? defaultName(index))
    : undefined;
  const sizes = specs.map(({ dtype, shape }) => dtype.byteSize * elementCount(shape));
  const stacks: { readonly contents: Uint8Array[]; row: number }[] = [];
  for (const [index, device] of [...countByDevice(devices).keys()].entries()) {
    stacks[device] = {
      contents: queueResponse[index]!.tensor.map((proto) => contentOf(fromTensorProto(proto))),
      row: 0,
    };
  }
  return devices.map((device, index) => {
    const stack = stacks[device]!;
    const row = stack.row++;
    const tensors = specs.map(({ dtype, shape }, place): Tensor => {
      const { buffer, byteOffset } = stack.contents[place]!;
      const size = sizes[place]!;
      return { dtype, shape, data: new Uint8Array(buffer, byteOffset + row * size, size), ends: undefined };
    });
    return { worker, device, seq: seqs[index]!, tensors, names, missing };
  });
}

function countByDevice(devices: readonly number[]): Map<number, number> {
  const counts = new Map<number, number>();
  for (const device of devices) counts.set(device, (counts.get(device) ?? 0) + 1);
  return counts;
}

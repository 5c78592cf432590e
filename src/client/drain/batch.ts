import { LEASE_ATTR } from '../../rpc/identity.ts';
import { defaultName, type ItemSignature, signatureBytes, stackedSpecs } from '../../rpc/signature.ts';
import type { Init } from '../../schema/codec.ts';
import type { EnqueueRequest, EnqueueResponse } from '../../schema/generated/messages.ts';
import { contentOf, elementCount, type Tensor } from '../../tensor/core/tensor.ts';
import { fromTensorProto, shapeToProto } from '../../tensor/formats/tensor-proto/tensor-proto.ts';
import { INLINE_OP_ID } from '../operations.ts';
import type { Session } from '../session.ts';
import type { DrainedItem } from './delivery.ts';

/** A worker copies items to stack them, which for a larger one costs more than a dequeue of its own. */
const MAX_STACKED_BYTES = 128 * 1024;

/** Granted items that are fetched with one request. Item i comes from `devices[i]` and has the number `seqs[i]`. */
export interface Batch {
  readonly devices: readonly number[];
  readonly seqs: readonly number[];
  readonly signature: ItemSignature;
}

/** One dequeue for each core, which asks for all its small items stacked: an op costs far more than a small tensor does. */
export function dequeueRequest(session: Session, lease: number, batch: Batch): Init<EnqueueRequest> {
  const queue = stacksOf(batch).map((indexes) => {
    const specs = stackedSpecs(batch.signature.specs, indexes.length);
    const type = specs.map(({ dtype }) => dtype.id);
    const shape = specs.map((spec) => shapeToProto(spec.shape));
    const single = specs.length === 1;
    const attrs = {
      ...(single
        ? { dtype: { type: type[0] }, shape: { shape: shape[0] } }
        : { dtypes: { list: { type } }, shapes: { list: { shape } } }),
      device_ordinal: { i: batch.devices[indexes[0]!] },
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
  const items = new Array<DrainedItem>(seqs.length);
  for (const [op, indexes] of stacksOf(batch).entries()) {
    const contents = queueResponse[op]!.tensor.map((proto) => contentOf(fromTensorProto(proto)));
    for (const [row, index] of indexes.entries()) {
      const tensors = specs.map(({ dtype, shape }, place): Tensor => {
        const { buffer, byteOffset } = contents[place]!;
        const size = sizes[place]!;
        return { dtype, shape, data: new Uint8Array(buffer, byteOffset + row * size, size), ends: undefined };
      });
      items[index] = { worker, device: devices[index]!, seq: seqs[index]!, tensors, names, missing };
    }
  }
  return items;
}

/** The batch's items by the dequeue that fetches them, as places in `devices` and `seqs`. */
function stacksOf({ devices, signature }: Batch): number[][] {
  if (signatureBytes(signature.specs) > MAX_STACKED_BYTES) return devices.map((_, index) => [index]);
  const byDevice = new Map<number, number[]>();
  for (const [index, device] of devices.entries())
    if (!byDevice.get(device)?.push(index)) byDevice.set(device, [index]);
  return [...byDevice.values()];
}

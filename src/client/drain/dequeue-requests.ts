import { LEASE_ATTR } from '../../rpc/identity.ts';
import { type Method, methodOf } from '../../rpc/services.ts';
import { sameSignature } from '../../rpc/signature.ts';
import { codec, type Init } from '../../schema/codec.ts';
import type { EnqueueResponse, Operation } from '../../schema/generated/messages.ts';
import type { TensorSpec } from '../../tensor/core/tensor.ts';
import { shapeToProto } from '../../tensor/formats/tensor-proto/tensor-proto.ts';
import { INLINE_OP_ID } from '../operations.ts';
import type { Session } from '../session.ts';

const REQUEST = codec('tensorflow.eager.EnqueueRequest');

/** StreamingEnqueue, for requests that are serialized already. */
export function serializedEnqueue(): Method<Uint8Array, EnqueueResponse> {
  const method = methodOf('tensorflow.eager.EagerService', 'StreamingEnqueue');
  const unchanged = (bytes: Uint8Array) => bytes;
  return { ...method, request: { type: REQUEST.type, encode: unchanged, decode: unchanged } };
}

/** Builds a lease's EnqueueRequests. Joining serialized messages merges them, so each core's op is encoded once. */
export class DequeueRequests {
  private readonly head: Uint8Array;
  private specs: readonly TensorSpec[] = [];
  private byDevice: Uint8Array[] = [];

  constructor(
    private readonly session: Session,
    private readonly lease: number,
  ) {
    this.head = REQUEST.encode({ contextId: session.contextId });
  }

  /** One dequeue for each entry of `devices`. */
  build(devices: readonly number[], specs: readonly TensorSpec[]): Uint8Array {
    if (!sameSignature(specs, this.specs)) this.byDevice = [];
    this.specs = specs;
    const dequeues = devices.map((device) => {
      this.byDevice[device] ??= REQUEST.encode({ queue: [{ operation: this.operation(device) }] });
      return this.byDevice[device];
    });
    return Buffer.concat([this.head, ...dequeues]);
  }

  private operation(device: number): Init<Operation> {
    const type = this.specs.map(({ dtype }) => dtype.id);
    const shape = this.specs.map((spec) => shapeToProto(spec.shape));
    const single = this.specs.length === 1;
    return {
      id: INLINE_OP_ID,
      name: single ? 'OutfeedDequeue' : 'OutfeedDequeueTuple',
      device: this.session.device('CPU'),
      attrs: {
        ...(single
          ? { dtype: { type: type[0] }, shape: { shape: shape[0] } }
          : { dtypes: { list: { type } }, shapes: { list: { shape } } }),
        device_ordinal: { i: device },
        [LEASE_ATTR]: { i: this.lease },
      },
    };
  }
}

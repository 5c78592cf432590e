import { formatBytes } from '../../../base/text.ts';
import { toStatus } from '../../../rpc/status.ts';
import type { Init } from '../../../schema/codec.ts';
import type { TensorProto } from '../../../schema/generated/messages.ts';
import { byteLengthOf, type Tensor } from '../../../tensor/core/tensor.ts';
import { fromTensorProto, toTensorProto } from '../../../tensor/formats/tensor-proto/tensor-proto.ts';
import { exhausted, invalid } from '../errors.ts';
import { MAX_HELD_BYTES, MAX_REQUEST_BYTES } from '../limits.ts';

/** Counts the tensors a worker keeps between requests. One that is kept in several places counts once. */
export class Memory {
  private readonly holders = new Map<Tensor, number>();
  private bytes = 0;

  /** Asked before an op runs and not after, so that what it has taken from an outfeed is never dropped. */
  checkRoom(): void {
    if (this.bytes < MAX_HELD_BYTES) return;
    throw exhausted(
      `${formatBytes(MAX_HELD_BYTES)} of tensors on a worker`,
      'Release handles, destroy variables or close sessions.',
    );
  }

  hold(tensor: Tensor): void {
    const holders = this.holders.get(tensor) ?? 0;
    if (holders === 0) this.bytes += tensor.data.length;
    this.holders.set(tensor, holders + 1);
  }

  release(tensor: Tensor): void {
    const holders = this.holders.get(tensor)! - 1;
    if (holders > 0) {
      this.holders.set(tensor, holders);
    } else {
      this.holders.delete(tensor);
      this.bytes -= tensor.data.length;
    }
  }
}

/** The bytes that one request may still compute or return. A few bytes of request can describe a huge tensor. */
export class Allowance {
  private bytes = MAX_REQUEST_BYTES;

  checkBytes(bytes: number): void {
    if (bytes <= this.bytes) return;
    throw exhausted(
      `one request to compute or return ${formatBytes(MAX_REQUEST_BYTES)} of tensors`,
      `The next one would take ${formatBytes(bytes)}.`,
    );
  }

  spendBytes(bytes: number): void {
    this.checkBytes(bytes);
    this.bytes -= bytes;
  }

  /** Each iteration of a loop starts afresh, since the tensors of the one before are gone. */
  renew(): void {
    this.bytes = MAX_REQUEST_BYTES;
  }

  /** A tensor as it goes on the wire, where a repeated element is written out in full. */
  write(tensor: Tensor): Init<TensorProto> {
    this.spendBytes(byteLengthOf(tensor));
    return toTensorProto(tensor);
  }
}

/** A tensor from the wire. Nothing is copied or expanded. */
export function readTensor(proto: TensorProto | null | undefined): Tensor {
  if (!proto) throw invalid('Unable to parse tensor proto: there is none.');
  try {
    return fromTensorProto(proto);
  } catch (error) {
    throw invalid(`Unable to parse tensor proto: ${toStatus(error).message}.`);
  }
}

import type { Init } from '../schema/codec.ts';
import type { Signature } from '../schema/generated/messages.ts';
import { dtypeById } from '../tensor/core/dtype.ts';
import { formatSpec, sameSpec } from '../tensor/core/spec.ts';
import { elementCount, type TensorSpec } from '../tensor/core/tensor.ts';
import { shapeFromProto, shapeToProto } from '../tensor/formats/tensor-proto/tensor-proto.ts';

export function toSignature(specs: readonly TensorSpec[]): Init<Signature> {
  return { tensors: specs.map(({ dtype, shape }) => ({ dtype: dtype.id, shape: shapeToProto(shape) })) };
}

export function fromSignature(signature: Signature | null): TensorSpec[] {
  return (signature?.tensors ?? []).map(({ dtype, shape }) => ({
    dtype: dtypeById(dtype)!,
    shape: shapeFromProto(shape),
  }));
}

export function sameSignature(a: readonly TensorSpec[], b: readonly TensorSpec[]): boolean {
  return a === b || (a.length === b.length && a.every((spec, index) => sameSpec(spec, b[index]!)));
}

/** As `--outfeed` takes it: `float32[],int64[4]`. */
export function formatSignature(specs: readonly TensorSpec[]): string {
  return specs.map(formatSpec).join(',');
}

/** The size of one item. The outfeed carries only dtypes of a fixed size. */
export function signatureBytes(specs: readonly TensorSpec[]): number {
  return specs.reduce((bytes, { dtype, shape }) => bytes + dtype.byteSize * elementCount(shape), 0);
}

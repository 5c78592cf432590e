import { TfwireError } from '../base/error.ts';
import type { Init } from '../schema/codec.ts';
import type { Signature } from '../schema/generated/messages.ts';
import { dtypeById } from '../tensor/core/dtype.ts';
import { formatSpec, MAX_RANK, parseSpecs, sameSpec } from '../tensor/core/spec.ts';
import { elementCount, type TensorSpec } from '../tensor/core/tensor.ts';
import { shapeFromProto, shapeToProto } from '../tensor/formats/tensor-proto/tensor-proto.ts';

const MAX_NAME_LENGTH = 256;

/** What the tensors of an outfeed item look like. */
export interface ItemSignature {
  readonly specs: readonly TensorSpec[];
  /** One for each tensor of the whole tuple. */
  readonly names?: readonly string[] | undefined;
  /** How many tensors at the start of the tuple a dequeue has read already. `specs` leaves them out. */
  readonly skipped?: number | undefined;
}

export function toSignature({ specs, names, skipped }: ItemSignature): Init<Signature> {
  const tensors = specs.map(({ dtype, shape }) => ({ dtype: dtype.id, shape: shapeToProto(shape) }));
  return { tensors, names, skipped };
}

export function fromSignature({ tensors, names, skipped }: Signature): ItemSignature {
  const specs = tensors.map(({ dtype, shape }) => ({ dtype: dtypeById(dtype)!, shape: shapeFromProto(shape) }));
  return { specs, names: names.length > 0 ? names : undefined, skipped };
}

export function sameSpecs(a: readonly TensorSpec[], b: readonly TensorSpec[]): boolean {
  return a === b || (a.length === b.length && a.every((spec, index) => sameSpec(spec, b[index]!)));
}

export function sameSignature(a: ItemSignature, b: ItemSignature): boolean {
  if (!sameSpecs(a.specs, b.specs) || (a.skipped ?? 0) !== (b.skipped ?? 0)) return false;
  return a.names === b.names || (a.names ?? b.names)!.every((_, index) => a.names?.[index] === b.names?.[index]);
}

/** As `--outfeed` takes it: `float32[],int64[4]`. */
export function formatSpecs(specs: readonly TensorSpec[]): string {
  return specs.map(formatSpec).join(',');
}

/** Reads `float32[2,3]` or `step:int64[],loss:float32[]`. Beside named tensors, the others go by their place. */
export function parseSignature(text: string): ItemSignature {
  const parts = text.split(/,(?![^[]*\])/).map((part) => /^(?:(.*):)?(.*)$/s.exec(part)!);
  const specs = parseSpecs(parts.map(([, , spec]) => spec).join(','));
  if (parts.every(([, name]) => name === undefined)) return { specs };
  return { specs, names: checkNames(parts.map(([, name], index) => name?.trim() ?? defaultName(index))) };
}

/** What a tensor with no name is called where it needs one, such as at the head of a column. */
export function defaultName(index: number): string {
  return `tensor${index}`;
}

export function checkNames(names: readonly string[]): readonly string[] {
  const seen = new Set<string>();
  for (const [index, name] of names.entries()) {
    if (name === '') throw new TfwireError('usage', `the name of tensor ${index} is empty`);
    if (name.length > MAX_NAME_LENGTH) {
      throw new TfwireError('usage', `the name of tensor ${index} is past the limit of ${MAX_NAME_LENGTH} characters`);
    }
    if (seen.has(name)) throw new TfwireError('usage', `two tensors are named "${name}"`);
    seen.add(name);
  }
  return names;
}

/** What a drain's dequeue asks for to get `count` items at once. A shape with no room for another axis is flattened. */
export function stackedSpecs(specs: readonly TensorSpec[], count: number): TensorSpec[] {
  return specs.map(({ dtype, shape }) => ({
    dtype,
    shape: [count, ...(shape.length < MAX_RANK ? shape : [elementCount(shape)])],
  }));
}

/** The size of one item. The outfeed carries only dtypes of a fixed size. */
export function signatureBytes(specs: readonly TensorSpec[]): number {
  return specs.reduce((bytes, { dtype, shape }) => bytes + dtype.byteSize * elementCount(shape), 0);
}

import { messageOf } from '../../../../base/error.ts';
import { codec } from '../../../../schema/codec.ts';
import { formatSpec } from '../../../../tensor/core/spec.ts';
import { byteLengthOf, bytesAt, elementCount, type Tensor } from '../../../../tensor/core/tensor.ts';
import { toTensorProto } from '../../../../tensor/formats/tensor-proto/tensor-proto.ts';
import { invalid } from '../../errors.ts';
import { Allowance, readTensor } from '../../state/memory.ts';
import { VARIANT } from '../compute/kit/dtypes.ts';
import { VersionedList } from './versioned-list.ts';

const VARIANT_DATA = codec('tensorflow.VariantTensorDataProto');
const NO_BYTES = new Uint8Array();

/**
 * A scalar variant tensor: a dataset, an optional or a list. It is a plain value, which can pass between workers, and
 * it is serialized only if its bytes are asked for.
 */
export class Variant implements Tensor {
  readonly dtype = VARIANT;
  readonly shape = [];
  private bytes: Uint8Array | undefined;

  constructor(
    readonly typeName: string,
    readonly contents: readonly Tensor[] | VersionedList<Tensor>,
    readonly metadata: Uint8Array = NO_BYTES,
  ) {}

  /** `what` names the kind of value whose type names start with `prefix`. */
  static from(tensor: Tensor, prefix: string, what: string): Variant {
    const variant = tensor instanceof Variant ? tensor : parse(tensor);
    if (variant.typeName.startsWith(prefix)) return variant;
    throw invalid(`Expected ${what} that a simulated worker made, but got a variant of type '${variant.typeName}'.`);
  }

  get tensors(): readonly Tensor[] {
    return this.contents instanceof VersionedList ? this.contents.items : this.contents;
  }

  get data(): Uint8Array {
    if (!this.bytes) {
      const { typeName, metadata, tensors } = this;
      new Allowance().checkBytes(tensors.reduce((sum, tensor) => sum + byteLengthOf(tensor), 0));
      this.bytes = VARIANT_DATA.encode({ typeName, metadata, tensors: tensors.map((tensor) => toTensorProto(tensor)) });
    }
    return this.bytes;
  }

  get ends(): Uint32Array {
    return Uint32Array.of(this.data.length);
  }
}

function parse(tensor: Tensor): Variant {
  if (tensor.dtype !== VARIANT || elementCount(tensor.shape) !== 1) {
    throw invalid(`Expected one variant, but got ${formatSpec(tensor)}.`);
  }
  try {
    const { typeName, tensors, metadata } = VARIANT_DATA.decode(bytesAt(tensor, 0));
    return new Variant(typeName, tensors.map(readTensor), metadata);
  } catch (error) {
    throw invalid(`Unable to parse a variant: ${messageOf(error)}`);
  }
}

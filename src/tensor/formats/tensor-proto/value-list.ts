// The typed lists of a TensorProto (float_val, int_val and so on), which hold its elements when tensor_content does not.
import type Long from 'long';
import { messageOf, TfwireError } from '../../../base/error.ts';
import { codec } from '../../../schema/codec.ts';
import type { TensorProto } from '../../../schema/generated/messages.ts';
import { type DType, dtypeByName } from '../../core/dtype.ts';
import { fromElements, storedElements } from '../../core/elements.ts';
import { bytesAt, fromStrings, storedCount, stringsOf, type Tensor } from '../../core/tensor.ts';

const RESOURCE = codec('tensorflow.ResourceHandleProto');
const VARIANT = codec('tensorflow.VariantTensorDataProto');

export function fromValueList(dtype: DType, shape: readonly number[], proto: TensorProto): Tensor {
  switch (dtype.list) {
    case 'stringVal':
      return fromStrings(shape, proto.stringVal, dtype);
    // These two lists do not repeat: the elements past their end are empty messages.
    case 'resourceHandleVal':
      return fromStrings(shape, [...proto.resourceHandleVal, {}].map(RESOURCE.encode), dtype);
    case 'variantVal':
      return fromStrings(shape, [...proto.variantVal, {}].map(VARIANT.encode), dtype);
    case 'boolVal':
      return fromEntries(dtype, shape, proto.boolVal.map(Number));
    case 'int64Val':
    case 'uint64Val':
      return fromEntries(dtype, shape, joinLongs(proto[dtype.list]));
    default:
      return fromEntries(dtype, shape, proto[dtype.list]);
  }
}

/** From the entries of a list of numbers. Those of half_val and float8_val are bit patterns, not values. */
export function fromEntries(dtype: DType, shape: readonly number[], entries: ArrayLike<number | bigint>): Tensor {
  if (!dtype.narrow) return fromElements(dtype, shape, entries);
  return { ...fromElements(dtypeByName(dtype.byteSize === 2 ? 'uint16' : 'uint8'), shape, entries), dtype };
}

/** The stored elements, as the entries of their list. */
export function toValueList(tensor: Tensor): ArrayLike<unknown> {
  switch (tensor.dtype.list) {
    case 'stringVal':
      return stringsOf({ ...tensor, shape: [storedCount(tensor)] });
    case 'int64Val':
    case 'uint64Val':
      return Array.from<number | bigint, string>(storedElements(tensor), String);
    case 'halfVal':
      return storedElements({ ...tensor, dtype: dtypeByName('uint16') });
    case 'float8Val':
      return tensor.data;
    default:
      return storedElements(tensor);
  }
}

/** Refuses a resource or variant tensor whose elements do not parse. */
export function checkMessages(tensor: Tensor): Tensor {
  if (!tensor.dtype.message) return tensor;
  const element = tensor.dtype.kind === 'resource' ? RESOURCE : VARIANT;
  for (let index = 0; index < storedCount(tensor); index++) {
    try {
      element.decode(bytesAt(tensor, index));
    } catch (cause) {
      throw new TfwireError('input', `element ${index} is not a ${element.type.shortName}: ${messageOf(cause)}`, {
        cause,
      });
    }
  }
  return tensor;
}

function joinLongs(longs: readonly Long[]): BigInt64Array {
  const halves = new Int32Array(2 * longs.length);
  longs.forEach(({ low, high }, index) => {
    halves[2 * index] = low;
    halves[2 * index + 1] = high;
  });
  return new BigInt64Array(halves.buffer);
}

// The messages that can stand for what they hold: a TensorProto, an Example's Feature and a summary's Value.
import { Wire, wordAt } from '../../base/cursor.ts';
import { float32FromBits } from '../../tensor/core/shortest.ts';
import type { Tensor } from '../../tensor/core/tensor.ts';
import { tensorIn } from '../../tensor/formats/tensor-proto/tensor-proto.ts';
import { TENSOR } from '../binary/embedded.ts';
import { itemsOf, NO_VALUES, singleValueOf, type Value, type Values } from '../binary/values.ts';

export const FEATURE = 'tensorflow.Feature';
export const SUMMARY_VALUE = 'tensorflow.Summary.Value';

/** The items of whichever list a Feature has. */
export function itemsOfFeature(feature: Value): Values {
  for (const field of feature.field.child!.fields) {
    const list = singleValueOf(feature, field);
    if (list) return itemsOf(list, field.child!.fields[0]!);
  }
  return NO_VALUES;
}

/** Undefined for any other value, and for a TensorProto that TensorFlow would refuse. */
export function tensorOf(value: Value): Tensor | undefined {
  return value.field.typeName === TENSOR ? tensorIn(value.bytes()) : undefined;
}

/** `dtype: DT_FLOAT tensor_shape {}`, little-endian. */
const FLOAT32_SCALAR_HEAD = 0x00_12_01_08;
const TENSOR_CONTENT = (4 << 3) | Wire.Length;
const FLOAT_VAL = (5 << 3) | Wire.Length;

/**
 * The number in a TensorProto of the ten bytes that TensorFlow writes for a float32 scalar. Nearly all of a log's
 * tensors are such, and `tensorOf` takes as long over one as all the rest of its record does.
 */
export function float32ScalarOf({ field, source: { bytes }, start, end }: Value): number | undefined {
  if (end - start !== 10 || field.typeName !== TENSOR || wordAt(bytes, start) !== FLOAT32_SCALAR_HEAD) return undefined;
  const tag = bytes[start + 4];
  const holdsOne = (tag === TENSOR_CONTENT || tag === FLOAT_VAL) && bytes[start + 5] === 4;
  return holdsOne ? float32FromBits(wordAt(bytes, start + 6)) : undefined;
}

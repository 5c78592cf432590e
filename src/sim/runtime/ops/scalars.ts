import { dtypeByName } from '../../../tensor/core/dtype.ts';
import { elementReader, fromElements } from '../../../tensor/core/elements.ts';
import { formatSpec } from '../../../tensor/core/spec.ts';
import { elementCount, type Tensor } from '../../../tensor/core/tensor.ts';
import { invalid } from '../errors.ts';

const BOOL = dtypeByName('bool');
const INT32 = dtypeByName('int32');

/** The number in an input that must hold just one. */
export function numberIn(tensor: Tensor, inputName: string): number {
  if (elementCount(tensor.shape) !== 1) throw invalid(`${inputName} must be a scalar, but is ${formatSpec(tensor)}.`);
  return tensor.dtype === BOOL ? tensor.data[0]! : Number(elementReader(tensor)(0));
}

export function int32Scalar(value: number): Tensor {
  return fromElements(INT32, [], [value]);
}

export function boolScalar(value: boolean): Tensor {
  return fromElements(BOOL, [], [Number(value)]);
}

import { TfwireError } from '../../../base/error.ts';
import { formatCount, plural } from '../../../base/text.ts';
import { type DType, dtypeByName } from '../../core/dtype.ts';
import { fitValues } from '../../core/fit.ts';
import { formatShape, parseShape, shapeProblem } from '../../core/spec.ts';
import { elementCount, storedCount, type Tensor } from '../../core/tensor.ts';
import { dtypeInData, fitPairs } from '../json/read-json.ts';
import { type ListText, readListText } from './list-text.ts';
import { Complex, type Value } from './nested-list.ts';

/** Values are held as JavaScript values on their way in, at many times the size of their text. */
const MAX_TEXT_BYTES = 128 * 2 ** 20;

/** The text of a file of values. */
export function textOf(bytes: Uint8Array): string {
  if (bytes.length > MAX_TEXT_BYTES) {
    throw new TfwireError('input', 'the text of one tensor is past the limit of 128 MiB', { hint: 'give it as .npy' });
  }
  try {
    return new TextDecoder('utf-8', { fatal: true }).decode(bytes);
  } catch (cause) {
    throw new TfwireError('input', 'the text is not UTF-8', { cause });
  }
}

/**
 * A tensor from values written as JSON, Python or numpy would. Without a dtype it gets the one that `tf.constant`
 * would choose. A shape rearranges the values, or repeats a single one.
 */
export function parseTensorValues(text: string, dtype?: DType, shape?: readonly number[]): Tensor {
  const written = readListText(text);
  const { values } = written.list;
  const chosen = dtype ?? statedDType(written) ?? inferDType(written);
  const wanted = shape ?? (written.shape === undefined ? undefined : parseShape(written.shape));
  // JSON has no complex numbers but [re, im]. Only a shape that counts each number says that they are reals.
  const asPairs =
    chosen.kind === 'complex' &&
    written.list.shape.at(-1) === 2 &&
    !values.some((value) => value instanceof Complex) &&
    !(wanted && elementCount(wanted) === values.length);
  const spec = { dtype: chosen, shape: written.list.shape.slice(0, asPairs ? -1 : undefined) };
  const problem = shapeProblem(spec.shape);
  if (problem) throw new TfwireError('input', problem);
  const tensor = asPairs ? fitPairs(spec, values) : fitValues(spec, values.length, (index) => values[index]!);
  const [has, takes] = [elementCount(tensor.shape), elementCount(wanted ?? tensor.shape)];
  if (!shape && !written.fills && has !== takes) {
    throw new TfwireError('input', `the printed shape takes ${plural(takes, 'value')}, but ${formatCount(has)} came`, {
      hint: 'copy all of the tensor',
    });
  }
  return wanted ? reshape(tensor, wanted) : tensor;
}

/** The same elements in another shape. A single element fills any shape. */
export function reshape(tensor: Tensor, shape: readonly number[]): Tensor {
  const [has, takes] = [elementCount(tensor.shape), elementCount(shape)];
  if (has === takes || (has === 1 && takes > storedCount(tensor))) return { ...tensor, shape };
  if (has === 1) return { ...tensor, shape, data: tensor.data.subarray(0, 0), ends: tensor.ends?.subarray(0, 0) };
  throw new TfwireError(
    'input',
    `shape ${formatShape(shape)} takes ${plural(takes, 'value')}, not ${formatCount(has)}`,
    {
      hint: 'give every value, or a single one to fill the shape',
    },
  );
}

/** numpy's names for arrays of strings say nothing that the values do not. */
function statedDType({ dtypes }: ListText): DType | undefined {
  const names = dtypes.filter((name) => name === undefined || !/^(object|[<>|][SU]\d+)$/.test(name));
  if (names.length > 1) {
    const [one, other] = names.map((name) => name ?? 'the default dtype');
    throw new TfwireError('input', `the values are of both ${one} and ${other}`, {
      hint: 'give one tensor at a time, or choose with `tensor make --dtype`',
    });
  }
  return names[0] === undefined ? undefined : dtypeInData(names[0]);
}

function inferDType({ list: { values }, hasFloats, isNumpy }: ListText): DType {
  const float = dtypeByName(isNumpy ? 'float64' : 'float32');
  const isText = (value: Value) => typeof value === 'string' || value instanceof Uint8Array;
  const within = (min: number, end: number) =>
    values.every((value) => (typeof value !== 'number' && typeof value !== 'bigint') || (value >= min && value < end));
  if (values.length === 0) return float;
  if (values.every(isText)) return dtypeByName('string');
  if (typeof values[0] === 'boolean') return dtypeByName('bool');
  if (values.some((value) => value instanceof Complex)) return dtypeByName('complex128');
  if (hasFloats || values.some((value) => typeof value === 'string' && /^(NaN|-?Infinity)$/.test(value))) {
    return float;
  }
  if (!isNumpy && within(-(2 ** 31), 2 ** 31) && !values.some(isText)) return dtypeByName('int32');
  return dtypeByName(within(-(2 ** 63), 2 ** 63) ? 'int64' : 'uint64');
}

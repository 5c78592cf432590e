// Turns values that people wrote or printed into tensors.
import { TfwireError } from '../../../base/error.ts';
import { type DType, dtypeByName } from '../../core/dtype.ts';
import { fitValues, reshape, WrittenComplex, type WrittenValue } from '../../core/fit.ts';
import { formatFloat32 } from '../../core/float-text.ts';
import { shapeProblem } from '../../core/spec.ts';
import { elementCount, type Tensor } from '../../core/tensor.ts';
import { withoutComments } from '../json/json-stream.ts';
import { dtypeInData, fitPairs, shapeInData } from '../json/read-json.ts';
import { dtypeOfNpyCode } from '../npy/npy-read.ts';
import { type ListText, readListText } from './list-text.ts';
import { readTable, type WantsColumn } from './table.ts';

export interface ValueOptions {
  readonly dtype?: DType | undefined;
  /** Rearranges the values, or repeats a single one. */
  readonly shape?: readonly number[] | undefined;
  /** Floats with no stated dtype are float32, as in `tf.constant`. With this they are float64 if that would change one. */
  readonly keepDigits?: boolean | undefined;
  readonly notify?: ((message: string) => void) | undefined;
}

/** A tensor from a table, or from values written as JSON, Python or numpy would. */
export function parseTensorValues(text: string, dtype?: DType, shape?: readonly number[]): Tensor {
  return tensorFromText(readValuesText(text, { dtype }), { dtype, shape });
}

/** `wants` picks columns of a table by their headings. */
export function readValuesText(text: string, { dtype, notify }: ValueOptions, wants?: WantsColumn): ListText {
  const bare = withoutComments(text);
  return (dtype?.kind === 'string' ? undefined : readTable(bare, notify, wants)) ?? readListText(bare);
}

export function tensorFromText(written: ListText, options: ValueOptions): Tensor {
  const { values } = written.list;
  const dtype = options.dtype ?? statedDType(written) ?? inferDType(written, options);
  const wanted = options.shape ?? (written.shape === undefined ? undefined : shapeInData(written.shape));
  // JSON has no complex numbers but [re, im]. Only a shape that counts each number says that they are reals.
  const asPairs =
    dtype.kind === 'complex' &&
    written.list.shape.at(-1) === 2 &&
    !values.some((value) => value instanceof WrittenComplex) &&
    !(wanted && elementCount(wanted) === values.length);
  const spec = { dtype, shape: written.list.shape.slice(0, asPairs ? -1 : undefined) };
  const problem = shapeProblem(spec.shape);
  if (problem) throw new TfwireError('input', problem);
  const tensor = asPairs ? fitPairs(spec, values) : fitValues(spec, values.length, (index) => values[index]!);
  return wanted ? reshape(tensor, wanted) : tensor;
}

/** Whether nothing says what dtype the numbers have, so that each of their digits was meant. */
export function isUntyped({ isNumpy, dtypes }: ListText, { dtype }: ValueOptions): boolean {
  return !dtype && !isNumpy && dtypes.every((name) => name === undefined);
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
  const [name] = names;
  return name === undefined ? undefined : (dtypeOfNpyCode(name.replace(/^[<>|=]/, '')) ?? dtypeInData(name));
}

function inferDType({ list: { values }, hasFloats, isNumpy }: ListText, options: ValueOptions): DType {
  const float = () => (isNumpy ? dtypeByName('float64') : floatDTypeFor(values, options));
  const isText = (value: WrittenValue) => typeof value === 'string' || value instanceof Uint8Array;
  const within = (min: number, end: number) =>
    values.every((value) => (typeof value !== 'number' && typeof value !== 'bigint') || (value >= min && value < end));
  if (values.length === 0) return float();
  if (values.every(isText)) return dtypeByName('string');
  if (typeof values[0] === 'boolean') return dtypeByName('bool');
  if (values.some((value) => value instanceof WrittenComplex)) return dtypeByName('complex128');
  if (hasFloats || values.some((value) => typeof value === 'string' && /^(NaN|-?Infinity)$/.test(value))) {
    return float();
  }
  if (!isNumpy && within(-(2 ** 31), 2 ** 31) && !values.some(isText)) return dtypeByName('int32');
  return dtypeByName(within(-(2 ** 63), 2 ** 63) ? 'int64' : 'uint64');
}

function floatDTypeFor(values: readonly WrittenValue[], { keepDigits, notify }: ValueOptions): DType {
  const changed = values.find(
    (value) => typeof value === 'bigint' || (typeof value === 'number' && !printsBack(value)),
  );
  if (changed === undefined) return dtypeByName('float32');
  if (!keepDigits) {
    notify?.(`float32 rounds values such as ${changed}; --dtype float64 keeps more digits`);
    return dtypeByName('float32');
  }
  const inexact = values.find((value) => typeof value === 'bigint' && BigInt(Number(value)) !== value);
  if (inexact === undefined) return dtypeByName('float64');
  throw new TfwireError('input', `no dtype holds both ${inexact} and floats`, {
    hint: 'round it with --dtype float64',
  });
}

/** Whether a value has the same digits as a float32. */
function printsBack(value: number): boolean {
  return !Number.isFinite(value) || Number(formatFloat32(Math.fround(value))) === value;
}

// What C++'s `Tensor::DebugString` writes: `Tensor<type: float shape: [2,2] values: [1 2][3 4]>`.
// The outermost axis has no brackets, strings have C escapes and no quotes, and bools are digits.
import { TfwireError, within } from '../../../base/error.ts';
import { convertTensor, reshape } from '../../core/fit.ts';
import { formatSpec } from '../../core/spec.ts';
import { elementCount, type Tensor, type TensorSpec } from '../../core/tensor.ts';
import { dtypeInData, shapeInData } from '../json/read-json.ts';
import { readListText, wrongCount } from './list-text.ts';
import { tensorFromText, type ValueOptions } from './parse-values.ts';

export const DEBUG_STRING_OPENING = 'Tensor<type: ';

const DEBUG_STRING = /Tensor<type: (\w+) shape: (\[[\d,]*\])(?: values: ?(.*?))?>(?![^\s,;)\]}'".])/sy;

export function readDebugString(text: string, start: number, options: ValueOptions): { tensor: Tensor; end: number } {
  DEBUG_STRING.lastIndex = start;
  const [all, name, sizes, body = ''] = DEBUG_STRING.exec(text) ?? [];
  if (all === undefined) throw new TfwireError('input', 'a Tensor<type: ...> is cut short, or has no known shape');
  const spec = { dtype: dtypeInData(name!), shape: shapeInData(sizes!) };
  const isString = spec.dtype.kind === 'string';
  const count = elementCount(spec.shape);
  if (!(isString && count === 1) && (body.endsWith('...') || (!isString && body.includes('?')))) {
    throw new TfwireError('input', `DebugString left out values of the ${formatSpec(spec)}`, {
      hint: body.endsWith('...') ? 'print it with DebugString(tensor.NumElements())' : 'print its TensorProto',
    });
  }
  const words = isString ? stringsIn(body, spec).map((word) => `b"${word}"`) : (body.match(/[^\s[\]]+/g) ?? []);
  if (words.length !== count) throw wrongCount(count, words.length);
  const written = within(`Tensor<type: ${name}>`, () => readListText(`[${words.join(' ')}]`));
  const { dtype = spec.dtype, shape = spec.shape } = options;
  return { tensor: reshape(convertTensor(tensorFromText(written, spec), dtype), shape), end: start + all.length };
}

/** A string may hold spaces and brackets, so a split is trusted only if it gives each row its length. */
function stringsIn(body: string, spec: TensorSpec): string[] {
  const { shape } = spec;
  if (elementCount(shape) === 0) return [];
  const depth = Math.max(0, shape.length - 1);
  const inner = body.slice(depth, body.length - depth);
  const width = shape.at(-1) ?? 1;
  const rows = elementCount(shape) === width ? [inner] : inner.split(new RegExp(`\\]{1,${depth}}\\[{1,${depth}}`));
  return rows.flatMap((row) => {
    const strings = width === 1 ? [row] : row.split(' ');
    if (strings.length === width) return strings;
    throw new TfwireError('input', `DebugString does not show where each string of the ${formatSpec(spec)} ends`, {
      hint: 'print its TensorProto',
    });
  });
}

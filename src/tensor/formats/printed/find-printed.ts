// Finds the tensors that Python and C++ printed in a text, such as a log or the repr of a dict.
import { TfwireError, within } from '../../../base/error.ts';
import { convertTensor, reshape } from '../../core/fit.ts';
import { elementCount, type Tensor } from '../../core/tensor.ts';
import { dtypeInData, shapeInData } from '../json/read-json.ts';
import { readListText, readWrapperAt, wrongCount } from './list-text.ts';
import { tensorFromText, type ValueOptions } from './parse-values.ts';

export interface PrintedTensor {
  /** The key or label before it, as in `{'loss': <tf.Tensor` or `loss=tf.Tensor(`, or a variable's name. Often empty. */
  readonly name: string;
  readonly tensor: Tensor;
}

const OPENING = String.raw`<tf\.(?:Tensor:|Variable ')|Tensor<type: |(?<![\w.])(?:tf\.(?:Tensor|constant)|(?:(?:np|numpy|jnp)\.)?[aA]rray(?=\(\s*[-[\d.TFnib'"])|(?:np|numpy)\.(?:float|u?int|complex)\d+)\(`;
/** An opening that stands in no string, as one might in a message in text format. */
const UNQUOTED_OPENING = new RegExp(String.raw`^(?:[^"\n]|"(?:[^"\\\n]|\\.)*")*?(?:${OPENING})`, 'm');
const LABEL = /(?:['"]([^'"]+)['"]\s*:|([\w/.]+)\s*=|(?<![\w:.])([a-z_][\w/]*):)\s*$/;
const VARIABLE = /<tf\.Variable '([^']*)'/y;
/** What C++'s `Tensor::DebugString` writes. */
const DEBUG_STRING = /Tensor<type: (\w+) shape: (\[[\d,]*\])(?: values: ?(.*?))?>(?![^\s,;)\]}'".])/sy;

/** What the first printed tensor in `text` holds. Undefined if there is none. */
export function firstPrintedHolds(text: string): 'strings' | 'numbers' | undefined {
  const match = UNQUOTED_OPENING.exec(text);
  if (!match) return undefined;
  const rest = text.slice(match.index + match[0].length);
  return /^(?:[^<>\n]*?numpy=\s*(?:array\()?)?[[\s]*b?['"]/.test(rest) ? 'strings' : 'numbers';
}

export function* findPrintedTensors(text: string, options: ValueOptions): Generator<PrintedTensor> {
  const opening = new RegExp(OPENING, 'g');
  for (let end = 0, match = opening.exec(text); match; match = opening.exec(text)) {
    const start = match.index;
    const label = LABEL.exec(text.slice(Math.max(end, start - 200), start));
    VARIABLE.lastIndex = start;
    const name = VARIABLE.exec(text)?.[1] ?? label?.[1] ?? label?.[2] ?? label?.[3] ?? '';
    let tensor: Tensor;
    if (match[0].startsWith('Tensor<')) [tensor, end] = readDebugString(text, start, options);
    else {
      const read = readWrapperAt(text, start);
      [tensor, end] = [tensorFromText(read.written, options), read.end];
    }
    opening.lastIndex = end;
    yield { name, tensor };
  }
}

/** `Tensor<type: float shape: [2,2] values: [1 2][3 4]>`. Strings have C escapes and no quotes, and bools are digits. */
function readDebugString(text: string, start: number, options: ValueOptions): [tensor: Tensor, end: number] {
  DEBUG_STRING.lastIndex = start;
  const [all, name, sizes, body = ''] = DEBUG_STRING.exec(text) ?? [];
  if (all === undefined) throw new TfwireError('input', 'a Tensor<type: ...> is cut short, or has no known shape');
  const [dtype, shape] = [dtypeInData(name!), shapeInData(sizes!)];
  const count = elementCount(shape);
  const isLoneString = dtype.kind === 'string' && shape.length === 0;
  const flat = isLoneString ? body : body.replace(/[[\]]/g, ' ').trim();
  if (flat.endsWith('...') && !isLoneString) {
    throw new TfwireError('input', `DebugString left out values of the ${dtype.name}${sizes}`, {
      hint: 'print it with DebugString(tensor.NumElements())',
    });
  }
  const words = isLoneString ? [flat] : flat.split(/\s+/).filter(Boolean);
  if (words.length !== count) throw wrongCount(count, words.length);
  const spell = (word: string) => (dtype.kind === 'string' ? `b"${word}"` : word);
  const written = within(`Tensor<type: ${name}>`, () => readListText(`[${words.map(spell).join(' ')}]`));
  const tensor = tensorFromText(written, { dtype, shape });
  return [reshape(convertTensor(tensor, options.dtype ?? dtype), options.shape ?? shape), start + all.length];
}

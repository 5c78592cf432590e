import { bufferView } from '../../../../base/bytes.ts';
import { printable } from '../../../../base/text.ts';
import { elementReader } from '../../../../tensor/core/elements.ts';
import { bytesAt, elementCount, stridesOf, type Tensor } from '../../../../tensor/core/tensor.ts';
import { invalid } from '../../errors.ts';
import { attr } from '../attrs.ts';
import type { Op } from '../op.ts';
import { op, STATEFUL } from './kit/define.ts';
import { ANY_TYPE, FLOAT_TYPE, FLOAT64 } from './kit/dtypes.ts';
import { formatFloat } from './kit/number-text.ts';
import { checkListable, checkRank, constant, fromTexts, numbersOf, onlyValueOf, textOf } from './kit/values.ts';

const ESCAPES: Record<string, string> = { '\n': '\\n', '\r': '\\r', '\t': '\\t', '"': '\\"', "'": "\\'", '\\': '\\\\' };

/** Writes elements as TensorFlow's C++ does in its messages. */
function elementWriter(tensor: Tensor): (index: number) => string {
  const { dtype } = tensor;
  if (tensor.ends) {
    const escapeOne = (character: string) =>
      ESCAPES[character] ?? `\\${character.charCodeAt(0).toString(8).padStart(3, '0')}`;
    return (index) =>
      bufferView(bytesAt(tensor, index))
        .toString()
        .replace(/[^ -~\x80-\uffff]|["'\\]/g, escapeOne);
  }
  const read = elementReader(tensor);
  if (dtype.kind === 'complex')
    return (index) => `(${[0, 1].map((lane) => formatFloat(Number(read(index, lane)), 'g'))})`;
  if (dtype.kind !== 'float') return (index) => String(read(index));
  const [few, enough, round] = dtype === FLOAT64 ? [15, 17, Number] : [6, 9, Math.fround];
  return (index) => {
    const value = Number(read(index));
    const short = formatFloat(value, 'g', few);
    return round(Number(short)) === value ? short : formatFloat(value, 'g', enough);
  };
}

/** The first `limit` elements, as Assert and Print show them: `[1 2][3...]...`. */
function firstElements(tensor: Tensor, limit: number): string {
  const { shape } = tensor;
  const [write, count] = [elementWriter(tensor), elementCount(shape)];
  const shown = limit < 0 ? count : Math.min(limit, count);
  checkListable([shown]);
  let done = 0;
  const block = (axis: number): string => {
    const isRow = axis >= shape.length - 1;
    const parts: string[] = [];
    while (parts.length < (shape[axis] ?? 1) && done < shown)
      parts.push(isRow ? write(done++) : `[${block(axis + 1)}]`);
    return isRow ? parts.join(' ') + (axis > 0 && parts.length < shape[axis]! ? '...' : '') : parts.join('');
  };
  return block(0) + (shown < count ? '...' : '');
}

/** The `limit` elements at each end of each axis, as tf.print shows them. */
function edgeElements(tensor: Tensor, limit: number): string {
  const { shape } = tensor;
  const [write, strides] = [elementWriter(tensor), stridesOf(shape)];
  const edge = limit < 0 ? Infinity : limit;
  checkListable(shape.map((size) => Math.min(size, 2 * edge)));
  const block = (axis: number, offset: number): string => {
    const size = shape[axis];
    if (size === undefined) return tensor.ends ? `"${write(offset)}"` : write(offset);
    const length = Math.min(size, 2 * edge);
    const parts = Array.from({ length }, (_, n) =>
      block(axis + 1, offset + (n < edge ? n : size - length + n) * strides[axis]!),
    );
    if (length < size) parts.splice(edge, 0, '...');
    const depth = shape.length - 1 - axis;
    return `[${parts.join(depth === 0 ? ' ' : '\n'.repeat(depth) + ' '.repeat(axis + 1))}]`;
  };

  return shape.includes(0) ? '[]' : block(0, 0);
}

/** A worker's output is the simulator's stderr, since its stdout is for results. */
function print(text: string): void {
  process.stderr.write(text.split('\n').map(printable).join('\n'));
}

export const DEBUGGING_OPS: Record<string, Op> = {
  Assert: op(
    'Fails, and shows some tensors, unless a condition holds',
    'condition: bool, data: T ->',
    { T: attr.types(1), summarize: attr.smallInt(3) },
    ([condition, ...data], { summarize }) => {
      if (onlyValueOf(checkRank(condition, 'condition', 0, 1), 'condition')) return [];
      throw invalid(`assertion failed: ${data.map((tensor) => `[${firstElements(tensor, summarize)}]`).join(' ')}`);
    },
    STATEFUL,
  ),

  CheckNumerics: op(
    'Gives its input, unless that has a NaN or an infinity',
    'tensor: T -> output: T',
    { T: FLOAT_TYPE, message: attr.string() },
    ([x], { message }) => {
      const values = numbersOf(x);
      if (values.every(Number.isFinite)) return x;
      const kinds = [values.some((value) => Math.abs(value) === Infinity) && 'Inf', values.some(Number.isNaN) && 'NaN'];
      throw invalid(`${message} : Tensor had ${kinds.filter(Boolean).join(' and ')} values`);
    },
    STATEFUL,
  ),

  StringFormat: op(
    'Puts tensors into a template, as tf.print does',
    'inputs: T -> output: string',
    { T: attr.types(0), template: attr.string('%s'), placeholder: attr.string('%s'), summarize: attr.smallInt(3) },
    (inputs, { template, placeholder, summarize }) => {
      const [start = '', ...rest] = template.split(placeholder);
      if (rest.length !== inputs.length)
        throw invalid(`num placeholders in template and num inputs must match: ${rest.length} vs. ${inputs.length}`);
      return fromTexts([], [start + rest.map((text, at) => edgeElements(inputs[at]!, summarize) + text).join('')]);
    },
  ),

  PrintV2: op(
    "Prints a string on the simulator's stderr",
    'input: string ->',
    { output_stream: attr.string('stderr'), end: attr.string('\n') },
    ([text], { output_stream, end }) => {
      if (!/^(stdout|stderr|log\((info|warning|error)\))$/.test(output_stream))
        throw invalid(`Unknown output stream: ${output_stream}. The simulator prints to no files.`);
      print(textOf(text, 'input') + end);
      return [];
    },
    STATEFUL,
  ),

  Print: op(
    "Gives its input, and prints other tensors on the simulator's stderr",
    'input: T, data: U -> output: T',
    {
      T: ANY_TYPE,
      U: attr.types(0),
      message: attr.string(''),
      first_n: attr.smallInt(-1),
      summarize: attr.smallInt(3),
    },
    ([x, ...data], { message, first_n, summarize }, { state }) => {
      const runs = state.get(() => ({ count: 0 })).count++;
      if (first_n < 0 || runs < first_n)
        print(`${message}${data.map((tensor) => `[${firstElements(tensor, summarize)}]`).join('')}\n`);
      return x;
    },
    STATEFUL,
  ),

  Timestamp: op('The seconds since 1970', '-> ts: float64', {}, () => constant(FLOAT64, Date.now() / 1000), STATEFUL),
};

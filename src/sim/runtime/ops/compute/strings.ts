import { createContext, Script } from 'node:vm';
import { messageOf } from '../../../../base/error.ts';
import { Code, RpcError } from '../../../../rpc/status.ts';
import { fromElements } from '../../../../tensor/core/elements.ts';
import { formatShape, sameShape } from '../../../../tensor/core/spec.ts';
import { elementCount, type Tensor } from '../../../../tensor/core/tensor.ts';
import { exhausted, invalid } from '../../errors.ts';
import { attr, cppName } from '../attrs.ts';
import type { Op } from '../op.ts';
import { op } from './kit/define.ts';
import { BOOL, dtypes, INT32, NUMBERS, STRING, typeWithKernels } from './kit/dtypes.ts';
import { formatFloat } from './kit/number-text.ts';
import { transpose } from './kit/rearrange.ts';
import { distinctAxes, reducedShape } from './kit/reduce.ts';
import {
  bytesOf,
  checkListable,
  checkTextBytes,
  fromTexts,
  indicesOf,
  type Shape,
  scalarOf,
  textOf,
  textsOf,
  valuesOf,
} from './kit/values.ts';

/** The most characters that AsString may be asked to pad to, or to put after the point. */
const MAX_NUMBER_WIDTH = 1000;

/** The worker answers no other call during a match. */
const MAX_MATCH_MS = 1000;

/** Joins the `count` strings that `partAt` gives for each element of `shape`. Texts are Latin-1, a character a byte. */
function joinEach(shape: Shape, count: number, separator: string, partAt: (at: number, n: number) => string): Tensor {
  checkListable([...shape, count]);
  const glue = Buffer.from(separator).toString('latin1');
  let bytes = 0;
  const texts = Array.from({ length: elementCount(shape) }, (_, at) => {
    const parts = Array.from({ length: count }, (_, n) => partAt(at, n));
    bytes += parts.reduce((total, { length }) => total + length + glue.length, 0);
    checkTextBytes(bytes);
    return parts.join(glue);
  });
  return fromTexts(shape, texts, 'latin1');
}

/** Element by element. A scalar goes with every element of the others. */
export function joinStrings(inputs: readonly Tensor[], separator: string): Tensor {
  const shape = inputs.find((input) => input.shape.length > 0)?.shape ?? [];
  const odd = inputs.find((input) => input.shape.length > 0 && !sameShape(input.shape, shape));
  if (odd) throw invalid(`Input shapes do not match: ${formatShape(shape)} vs. ${formatShape(odd.shape)}`);
  const texts = inputs.map((input) => textsOf(input, 'latin1'));
  return joinEach(shape, texts.length, separator, (at, n) => texts[n]![at] ?? texts[n]![0]!);
}

/** TensorFlow's patterns are RE2's. JavaScript's are the same but for leading flags and the names of groups. */
function compile(pattern: string, use: 'whole' | 'first' | 'all'): RegExp {
  const [, flags = '', body = ''] = /^(?:\(\?([is]+)\))?(.*)$/s.exec(pattern.replaceAll('(?P<', '(?<'))!;
  try {
    const { source } = new RegExp(body);
    return new RegExp(use === 'whole' ? `^(?:${source})$` : source, use === 'all' ? `${flags}g` : flags);
  } catch (error) {
    throw invalid(`Invalid pattern: ${pattern}, error: ${messageOf(error)}`);
  }
}

/** Only a script's timeout can stop a match that is under way. */
let matcher: { script: Script; context: { work?: () => unknown } } | undefined;

/** Applies a pattern to each string. Unlike RE2, JavaScript backtracks, and so could take years over a short one. */
function matchEach<Result>(input: Tensor, pattern: string, match: (text: string) => Result): Result[] {
  const texts = textsOf(input);
  matcher ??= { script: new Script('work()'), context: createContext() };
  const { script, context } = matcher;
  context.work = () => texts.map(match);
  try {
    return script.runInContext(context, { timeout: MAX_MATCH_MS });
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== 'ERR_SCRIPT_EXECUTION_TIMEOUT') throw error;
    throw exhausted(`an op ${MAX_MATCH_MS} ms to match a pattern`, `${pattern} took longer.`);
  } finally {
    delete context.work;
  }
}

function fullMatch(input: Tensor, pattern: string): Tensor {
  const regex = compile(pattern, 'whole');
  return fromElements(
    BOOL,
    input.shape,
    matchEach(input, pattern, (text) => Number(regex.test(text))),
  );
}

function fiveDigits(input: Tensor, name: string): string {
  return pad(String(scalarOf(input, name)), 5, '0');
}

/** Applies printf's width and one of its flags to a number. */
function pad(number: string, width: number, flag: string): string {
  if (flag === '-') return number.padEnd(width);
  const sign = number.startsWith('-') ? '-' : '';
  if (flag === '0' && /\d/.test(number)) return sign + number.slice(sign.length).padStart(width - sign.length, '0');
  return (sign === '' && (flag === '+' || flag === ' ') ? flag + number : number).padStart(width);
}

interface NumberFormat {
  readonly precision: number;
  readonly scientific: boolean;
  readonly shortest: boolean;
  readonly width: number;
  readonly fill: string;
}

function asString(x: Tensor, { precision, scientific, shortest, width, fill }: NumberFormat): Tensor {
  const { dtype, shape } = x;
  const isInexact = dtype.kind === 'float' || dtype.kind === 'complex';
  if (!isInexact && (scientific || shortest || precision >= 0))
    throw invalid(`${cppName(dtype)} takes no precision, scientific or shortest format`);
  if (scientific && shortest) throw invalid('Cannot select both scientific and shortest notation');
  if (!/^[ +\-0#]?$/.test(fill)) throw invalid(`Fill argument not supported: "${fill}"`);
  if (Math.max(width, precision) > MAX_NUMBER_WIDTH) throw exhausted(`a width and a precision of ${MAX_NUMBER_WIDTH}`);
  checkListable(shape);
  checkTextBytes(elementCount(shape) * (width + precision));
  if (dtype === STRING)
    return fromTexts(
      shape,
      textsOf(x, 'latin1').map((text) => (fill === '-' ? text.padEnd(width) : text.padStart(width))),
      'latin1',
    );

  const style = scientific ? 'e' : shortest ? 'g' : 'f';
  const flag = dtype.kind === 'uint' && dtype.bits >= 8 && '+ '.includes(fill) ? '' : fill;
  const texts = Array.from<number | bigint, string>(valuesOf(x), (value) => {
    if (dtype === BOOL) return String(value === 1);
    return pad(
      isInexact ? formatFloat(Number(value), style, precision < 0 ? 6 : precision) : String(value),
      width,
      flag,
    );
  });
  if (dtype.kind !== 'complex') return fromTexts(shape, texts);
  return fromTexts(
    shape,
    Array.from({ length: texts.length / 2 }, (_, at) => `(${texts[2 * at]},${texts[2 * at + 1]})`),
  );
}

export const STRING_OPS: Record<string, Op> = {
  StringJoin: op(
    'Joins strings element by element',
    'inputs: N*string -> output: string',
    { N: attr.count(0), separator: attr.string('') },
    (inputs, { separator }) => joinStrings(inputs, separator),
  ),

  ReduceJoin: op(
    'Joins strings along some axes',
    'inputs: string, reduction_indices: int32 -> output: string',
    { keep_dims: attr.bool(false), separator: attr.string('') },
    ([x, indices], { keep_dims, separator }) => {
      const given = indicesOf(indices);
      const odd = given.find((axis) => axis < -x.shape.length || axis >= x.shape.length);
      if (odd !== undefined)
        throw new RpcError(Code.OUT_OF_RANGE, `Invalid reduction dimension ${odd} for shape ${formatShape(x.shape)}`);
      const axes = distinctAxes(x.shape.length, given);
      // The first of the axes turns fastest.
      const texts = textsOf(
        transpose(x, [...[...x.shape.keys()].filter((axis) => !axes.includes(axis)), ...axes.toReversed()]),
        'latin1',
      );
      const count = elementCount(axes.map((axis) => x.shape[axis]!));
      return joinEach(reducedShape(x.shape, axes, keep_dims), count, separator, (at, n) => texts[at * count + n]!);
    },
  ),

  StringLength: op(
    'The length of each string',
    'input: string -> output: int32',
    { unit: attr.choice('BYTE', 'UTF8_CHAR') },
    ([x], { unit }) => {
      const startsCharacter = (byte: number) => (byte & 0xc0) !== 0x80;
      return fromElements(
        INT32,
        x.shape,
        bytesOf(x).map((bytes) => (unit === 'BYTE' ? bytes : bytes.filter(startsCharacter)).length),
      );
    },
  ),

  AsString: op(
    'Writes each element as text',
    'input: T -> output: string',
    {
      T: typeWithKernels([...NUMBERS, BOOL, STRING, ...dtypes('variant')], [...NUMBERS, BOOL, STRING]),
      precision: attr.smallInt(-1),
      scientific: attr.bool(false),
      shortest: attr.bool(false),
      width: attr.smallInt(-1),
      fill: attr.string(''),
    },
    ([x], format) => asString(x, format),
  ),

  ShardedFilename: op(
    "The name of one of a checkpoint's shards",
    'basename: string, shard: int32, num_shards: int32 -> filename: string',
    {},
    ([base, shard, shards]) =>
      fromTexts(
        [],
        [`${textOf(base, 'basename')}-${fiveDigits(shard, 'shard')}-of-${fiveDigits(shards, 'num_shards')}`],
      ),
  ),

  ShardedFilespec: op(
    'A pattern that matches every shard',
    'basename: string, num_shards: int32 -> filename: string',
    {},
    ([base, shards]) => fromTexts([], [`${textOf(base, 'basename')}-?????-of-${fiveDigits(shards, 'num_shards')}`]),
  ),

  StaticRegexFullMatch: op(
    'Whether each whole string matches the pattern attr',
    'input: string -> output: bool',
    { pattern: attr.string() },
    ([x], { pattern }) => fullMatch(x, pattern),
  ),
  RegexFullMatch: op(
    'Whether each whole string matches a pattern',
    'input: string, pattern: string -> output: bool',
    {},
    ([x, pattern]) => fullMatch(x, textOf(pattern, 'pattern')),
  ),

  StaticRegexReplace: op(
    'Replaces what a pattern matches',
    'input: string -> output: string',
    { pattern: attr.string(), rewrite: attr.string(), replace_global: attr.bool(true) },
    ([x], { pattern, rewrite, replace_global }) => {
      const regex = compile(pattern, replace_global ? 'all' : 'first');
      const replacement = rewrite.replace(/\\([\d\\])|\$/g, (_, escaped = '$') =>
        escaped === '\\' ? '\\' : escaped === '0' ? '$&' : escaped === '$' ? '$$' : `$0${escaped}`,
      );
      return fromTexts(
        x.shape,
        matchEach(x, pattern, (text) => text.replace(regex, replacement)),
      );
    },
  ),
};

// The `OP VALUE` of a condition, as a test of one value.
import { Wire } from '../../base/cursor.ts';
import { messageOf, TfwireError } from '../../base/error.ts';
import { didYouMean } from '../../base/suggest.ts';
import { type Field, Kind } from '../../schema/message-type.ts';
import { type DType, dtypeByName } from '../../tensor/core/dtype.ts';
import { elementReader, lanesOf, roundTo } from '../../tensor/core/elements.ts';
import { bytesAt, storedCount, type Tensor } from '../../tensor/core/tensor.ts';
import { TENSOR } from '../binary/embedded.ts';
import { numberOf, singleValueOf, type Value } from '../binary/values.ts';
import { FEATURE, float32ScalarOf, itemsOfFeature, SUMMARY_VALUE, tensorOf } from './contents.ts';
import { isQuoted, type Operator, spellKey, unquote } from './syntax.ts';

export type Test = (value: Value) => boolean;

type Numeric = number | bigint;

/** Each is given a number that is below, at or above 0 as the value is to the operand, or NaN if they have no order. */
const ACCEPTS: Readonly<Record<Exclude<Operator, '~'>, (order: number) => boolean>> = {
  '=': (order) => order === 0,
  '==': (order) => order === 0,
  '!=': (order) => order !== 0,
  '<': (order) => order < 0,
  '<=': (order) => order <= 0,
  '>': (order) => order > 0,
  '>=': (order) => order >= 0,
};

/** Compiles a comparison for the values of `field`, or of a field of no known type. Throws if it can never hold. */
export function compileTest(field: Field | undefined, operator: Operator, operand: string): Test {
  if (field?.typeName === FEATURE) return featureTest(field, operator, operand);
  if (field?.typeName === SUMMARY_VALUE) return summaryTest(field, operator, operand);
  if (field?.child && field.typeName !== TENSOR) {
    const names = field.child.fields.map(({ name }) => name).join(', ');
    throw new TfwireError(
      'usage',
      `${field.name} is ${field.isMap ? 'a map' : 'a message'}, so it has no one value to compare`,
      {
        hint: field.isMap ? `name a key, as in ${field.name}["key"]` : `name one of its fields: ${names}`,
      },
    );
  }
  if (operator === '~') return patternTest(field, operand);
  const accepts = ACCEPTS[operator];
  const text = unquote(operand);
  const onBytes = (bytes: Uint8Array, start: number, end: number) => accepts(compareBytes(bytes, start, end, text));
  if (field && !field.child && field.kind >= Kind.String) {
    return ({ source, start, end }) => onBytes(source.bytes, start, end);
  }

  const wanted = parseNumber(text.toString(), field);
  if (field?.child) return tensorTest(accepts, wanted, (bytes) => onBytes(bytes, 0, bytes.length));
  if (field) {
    if (wanted === undefined) throw notComparable(field, text.toString());
    // 0.1 must find the float that prints as 0.1.
    const rounded =
      field.kind === Kind.Float ? Math.fround(Number(wanted)) : field.kind === Kind.Double ? Number(wanted) : wanted;
    return (value) => accepts(compareNumbers(numberOf(value), rounded));
  }
  const isWhole = WHOLE.test(operand);
  return (value) => {
    if (value.field.wire === Wire.Length) return onBytes(value.source.bytes, value.start, value.end);
    if (wanted === undefined || value.field.child) return accepts(Number.NaN);
    return accepts(compareUntyped(value, wanted, isWhole));
  };
}

const WHOLE = /^[-+]?(?:\d+|0x[\da-f]+)$/i;
const DECIMAL = /^[-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?$/i;
const WORDS: ReadonlyMap<string, number> = new Map([
  ['nan', Number.NaN],
  ['inf', Number.POSITIVE_INFINITY],
  ['infinity', Number.POSITIVE_INFINITY],
  ['true', 1],
  ['false', 0],
]);

function parseNumber(text: string, field: Field | undefined): Numeric | undefined {
  for (const [number, name] of field?.enumNames ?? []) if (name === text) return number;
  const size = text.replace(/^[-+]/, '');
  const sign = text.startsWith('-') ? -1 : 1;
  if (WHOLE.test(text)) return Number.isSafeInteger(Number(size)) ? sign * Number(size) : BigInt(sign) * BigInt(size);
  const word = WORDS.get(size.toLowerCase());
  return DECIMAL.test(text) ? Number(text) : word === undefined ? undefined : sign * word;
}

function notComparable({ name, typeName, enumNames }: Field, text: string): TfwireError {
  const names = [...(enumNames?.values() ?? [])];
  return new TfwireError('usage', `${name} is of type ${typeName}, and "${text}" is none`, {
    hint: enumNames && (didYouMean(text, names) ?? `its values are ${names.join(', ')}`),
  });
}

/** NaN equals NaN, so that `=nan` finds it. */
function compareNumbers(a: Numeric, b: Numeric): number {
  if (a < b) return -1;
  if (a > b) return 1;
  return Number.isNaN(a) === Number.isNaN(b) ? 0 : Number.NaN;
}

/** Most strings are short, and for those a call into Node would cost more than this loop. */
function compareBytes(bytes: Uint8Array, start: number, end: number, other: Uint8Array): number {
  const shared = Math.min(end - start, other.length);
  for (let at = 0; at < shared; at++) {
    const difference = bytes[start + at]! - other[at]!;
    if (difference !== 0) return difference;
  }
  return end - start - other.length;
}

/** With no type to go by, the operand says how to read the bits: as a float, or as an integer with or without a sign. */
function compareUntyped(value: Value, wanted: Numeric, isWhole: boolean): number {
  const { wire } = value.field;
  if (!isWhole && wire === Wire.Fixed32) return compareNumbers(value.cursor().float(), Math.fround(Number(wanted)));
  if (!isWhole && wire === Wire.Fixed64) return compareNumbers(value.cursor().double(), wanted);
  const bits = numberOf(value);
  return compareNumbers(wanted < 0 ? BigInt.asIntN(wire === Wire.Fixed32 ? 32 : 64, BigInt(bits)) : bits, wanted);
}

/** A Feature passes if any of its items does. A list of numbers cannot meet an operand that is no number. */
function featureTest(feature: Field, operator: Operator, operand: string): Test {
  const isNumeric = operator !== '~' && parseNumber(unquote(operand).toString(), undefined) !== undefined;
  const items = feature.child!.fields.map((list) => list.child!.fields[0]!);
  const comparable = items.filter(({ kind }) => isNumeric || kind === Kind.Bytes);
  const tests = new Map(comparable.map((item) => [item, compileTest(item, operator, operand)]));
  return (value) => {
    const values = itemsOfFeature(value);
    for (let item = values.next(); item; item = values.next()) if (tests.get(item.field)?.(item)) return true;
    return false;
  };
}

/** TensorFlow 1 logs a number in `simple_value` and TensorFlow 2 in `tensor`. One condition serves both. */
function summaryTest(summary: Field, operator: Operator, operand: string): Test {
  const tests = summary
    .child!.fields.filter(({ name }) => name === 'simple_value' || name === 'tensor')
    .map((field) => ({ field, test: compileTest(field, operator, operand) }));
  return (value) => {
    for (const { field, test } of tests) {
      const held = singleValueOf(value, field);
      if (held) return test(held);
    }
    return false;
  };
}

/** A tensor passes if any of its elements does. */
function tensorTest(
  accepts: (order: number) => boolean,
  wanted: Numeric | undefined,
  onString: (bytes: Uint8Array) => boolean,
): Test {
  const float32Bound = boundFor(dtypeByName('float32'), wanted ?? 0);
  return (value) => {
    const scalar = wanted === undefined ? undefined : float32ScalarOf(value);
    if (scalar !== undefined) return accepts(compareNumbers(scalar, float32Bound));
    const tensor = tensorOf(value);
    if (!tensor) return false;
    if (tensor.ends) return someString(tensor, onString);
    if (wanted === undefined) return accepts(Number.NaN);
    const { dtype } = tensor;
    const bound = boundFor(dtype, wanted);
    const read = elementReader(tensor);
    const isComplex = lanesOf(dtype) === 2;
    for (let index = storedCount(tensor) - 1; index >= 0; index--) {
      const imaginary = isComplex ? read(index, 1) : 0;
      if (!Number.isNaN(imaginary) && imaginary !== 0 && !Number.isNaN(read(index))) {
        if (accepts(Number.NaN)) return true;
      } else if (accepts(compareNumbers(Number.isNaN(imaginary) ? imaginary : read(index), bound))) return true;
    }
    return false;
  };
}

/** The operand at the precision of a dtype. One past its range would round to infinity or NaN, and stays as it is. */
function boundFor(dtype: DType, wanted: Numeric): Numeric {
  if (dtype.kind !== 'float' && dtype.kind !== 'complex') return wanted;
  const rounded = roundTo(dtype, Number(wanted));
  return Number.isFinite(rounded) ? rounded : wanted;
}

function someString(tensor: Tensor, test: (bytes: Uint8Array) => boolean): boolean {
  for (let index = 0; index < storedCount(tensor); index++) if (test(bytesAt(tensor, index))) return true;
  return false;
}

function patternTest(field: Field | undefined, operand: string): Test {
  if (field && (field.kind === Kind.Float || field.kind === Kind.Double)) {
    throw new TfwireError('usage', `${field.name} is of type ${field.typeName}, and ~ matches text`, {
      hint: 'compare numbers with =, <, <=, > or >=',
    });
  }
  const pattern = compilePattern(isQuoted(operand) ? operand.slice(1, -1) : operand);
  return (value) => {
    if (value.field.kind < Kind.String) return pattern.test(spellKey(value));
    if (!value.field.child) return pattern.test(value.bytes().toString());
    const tensor = tensorOf(value);
    return tensor?.ends !== undefined && someString(tensor, (bytes) => pattern.test(Buffer.from(bytes).toString()));
  };
}

function compilePattern(source: string): RegExp {
  try {
    return new RegExp(source);
  } catch (cause) {
    throw new TfwireError('usage', messageOf(cause).replace(/^Invalid/, 'invalid'), { cause });
  }
}

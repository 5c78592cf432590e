// Turns the VALUE of an assignment into the wire bytes of its field.
import { Wire } from '../../base/cursor.ts';
import { TfwireError } from '../../base/error.ts';
import { createField, type Field, Kind, type MessageType, typeAround, UNTYPED } from '../../schema/message-type.ts';
import { MessageText } from '../encode/message-text.ts';
import { type ParseOptions, parseMessage } from '../encode/parse-message.ts';
import { SourceError } from '../encode/scanner.ts';
import { floatIn, integerIn, TextScanner } from '../encode/text-scanner.ts';
import { WireWriter } from '../encode/writer.ts';
import { firstValue, messageField } from './wire-fields.ts';

const QUOTED = /^(["']).*\1$/s;
const LIST_OF_STRINGS = /^\[\s*(?:["'].*)?\]$/s;
const FIXED = /^0x(?:[\da-f]{8}){1,2}$/i;

/** `value` as all that `field` holds, in text format. A string needs no quotes, since the shell has usually taken them. */
export function typedValue(field: Field, value: string, options: ParseOptions): Uint8Array {
  const isString = field.kind === Kind.String || field.kind === Kind.Bytes;
  const isBare = isString && !QUOTED.test(value) && !(field.repeated && LIST_OF_STRINGS.test(value));
  return parseField(typeAround(field), field.textName, isBare ? JSON.stringify(value) : value, options);
}

/** `field` as one item of its list, or as the bytes that hold a message of the type `opens`. */
export function asSingle(field: Field, opens?: MessageType): Field {
  const holding = opens && { kind: Kind.Message, child: opens, typeName: opens.name };
  return createField({ ...field, ...holding, repeated: false, packed: false, isMap: false });
}

/** `value` for a field of no known type. The wire type that the field has now, if any, says how to read it. */
export function untypedValue(number: number, wire: Wire | undefined, value: string): Uint8Array {
  const parse = (text: string) => parseField(UNTYPED, String(number), text, {});
  if (/^\{.*\}$/s.test(value)) {
    return messageField(number, wire === Wire.StartGroup ? wire : Wire.Length, firstValue(parse(value)));
  }
  if (QUOTED.test(value)) return parse(value);
  if (wire === Wire.Length) return parse(JSON.stringify(value));
  const integer = value === 'true' ? 1n : value === 'false' ? 0n : integerIn(value);
  if (wire === Wire.Varint) {
    if (integer !== undefined) return parse(String(integer));
    throw usage(
      `field ${number} holds an integer, which ${value} is not`,
      'put a string in quotes to change its wire type',
    );
  }
  if (FIXED.test(value)) return parse(value);
  const float = floatIn(value);
  if (wire === undefined && integer !== undefined) return parse(String(integer));
  if (wire === undefined && float === undefined) return parse(JSON.stringify(value));
  if (wire === Wire.StartGroup) throw usage(`field ${number} is a group`, 'give its fields in braces, as in { 1: 5 }');
  if (wire === undefined) {
    const hint = `give its bits: ${bitsOf(Kind.Float, float!)} as a float, or ${bitsOf(Kind.Double, float!)} as a double`;
    throw usage(`field ${number} is absent, so nothing says whether ${value} is a float or a double`, hint);
  }
  const [kind, bits] = wire === Wire.Fixed32 ? [Kind.Float, 32] : [Kind.Double, 64];
  // Zero has the same bits either way.
  if (float !== undefined && (integer === undefined || integer === 0n)) return parse(bitsOf(kind, float));
  const whole = integer ?? 1n;
  const asInteger = `0x${BigInt.asUintN(bits, whole)
    .toString(16)
    .padStart(bits / 4, '0')}`;
  throw usage(
    `field ${number} has ${bits} bits, which may be a float or an integer`,
    `write ${whole}.0 for a float, or ${asInteger} for an integer`,
  );
}

function bitsOf(kind: Kind, value: number): string {
  const out = new WireWriter(8);
  out.float(kind, value);
  return `0x${out.written().reverse().toString('hex')}`;
}

function parseField(type: MessageType, name: string, value: string, options: ParseOptions): Uint8Array {
  const text = `${name}: ${value}`;
  if (countFields(text) > 1) throw usage('expected one value', 'give each field a --set');
  try {
    return parseMessage(type, text, { ...options, format: 'text', isPartial: true, discardUnknown: false });
  } catch (error) {
    // The line and column would be of text that the user never wrote.
    const cause = error instanceof TfwireError ? error.cause : undefined;
    throw cause instanceof SourceError ? usage(cause.message, cause.hint) : error;
  }
}

function countFields(text: string): number {
  const { bytes, start, end } = MessageText.of(text);
  const scanner = new TextScanner();
  scanner.reset(bytes, start, end);
  let count = 0;
  try {
    scanner.skipMessage(() => count++);
  } catch (error) {
    // Parsing the value meets the same mistake, and reports it.
    if (!(error instanceof SourceError)) throw error;
  }
  return count;
}

function usage(reason: string, hint?: string): TfwireError {
  return new TfwireError('usage', reason, { hint });
}

// The google.protobuf types that ProtoJSON writes as a string.
import { TfwireError } from '../../base/error.ts';
import type { MessageType } from '../../schema/message-type.ts';
import { Validation } from '../binary/validation.ts';
import { numberOf, singleValueOf, type Value, valuesOf, wholeMessage, zeroOf } from '../binary/values.ts';

/** 0001-01-01 to 9999-12-31. */
const TIMESTAMP_SECONDS = [-62_135_596_800, 253_402_300_799] as const;
const MAX_DURATION_SECONDS = 315_576_000_000;
const MAX_NANOS = 999_999_999;

/** Each throws an input error for a value that the form cannot hold. */
export const STRING_FORMS: ReadonlyMap<string, (type: MessageType, bytes: Uint8Array) => string> = new Map([
  ['google.protobuf.Timestamp', formatTimestamp],
  ['google.protobuf.Duration', formatSeconds],
  ['google.protobuf.FieldMask', formatFieldMask],
]);

/** The type URL and the value of a sound Any. */
export function anyParts(type: MessageType, bytes: Uint8Array): [typeUrl: string, value: Uint8Array] {
  const [url, value] = singleFieldsOf(type, bytes);
  return [url!.bytes().toString(), value!.bytes()];
}

function singleFieldsOf(type: MessageType, bytes: Uint8Array): Value[] {
  const message = wholeMessage(new Validation(type, bytes));
  return type.fields.map((field) => singleValueOf(message, field) ?? zeroOf(field));
}

function formatTimestamp(type: MessageType, bytes: Uint8Array): string {
  const [seconds, nanos] = secondsAndNanos(type, bytes);
  if (seconds < TIMESTAMP_SECONDS[0] || seconds > TIMESTAMP_SECONDS[1] || nanos < 0 || nanos > MAX_NANOS) {
    throw new TfwireError('input', `wanted a Timestamp in the years 1 to 9999, but got ${seconds} s and ${nanos} ns`);
  }
  return `${new Date(seconds * 1000).toISOString().slice(0, 19)}${fraction(nanos)}Z`;
}

function formatSeconds(type: MessageType, bytes: Uint8Array): string {
  const [seconds, nanos] = secondsAndNanos(type, bytes);
  if (Math.abs(seconds) > MAX_DURATION_SECONDS || Math.abs(nanos) > MAX_NANOS || seconds * nanos < 0) {
    throw new TfwireError(
      'input',
      `wanted a Duration of one sign and under 10,000 years, but got ${seconds} s and ${nanos} ns`,
    );
  }
  return `${seconds < 0 || nanos < 0 ? '-' : ''}${Math.abs(seconds)}${fraction(Math.abs(nanos))}s`;
}

function formatFieldMask(type: MessageType, bytes: Uint8Array): string {
  const paths: string[] = [];
  const values = valuesOf(wholeMessage(new Validation(type, bytes)), type.fields[0]!);
  for (let path = values.next(); path; path = values.next()) paths.push(path.bytes().toString());
  const lost = paths.find((path) => /[A-Z,]|_(?![a-z])/.test(path));
  if (lost !== undefined) {
    throw new TfwireError('input', `wanted a FieldMask path that survives camelCase, but got ${JSON.stringify(lost)}`);
  }
  return paths.join(',').replace(/_([a-z])/g, (_, letter: string) => letter.toUpperCase());
}

function secondsAndNanos(type: MessageType, bytes: Uint8Array): [number, number] {
  return singleFieldsOf(type, bytes).map((value) => Number(numberOf(value))) as [number, number];
}

/** 0, 3, 6 or 9 digits. */
function fraction(nanos: number): string {
  return nanos === 0
    ? ''
    : `.${String(nanos)
        .padStart(9, '0')
        .replace(/(000)+$/, '')}`;
}

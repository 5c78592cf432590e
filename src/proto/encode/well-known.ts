// The well-known types that ProtoJSON writes as one string.
import { Wire } from '../../base/cursor.ts';
import type { WireWriter } from './writer.ts';

/** Each writes the fields of its message, or returns false for text that is not of its form. */
export const STRING_FORMS: ReadonlyMap<string, (text: string, out: WireWriter) => boolean> = new Map([
  ['google.protobuf.Timestamp', writeTimestamp],
  ['google.protobuf.Duration', writeDuration],
  ['google.protobuf.FieldMask', writeFieldMask],
]);

/** Ten thousand years. */
const MAX_DURATION_SECONDS = 315_576_000_000;
/** The years 1 to 9999. */
const [MIN_TIMESTAMP_SECONDS, MAX_TIMESTAMP_SECONDS] = [-62_135_596_800, 253_402_300_799];

function writeTimestamp(text: string, out: WireWriter): boolean {
  const [, time, fraction = '', zone] =
    /^(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d)(?:\.(\d{1,9}))?(Z|[+-]\d\d:\d\d)$/.exec(text) ?? [];
  const seconds = Date.parse(`${time}${zone}`) / 1000;
  if (!(seconds >= MIN_TIMESTAMP_SECONDS && seconds <= MAX_TIMESTAMP_SECONDS)) return false;
  writeSecondsAndNanos(seconds, Number(fraction.padEnd(9, '0')), out);
  // Date reads February 30 as a day in March.
  return new Date(`${time}Z`).toISOString().startsWith(time!);
}

function writeDuration(text: string, out: WireWriter): boolean {
  const [, sign, whole, fraction = ''] = /^(-?)(\d+)(?:\.(\d{1,9}))?s$/.exec(text) ?? [];
  if (!(Number(whole) <= MAX_DURATION_SECONDS)) return false;
  writeSecondsAndNanos(Number(`${sign}${whole}`), Number(sign + fraction.padEnd(9, '0')), out);
  return true;
}

function writeSecondsAndNanos(seconds: number, nanos: number, out: WireWriter): void {
  for (const [index, value] of [seconds, nanos].entries()) {
    if (value === 0) continue;
    out.tag(index + 1, Wire.Varint);
    out.uint64(value | 0, Math.floor(value / 2 ** 32) | 0);
  }
}

function writeFieldMask(text: string, out: WireWriter): boolean {
  for (const path of text === '' ? [] : text.split(',')) {
    out.delimited(1, Buffer.from(path.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`)));
  }
  return !text.includes('_');
}

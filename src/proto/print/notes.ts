// What `pretty` says in a comment beside a value.
import { bufferView } from '../../base/bytes.ts';
import type { Cursor } from '../../base/cursor.ts';
import { formatDuration } from '../../base/duration.ts';
import { printable } from '../../base/text.ts';
import { type Field, Kind } from '../../schema/message-type.ts';
import { isAscii, isUtf8Between } from '../binary/utf8.ts';

export type Note = (value: Cursor) => string | undefined;

const dateFrom =
  (perMs: number): Note =>
  (value) =>
    formatDate(value.int64() / perMs);

/** TensorFlow's schema gives units only in the ends of field names. The first match wins. */
const TIME_FIELDS: readonly (readonly [ending: string, note: Note])[] = [
  ['.Event.wall_time', (value) => formatDate(value.double() * 1000)],
  ['.WatchdogConfig.timeout_ms', (value) => (value.int64() === -1 ? 'disarmed' : duration(value.int64()))],
  ['.send_start_micros', dateFrom(1e3)],
  ['.all_start_micros', dateFrom(1e3)],
  ['.alloc_micros', dateFrom(1e3)],
  ['.scheduled_micros', dateFrom(1e3)],
  ['.all_start_nanos', dateFrom(1e6)],
  ['.scheduled_nanos', dateFrom(1e6)],
  ['_secs', (value) => duration(value.int64() * 1e3)],
  ['_ms', (value) => duration(value.int64())],
  ['_micros', (value) => duration(value.int64() / 1e3)],
  ['_nanos', (value) => duration(value.int64() / 1e6)],
];

const MAX_NOTE_CHARACTERS = 64;

/** Bytes that would spell text only by chance. */
const PACKED_NUMBERS = ['tensorflow.TensorProto.tensor_content', 'tensorflow.TensorProto.float8_val'];

export function noteFor(field: Field): Note | undefined {
  if (PACKED_NUMBERS.includes(field.fullName)) return undefined;
  if (field.kind === Kind.String || field.kind === Kind.Bytes) return (value) => readableText(value, field.mustBeUtf8);
  if (field.kind === Kind.Enum) {
    return (value) => (field.enumNames!.has(value.low) ? undefined : `not a value that ${field.typeName} lists`);
  }
  if (field.repeated || !(field.fullName.startsWith('tensorflow.') || field.fullName.startsWith('tfwire.')))
    return undefined;
  const isTime = field.kind === Kind.Int64 || field.kind === Kind.Int32 || field.name === 'wall_time';
  return isTime ? TIME_FIELDS.find(([ending]) => field.fullName.endsWith(ending))?.[1] : undefined;
}

/** Text format turns everything beyond ASCII into octal escapes, which nobody can read. */
function readableText(value: Cursor, isChecked: boolean): string | undefined {
  const { start, end } = value;
  if (isAscii(value, start, end) || !(isChecked || isUtf8Between(value, start, end))) return undefined;
  // No character takes more than four bytes.
  const opening = bufferView(value.bytes, start, Math.min(end, start + 4 * MAX_NOTE_CHARACTERS + 4)).toString();
  if (opening.includes('\0')) return undefined;
  if (opening.length <= MAX_NOTE_CHARACTERS) return printable(opening);
  return `${printable(opening.slice(0, MAX_NOTE_CHARACTERS - 3).replace(/[\ud800-\udbff]$/, ''))}...`;
}

/** Stands for what was left out, so that two printouts differ wherever their messages do. */
export function digestNote(digest: number): string {
  return `digest ${(digest >>> 0).toString(16).padStart(8, '0')}`;
}

/** Adds one number of a list to a digest. Each step can be undone, so no change is lost in it. */
export function mixDigest(digest: number, low: number, high: number): number {
  const first = Math.imul(digest ^ low, 0x85ebca6b);
  const second = Math.imul(first ^ (first >>> 15) ^ high, 0xc2b2ae35);
  return ((second ^ (second >>> 13)) + 1) | 0;
}

function duration(ms: number): string | undefined {
  return ms >= 1 ? formatDuration(ms) : undefined;
}

const MINUTE_MS = 60_000;
const DAY_MINUTES = 24 * 60;
const YEAR_10000_MS = 253_402_300_800_000;

// A log holds many times from one minute, and building a Date for each would take longer than all the rest of it.
const last = { day: -1, dayText: '', minute: -1, minuteText: '' };

/** `2023-11-14 22:27:48.250 UTC`. */
function formatDate(ms: number): string | undefined {
  const rounded = Math.round(ms);
  if (!(rounded > 0 && rounded < YEAR_10000_MS)) return undefined;
  const minute = Math.floor(rounded / MINUTE_MS);
  if (minute !== last.minute) {
    const day = Math.floor(minute / DAY_MINUTES);
    if (day !== last.day) last.dayText = new Date(rounded).toISOString().slice(0, 10);
    const time = minute - day * DAY_MINUTES;
    last.day = day;
    last.minute = minute;
    last.minuteText = [last.dayText, ' ', pad(time / 60), ':', pad(time % 60), ':'].join('');
  }
  const time = (rounded - minute * MINUTE_MS) | 0;
  const millis = time % 1000;
  return last.minuteText + (pad(time / 1000) + (millis === 0 ? ' UTC' : `.${pad(millis / 10)}${millis % 10} UTC`));
}

function pad(number: number): string {
  return number < 10 ? `0${number | 0}` : `${number | 0}`;
}

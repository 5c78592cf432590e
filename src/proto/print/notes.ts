// What `pretty` says in a comment beside a value.

import type { Cursor } from '../../base/cursor.ts';
import { writeDigits } from '../../base/digits.ts';
import { formatDuration } from '../../base/duration.ts';
import { type Out, PackedText } from '../../base/out.ts';
import { printable } from '../../base/text.ts';
import { type Field, Kind } from '../../schema/message-type.ts';
import { isAscii, isUtf8Between } from '../binary/utf8.ts';

/** Writes the text of a comment on a value, or nothing. */
export type Note = (value: Cursor, out: Out) => void;

const dateFrom =
  (perMs: number): Note =>
  (value, out) =>
    writeDate(out, value.int64() / perMs);

const durationFrom =
  (perMs: number): Note =>
  (value, out) =>
    writeDuration(out, value.int64() / perMs);

/** TensorFlow's schema gives units only in the ends of field names. The first match wins. */
const TIME_FIELDS: readonly (readonly [ending: string, note: Note])[] = [
  ['.Event.wall_time', (value, out) => writeDate(out, value.double() * 1000)],
  [
    '.WatchdogConfig.timeout_ms',
    (value, out) => (value.int64() === -1 ? out.text('disarmed') : writeDuration(out, value.int64())),
  ],
  ['.send_start_micros', dateFrom(1e3)],
  ['.all_start_micros', dateFrom(1e3)],
  ['.alloc_micros', dateFrom(1e3)],
  ['.scheduled_micros', dateFrom(1e3)],
  ['.all_start_nanos', dateFrom(1e6)],
  ['.scheduled_nanos', dateFrom(1e6)],
  ['_secs', (value, out) => writeDuration(out, value.int64() * 1e3)],
  ['_ms', durationFrom(1)],
  ['_micros', durationFrom(1e3)],
  ['_nanos', durationFrom(1e6)],
];

const MAX_NOTE_CHARACTERS = 64;

/** Whatever can act on a terminal starts with one of the bytes marked here. */
const MAY_ACT = new Uint8Array(256).fill(1, 0, 0x20);
for (const byte of [0x7f, 0xc2, 0xd8, 0xe2]) MAY_ACT[byte] = 1;

/** Bytes that would spell text only by chance. */
const PACKED_NUMBERS = ['tensorflow.TensorProto.tensor_content', 'tensorflow.TensorProto.float8_val'];

export function noteFor(field: Field): Note | undefined {
  if (PACKED_NUMBERS.includes(field.fullName)) return undefined;
  if (field.kind === Kind.String || field.kind === Kind.Bytes)
    return (value, out) => writeReadable(out, value, field.mustBeUtf8);
  if (field.kind === Kind.Enum) {
    return (value, out) => {
      if (!field.enumNames!.has(value.low)) out.text(`not a value that ${field.typeName} lists`);
    };
  }
  if (field.repeated || !(field.fullName.startsWith('tensorflow.') || field.fullName.startsWith('tfwire.')))
    return undefined;
  const isTime = field.kind === Kind.Int64 || field.kind === Kind.Int32 || field.name === 'wall_time';
  return isTime ? TIME_FIELDS.find(([ending]) => field.fullName.endsWith(ending))?.[1] : undefined;
}

/** Text format turns everything beyond ASCII into octal escapes, which nobody can read. */
function writeReadable(out: Out, value: Cursor, isChecked: boolean): void {
  const { bytes, start, end } = value;
  if (isAscii(value, start, end) || !(isChecked || isUtf8Between(value, start, end))) return;
  const into = out.bytes;
  let { pos } = out;
  let mayAct = 0;
  let at = start;
  for (let characters = 0; at < end; at++) {
    const byte = bytes[at]!;
    characters += +((byte & 0xc0) !== 0x80);
    if (characters > MAX_NOTE_CHARACTERS) break;
    mayAct |= MAY_ACT[byte]!;
    into[pos++] = byte;
  }
  if (mayAct !== 0) {
    const text = into.toString('utf8', out.pos, pos);
    if (text.includes('\0')) return;
    out.text(printable(text));
  } else out.pos = pos;
  if (at < end) out.text('...');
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

/** The digest of some bytes, after what `digest` stands for. */
export function mixBytes(digest: number, source: Cursor, start: number, end: number): number {
  const { view } = source;
  let mixed = mixDigest(digest, end - start, 0);
  let at = start;
  for (; at + 8 <= end; at += 8) mixed = mixDigest(mixed, view.getInt32(at, true), view.getInt32(at + 4, true));
  for (; at < end; at++) mixed = mixDigest(mixed, view.getUint8(at), 0);
  return mixed;
}

function writeDuration(out: Out, ms: number): void {
  if (ms >= 1) out.text(formatDuration(ms));
}

const DAY_MS = 86_400_000;
const YEAR_10000_MS = 253_402_300_800_000;
const COLON = 0x3a;
const POINT = 0x2e;
const UTC = new PackedText(' UTC');

// A log holds many times from one day, and building a Date for each would take longer than all the rest of it.
const lastDay = { number: -1, text: UTC };

/** `2023-11-14 22:27:48.250 UTC`. */
function writeDate(out: Out, ms: number): void {
  const rounded = Math.round(ms);
  if (!(rounded > 0 && rounded < YEAR_10000_MS)) return;
  const day = Math.floor(rounded / DAY_MS);
  if (day !== lastDay.number) {
    lastDay.number = day;
    lastDay.text = new PackedText(`${new Date(rounded).toISOString().slice(0, 10)} `);
  }
  const time = (rounded - day * DAY_MS) | 0;
  out.put(lastDay.text);
  writeDigits(out, (time / 3_600_000) | 0, 2);
  out.byte(COLON);
  writeDigits(out, ((time / 60_000) | 0) % 60, 2);
  out.byte(COLON);
  writeDigits(out, ((time / 1000) | 0) % 60, 2);
  if (time % 1000 !== 0) {
    out.byte(POINT);
    writeDigits(out, time % 1000, 3);
  }
  out.put(UTC);
}

import { bufferView } from '../../base/bytes.ts';
import { type Cursor, SMALL_MESSAGE_BYTES, TOP_BITS } from '../../base/cursor.ts';
import type { Out } from '../../base/out.ts';
import { printableJson } from '../../base/text.ts';

const QUOTE = 0x22;
const BACKSLASH = 0x5c;

/** Long values are written a stretch at a time, so that the output buffer stays small. A multiple of 3, for base64. */
const STRETCH = 6 * 1024;

const NAMED_ESCAPES: Readonly<Record<string, string>> = {
  '\n': 'n',
  '\r': 'r',
  '\t': 't',
  '"': '"',
  "'": "'",
  '\\': '\\',
};

/** How protoc writes each byte: up to four characters as a little-endian word, and how many of them count. */
const ESCAPED = new Int32Array(256);
const ESCAPED_LENGTH = new Uint8Array(256);
for (let byte = 0; byte < 256; byte++) {
  const letter = NAMED_ESCAPES[String.fromCharCode(byte)];
  const octal = 0x30303000 | BACKSLASH | ((byte >> 6) << 8) | (((byte >> 3) & 7) << 16) | ((byte & 7) << 24);
  const isPlain = byte >= 0x20 && byte < 0x7f;
  ESCAPED[byte] = letter ? BACKSLASH | (letter.charCodeAt(0) << 8) : isPlain ? byte : octal;
  ESCAPED_LENGTH[byte] = letter ? 2 : isPlain ? 1 : 4;
}

/**
 * The same for every pair of bytes: up to eight characters as the bits of a double, which ASCII never makes a NaN.
 * They are filled in once the messages seen are large enough to repay that. V8 runs the loop twice as fast over
 * constants as over tables that are made on demand.
 */
const ESCAPED_PAIR = new Float64Array(2 ** 16);
const ESCAPED_PAIR_LENGTH = new Uint8Array(2 ** 16);
let bytesUntilPairs = 2 ** 21;

/** Writes bytes as a quoted string of text format. */
export function writeEscaped(out: Out, source: Cursor, start: number, end: number): void {
  if (bytesUntilPairs > 0) countTowardsPairs(source.bytes.length);
  out.byte(QUOTE);
  for (let from = start; from < end; from += STRETCH) {
    // Math.min would go by way of doubles, which shows in the time of a short string.
    escapeStretch(out, source, from, end - from < STRETCH ? end : from + STRETCH);
  }
  out.byte(QUOTE);
}

function escapeStretch(out: Out, source: Cursor, from: number, to: number): void {
  out.reserve(4 * (to - from));
  const { view } = out;
  let pos = out.pos | 0;
  let at = from | 0;
  if (bytesUntilPairs <= 0 && source.bytes.length > SMALL_MESSAGE_BYTES) {
    const input = source.view;
    for (const last = (to - 4) | 0; at <= last; at = (at + 4) | 0) {
      const word = input.getInt32(at, true);
      view.setFloat64(pos, ESCAPED_PAIR[word & 0xffff]!, true);
      pos = (pos + ESCAPED_PAIR_LENGTH[word & 0xffff]!) | 0;
      view.setFloat64(pos, ESCAPED_PAIR[word >>> 16]!, true);
      pos = (pos + ESCAPED_PAIR_LENGTH[word >>> 16]!) | 0;
    }
  }
  for (const { bytes } = source; at < to; at++) {
    const byte = bytes[at]!;
    view.setInt32(pos, ESCAPED[byte]!, true);
    pos = (pos + ESCAPED_LENGTH[byte]!) | 0;
  }
  out.pos = pos;
}

function countTowardsPairs(length: number): void {
  bytesUntilPairs -= length;
  if (bytesUntilPairs > 0) return;
  const view = new DataView(ESCAPED_PAIR.buffer);
  for (let pair = 0; pair < 2 ** 16; pair++) {
    const firstLength = ESCAPED_LENGTH[pair & 0xff]!;
    view.setInt32(8 * pair, ESCAPED[pair & 0xff]!, true);
    view.setInt32(8 * pair + firstLength, ESCAPED[pair >> 8]!, true);
    ESCAPED_PAIR_LENGTH[pair] = firstLength + ESCAPED_LENGTH[pair >> 8]!;
  }
}

/** Writes valid UTF-8 as a JSON string, escaping also what JSON allows but a terminal would act on. */
export function writeJsonString(out: Out, source: Cursor): void {
  const { bytes, start, end } = source;
  out.byte(QUOTE);
  for (let from = start; from < end; ) {
    let to = Math.min(end, from + STRETCH);
    while (to < end && (bytes[to]! & 0xc0) === 0x80) to++;
    out.reserve(to - from);
    let at = bytes.length > SMALL_MESSAGE_BYTES ? copyPlain(out, source, from, to) : from;
    while (at < to && (ESCAPED_LENGTH[bytes[at]!] === 1 || bytes[at] === 0x27)) out.byte(bytes[at++]!);
    if (at < to) out.text(printableJson(bufferView(bytes, at, to).toString()).slice(1, -1));
    from = to;
  }
  out.byte(QUOTE);
}

export function writeBase64(out: Out, { bytes, start, end }: Cursor): void {
  for (let from = start; from < end; from += STRETCH) {
    out.text(bufferView(bytes, from, Math.min(end, from + STRETCH)).toString('base64'));
  }
}

/** Copies four bytes at a time for as long as none needs an escape, and returns where it stopped. */
function copyPlain(out: Out, source: Cursor, from: number, to: number): number {
  const { view } = out;
  const input = source.view;
  const shift = out.pos - from;
  let at = from;
  for (; at + 4 <= to; at += 4) {
    const word = input.getInt32(at, true);
    // Each term sets the top bit of a byte that is, in turn: not ASCII, DEL, a control, " or \.
    const awkward =
      word |
      (word + 0x01010101) |
      (word - 0x20202020) |
      ((word ^ 0x22222222) - 0x01010101) |
      ((word ^ 0x5c5c5c5c) - 0x01010101);
    if ((awkward & TOP_BITS) !== 0) break;
    view.setInt32(at + shift, word, true);
  }
  out.pos = at + shift;
  return at;
}

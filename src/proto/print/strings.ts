import { bufferView } from '../../base/bytes.ts';
import type { Cursor } from '../../base/cursor.ts';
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

/** Writes bytes as a quoted string of text format. */
export function writeEscaped(out: Out, source: Cursor, start: number, end: number): void {
  out.byte(QUOTE);
  for (let from = start; from < end; from += STRETCH) {
    const to = Math.min(end, from + STRETCH);
    out.reserve(4 * (to - from));
    const at = copyPlain(out, source, from, to);
    const isLong = source.bytes.length >= PAIR_TABLE_BYTES && to - at >= 16;
    out.pos = isLong
      ? escapePairs(out.view, out.pos, source, at, to)
      : escapeInto(out.view, out.pos, source.bytes, at, to);
  }
  out.byte(QUOTE);
}

/** A function of its own, as V8 compiles a loop that it has to enter half-way to half the speed. */
function escapeInto(view: DataView, start: number, bytes: Uint8Array, from: number, to: number): number {
  const escapes = ESCAPED;
  const lengths = ESCAPED_LENGTH;
  let pos = start | 0;
  for (let at = from | 0; at < to; at++) {
    const byte = bytes[at]!;
    view.setInt32(pos, escapes[byte]!, true);
    pos = (pos + lengths[byte]!) | 0;
  }
  return pos;
}

/** A message this large repays the making of a table for every pair of bytes. */
const PAIR_TABLE_BYTES = 2 ** 21;

/** Up to eight characters as the bits of a double, which ASCII never makes a NaN, and how many of them count. */
let pairTable: { readonly escapes: Float64Array; readonly lengths: Uint8Array } | undefined;

function makePairTable(): NonNullable<typeof pairTable> {
  const escapes = new Float64Array(2 ** 16);
  const lengths = new Uint8Array(2 ** 16);
  const view = new DataView(escapes.buffer);
  for (let pair = 0; pair < 2 ** 16; pair++) {
    const firstLength = ESCAPED_LENGTH[pair & 0xff]!;
    view.setInt32(8 * pair, ESCAPED[pair & 0xff]!, true);
    view.setInt32(8 * pair + firstLength, ESCAPED[pair >> 8]!, true);
    lengths[pair] = firstLength + ESCAPED_LENGTH[pair >> 8]!;
  }
  return { escapes, lengths };
}

function escapePairs(view: DataView, start: number, source: Cursor, from: number, to: number): number {
  pairTable ??= makePairTable();
  const { escapes, lengths } = pairTable;
  const input = source.view;
  let pos = start | 0;
  let at = from | 0;
  for (; at + 4 <= to; at += 4) {
    const word = input.getInt32(at, true);
    view.setFloat64(pos, escapes[word & 0xffff]!, true);
    pos = (pos + lengths[word & 0xffff]!) | 0;
    view.setFloat64(pos, escapes[word >>> 16]!, true);
    pos = (pos + lengths[word >>> 16]!) | 0;
  }
  return escapeInto(view, pos, source.bytes, at, to);
}

/** Writes valid UTF-8 as a JSON string, escaping also what JSON allows but a terminal would act on. */
export function writeJsonString(out: Out, source: Cursor): void {
  const { bytes, start, end } = source;
  out.byte(QUOTE);
  for (let from = start; from < end; ) {
    let to = Math.min(end, from + STRETCH);
    while (to < end && (bytes[to]! & 0xc0) === 0x80) to++;
    out.reserve(to - from);
    let at = copyPlain(out, source, from, to);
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
    // Each term sets the top bit of a byte that is, in turn: not ASCII, DEL, a control, ", ' or \.
    const awkward =
      word |
      (word + 0x01010101) |
      (word - 0x20202020) |
      ((word ^ 0x22222222) - 0x01010101) |
      ((word ^ 0x27272727) - 0x01010101) |
      ((word ^ 0x5c5c5c5c) - 0x01010101);
    if ((awkward & 0x80808080) !== 0) break;
    view.setInt32(at + shift, word, true);
  }
  out.pos = at + shift;
  return at;
}

// The syntax of JSON, read from bytes so that numbers keep all their digits and errors keep their place.
import { Char, escapeTable, type FieldPosition, putCodePoint, Scanner, SourceError, WORD_BYTES } from './scanner.ts';
import type { WireWriter } from './writer.ts';

const ESCAPES = escapeTable('bfnrt/\\"', '\b\f\n\r\t/\\"');

/** How much base64 is handed to Node's decoder at a time. A multiple of 4. */
const BASE64_BLOCK = 2 ** 16;

export class JsonScanner extends Scanner {
  peek(): number {
    const { bytes } = this;
    for (let { pos } = this; ; pos++) {
      const byte = bytes[pos]!;
      if (byte > Char.Space || !isJsonSpace(byte)) {
        this.pos = pos;
        return byte;
      }
    }
  }

  /** Moves past `true`, `false` or `null` if that is what stands here. */
  takeWord(word: string): boolean {
    const { bytes, pos } = this;
    for (let index = 0; index < word.length; index++) if (bytes[pos + index] !== word.charCodeAt(index)) return false;
    if (WORD_BYTES[bytes[pos + word.length]!] !== 0) return false;
    this.pos += word.length;
    return true;
  }

  /** The name of a member. */
  name(): string {
    this.atName();
    return this.stringValue();
  }

  /** Moves to the quote that opens a member's name. */
  atName(): void {
    if (this.peek() !== Char.Quote) throw this.expected('a name in double quotes');
  }

  /** Moves from a member's name to its value, and returns the first byte of that. */
  colon(): number {
    if (!this.take(Char.Colon)) throw this.expected('`:`');
    return this.peek();
  }

  stringValue(): string {
    const start = this.pos;
    this.skipString();
    return JSON.parse(this.bytes.toString('utf8', start, this.pos));
  }

  /** Writes the string here as UTF-8. False if it has half of a surrogate pair, which UTF-8 cannot hold. */
  string(out: WireWriter): boolean {
    const { bytes, pos: opening } = this;
    for (let pos = opening + 1; ; ) {
      pos = this.copyPlain(pos, Char.Quote, out);
      let byte = bytes[pos++]!;
      if (byte === Char.Quote) {
        this.pos = pos;
        return true;
      }
      if (byte === Char.Backslash && bytes[pos] === Char.LowerU) {
        let point = this.hexAt(pos + 1, 4);
        if (point < 0) throw this.badString(opening, pos);
        pos += 5;
        if (point >= 0xd800 && point < 0xe000) {
          const isPaired = point < 0xdc00 && bytes[pos] === Char.Backslash && bytes[pos + 1] === Char.LowerU;
          const second = isPaired ? this.hexAt(pos + 2, 4) : -1;
          if (second < 0xdc00 || second >= 0xe000) return false;
          point = 0x10000 + ((point & 0x3ff) << 10) + (second & 0x3ff);
          pos += 6;
        }
        out.pos = putCodePoint(out.bytes, out.pos, point);
        continue;
      }
      if (byte === Char.Backslash) {
        byte = ESCAPES[bytes[pos++]!]!;
        if (byte === 0) throw this.badString(opening, pos - 1);
      } else if (byte < Char.Space) throw this.badString(opening, pos - 1);
      out.bytes[out.pos++] = byte;
    }
  }

  /** Writes the bytes that the string here spells in base64, of either alphabet and padded or not. */
  base64(out: WireWriter): boolean {
    const { pos: opening } = this;
    const closing = this.bytes.indexOf(Char.Quote, opening + 1);
    if (closing > 0 && closing < this.end && decodeBase64(this.bytes, opening + 1, closing, out)) {
      this.pos = closing + 1;
      return true;
    }
    // Some writers escape `/` or `=`. The bytes are shorter than their spelling, so they can be written over it.
    const start = out.pos;
    if (!this.string(out)) return false;
    const end = out.pos;
    out.pos = start;
    return decodeBase64(out.bytes, start, end, out);
  }

  private badString(opening: number, at: number): SourceError {
    if (at >= this.end || this.bytes[at] === Char.LineFeed || this.bytes[at] === Char.Return)
      return this.unclosedString(opening);
    return new SourceError(opening, 'this string has an escape or a control character that JSON does not allow');
  }

  skipString(): void {
    const { bytes, pos: opening } = this;
    let pos = opening + 1;
    for (; bytes[pos] !== Char.Quote; pos++) {
      const isEscape = bytes[pos] === Char.Backslash;
      if (isEscape) pos++;
      const byte = bytes[pos]!;
      const isAllowed = isEscape
        ? byte === Char.LowerU
          ? this.hexAt(pos + 1, 4) >= 0
          : ESCAPES[byte] !== 0
        : byte >= Char.Space;
      if (!isAllowed) throw this.badString(opening, pos);
    }
    this.pos = pos + 1;
  }

  skipMessage(visit?: (entry: FieldPosition) => void): void {
    this.pos = this.start;
    this.skipValue(1, visit);
    this.finish();
  }

  finish(): void {
    this.peek();
    if (this.pos < this.end) throw this.expected('the end of the message');
  }

  skipValue(depth: number, visit?: (entry: FieldPosition) => void): void {
    const first = this.peek();
    if (first === Char.OpenBracket) this.skipList(depth, visit);
    else if (first === Char.OpenBrace) this.skipMembers(depth, visit);
    else if (first === Char.Quote) this.skipString();
    else if (Number.isNaN(this.plainNumber()) && !['true', 'false', 'null'].some((word) => this.takeWord(word))) {
      throw this.expected('a JSON value', /^[A-Za-z]/.test(this.ahead(1)) ? 'put it in double quotes' : this.advice());
    }
  }

  private skipMembers(depth: number, visit?: (entry: FieldPosition) => void): void {
    const opening = this.enter(depth);
    while (this.nextItem(opening)) {
      this.atName();
      const start = this.pos;
      const name = visit ? this.stringValue() : this.skipString();
      this.colon();
      visit?.({ name: name!, start, valueStart: this.pos });
      this.skipValue(depth + 1);
    }
  }

  protected advice(): string | undefined {
    const next = this.ahead(3);
    if (/^['\u2018-\u201d]/.test(next)) return 'JSON takes only straight double quotes';
    if (/^[/#]/.test(next)) return 'JSON has no comments';
    const before = this.bytes.toString('latin1', Math.max(this.start, this.pos - 200), this.pos).trim();
    if (/^\w/.test(next) && /[{,]$/.test(before)) return 'this is read as JSON; text format has no outer braces';
    if (next[0] === ',' && before === '') return 'the objects of a stream have no commas between them';
    return before.endsWith(',') && /^[\]}]/.test(next) ? 'remove the comma before it' : undefined;
  }
}

export function isJsonSpace(byte: number): boolean {
  return byte === Char.Space || byte === Char.LineFeed || byte === Char.Return || byte === Char.Tab;
}

/** Node's decoder passes over what is not base64, which shows as fewer bytes than the length of the text promises. */
function decodeBase64(text: Buffer, start: number, paddedEnd: number, out: WireWriter): boolean {
  let end = paddedEnd;
  while (end > start && text[end - 1] === Char.Equals) end--;
  const spare = (end - start) % 4;
  if (spare === 1 || paddedEnd - end > (4 - spare) % 4) return false;
  let put = out.pos;
  for (let at = start; at < end; at += BASE64_BLOCK) {
    const block = text.toString('latin1', at, Math.min(end, at + BASE64_BLOCK));
    const length = out.bytes.write(block, put, block.length, 'base64');
    if (length !== (3 * block.length) >> 2) return false;
    put += length;
  }
  out.pos = put;
  return true;
}

/** The integer that a JSON number spells, which may have a fraction of zeros and an exponent. */
export function integerIn(number: string): bigint | undefined {
  const parts = /^([+-]?)(?=\.?\d)(\d*)(?:\.(\d*))?(?:e([+-]?\d+))?$/i.exec(number);
  if (!parts) return undefined;
  const [, sign, whole = '', fraction = '', exponent = '0'] = parts;
  const digits = (whole + fraction).replace(/^0+/, '');
  const length = digits.length - fraction.length + Number(exponent);
  if (digits === '') return 0n;
  if (length < 1 || length > 20 || /[1-9]/.test(digits.slice(length))) return undefined;
  return BigInt(sign + digits.slice(0, length).padEnd(length, '0'));
}

/** A float in quotes. */
export function floatIn(text: string): number | undefined {
  if (/^(?:NaN|-?Infinity)$/.test(text)) return Number(text);
  return /^[+-]?(?:\d+(?:\.\d*)?|\.\d+)(?:e[+-]?\d+)?$/i.test(text) && Number.isFinite(Number(text))
    ? Number(text)
    : undefined;
}

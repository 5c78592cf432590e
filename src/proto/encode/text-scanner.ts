// The syntax of protobuf's text format: https://protobuf.dev/reference/protobuf/textformat-spec/
import {
  Char,
  escapeTable,
  type FieldPosition,
  isDigit,
  putCodePoint,
  Scanner,
  SourceError,
  WORD_BYTES,
} from './scanner.ts';
import type { WireWriter } from './writer.ts';

const ESCAPES = escapeTable('abfnrtv?\\\'"', '\x07\b\f\n\r\t\v?\\\'"');
const MAX_BRACKETED_NAME = 1000;

export function isQuote(byte: number): boolean {
  return byte === Char.Quote || byte === Char.Apostrophe;
}

export function opensMessage(byte: number): boolean {
  return byte === Char.OpenBrace || byte === Char.OpenAngle;
}

export class TextScanner extends Scanner {
  private hasLineFeeds: boolean | undefined = undefined;

  override reset(bytes: Buffer, start: number, end: number): void {
    super.reset(bytes, start, end);
    this.hasLineFeeds = undefined;
  }

  peek(): number {
    const { bytes } = this;
    for (let { pos } = this; ; pos++) {
      const byte = bytes[pos]!;
      if (byte === Char.Space) continue;
      if (byte === Char.Hash) pos = this.endOfLine(pos) - 1;
      else if (byte > Char.Return || byte < Char.Tab) {
        this.pos = pos;
        return byte;
      }
    }
  }

  endOfLine(from: number): number {
    let pos = from;
    while (this.bytes[pos]! > Char.Return || !this.endsLine(pos)) pos++;
    return pos;
  }

  /** Old Macs ended lines with a lone carriage return. A shell or an editor may have added one line feed at the end. */
  private endsLine(pos: number): boolean {
    const byte = this.bytes[pos];
    if (byte !== Char.Return) return byte === Char.LineFeed || pos >= this.end;
    this.hasLineFeeds ??= this.bytes.subarray(this.start, this.end - 1).includes(Char.LineFeed);
    return !this.hasLineFeeds;
  }

  /** Moves to the next field of the message that opened at `opening`, which is -1 for the outermost. False at its end. */
  nextField(opening: number): boolean {
    const isFirst = this.pos === (opening < 0 ? this.start : opening + 1);
    let next = this.peek();
    if ((next === Char.Comma || next === Char.Semicolon) && !isFirst) {
      this.pos++;
      next = this.peek();
    }
    if (opening < 0) return this.pos < this.end;
    if (this.pos >= this.end) throw this.neverClosed(opening);
    if (next !== this.bytes[opening]! + 2) return true;
    this.pos++;
    return false;
  }

  /** A field's name, its number, or the name of an extension or a type in brackets. */
  name(): string {
    const { bytes, pos: start } = this;
    if (bytes[start] === Char.OpenBracket) {
      const length = bytes.subarray(start, Math.min(this.end, start + MAX_BRACKETED_NAME)).indexOf(Char.CloseBracket);
      if (length > 1) this.pos += length + 1;
    } else while (WORD_BYTES[bytes[this.pos]!] === 1) this.pos++;
    if (this.pos === start) throw this.expected('a field name');
    return this.textFrom(start).replace(/\s|#.*/g, '');
  }

  isAtFieldNumber(): boolean {
    let { pos } = this;
    while (isDigit(this.bytes[pos]!)) pos++;
    return pos > this.pos && WORD_BYTES[this.bytes[pos]!] !== 1;
  }

  /** Moves from the name at `nameStart` to its value, and says whether a colon stood between them. */
  colon(nameStart: number): boolean {
    const nameEnd = this.pos;
    const hasColon = this.bytes[nameEnd] === Char.Colon || this.peek() === Char.Colon;
    if (hasColon) this.pos++;
    const next = this.peek();
    if (hasColon || opensMessage(next) || next === Char.OpenBracket) return hasColon;
    throw this.expected(`\`:\` after ${this.excerpt(nameStart, nameEnd)}`);
  }

  /** A number or a constant, with its sign. */
  word(): string {
    const sign = this.take(Char.Minus) ? '-' : '';
    this.peek();
    const { bytes, pos: start } = this;
    const isNumber = isDigit(bytes[start]!) || bytes[start] === Char.Dot;
    for (let byte = bytes[start]!; ; byte = bytes[++this.pos]!) {
      const isSign = byte === Char.Minus || byte === Char.Plus;
      if (WORD_BYTES[byte] === 0 && !(isSign && isNumber && (bytes[this.pos - 1]! | 0x20) === Char.LowerE)) break;
    }
    const word = this.textFrom(start);
    if (word !== '' && !word.startsWith('...')) return sign + word;
    this.pos = start;
    throw this.expected('a value');
  }

  /** Writes the bytes of the string here, and says whether an escape may have given one that is not ASCII. */
  string(out: WireWriter): boolean {
    const { bytes, pos: opening } = this;
    const quote = bytes[opening]!;
    let hasByteEscapes = false;
    for (let pos = opening + 1; ; ) {
      pos = this.copyPlain(pos, quote, out);
      if (bytes[pos] === Char.Backslash && ESCAPES[bytes[pos + 1]!] === 0) {
        hasByteEscapes = true;
        pos = this.copyOctal(pos, quote, out);
      }
      const byte = bytes[pos++]!;
      if (byte === quote) {
        this.pos = pos;
        return hasByteEscapes;
      }
      if (byte === Char.Backslash) pos = this.escape(opening, pos, out);
      else if (byte <= Char.Return && this.endsLine(pos - 1)) throw this.unclosedString(opening);
      else out.bytes[out.pos++] = byte;
    }
  }

  /**
   * Copies a mix of plain bytes and escapes such as `\n` and `\377`, and returns where it stopped. In a tensor's
   * contents plain and octal alternate at random, so a mask chooses between them: a branch would be mispredicted.
   */
  private copyOctal(start: number, quote: number, out: WireWriter): number {
    const { view } = this;
    const target = out.bytes;
    let put = out.pos;
    let pos = start | 0;
    for (const last = this.end - 4; pos <= last; ) {
      const four = view.getInt32(pos, true);
      const first = four & 0xff;
      const ifEscape = ((first ^ Char.Backslash) - 1) >> 31;
      if (first === quote || first < Char.Space) break;
      if ((((four & 0xf8f8fc00) ^ 0x30303000) & ifEscape) === 0) {
        const octal = ((four >> 2) & 0xc0) | ((four >> 13) & 0x38) | ((four >> 24) & 7);
        target[put] = first ^ ((first ^ octal) & ifEscape);
        pos = (pos + 1 + (ifEscape & 3)) | 0;
      } else {
        const meaning = ESCAPES[(four >> 8) & 0xff]!;
        if (meaning === 0) break;
        target[put] = meaning;
        pos = (pos + 2) | 0;
      }
      put++;
    }
    out.pos = put;
    return pos;
  }

  /** Writes what the escape means whose backslash stands before `start`, and returns where it ends. */
  private escape(opening: number, start: number, out: WireWriter): number {
    const { bytes } = this;
    const letter = bytes[start]!;
    let pos = start + 1;
    let byte = ESCAPES[letter]!;
    if (letter >> 3 === 6) {
      for (byte = letter & 7; pos < start + 3 && bytes[pos]! >> 3 === 6; pos++) byte = (byte << 3) | (bytes[pos]! & 7);
      if (byte > 0xff) throw this.badEscape(opening, start - 1, 4);
    } else if ((letter | 0x20) === Char.LowerU) {
      const count = letter === Char.LowerU ? 4 : 8;
      const point = this.hexAt(pos, count);
      if (point < 0 || point > 0x10ffff || point >> 11 === 0xd800 >> 11)
        throw this.badEscape(opening, start - 1, count + 2);
      out.pos = putCodePoint(out.bytes, out.pos, point);
      return pos + count;
    } else if (byte === 0) {
      const count = this.hexAt(pos, 2) < 0 ? 1 : 2;
      byte = (letter | 0x20) === Char.LowerX ? this.hexAt(pos, count) : -1;
      if (byte < 0) throw this.badEscape(opening, start - 1, 2);
      pos += count;
    }
    out.bytes[out.pos++] = byte;
    return pos;
  }

  private badEscape(opening: number, at: number, length: number): SourceError {
    const reason = `this string has the escape ${this.excerpt(at, at + length)}, which text format does not allow`;
    return new SourceError(opening, reason, 'write a backslash itself as \\\\');
  }

  skipMessage(visit?: (entry: FieldPosition) => void): void {
    this.pos = this.start;
    this.skipFields(-1, 0, visit);
  }

  skipValue(depth: number, visit?: (entry: FieldPosition) => void): void {
    const first = this.peek();
    if (first === Char.OpenBracket) this.skipList(depth, visit);
    else if (opensMessage(first)) this.skipFields(this.enter(depth), depth, visit);
    else if (isQuote(first)) this.skipStrings();
    else if (Number.isNaN(this.plainNumber())) this.word();
  }

  private skipFields(opening: number, depth: number, visit?: (entry: FieldPosition) => void): void {
    while (this.nextField(opening)) {
      const start = this.pos;
      const name = this.name();
      this.colon(start);
      visit?.({ name, start, valueStart: this.pos });
      this.skipValue(depth + 1);
    }
  }

  /** Strings that follow one another make one value. */
  private skipStrings(): void {
    const { bytes } = this;
    let pos: number;
    do {
      const opening = this.pos;
      for (pos = opening + 1; bytes[pos] !== bytes[opening]; pos++) {
        if (bytes[pos] === Char.Backslash) pos++;
        if (bytes[pos]! <= Char.Return && this.endsLine(pos)) throw this.unclosedString(opening);
      }
      this.pos = pos + 1;
    } while (isQuote(this.peek()));
    this.pos = pos + 1;
  }

  protected advice(): string | undefined {
    const next = this.ahead(3);
    if (/^(?:\.\.\.|\u2026)/.test(next))
      return 'part of the message was left out here; `decode --format text` prints all';
    if (/^\/[/*]/.test(next)) return 'a comment starts with #';
    if (/^[\u2018-\u201d]/.test(next)) return 'use straight quotes';
    if (/^= ?[^=\s]/.test(next)) return 'write name: value';
    if (next.startsWith('\x1b['))
      return 'these are the colour codes of a terminal; print the text again with NO_COLOR=1';
    const head = this.bytes.toString('latin1', this.start, Math.min(this.end, this.start + 200));
    const isBytes = /^(?![\t-\r])\p{Cc}/u.test(next) || /^\s*(?:b['"]|\\|[\w+/=\t-\r -]+$)/.test(head);
    return isBytes ? 'if these are the bytes of a message, `tfwire decode` reads them' : undefined;
  }
}

/** The integer that a word spells in decimal, octal or hex. */
export function integerIn(word: string): bigint | undefined {
  const [, sign, decimal, octal, hex] =
    /^(-?)(?:([1-9]\d{0,19})|0+([0-7]{0,22})|0[xX]0*([\da-fA-F]{1,16}))$/.exec(word) ?? [];
  if (sign === undefined) return undefined;
  const size = BigInt(decimal ?? (hex ? `0x${hex}` : `0o0${octal}`));
  return sign ? -size : size;
}

export function floatIn(word: string): number | undefined {
  if (/^-?nan$/i.test(word)) return Number.NaN;
  if (/^-?inf(?:inity)?$/i.test(word)) return word[0] === '-' ? Number.NEGATIVE_INFINITY : Number.POSITIVE_INFINITY;
  const [, number] = /^(-?(?:(?:0|[1-9]\d*)(?:\.\d*)?|\.\d+)(?:e[+-]?\d+)?)f?$/i.exec(word) ?? [];
  return number === undefined ? undefined : Number(number);
}

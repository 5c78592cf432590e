// The syntax of protobuf's text format: https://protobuf.dev/reference/protobuf/textformat-spec/
import { Char, type Entry, escapeTable, isDigit, putCodePoint, Scanner, SourceError, WORD_BYTES } from './scanner.ts';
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

  /** Writes the bytes of the string here, and says whether an escape gave one that is not ASCII. */
  string(out: WireWriter): boolean {
    const { bytes, view, end, pos: opening } = this;
    const target = out.bytes;
    const quote = bytes[opening];
    let put = out.pos;
    let escaped = 0;
    for (let pos = opening + 1; ; ) {
      let byte = bytes[pos++]!;
      if (byte === quote) {
        this.pos = pos;
        out.pos = put;
        return escaped >= 0x80;
      }
      if (byte === Char.Backslash) {
        const three = pos + 3 <= end ? view.getInt32(pos - 1, true) : 0;
        // Most escapes are three octal digits, the first of them below 4.
        if ((three & 0xf8f8fc00) === 0x30303000) {
          byte = ((three >> 2) & 0xc0) | ((three >> 13) & 0x38) | ((three >> 24) & 7);
          escaped |= byte;
          target[put++] = byte;
          pos += 3;
          continue;
        }
        const letter = bytes[pos++]!;
        if (letter >> 3 === 6) {
          byte = letter & 7;
          if (bytes[pos]! >> 3 === 6) byte = (byte << 3) | (bytes[pos++]! & 7);
          if (bytes[pos]! >> 3 === 6) byte = (byte << 3) | (bytes[pos++]! & 7);
          if (byte > 0xff) throw this.badEscape(opening, pos - 4, 4);
        } else if (ESCAPES[letter] !== 0) byte = ESCAPES[letter]!;
        else if ((letter | 0x20) === Char.LowerU) {
          const count = letter === Char.LowerU ? 4 : 8;
          const point = this.hexAt(pos, count);
          if (point < 0 || point > 0x10ffff || point >> 11 === 0xd800 >> 11)
            throw this.badEscape(opening, pos - 2, count + 2);
          put = putCodePoint(target, put, point);
          pos += count;
          continue;
        } else {
          const count = this.hexAt(pos, 2) < 0 ? 1 : 2;
          byte = (letter | 0x20) === Char.LowerX ? this.hexAt(pos, count) : -1;
          if (byte < 0) throw this.badEscape(opening, pos - 2, 2);
          pos += count;
        }
        escaped |= byte;
      } else if (byte <= Char.Return && this.endsLine(pos - 1)) throw this.unclosedString(opening);
      target[put++] = byte;
    }
  }

  private badEscape(opening: number, at: number, length: number): SourceError {
    const reason = `this string has the escape ${this.excerpt(at, at + length)}, which text format does not allow`;
    return new SourceError(opening, reason, 'write a backslash itself as \\\\');
  }

  skipMessage(visit?: (entry: Entry) => void): void {
    this.pos = this.start;
    this.skipFields(-1, 0, visit);
  }

  skipValue(depth: number, visit?: (entry: Entry) => void): void {
    const first = this.peek();
    if (first === Char.OpenBracket) this.skipList(depth, visit);
    else if (opensMessage(first)) this.skipFields(this.enter(depth), depth, visit);
    else if (isQuote(first)) this.skipStrings();
    else if (Number.isNaN(this.plainNumber())) this.word();
  }

  private skipFields(opening: number, depth: number, visit?: (entry: Entry) => void): void {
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

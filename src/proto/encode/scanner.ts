// What text format and JSON have in common as sequences of bytes: numbers, and errors that know their place.
import { decimalValue, EXACT_POWER, powerOfTen } from '../../base/digits.ts';
import { MAX_NESTING } from '../../base/limits.ts';
import { describeCharacter } from '../../base/unicode.ts';
import { Kind } from '../../schema/message-type.ts';
import { lostFromPower, productError } from '../print/rounding-error.ts';
import type { WireWriter } from './writer.ts';

export enum Char {
  /** Stands after the last byte of every message, so that no loop needs to check for the end. */
  End = 0,
  Tab = 0x09,
  LineFeed = 0x0a,
  Return = 0x0d,
  Space = 0x20,
  Quote = 0x22,
  Hash = 0x23,
  Apostrophe = 0x27,
  Plus = 0x2b,
  Comma = 0x2c,
  Minus = 0x2d,
  Dot = 0x2e,
  Zero = 0x30,
  Colon = 0x3a,
  Semicolon = 0x3b,
  OpenAngle = 0x3c,
  Equals = 0x3d,
  OpenBracket = 0x5b,
  Backslash = 0x5c,
  CloseBracket = 0x5d,
  LowerE = 0x65,
  LowerN = 0x6e,
  LowerU = 0x75,
  LowerX = 0x78,
  OpenBrace = 0x7b,
  CloseBrace = 0x7d,
}

/** 1 for the bytes that names are made of, and 2 for the dot, which numbers may also have. */
export const WORD_BYTES = new Uint8Array(256).fill(1, 0x30, 0x3a).fill(1, 0x41, 0x5b).fill(1, 0x61, 0x7b);
WORD_BYTES[0x5f] = 1;
WORD_BYTES[Char.Dot] = 2;

export function isDigit(byte: number): boolean {
  return byte >= Char.Zero && byte <= Char.Zero + 9;
}

/** 1 for a minus sign and 0 for any other byte, without a branch that half of a list of weights would mispredict. */
function minusSigns(byte: number): number {
  return ((byte ^ Char.Minus) - 1) >>> 31;
}

/** Something wrong at one offset in the text. The parser's caller turns that into a line and a column. */
export class SourceError extends Error {
  constructor(
    readonly at: number,
    reason: string,
    readonly hint?: string | undefined,
  ) {
    super(reason);
  }
}

export function tooDeep(at: number): SourceError {
  return new SourceError(at, `messages are nested deeper than the limit of ${MAX_NESTING}`);
}

/** JSON spends a list and an object on each level of messages. */
const MAX_BRACKETS = 2 * MAX_NESTING + 4;

/** No name or number is this long. The cut keeps a run of stray letters from being made into one huge string. */
const MAX_WORD_BYTES = 2 ** 16;

/** Below this, a double that digits are added to stays within 2^31 of their true value, so its low 32 bits give the rest. */
const MAX_TRACKED = 1e22;

const SMALL_POWERS = Int32Array.of(1, 10, 100, 1000, 10_000);

/** Where a field is written, and where its value starts. */
export interface FieldPosition {
  readonly name: string;
  readonly start: number;
  readonly valueStart: number;
}

export abstract class Scanner {
  bytes: Buffer = Buffer.alloc(1);
  view = new DataView(this.bytes.buffer);
  start = 0;
  pos = 0;
  end = 0;
  /** The halves of the last integer read, in two's complement. */
  low = 0;
  high = 0;
  /** The digits read so far as one integer: rounded, and its exact low 32 bits. */
  private rounded = 0;
  private lowBits = 0;

  /** `bytes[end]` must be `Char.End`. */
  reset(bytes: Buffer, start: number, end: number): void {
    if (bytes !== this.bytes) this.view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
    this.bytes = bytes;
    this.start = start;
    this.pos = start;
    this.end = end;
  }

  /** Moves to the next byte that counts, and returns it. */
  abstract peek(): number;

  /** Moves past the value here with no regard to types, and shows the fields or items that are directly in it. */
  abstract skipValue(depth: number, visit?: (entry: FieldPosition) => void): void;

  /** `skipValue` for the whole message. */
  abstract skipMessage(visit?: (entry: FieldPosition) => void): void;

  /** The likely fix for what stands here. */
  protected abstract advice(): string | undefined;

  take(byte: Char): boolean {
    const isThere = this.peek() === byte;
    if (isThere) this.pos++;
    return isThere;
  }

  /** Moves to the next item of the list or object that opened at `opening`. False once it has been closed. */
  nextItem(opening: number): boolean {
    const isFirst = this.pos === opening + 1;
    // In ASCII, each closing bracket comes two after its opening one.
    const closer = this.bytes[opening]! + 2;
    const next = this.peek();
    if (next === closer || (next === Char.Comma && !isFirst)) {
      this.pos++;
      return next !== closer;
    }
    if (this.pos >= this.end) throw this.neverClosed(opening);
    if (!isFirst) throw this.expected(`\`,\` or \`${String.fromCharCode(closer)}\``);
    return true;
  }

  protected skipList(depth: number, visit?: (entry: FieldPosition) => void): void {
    const opening = this.enter(depth);
    while (this.nextItem(opening)) {
      this.peek();
      visit?.({ name: '', start: this.pos, valueStart: this.pos });
      this.skipValue(depth + 1);
    }
  }

  /** Steps over an opening bracket, and returns where it is. */
  protected enter(depth: number): number {
    if (depth > MAX_BRACKETS) throw tooDeep(this.pos);
    return this.pos++;
  }

  /**
   * Reads a plain decimal integer that fits `kind` into `low` and `high`. For any other spelling or value it returns
   * false and stays where it is, which leaves the rare cases to slower code.
   */
  plainInteger(kind: Kind): boolean {
    const { bytes } = this;
    const signs = minusSigns(bytes[this.pos]!);
    const first = this.pos + signs;
    const pos = this.digitsAt(first, true);
    const low = this.lowBits >>> 0;
    const high = Math.round((this.rounded - low) / 2 ** 32);
    if (pos === first || WORD_BYTES[bytes[pos]!] !== 0 || (bytes[first] === Char.Zero && pos > first + 1)) return false;
    const isUnsigned = kind === Kind.Uint32 || kind === Kind.Uint64;
    const isWide = kind >= Kind.Int64;
    if ((isWide ? high : high > 0 ? 2 ** 32 : low) >= (isUnsigned ? 2 ** 32 : 2 ** 31)) return false;
    if (isUnsigned && signs > 0) return false;
    // Negating flips the bits and adds one.
    const flip = (0 - signs) | 0;
    this.low = ((low ^ flip) + signs) | 0;
    this.high = ((high ^ flip) + (low === 0 ? signs : 0)) | 0;
    this.pos = pos;
    return true;
  }

  /** Puts `value` into `low` and `high`, if it fits `kind`. */
  setInteger(value: bigint | undefined, kind: Kind): boolean {
    const [min, max] = rangeOf(kind);
    if (value === undefined || value < min || value > max) return false;
    this.low = Number(BigInt.asIntN(32, value));
    this.high = Number(BigInt.asIntN(32, value >> 32n));
    return true;
  }

  /** Reads a number that is spelt as JSON allows. For any other spelling it returns NaN and stays where it is. */
  plainNumber(): number {
    const { bytes } = this;
    const start = this.pos;
    const signs = minusSigns(bytes[start]!);
    const first = start + signs;
    let pos = this.digitsAt(first, true);
    let exponent = 0;
    if (pos === first || (bytes[first] === Char.Zero && pos > first + 1)) return Number.NaN;
    if (bytes[pos] === Char.Dot) {
      const fraction = pos + 1;
      pos = this.digitsAt(fraction, false);
      if (pos === fraction) return Number.NaN;
      exponent = fraction - pos;
    }
    if ((bytes[pos]! | 0x20) === Char.LowerE) {
      const sign = bytes[++pos];
      if (sign === Char.Minus || sign === Char.Plus) pos++;
      if (!isDigit(bytes[pos]!)) return Number.NaN;
      let power = 0;
      for (; isDigit(bytes[pos]!); pos++) power = power * 10 + (bytes[pos]! - Char.Zero);
      exponent += sign === Char.Minus ? -power : power;
    }
    if (WORD_BYTES[bytes[pos]!] !== 0 || pos - start > MAX_WORD_BYTES) return Number.NaN;
    this.pos = pos;
    let size = nearestDouble(this.rounded, this.lowBits, exponent);
    if (Number.isNaN(size)) size = Number(bytes.toString('latin1', first, pos));
    return size * (1 - 2 * signs);
  }

  /** Adds the digits at `start` to those read so far, or to none, and returns where they end. */
  private digitsAt(start: number, isFirst: boolean): number {
    const { bytes, view, end } = this;
    let rounded = isFirst ? 0 : this.rounded;
    let lowBits = isFirst ? 0 : this.lowBits;
    let pos = start;
    // Four bytes at a time, with no branch on how many of them are digits: that varies at random within a list.
    for (let count = 4; count === 4; pos += count) {
      const four = (pos + 4 <= end ? view.getInt32(pos, true) : lastWord(bytes, pos)) ^ 0x30303030;
      const others = (four | ((four + 0x06060606) | 0)) & 0xf0f0f0f0;
      count = (32 - Math.clz32(~others & ((others - 1) | 0))) >> 3;
      const digits = (four << (16 - 4 * count)) << (16 - 4 * count);
      const pairs = (Math.imul(digits, 10) + (digits >> 8)) & 0x00ff00ff;
      const value = (pairs & 0xff) * 100 + (pairs >> 16);
      const scale = SMALL_POWERS[count]!;
      rounded = rounded * scale + value;
      lowBits = (Math.imul(lowBits, scale) + value) | 0;
    }
    this.rounded = rounded;
    this.lowBits = lowBits;
    return pos;
  }

  /** Moves past the next `length` bytes if they are the same as those at `earlier`. */
  takeRepeat(earlier: number, length: number): boolean {
    const { bytes, view, pos } = this;
    if (pos + length > this.end) return false;
    let at = 0;
    for (; at + 4 <= length; at += 4)
      if (view.getInt32(pos + at, true) !== view.getInt32(earlier + at, true)) return false;
    for (; at < length; at++) if (bytes[pos + at] !== bytes[earlier + at]) return false;
    this.pos = pos + length;
    return true;
  }

  /**
   * Copies a string's bytes from `start`, four at a time, and returns where it stopped: at `quote`, a backslash or a
   * control character, or just short of the end of the text.
   */
  protected copyPlain(start: number, quote: number, out: WireWriter): number {
    const { view } = this;
    const target = out.view;
    const shift = out.pos - start;
    const quotes = Math.imul(quote, 0x01010101);
    let pos = start;
    for (const last = this.end - 4; pos <= last; pos += 4) {
      const four = view.getInt32(pos, true);
      target.setInt32(pos + shift, four, true);
      // Each subtraction sets the top bit of the first byte that is below what is taken from it.
      const borrows = ((four ^ quotes) - 0x01010101) | ((four ^ 0x5c5c5c5c) - 0x01010101) | (four - 0x20202020);
      const stops = borrows & ~four & 0x80808080;
      if (stops === 0) continue;
      pos += (31 - Math.clz32(stops & ~(stops - 1))) >> 3;
      break;
    }
    out.pos = pos + shift;
    return pos;
  }

  /** The text from `start` to here. */
  textFrom(start: number): string {
    const isCut = this.pos - start > MAX_WORD_BYTES;
    return isCut ? this.excerpt(start, this.pos) : this.bytes.toString('utf8', start, this.pos);
  }

  /** A piece of the text, short enough to quote. */
  excerpt(start: number, end: number): string {
    const text = this.bytes.toString('utf8', start, Math.min(end, this.end, start + 200));
    const [line = ''] = text.slice(0, 40).split(/\r|\n/);
    return line.length < text.length ? `${line}...` : line;
  }

  expected(wanted: string, hint = this.advice()): SourceError {
    const [word] = /^(?:[\w.+-]{1,30}|.)/su.exec(this.ahead(120)) ?? [];
    const found = word === undefined ? 'the end' : /^[ -~]/.test(word) ? `\`${word}\`` : describeCharacter(word);
    return new SourceError(this.pos, `expected ${wanted} but found ${found}`, hint);
  }

  neverClosed(opening: number): SourceError {
    return new SourceError(opening, `this \`${String.fromCharCode(this.bytes[opening]!)}\` is never closed`);
  }

  protected unclosedString(opening: number): SourceError {
    return new SourceError(opening, 'this string is not closed on its line', 'write a line break as \\n');
  }

  protected ahead(length: number): string {
    return this.bytes.toString('utf8', this.pos, Math.min(this.end, this.pos + length));
  }

  /** The value of the hex digits at `pos`, or -1 unless there are `count` of them. */
  protected hexAt(pos: number, count: number): number {
    let value = 0;
    for (let at = pos; at < pos + count; at++) {
      const byte = this.bytes[at]!;
      const letter = (byte | 0x20) - 0x61;
      if (!isDigit(byte) && !(letter >= 0 && letter < 6)) return -1;
      value = value * 16 + (isDigit(byte) ? byte - Char.Zero : letter + 10);
    }
    return value;
  }
}

/** The up to three bytes that are left of a text, as the low bytes of a word. */
function lastWord(bytes: Buffer, pos: number): number {
  return bytes[pos]! | ((bytes[pos + 1] ?? 0) << 8) | ((bytes[pos + 2] ?? 0) << 16);
}

/** An integer, given as `Scanner` keeps its digits, times 10^`exponent`. NaN where only `Number` can tell. */
function nearestDouble(rounded: number, lowBits: number, exponent: number): number {
  // Where both operands are exact, the one rounding gives the nearest double.
  if (rounded < 2 ** 53 && Math.abs(exponent) <= EXACT_POWER) return decimalValue(rounded, exponent);
  if (!(rounded < MAX_TRACKED && Math.abs(exponent) < 260)) return Number.NaN;
  // Twice a double's precision settles the rounding, unless the number is all but halfway between two doubles.
  const power = powerOfTen(exponent);
  const product = rounded * power;
  const lostDigits = (lowBits - (rounded | 0)) | 0;
  const rest = productError(rounded, power, product) + rounded * lostFromPower(exponent) + lostDigits * power;
  const doubt = product * 2 ** -85;
  return product + (rest - doubt) === product + (rest + doubt) ? product + rest : Number.NaN;
}

/** The least and the greatest value of an integer field. */
export function rangeOf(kind: Kind): readonly [bigint, bigint] {
  if (kind === Kind.Uint32) return [0n, 2n ** 32n - 1n];
  if (kind === Kind.Uint64) return [0n, 2n ** 64n - 1n];
  return kind >= Kind.Int64 ? [-(2n ** 63n), 2n ** 63n - 1n] : [-(2n ** 31n), 2n ** 31n - 1n];
}

/** Writes a code point as UTF-8, and returns the position after it. */
export function putCodePoint(bytes: Buffer, at: number, point: number): number {
  const trailing = point < 0x80 ? 0 : point < 0x800 ? 1 : point < 0x10000 ? 2 : 3;
  bytes[at] = trailing === 0 ? point : (0xff80 >> trailing) | (point >> (6 * trailing));
  for (let index = 1; index <= trailing; index++)
    bytes[at + index] = 0x80 | ((point >> (6 * (trailing - index))) & 0x3f);
  return at + trailing + 1;
}

/** A table from the letter after a backslash to the byte that it stands for, with 0 for the other letters. */
export function escapeTable(letters: string, meanings: string): Uint8Array {
  const table = new Uint8Array(256);
  for (let index = 0; index < letters.length; index++) table[letters.charCodeAt(index)] = meanings.charCodeAt(index);
  return table;
}

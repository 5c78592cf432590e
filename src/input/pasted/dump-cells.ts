import { readEscapes } from './escapes.ts';
import { digitValue, Flaw, findEllipsis, type Span } from './reading.ts';

/** How one program writes the cells of a row. */
export interface Style {
  /** How many bytes the last row may be padded by. The final offset then gives the true length. */
  readonly maxPadding: number;
  /** Writes the bytes of a row, which starts after its offset, and returns their count. */
  readCells(row: Span, into: Buffer, from: number): number | Flaw;
}

interface Digits {
  readonly radix: 8 | 16;
  readonly cellDigits: number;
  /** Bare `hexdump` and `od` print 16-bit words, low byte last. */
  readonly isWords: boolean;
  /** xxd, tcpdump and objdump, whose cells are never two spaces apart. */
  readonly isEvenlySpaced: boolean;
}

export const KNOWN_DUMPS = 'dump the bytes with xxd, hexdump -C or od -t x1';

const OBJDUMP_ROW = /^(?:0x\w{8} .{35} \S|\w{4,6} .{35} {2}.)/;
const FIRST_ROW = /^(?:0x)?([\da-f]{4,16})(?: <[^>\n]+>)?(:?)([ \t]+)((?:0x)?[\da-f]{2,32})(?!\S)/i;

/** Numbers in columns of one width: a cell with the spaces before it, its size in bytes, low first, and its radix. */
const NUMBER_COLUMNS: readonly (readonly [RegExp, number, number])[] = [
  [/^(?=.{4}$) +(?:0|[1-9]\d*)$/, 1, 10], // od -t u1
  [/^(?=.{5}$) +-?(?:0|[1-9]\d*)$/, 1, 10], // od -t d1
  [/^(?=.{6}$) +(?:0|[1-9]\d*)$/, 2, 10], // od -d
  [/^ {4}[\da-f]{4}$/, 2, 16], // hexdump -x
  [/^ {3}\d{5}$/, 2, 10], // hexdump -d
  [/^ {2}[0-7]{6}$/, 2, 8], // hexdump -o
  [/^ [\da-f]{8}$/, 4, 16], // od -t x4
];

/** The styles that a text which opens with `head` may be in. */
export function stylesFor(head: string): Style[] {
  const digits = digitsOf(head);
  const styles: Style[] = [];
  if (digits) styles.push({ maxPadding: digits.isWords ? 1 : 0, readCells: (...args) => readDigits(digits, ...args) });
  if (/^0{7} /.test(head)) styles.push(inColumns(4, 1, characterCell));
  const firstCell = /^(?:0{6,7}|[\da-f]{7})( +-?[\da-f]+)(?!\S)/.exec(head)?.[1] ?? '';
  for (const [pattern, cellBytes, radix] of NUMBER_COLUMNS) {
    const numberIn = (cell: string) => (pattern.test(cell) ? Number.parseInt(cell, radix) : undefined);
    if (pattern.test(firstCell) && !(digits && cellBytes > 1))
      styles.push(inColumns(firstCell.length, cellBytes, numberIn));
  }
  return styles;
}

function digitsOf(head: string): Digits | undefined {
  const [, offset, colon, gap, cell] = FIRST_ROW.exec(head) ?? [];
  if (!offset || !gap || !cell) return undefined;
  const cellDigits = cell.replace(/^0x/i, '').length;
  if (colon) {
    // A short cell far from the offset is a right-aligned word of `xxd -e`.
    return cellDigits % 2 || gap.length > 2
      ? undefined
      : { radix: 16, cellDigits, isWords: false, isEvenlySpaced: true };
  }
  // objdump and readelf print four bytes to a cell, in order, and always add the characters.
  if (cellDigits === 8 && gap.length === 1 && offset.length !== 7 && OBJDUMP_ROW.test(head)) {
    return { radix: 16, cellDigits, isWords: false, isEvenlySpaced: true };
  }
  // Hex in groups has no first column that stands out like this.
  if (offset.length <= cellDigits || !(/^0+$/.test(offset) || gap.length > 1 || offset.length === 7)) return undefined;
  if (offset.length === 7 && gap.length > 1) return undefined;
  if (offset.length > 7 && cellDigits > 2) return undefined;
  if (cellDigits === 2) return { radix: 16, cellDigits, isWords: false, isEvenlySpaced: false };
  if (offset.length < 6 || cellDigits === 5) return undefined;
  return { radix: cellDigits === 4 ? 16 : 8, cellDigits, isWords: cellDigits > 3, isEvenlySpaced: false };
}

/** The column of characters that may follow the cells can look like more of them. Only the spacing tells. */
function readDigits(digits: Digits, { text, start, end }: Span, into: Buffer, from: number): number | Flaw {
  const { radix, cellDigits, isWords, isEvenlySpaced } = digits;
  let count = 0;
  let at = start;
  for (;;) {
    let cell = at;
    while (text[cell] === ' ' || text[cell] === '\t') cell++;
    const isMidRowGap = cell - at === 2 && !isEvenlySpaced && count === 8;
    if (count > 0 && cell - at > 1 && !isMidRowGap) break;
    if (text[cell + 1] === 'x' && text[cell] === '0') cell += 2;
    let cellEnd = cell;
    while (cellEnd < end && digitValue(text.charCodeAt(cellEnd)) < radix) cellEnd++;
    const length = cellEnd - cell;
    const isShortLast = isEvenlySpaced && length > 0 && length < cellDigits && length % 2 === 0;
    if ((length !== cellDigits && !isShortLast) || (cellEnd < end && text.charCodeAt(cellEnd) > 0x20)) break;

    if (radix === 16 && !isWords) {
      for (let next = cell; next < cellEnd; next += 2) {
        into[from + count++] = (digitValue(text.charCodeAt(next)) << 4) | digitValue(text.charCodeAt(next + 1));
      }
    } else {
      const value = Number.parseInt(text.slice(cell, cellEnd), radix);
      into[from + count++] = value;
      if (isWords) into[from + count++] = value >> 8;
    }
    at = cellEnd;
    if (isShortLast) break;
  }

  const rest = text.slice(at, end).trim();
  const place = text.indexOf(rest, at);
  const characters = /^[|>].*[|<]$/.test(rest) ? rest.slice(1, -1) : rest;
  // Wireshark may split the column with a space, and draws a middle dot, which takes two bytes, for a control.
  const tooLong = characters.length > count && characters.replace(/ |\xc2(?=\xb7)/g, '').length > count;
  if (tooLong) return findEllipsis({ text, start: place, end: place + 3 }) ?? notACell(place);
  const isBits = cellDigits === 8 && rest !== '' && 4 * rest.length <= count && !/[^01\s]/.test(text.slice(start, at));
  if (!isBits && !isReordered(characters, into, from, count)) return count;
  return new Flaw(place, 'these characters do not match the cells, as with xxd -b or -e', KNOWN_DUMPS);
}

/** Someone may edit a cell and leave its character, so only the same characters in another order count. */
function isReordered(characters: string, cells: Buffer, from: number, count: number): boolean {
  if (characters.length !== count) return false;
  let misplaced = 0;
  let sum = 0;
  for (let index = 0; index < count; index++) {
    const byte = cells[from + index]!;
    const difference = (byte < 0x20 || byte > 0x7e ? 0x2e : byte) - characters.charCodeAt(index);
    if (difference !== 0) misplaced++;
    sum += difference;
  }
  return misplaced > 1 && sum === 0;
}

/** `od` and `hexdump` give each cell `width` columns. hexdump fills the last row with spaces. */
function inColumns(width: number, cellBytes: number, valueIn: (cell: string) => number | undefined): Style {
  return {
    maxPadding: 15,
    readCells({ text, start, end }, into, from) {
      let count = 0;
      for (let at = start; at < end && text[at] !== '\r'; at += width) {
        const value = at + width <= end ? valueIn(text.slice(at, at + width)) : undefined;
        if (value === undefined && text.slice(at, end).trim() === '') break;
        if (value === undefined || value >= 256 ** cellBytes) return notACell(at + 1);
        for (let index = 0; index < cellBytes; index++) into[from + count++] = value >> (8 * index);
      }
      return count;
    },
  };
}

function characterCell(cell: string): number | undefined {
  if (/^ {3}[ -~]$/.test(cell)) return cell.charCodeAt(3);
  if (/^ [0-3][0-7]{2}$/.test(cell)) return Number.parseInt(cell, 8);
  return /^ {2}\\[0abfnrtv]$/.test(cell) ? (readEscapes({ text: cell, start: 2, end: 4 }) as Buffer)[0] : undefined;
}

function notACell(at: number): Flaw {
  return new Flaw(at, 'this is not a cell of the dump', KNOWN_DUMPS);
}

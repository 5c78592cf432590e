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
  /** xxd and tcpdump, whose cells are never two spaces apart. */
  readonly hasColon: boolean;
}

export const KNOWN_DUMPS = 'dump the bytes with xxd, hexdump -C or od -t x1';

const FIRST_ROW = /^(?:0x)?([\da-f]{4,16})(?: <[^>\n]+>)?(:?)([ \t]+)((?:0x)?[\da-f]{2,32})(?!\S)/i;

/** The styles that a text which opens with `head` may be in. */
export function stylesFor(head: string): Style[] {
  const digits = digitsOf(head);
  const styles: Style[] = [];
  if (digits) styles.push({ maxPadding: digits.isWords ? 1 : 0, readCells: (...args) => readDigits(digits, ...args) });
  if (/^0{7} /.test(head)) styles.push(inColumns(characterCell), inColumns(decimalCell));
  return styles;
}

function digitsOf(head: string): Digits | undefined {
  const [, offset, colon, gap, cell] = FIRST_ROW.exec(head) ?? [];
  if (!offset || !gap || !cell) return undefined;
  const cellDigits = cell.replace(/^0x/i, '').length;
  if (colon) {
    // A short cell far from the offset is a right-aligned word of `xxd -e`.
    return cellDigits % 2 || gap.length > 2 ? undefined : { radix: 16, cellDigits, isWords: false, hasColon: true };
  }
  // Hex in groups has no first column that stands out like this.
  if (offset.length <= cellDigits || !(/^0+$/.test(offset) || gap.length > 1 || offset.length === 7)) return undefined;
  if (offset.length === 7 && gap.length > 1) return undefined;
  if (cellDigits === 2) return { radix: 16, cellDigits, isWords: false, hasColon: false };
  if (offset.length < 6 || offset.length > 7 || cellDigits === 5) return undefined;
  return { radix: cellDigits === 4 ? 16 : 8, cellDigits, isWords: cellDigits > 3, hasColon: false };
}

/** The column of characters that may follow the cells can look like more of them. Only the spacing tells. */
function readDigits(digits: Digits, { text, start, end }: Span, into: Buffer, from: number): number | Flaw {
  const { radix, cellDigits, isWords, hasColon } = digits;
  let count = 0;
  let at = start;
  for (;;) {
    let cell = at;
    while (text[cell] === ' ' || text[cell] === '\t') cell++;
    const isMidRowGap = cell - at === 2 && !hasColon && count === 8;
    if (count > 0 && cell - at > 1 && !isMidRowGap) break;
    if (text[cell + 1] === 'x' && text[cell] === '0') cell += 2;
    let cellEnd = cell;
    while (cellEnd < end && digitValue(text.charCodeAt(cellEnd)) < radix) cellEnd++;
    const length = cellEnd - cell;
    const isShortLast = hasColon && length > 0 && length < cellDigits && length % 2 === 0;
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

/** `od -c` and `od -t u1` give each byte four columns. */
function inColumns(byteOf: (cell: string) => number | undefined): Style {
  return {
    maxPadding: 15,
    readCells({ text, start, end }, into, from) {
      let count = 0;
      for (let at = start; at < end && text[at] !== '\r'; at += 4) {
        const byte = at + 4 <= end ? byteOf(text.slice(at, at + 4)) : undefined;
        if (byte === undefined) return notACell(at + 1);
        into[from + count++] = byte;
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

function decimalCell(cell: string): number | undefined {
  return /^ +(?:0|[1-9]\d*)$/.test(cell) && Number(cell) < 256 ? Number(cell) : undefined;
}

function notACell(at: number): Flaw {
  return new Flaw(at, 'this is not a cell of the dump', KNOWN_DUMPS);
}

import { digitValue, Flaw, findEllipsis, MAX_PASTED_BYTES, type Span, TRUNCATED } from './reading.ts';

/** How one program writes the cells of a row. */
interface Style {
  readonly radix: 8 | 16;
  readonly cellDigits: number;
  /** Bare `hexdump` and `od` print 16-bit words, low byte last. */
  readonly isWords: boolean;
  /** xxd and tcpdump, whose cells are never two spaces apart. */
  readonly hasColon: boolean;
}

interface Row {
  readonly at: number;
  readonly offset: string;
  readonly bytes: number;
  /** Whether a `*` line comes next, for copies of this row. */
  repeats: boolean;
}

const FIRST_ROW = /^(?:0x)?([\da-f]{4,16})(:?)([ \t]+)((?:0x)?[\da-f]{2,32})(?!\S)/i;
const OFFSET = /[ \t]*(?:0x)?([\da-f]{4,16}):?(?![^\s])/iy;

/**
 * Rows that open with an offset: xxd, hexdump, od, Wireshark, tcpdump, Go. Undefined if the text is no dump.
 * There can be several results, since od counts in octal where hexdump counts in hex and a `*` may hide which.
 */
export function readDump(span: Span): Buffer[] | Flaw | undefined {
  const { text, start, end } = span;
  const style = styleOf(text.slice(start, start + 80));
  if (!style) return undefined;

  const cells = Buffer.allocUnsafe((end - start) >> 1);
  const rows: Row[] = [];
  let length = 0;
  for (let at = start, lineEnd = 0; at < end; at = lineEnd + 1) {
    lineEnd = text.indexOf('\n', at);
    if (lineEnd < 0 || lineEnd > end) lineEnd = end;
    OFFSET.lastIndex = at;
    const offset = OFFSET.exec(text)?.[1];
    const line = { text, start: offset ? OFFSET.lastIndex : at, end: lineEnd };
    if (offset) {
      const bytes = readCells(line, style, cells, length);
      if (bytes instanceof Flaw) return bytes;
      rows.push({ at, offset, bytes, repeats: false });
      length += bytes;
      continue;
    }
    const content = text.slice(at, lineEnd).trim();
    if (content === '*' && rows.length > 0) rows.at(-1)!.repeats = true;
    else if (content !== '')
      return findEllipsis(line) ?? new Flaw(at, 'this line of the dump has no offset', ONLY_ROWS);
  }
  if (rows.length === 0) return undefined;

  const radixes = rows[0]!.offset.length === 7 ? [8, 16, 10] : [16, 10];
  const results = radixes.map((radix) => assemble(rows, cells, radix, style));
  const sound = results.filter((result): result is Buffer => !(result instanceof Flaw));
  if (sound.length > 0) return radixes[0] === 8 && style.isWords ? sound : [sound[0]!];
  return (results as Flaw[]).reduce((furthest, flaw) => (flaw.at > furthest.at ? flaw : furthest));
}

const ONLY_ROWS = 'paste every row of one dump, and nothing else';

function styleOf(head: string): Style | undefined {
  const [, offset, colon, gap, cell] = FIRST_ROW.exec(head) ?? [];
  if (!offset || !cell) return undefined;
  const cellDigits = cell.replace(/^0x/i, '').length;
  if (colon) return cellDigits % 2 ? undefined : { radix: 16, cellDigits, isWords: false, hasColon: true };
  // Hex in groups has no first column that stands out like this.
  if (offset.length <= cellDigits || !(/^0+$/.test(offset) || gap!.length > 1 || offset.length === 7)) return undefined;
  if (cellDigits === 2) return { radix: 16, cellDigits, isWords: false, hasColon: false };
  if (offset.length < 6 || offset.length > 7 || cellDigits === 5) return undefined;
  return { radix: cellDigits === 4 ? 16 : 8, cellDigits, isWords: cellDigits > 3, hasColon: false };
}

/** Writes one row's bytes and returns their count. The column of characters after them can look like more cells. */
function readCells({ text, start, end }: Span, style: Style, into: Buffer, from: number): number | Flaw {
  const { radix, cellDigits, isWords, hasColon } = style;
  let count = 0;
  let at = start;
  for (;;) {
    let cell = at;
    while (text[cell] === ' ' || text[cell] === '\t') cell++;
    const isMidRowGap = cell - at === 2 && !hasColon && (count === 8 || (count % 4 === 0 && count < 16));
    if (count > 0 && cell - at > 1 && !isMidRowGap) break;
    if (text.startsWith('0x', cell)) cell += 2;
    let cellEnd = cell;
    while (cellEnd < end && digitValue(text.charCodeAt(cellEnd)) < radix) cellEnd++;
    const digits = cellEnd - cell;
    const isShortLast = hasColon && digits > 0 && digits < cellDigits && digits % 2 === 0;
    if ((digits !== cellDigits && !isShortLast) || (cellEnd < end && text.charCodeAt(cellEnd) > 0x20)) break;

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

  const characters = text.slice(at, end).trim();
  const shown = characters.replace(/^[|>](.*)[|<]$/, '$1');
  // Wireshark may split the column with a space, and draws a middle dot, which takes two bytes, for a control.
  const width = shown.replaceAll('\xc2\xb7', '.').replaceAll(' ', '').length;
  if (width <= count) return checkByteOrder(shown, into, from, count, end) ?? count;
  const place = text.indexOf(characters, at);
  return (
    findEllipsis({ text, start: place, end: place + 3 }) ??
    new Flaw(place, 'this is not a cell of the dump', 'dump the bytes with xxd, hexdump -C or od -t x1')
  );
}

/** The column of characters gives away a dump whose words are reversed (`xxd -e`) or whose cells were mistyped. */
function checkByteOrder(shown: string, cells: Buffer, from: number, count: number, end: number): Flaw | undefined {
  if (shown.length !== count) return undefined;
  let misplaced = 0;
  let sum = 0;
  for (let index = 0; index < count; index++) {
    const byte = cells[from + index]!;
    const difference = (byte < 0x20 || byte > 0x7e ? 0x2e : byte) - shown.charCodeAt(index);
    if (difference !== 0) misplaced++;
    sum += difference;
  }
  // Someone may edit a cell and leave its character, so only the same characters in another order count.
  if (misplaced < 2 || sum !== 0) return undefined;
  return new Flaw(end - count, 'these characters are not in the order of the cells', 'dump the bytes without xxd -e');
}

/** Joins the rows, checking that each starts where the last one ended. */
function assemble(rows: readonly Row[], cells: Buffer, radix: number, { isWords }: Style): Buffer | Flaw {
  const offsetOf = ({ offset }: Row) => (radix === 16 || /^\d+$/.test(offset) ? Number.parseInt(offset, radix) : NaN);
  const sizes: number[] = [];
  let total = 0;
  for (const [index, row] of rows.entries()) {
    const next = rows[index + 1];
    if (!next && row.repeats) return new Flaw(row.at, 'no offset says how often this row repeats', TRUNCATED);
    const size = next ? offsetOf(next) - offsetOf(row) : row.bytes;
    const isPaddedWord = isWords && next?.bytes === 0 && size === row.bytes - 1;
    if (!(row.repeats ? size > 0 && size % row.bytes === 0 : size === row.bytes || isPaddedWord)) {
      return new Flaw(next!.at, `offset ${next!.offset} does not follow from the row before it`, ONLY_ROWS);
    }
    total += size;
    if (total > MAX_PASTED_BYTES)
      return new Flaw(row.at, 'the dump passes the limit of 500 MiB', 'give the file itself');
    sizes.push(size);
  }
  if (!rows.some((row) => row.repeats)) return cells.subarray(0, total);

  const bytes = Buffer.allocUnsafe(total);
  let [from, to] = [0, 0];
  for (const [index, row] of rows.entries()) {
    if (row.bytes > 0) bytes.fill(cells.subarray(from, from + row.bytes), to, to + sizes[index]!);
    from += row.bytes;
    to += sizes[index]!;
  }
  return bytes;
}

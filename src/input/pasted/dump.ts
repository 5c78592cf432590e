import { KNOWN_DUMPS, type Style, stylesFor } from './dump-cells.ts';
import { Flaw, findEllipsis, MAX_PASTED_BYTES, type Span, TRUNCATED } from './reading.ts';

interface Row {
  readonly at: number;
  readonly offset: string;
  readonly bytes: number;
  /** Whether a `*` line comes next, for copies of this row. */
  repeats: boolean;
}

const OFFSET = /[ \t]*(?:0x)?([\da-f]{4,16})(?: <[^>\n]{1,200}>)?:?(?![^\s])/iy;
const GDB_OTHER_UNITS = /^0x[\da-f]+(?: <[^>\n]+>)?:\t(?!0x[\da-f]{2}\b)/;

/**
 * Rows that open with an offset: xxd, hexdump, od, Wireshark, tcpdump, Go, gdb. Undefined if the text is no dump.
 * There can be several results, since od counts in octal where hexdump counts in hex and a `*` may hide which.
 */
export function readDump(span: Span): Buffer[] | Flaw | undefined {
  const { text, start, end } = span;
  const head = text.slice(start, Math.min(end, start + 80));
  if (GDB_OTHER_UNITS.test(head)) return new Flaw(start, 'these cells are not bytes in hex', "use gdb's x/Nxb");
  const results = stylesFor(head).map((style) => readInStyle(span, style));
  const sound = results.flatMap((result) => (result instanceof Flaw ? [] : result));
  if (sound.length > 0) return sound;
  if (results.length > 0) return furthest(results as Flaw[]);
  return /^0{7}(?:0:)? +\S/.test(head) ? new Flaw(start, 'this kind of dump cannot be read', KNOWN_DUMPS) : undefined;
}

function readInStyle({ text, start, end }: Span, style: Style): Buffer[] | Flaw {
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
      const bytes = style.readCells(line, cells, length);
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

  const radixes = rows[0]?.offset.length === 7 ? [8, 16, 10] : [16, 10];
  const results = radixes.map((radix) => assemble(rows, cells, radix, style));
  const sound = results.filter((result): result is Buffer => !(result instanceof Flaw));
  if (sound.length === 0) return furthest(results as Flaw[]);
  return style.maxPadding > 0 ? sound.filter((bytes, index) => index === 0 || !bytes.equals(sound[0]!)) : [sound[0]!];
}

function furthest(flaws: readonly Flaw[]): Flaw {
  return flaws.reduce((best, flaw) => (flaw.at > best.at ? flaw : best));
}

const ONLY_ROWS = 'paste every row of one dump, and nothing else';

/** Joins the rows, checking that each starts where the last one ended. */
function assemble(rows: readonly Row[], cells: Buffer, radix: number, { maxPadding }: Style): Buffer | Flaw {
  const offsetOf = ({ offset }: Row) => (radix === 16 || /^\d+$/.test(offset) ? Number.parseInt(offset, radix) : NaN);
  const sizes: number[] = [];
  let total = 0;
  for (const [index, row] of rows.entries()) {
    const next = rows[index + 1];
    if (!next && row.repeats) return new Flaw(row.at, 'no offset says how often this row repeats', TRUNCATED);
    const size = next ? offsetOf(next) - offsetOf(row) : row.bytes;
    const isPadded = next?.bytes === 0 && size > 0 && size < row.bytes && size >= row.bytes - maxPadding;
    if (!(row.repeats ? size > 0 && size % row.bytes === 0 : size === row.bytes || isPadded)) {
      return new Flaw(next!.at, `offset ${next!.offset} does not follow from the row before it`, ONLY_ROWS);
    }
    total += size;
    if (total > MAX_PASTED_BYTES)
      return new Flaw(next?.at ?? row.at, 'the dump passes the limit of 500 MiB', 'give the file itself');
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

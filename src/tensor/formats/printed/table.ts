// Tables of numbers as spreadsheets, pandas and numpy save them.
import { TfwireError } from '../../../base/error.ts';
import { describeCharacter } from '../../../base/unicode.ts';
import { dropUnmeantAxes, type ListText, readCell } from './list-text.ts';
import { NestedList } from './nested-list.ts';

/** Excel may name the separator on a first line of its own. */
const SEPARATOR_LINE = /^sep=([,;\t])\r?\n/;
const DECIMAL_COMMA = /^[-+]?\d+,\d+(?:e[-+]?\d+)?$/i;
/** A comma that might separate thousands. */
const GROUPED = /^[-+]?[1-9]\d{0,2},\d{3}$/;
const QUOTED = /"[^"]*"|'[^']*'/g;
/** How spreadsheets and data frames write a value that is not there. Such a line is no heading. */
const MISSING = /^(?:#[A-Z].*|n\/?a|null|none|\?|-)$/i;
/** Text format, JSON or an open list. */
const NO_HEADING = /[{}]|\[[^\]]*$|\([^)]*$/;
const MAX_HEADING_LINES = 5;
const JUDGED_CHARACTERS = 1000;

export type WantsColumn = (heading: string) => boolean;
type Notify = (message: string) => void;

interface Row {
  readonly cells: string[];
  readonly line: number;
}

/** Whether `text`, which may be just the opening of a file, is laid out as a table of numbers. */
export function opensAsTable(text: string): boolean {
  return separatorOf(text) !== undefined;
}

/**
 * The cells of a table of numbers, or undefined if `text` is something else, such as a list in brackets.
 * If `wants` takes any heading, only its columns are read: `loss`, or `loss[0]`, `loss[1]` and so on.
 */
export function readTable(text: string, notify?: Notify, wants?: WantsColumn): ListText | undefined {
  const delimiter = separatorOf(text);
  if (delimiter === undefined) return undefined;
  const rows = parseRows(text.replace(SEPARATOR_LINE, '\n'), delimiter);
  const heading = takeHeading(rows, delimiter);
  const titles = heading?.cells.map((cell) => cell.replace(/\[\d+\]$/, '')) ?? [];
  const name = wants && titles.find((title) => title !== '' && wants(title));
  // pandas saves its index as a first column with no heading.
  const hasIndex = titles[0] === '' && rows.every(({ cells }, index) => cells[0] === String(index));
  if (heading && !name) {
    notify?.(`passed over the table's heading, up to line ${heading.line}${hasIndex ? ', and its row numbers' : ''}`);
  }
  const isTaken = (column: number) => (name ? titles[column] === name : column > 0 || !hasIndex);
  const hasDecimalCommas = usesDecimalCommas(rows.flatMap(({ cells }) => cells.filter((_, at) => isTaken(at))));
  if (hasDecimalCommas) notify?.('read the commas inside cells as decimal marks');

  const list = new NestedList(2);
  let hasFloats = false;
  list.open();
  for (const { cells, line } of rows) {
    let column = 0;
    try {
      list.open();
      for (; column < Math.max(cells.length, titles.length, 1); column++) {
        if (!isTaken(column)) continue;
        const cell = cells[column] ?? '';
        const read = readCell(hasDecimalCommas ? cell.replace(',', '.') : cell);
        if (!read) throw badCell(cell, titles.length > 1 && !name && line === rows[0]!.line);
        hasFloats ||= read.isFloat;
        list.add(read.value);
      }
      column--;
      list.close();
    } catch (error) {
      throw error instanceof TfwireError ? error.at(`line ${line}, cell ${column + 1}`) : error;
    }
  }
  list.close();
  dropUnmeantAxes(list);
  return { list, hasFloats, isNumpy: false, dtypes: [], shape: undefined, name };
}

/** Removes the opening rows that hold no data, and returns the last of them. */
function takeHeading(rows: Row[], delimiter: string): Row | undefined {
  // A table may be indented by its separator.
  while (rows.length > 0 && rows.every(({ cells }) => !cells[0]) && rows.some(({ cells }) => cells.length > 0)) {
    for (const { cells } of rows) cells.shift();
  }
  const isWords = ({ cells }: Row) =>
    /\p{L}|^$/u.test(cells.join('')) && !cells.some((cell) => isNumeric(cell) || MISSING.test(cell));
  // pandas numbers the columns that have no name, after an empty cell above its index.
  const isNumbering = ({ cells }: Row) =>
    rows[1]?.cells[0] === '0' && cells.length > 1 && cells.every((cell, at) => cell === (at > 0 ? `${at - 1}` : ''));
  const count = rows[0] && isNumbering(rows[0]) ? 1 : rows.findIndex((row) => !isWords(row));
  // An empty row under the heading is data that is missing.
  const heading = rows.splice(0, rows.slice(0, Math.max(0, count)).findLastIndex(hasCells) + 1).at(-1);
  const mayBeDecimal = ({ cells }: Row) => /^[-+]?\d+(?:,\d+)?$/.test(cells.join());
  if (delimiter === ',' && heading?.cells.length === 1 && rows.some(isPair) && rows.every(mayBeDecimal)) {
    const { cells, line } = rows.find(isPair)!;
    throw new TfwireError('input', `line ${line}: ${cells} may be two numbers, or one with a decimal comma`, {
      hint: 'give the second column a heading, or put sep=; on a first line of its own',
    });
  }
  return heading;
}

const hasCells = ({ cells }: Row) => cells.length > 0;
const isPair = ({ cells }: Row) => cells.length === 2;

/** Judged by the first line that is mostly numbers. A single column has a comma, for want of any separator. */
function separatorOf(text: string): string | undefined {
  const named = SEPARATOR_LINE.exec(text)?.[1];
  if (named) return named;
  const lines = (text.slice(0, 2 ** 20).match(/\S.*/g) ?? [''])
    .slice(0, MAX_HEADING_LINES + 1)
    .map((line) => line.slice(0, JUDGED_CHARACTERS).trimEnd());
  if (/^[[({<]|^[\w.]+\(/.test(lines[0]!)) return undefined;
  for (const [index, line] of lines.entries()) {
    const separator = ['\t', ';', ','].find((each) => line.replace(QUOTED, '').includes(each));
    const cells = line.split(separator ?? '\n', 100).filter((cell) => cell.trim() !== '');
    if (cells.length > 0 && 2 * cells.filter(isNumeric).length >= cells.length) {
      // Bare numbers, one to a line, need no CSV, and one string in quotes is a string.
      const isColumn =
        index === 1 ? /^"?\p{L}[^:=]*$/u.test(lines[0]!) : index === 0 && line.startsWith('"') && Boolean(lines[1]);
      return separator ?? (isColumn ? ',' : undefined);
    }
    if (NO_HEADING.test(line)) return undefined;
  }
  return undefined;
}

/** A number with a leading zero is more likely a byte in hex. */
function isNumeric(cell: string): boolean {
  const bare = cell.trim().replace(/^"|"$/g, '').trim();
  return /^(?:[-+]?(?:(?!0\d)\d[\d,]*(?:\.\d*)?|\.\d+)(?:e[-+]?\d+)?|[-+]?(?:nan|inf|infinity)|true|false)$/i.test(
    bare,
  );
}

function parseRows(text: string, delimiter: string): Row[] {
  const { parse, CsvError } = require('csv-parse/sync') as typeof import('csv-parse/sync');
  const rows: Row[] = [];
  try {
    parse(text, {
      delimiter,
      record_delimiter: ['\r\n', '\n', '\r'],
      relax_column_count: true,
      skip_empty_lines: true,
      // The library's trimming would take a tab that separates for a space.
      trim: delimiter !== '\t',
      on_record(record: string[], { lines }) {
        const cells = record.map((cell) => cell.trim());
        // A row may end with its separator.
        while (cells.at(-1) === '') cells.pop();
        const isBlankLine = cells.length === 0 && record.length === 1 && record[0] !== '';
        if (!isBlankLine && (cells.length > 0 || rows.length > 0)) rows.push({ cells, line: lines });
        return null;
      },
    });
  } catch (cause) {
    throw cause instanceof CsvError ? new TfwireError('input', `not CSV: ${cause.message}`, { cause }) : cause;
  }
  // Spreadsheets save the empty rows that were ever formatted.
  return rows.slice(0, rows.findLastIndex(hasCells) + 1);
}

/** Whether the comma is the decimal mark, as it is in much of the world. `1,000` alone settles nothing. */
function usesDecimalCommas(cells: readonly string[]): boolean {
  return (
    !cells.some((cell) => cell.includes('.')) && cells.some((cell) => DECIMAL_COMMA.test(cell) && !GROUPED.test(cell))
  );
}

function badCell(cell: string, mayBeTextColumn: boolean): TfwireError {
  if (cell === '') return new TfwireError('input', 'the cell is empty', { hint: 'give it a value, such as 0 or nan' });
  const odd = /[^ -~]/u.exec(cell)?.[0];
  const reason = `${JSON.stringify(cell.slice(0, 40))} is not a number${odd ? `: it holds ${describeCharacter(odd)}` : ''}`;
  return new TfwireError('input', reason, {
    hint:
      mayBeTextColumn && /\p{L}/u.test(cell)
        ? 'take a column of numbers with --name'
        : 'use one separator, a point for decimals, and nothing between thousands',
  });
}

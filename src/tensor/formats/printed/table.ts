// Tables of numbers as spreadsheets, pandas and numpy save them.
import { TfwireError } from '../../../base/error.ts';
import { describeCharacter } from '../../../base/unicode.ts';
import { dropUnmeantAxes, type ListText, readCell } from './list-text.ts';
import { NestedList } from './nested-list.ts';

/** Excel may name the separator on a first line of its own. */
const SEPARATOR_LINE = /^sep=[,;\t]\r?\n/;
const DECIMAL_COMMA = /^[-+]?\d+,\d+(?:e[-+]?\d+)?$/i;
/** A comma that might separate thousands. */
const GROUPED = /^[-+]?[1-9]\d{0,2},\d{3}$/;
const QUOTED = /"[^"]*"|'[^']*'/g;

/** Whether `text`, which may be just the opening of a file, is laid out as a table of numbers. */
export function opensAsTable(text: string): boolean {
  return separatorOf(text) !== undefined;
}

/** The cells of a table of numbers, or undefined if `text` is something else, such as a list in brackets. */
export function readTable(text: string, notify?: (message: string) => void): ListText | undefined {
  const delimiter = separatorOf(text);
  if (delimiter === undefined) return undefined;
  const rows = parseRows(text.replace(SEPARATOR_LINE, '\n'), delimiter);
  // A table may be indented by its separator, and a row may end with one.
  while (rows.length > 0 && rows.every(({ cells }) => cells[0] === '')) for (const { cells } of rows) cells.shift();
  const heading = rows.length > 1 && !rows[0]!.cells.some(isNumeric) ? rows.shift() : undefined;
  if (heading) notify?.(`took line ${heading.line} as the table's heading`);
  const hasDecimalCommas = delimiter === ';' && usesDecimalCommas(rows.flatMap(({ cells }) => cells));

  const list = new NestedList(2);
  let hasFloats = false;
  list.open();
  for (const { cells, line } of rows) {
    let column = 0;
    try {
      list.open();
      for (const cell of cells) {
        column++;
        const read = readCell(hasDecimalCommas ? cell.replace(',', '.') : cell);
        if (!read) throw badCell(cell);
        hasFloats ||= read.isFloat;
        list.add(read.value);
      }
      list.close();
    } catch (error) {
      throw error instanceof TfwireError ? error.at(`line ${line}, cell ${column}`) : error;
    }
  }
  list.close();
  dropUnmeantAxes(list);
  return { list, hasFloats, isNumpy: false, dtypes: [], shape: undefined };
}

/** Judged by the first two lines, since the first may be a heading. A single column has a comma for want of any. */
function separatorOf(text: string): string | undefined {
  const lines = text
    .slice(0, 2 ** 20)
    .replace(SEPARATOR_LINE, '')
    .trimStart()
    .split(/\s*[\r\n]\s*/, 2);
  const [first = '', second = ''] = lines;
  if (/^[[({<]|^[\w.]+\(/.test(first)) return undefined;
  const outsideQuotes = (isNumeric(first.split(/[\t;,]/, 1)[0]!) ? first : second || first).replace(QUOTED, '');
  const separator = ['\t', ';', ','].find(
    (each) => outsideQuotes.trim().includes(each) || lines[0]!.includes(`"${each}"`),
  );
  const opensWithNumber = (line: string) => isNumeric(line.split(separator ?? '\n', 1)[0]!);
  const isHeading = /^["a-z_#,;]/i.test(first) && !/[[({]/.test(second) && !/[:={]/.test(first);
  if (!opensWithNumber(first) && !(isHeading && opensWithNumber(second))) return undefined;
  // One number to a line needs no CSV, and one string in quotes is a string.
  return separator ?? (second !== '' && (first.startsWith('"') || !opensWithNumber(first)) ? ',' : undefined);
}

function isNumeric(cell: string): boolean {
  const bare = cell.replace(/^\s*"|"\s*$/g, '').trim();
  return /^(?:[-+]?(?:\d[\d,]*\.?\d*|\.\d+)(?:e[-+]?\d+)?|[-+]?(?:nan|inf|infinity)|true|false)$/i.test(bare);
}

function parseRows(text: string, delimiter: string): { cells: string[]; line: number }[] {
  const { parse, CsvError } = require('csv-parse/sync') as typeof import('csv-parse/sync');
  const rows: { cells: string[]; line: number }[] = [];
  try {
    parse(text, {
      delimiter,
      record_delimiter: ['\r\n', '\n', '\r'],
      relax_column_count: true,
      // The library's trimming would take a tab that separates for a space.
      trim: delimiter !== '\t',
      on_record(record: string[], { lines }) {
        const cells = record.map((cell) => cell.trim());
        while (cells.at(-1) === '') cells.pop();
        if (cells.length > 0) rows.push({ cells, line: lines });
        return null;
      },
    });
  } catch (cause) {
    throw cause instanceof CsvError ? new TfwireError('input', `not CSV: ${cause.message}`, { cause }) : cause;
  }
  return rows;
}

/** Where the comma is the decimal mark, spreadsheets separate cells with semicolons. `1,000` alone settles nothing. */
function usesDecimalCommas(cells: readonly string[]): boolean {
  return (
    !cells.some((cell) => cell.includes('.')) && cells.some((cell) => DECIMAL_COMMA.test(cell) && !GROUPED.test(cell))
  );
}

function badCell(cell: string): TfwireError {
  if (cell === '') return new TfwireError('input', 'the cell is empty', { hint: 'give it a value, such as 0 or nan' });
  const odd = /[^ -~]/u.exec(cell)?.[0];
  const reason = `${JSON.stringify(cell.slice(0, 40))} is not a number${odd ? `: it holds ${describeCharacter(odd)}` : ''}`;
  return new TfwireError('input', reason, {
    hint: 'use one separator, a point for decimals, and nothing between thousands',
  });
}

import { printable } from './text.ts';

/** A number that is already spelt out, such as `-1e-07` or `-inf`. Its minus sign opens no formula. */
interface SpeltNumber {
  readonly spelling: string;
}

/** A string is text from data. Undefined is an empty cell. */
export type CsvCell = string | number | bigint | SpeltNumber | undefined;

/** The cell for a number that has been spelt out. */
export function numberCell(spelling: string): CsvCell {
  return spelling.startsWith('-') ? { spelling } : spelling;
}

/** A stretch of text without the tabs and line ends that a cell may hold. */
const WITHIN_LINE = /(?:[^\t\r\n]|\r(?!\n))+/g;

/**
 * Rows as RFC 4180 has them, each ending in CRLF. Text that a spreadsheet would run as a formula gets a leading `'`,
 * and what would act on a terminal is escaped. Pass the header as a row, and many rows at a time.
 */
export function formatCsv(rows: readonly (readonly CsvCell[])[]): string {
  return rows.every((row) => row.length > 1 && row.every(isPlain)) ? joinPlain(rows) : quoteAndJoin(rows);
}

/** Whether a cell can be written as it is. Most rows hold only such cells, and the library takes ten times as long. */
function isPlain(cell: CsvCell): boolean {
  return typeof cell !== 'string' || /^\w[\w./+-]*$/.test(cell);
}

function joinPlain(rows: readonly (readonly CsvCell[])[]): string {
  let text = '';
  for (const row of rows)
    text += `${row.map((cell) => (typeof cell === 'object' ? cell.spelling : cell)).join(',')}\r\n`;
  return text;
}

function quoteAndJoin(rows: readonly (readonly CsvCell[])[]): string {
  const { stringify } = require('csv-stringify/sync') as typeof import('csv-stringify/sync');
  return stringify(rows as CsvCell[][], {
    record_delimiter: '\r\n',
    escape_formulas: true,
    quoted_match: /[\r\n]/,
    // Readers skip a blank line, so a lone empty cell needs its quotes.
    ...(rows[0]?.length === 1 && { quoted_empty: true }),
    cast: {
      string: (text) => (printable(text) === text ? text : text.replace(WITHIN_LINE, printable)),
      object: (cell) => ({ value: (cell as unknown as SpeltNumber).spelling, escape_formulas: false }),
    },
  });
}

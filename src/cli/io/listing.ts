import { stripVTControlCharacters } from 'node:util';
import { Option } from 'commander';
import type { Palette } from '../../base/palette.ts';
import { printableJson } from '../../base/text.ts';
import { displayWidth } from '../../base/unicode.ts';
import { standardOutput } from './output.ts';

export type ListingFormat = 'pretty' | 'json';

export function listingFormatOption(): Option {
  return new Option('--format <format>', 'how to print').choices(['pretty', 'json']).default('pretty');
}

export function jsonLine(value: unknown): string {
  return `${printableJson(value)}\n`;
}

/** Prints records as JSON lines, or as a table with a column for each entry of `columns`. */
export function printListing<Row>(
  format: ListingFormat,
  rows: readonly Row[],
  columns: Record<string, (row: Row, palette: Palette) => string | number>,
): void {
  if (rows.length === 0) return;
  const output = standardOutput();
  const cells = (row: Row) => Object.values(columns).map((cell) => String(cell(row, output.palette)));
  output.write(
    format === 'json'
      ? rows.map(jsonLine).join('')
      : formatTable(Object.keys(columns), rows.map(cells), output.palette),
  );
}

/** Lays rows out in columns under a faint heading. Cells may be coloured, and must be printable already. */
export function formatTable(
  heading: readonly string[],
  rows: readonly (readonly string[])[],
  palette: Palette,
): string {
  const width = (cell: string) => displayWidth(stripVTControlCharacters(cell));
  const widths = heading.map((title, column) =>
    rows.reduce((most, row) => Math.max(most, width(row[column] ?? '')), title.length),
  );
  const line = (cells: readonly string[]) =>
    cells
      .map((cell, column) => cell + ' '.repeat(widths[column]! - width(cell)))
      .join('  ')
      .trimEnd();
  return `${[palette.faint(line(heading)), ...rows.map(line)].join('\n')}\n`;
}

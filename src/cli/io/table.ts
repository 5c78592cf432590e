import { stripVTControlCharacters } from 'node:util';
import type { Palette } from '../../base/palette.ts';
import { displayWidth } from '../../base/width.ts';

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

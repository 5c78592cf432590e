// Rows of text under headings, as CSV or as a table for people. Both hold only a bounded number of rows.

import type { Sink } from '../../base/bytes.ts';
import { type CsvCell, formatCsv, numberCell } from '../../base/csv.ts';
import type { Palette } from '../../base/palette.ts';
import { printable } from '../../base/text.ts';
import { displayWidth } from '../../base/unicode.ts';
import type { CellText } from './cells.ts';

export type GridRow = readonly (CellText | undefined)[];

export interface Grid {
  add(row: GridRow): void;
  /** Whether all that was added has been written, the headings too. */
  isFlushed(): boolean;
  /** Writes the rows that are held, and the headings if they are still due. */
  flush(): void;
}

const MAX_HELD_ROWS = 1000;
const MAX_HELD_CHARACTERS = 2 ** 20;
/** A table cuts a longer cell short. */
const MAX_CELL_CHARACTERS = 60;

export function createGrid(format: 'table' | 'csv', headings: readonly string[], palette: Palette, sink: Sink): Grid {
  const layOut = format === 'csv' ? asCsv : tableLayout(headings.length, palette);
  let held: GridRow[] = [headings.map((text) => ({ text, isNumber: false }))];
  let heldCharacters = 0;
  const flush = () => {
    const rows = held;
    held = [];
    heldCharacters = 0;
    if (rows.length > 0) sink.write(layOut(rows));
  };
  return {
    add(row) {
      for (const cell of row) heldCharacters += cell?.text.length ?? 0;
      if (held.push(row) >= MAX_HELD_ROWS || heldCharacters > MAX_HELD_CHARACTERS) flush();
    },
    isFlushed: () => held.length === 0,
    flush,
  };
}

function asCsv(rows: readonly GridRow[]): string {
  const csvCell = (cell: CellText | undefined): CsvCell => (cell?.isNumber ? numberCell(cell.text) : cell?.text);
  return formatCsv(rows.map((row) => row.map(csvCell)));
}

/** Each column is as wide as its widest cell so far, so it may widen part of the way down a long table. */
function tableLayout(columnCount: number, palette: Palette): (rows: readonly GridRow[]) => string {
  const widths = new Array<number>(columnCount).fill(0);
  let isFirst = true;
  return (rows) => {
    const texts = rows.map((row, index) => row.map((cell) => shown(cell, isFirst && index === 0)));
    for (const row of texts) {
      for (let column = 0; column < columnCount; column++)
        widths[column] = Math.max(widths[column]!, displayWidth(row[column]!));
    }
    const lines = texts.map((row) =>
      row
        .map((text, column) => text + ' '.repeat(widths[column]! - displayWidth(text)))
        .join('  ')
        .trimEnd(),
    );
    if (isFirst) lines[0] = palette.faint(lines[0]!);
    isFirst = false;
    return `${lines.join('\n')}\n`;
  };
}

function shown(cell: CellText | undefined, isHeading: boolean): string {
  if (!cell || cell.isNumber) return cell?.text ?? '';
  const { text } = cell;
  const isWhole = isHeading || text.length <= MAX_CELL_CHARACTERS;
  return printable(isWhole ? text : `${text.slice(0, MAX_CELL_CHARACTERS - 3).replace(/[\ud800-\udbff]$/, '')}...`);
}

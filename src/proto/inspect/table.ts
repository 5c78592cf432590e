import { bufferView } from '../../base/bytes.ts';
import { type Cursor, Wire } from '../../base/cursor.ts';
import { type Out, spell } from '../../base/out.ts';
import type { Paint, Palette } from '../../base/palette.ts';
import { plural, printable, printableJson } from '../../base/text.ts';
import { displayWidth } from '../../base/unicode.ts';
import { type Field, Kind } from '../../schema/message-type.ts';
import { paintFor, spellScalar } from '../print/scalars.ts';
import { writeEscaped } from '../print/strings.ts';
import { readingsOf } from './readings.ts';
import type { FieldBytes, RunListener } from './runs.ts';

const BYTES_PER_ROW = 8;
const HEX_WIDTH = 3 * BYTES_PER_ROW - 1;
/** A longer run shows its first rows and a count of the rest. */
const MAX_ROWS = 8;
const CUT_ROWS = 3;
const COLUMNS = 80;
/** The size of a value is left out, where it would leave room for fewer characters of the value than this. */
const LEAST_PREVIEW = 6;

const HEX = Array.from({ length: 256 }, (_, byte) => byte.toString(16).padStart(2, '0'));

/** Lays runs out as rows of offset, bytes and meaning. Tags, lengths and values each have their own colour. */
export class RunTable implements RunListener {
  private readonly offsetWidth: number;

  constructor(
    private readonly out: Out,
    private readonly bytes: Uint8Array,
    private readonly palette: Palette,
    private readonly isTyped: boolean,
  ) {
    this.offsetWidth = Math.max('offset'.length, String(bytes.length).length);
    out.text(`${palette.faint(`${'offset'.padStart(this.offsetWidth)}  ${'bytes'.padEnd(HEX_WIDTH)}  field`)}\n`);
  }

  run(run: FieldBytes): void {
    const { palette } = this;
    const { field, shape, tagEnd, valueStart } = run;
    const paint = paintFor(palette, field?.kind ?? (run.wire === Wire.Length ? Kind.Bytes : Kind.Int64));
    const index = run.index === undefined ? '' : `[${run.index}]`;
    const name = field
      ? palette.name(printable(field.name) + index)
      : (this.isTyped ? palette.warning : palette.name)(String(run.number));
    const nameWidth = (field ? field.name + index : String(run.number)).length;
    const room = COLUMNS - (this.offsetWidth + HEX_WIDTH + 4) - 2 * run.depth - nameWidth - ': '.length;
    const meaning = shape === 'message' ? ` ${this.sizeNote(run, room)}` : `: ${this.valueText(run, paint, room)}`;
    this.rows(
      run.offset,
      shape === 'message' ? valueStart : run.end,
      (at) => (at < tagEnd ? palette.name : at < valueStart ? palette.faint : paint),
      `${'  '.repeat(run.depth)}${name}${meaning}`.trimEnd(),
    );
  }

  close(run: FieldBytes, endTag: number | undefined): void {
    const { palette } = this;
    if (endTag === undefined) return;
    this.rows(endTag, run.end, () => palette.name, `${'  '.repeat(run.depth)}${palette.faint('# end of group')}`);
  }

  /** Shows the bytes from `start` on, which could not be read. */
  damaged(start: number): void {
    const { bad } = this.palette;
    this.rows(start, this.bytes.length, () => bad, bad(start < this.bytes.length ? 'cannot be read' : 'ends too soon'));
  }

  private rows(start: number, end: number, paintAt: (offset: number) => Paint, meaning: string): void {
    const { out, palette, bytes } = this;
    const shownEnd = end - start > MAX_ROWS * BYTES_PER_ROW ? start + CUT_ROWS * BYTES_PER_ROW : end;
    let row = start;
    do {
      const rowEnd = Math.min(shownEnd, row + BYTES_PER_ROW);
      let hex = '';
      for (let at = row; at < rowEnd; at++) hex += ` ${paintAt(at)(HEX[bytes[at]!]!)}`;
      const rest = row === start ? `${' '.repeat(HEX_WIDTH + 3 - 3 * (rowEnd - row))}${meaning}` : '';
      out.text(`${palette.faint(String(row).padStart(this.offsetWidth))} ${hex}${rest}\n`);
      row = rowEnd;
    } while (row < shownEnd);
    if (shownEnd < end) {
      out.text(
        `${palette.faint(`${String(row).padStart(this.offsetWidth)}  ... ${plural(end - row, 'more byte')}`)}\n`,
      );
    }
  }

  private sizeNote({ wire, value }: FieldBytes, room: number): string {
    if (wire === Wire.StartGroup) return this.palette.faint(' # group');
    const size = plural(value.low, 'byte');
    const note = [`# message, ${size}`, `# ${size}`].find(({ length }) => length <= room);
    return note ? this.palette.faint(` ${note}`) : '';
  }

  /** A value in at most `room` columns, unless it is a single number. */
  private valueText({ field, shape, wire, value }: FieldBytes, paint: Paint, room: number): string {
    const { faint } = this.palette;
    if (shape === 'packed') return this.packedText(field!, value, paint, room);
    if (shape === 'number') {
      if (field) return paint(spellScalar(field, value));
      const [type, text] = Object.entries(readingsOf(wire, value))[0]!;
      const note = `  # ${wire === Wire.Varint ? 'varint' : type}`;
      return paint(text) + (text.length + note.length <= room ? faint(note) : '');
    }
    const { bytes, start, end } = value;
    // No more bytes than this could fit.
    const shownEnd = Math.min(end, start + 4 * COLUMNS);
    const letters =
      shape === 'text'
        ? [...bufferView(bytes, start, shownEnd).toString()].map((letter) => printableJson(letter).slice(1, -1))
        : (spell((out) => writeEscaped(out, value, start, shownEnd))
            .slice(1, -1)
            .match(/\\\d{3}|\\?./g) ?? []);
    if (shownEnd === end && fitting(letters, room - '""'.length).length === letters.length)
      return paint(`"${letters.join('')}"`);
    const size = `  # ${plural(end - start, 'byte')}`;
    const left = room - '""...'.length;
    const note = left - size.length >= LEAST_PREVIEW ? size : '';
    return `${paint(`"${fitting(letters, left - note.length).join('')}"`)}...${faint(note)}`;
  }

  private packedText(field: Field, value: Cursor, paint: Paint, room: number): string {
    const items: string[] = [];
    const { start, end } = value;
    let count = 0;
    for (value.pos = start; value.pos < end; ) {
      value.read(field.wire);
      if (count++ < COLUMNS) items.push(spellScalar(field, value));
    }
    if (`[${items.join(', ')}]`.length <= room || count === 1)
      return `[${items.map((item) => paint(item)).join(', ')}]`;
    const note = `# ${plural(count, 'value')}`;
    const shown = fitting(items, room - `[...]  ${note}`.length, ', '.length);
    return `[${[...shown.map((item) => paint(item)), '...'].join(', ')}]  ${this.palette.faint(note)}`;
  }
}

/** The opening pieces that take at most `room` columns, with `gap` after each. */
function fitting(pieces: readonly string[], room: number, gap = 0): readonly string[] {
  let left = room;
  const over = pieces.findIndex((piece) => {
    left -= displayWidth(piece) + gap;
    return left < 0;
  });
  return over < 0 ? pieces : pieces.slice(0, over);
}

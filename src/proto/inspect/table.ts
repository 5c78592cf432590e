import { bufferView } from '../../base/bytes.ts';
import { type Cursor, Wire } from '../../base/cursor.ts';
import { type Out, spell } from '../../base/out.ts';
import type { Paint, Palette } from '../../base/palette.ts';
import { plural, printable } from '../../base/text.ts';
import { type Field, Kind } from '../../schema/message-type.ts';
import { paintFor, spellScalar } from '../print/scalars.ts';
import { writeEscaped } from '../print/strings.ts';
import { readingsOf } from './readings.ts';
import type { Run, RunListener } from './runs.ts';

const BYTES_PER_ROW = 8;
const HEX_WIDTH = 3 * BYTES_PER_ROW - 1;
/** A longer run shows its first rows and a count of the rest. */
const MAX_ROWS = 8;
const CUT_ROWS = 3;
const PREVIEW_BYTES = 64;
const PREVIEW_ITEMS = 6;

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

  run(run: Run): void {
    const { palette } = this;
    const { field, shape, tagEnd, valueStart } = run;
    const paint = paintFor(palette, field?.kind ?? (run.wire === Wire.Length ? Kind.Bytes : Kind.Int64));
    const index = run.index === undefined ? '' : `[${run.index}]`;
    const name = field
      ? palette.name(printable(field.name) + index)
      : (this.isTyped ? palette.warning : palette.name)(String(run.number));
    const meaning = shape === 'message' ? ` ${this.sizeNote(run)}` : `: ${this.valueText(run, paint)}`;
    this.rows(
      run.offset,
      shape === 'message' ? valueStart : run.end,
      (at) => (at < tagEnd ? palette.name : at < valueStart ? palette.faint : paint),
      `${'  '.repeat(run.depth)}${name}${meaning}`.trimEnd(),
    );
  }

  close(run: Run, endTag: number | undefined): void {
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

  private sizeNote({ wire, value }: Run): string {
    return this.palette.faint(wire === Wire.StartGroup ? ' # group' : ` # message, ${plural(value.low, 'byte')}`);
  }

  private valueText({ field, shape, wire, value }: Run, paint: Paint): string {
    const { faint } = this.palette;
    if (shape === 'packed') return this.packedText(field!, value, paint);
    if (shape === 'number') {
      if (field) return paint(spellScalar(field, value));
      const [type, text] = Object.entries(readingsOf(wire, value))[0]!;
      return `${paint(text)}  ${faint(`# ${wire === Wire.Varint ? 'varint' : type}`)}`;
    }
    const { bytes, start, end } = value;
    const shownEnd = Math.min(end, start + (shape === 'text' ? PREVIEW_BYTES : BYTES_PER_ROW));
    const shown =
      shape === 'text'
        ? printable(
            JSON.stringify(
              bufferView(bytes, start, shownEnd)
                .toString()
                .replace(/\ufffd$/, shownEnd < end ? '' : '$&'),
            ),
          )
        : spell((out) => writeEscaped(out, value, start, shownEnd));
    return shownEnd < end ? `${paint(shown)}...  ${faint(`# ${plural(end - start, 'byte')}`)}` : paint(shown);
  }

  private packedText(field: Field, value: Cursor, paint: Paint): string {
    const shown: string[] = [];
    const { start, end } = value;
    let count = 0;
    for (value.pos = start; value.pos < end; ) {
      value.read(field.wire);
      if (count++ < PREVIEW_ITEMS) shown.push(paint(spellScalar(field, value)));
    }
    if (count <= PREVIEW_ITEMS) return `[${shown.join(', ')}]`;
    return `[${shown.join(', ')}, ...]  ${this.palette.faint(`# ${plural(count, 'value')}`)}`;
  }
}

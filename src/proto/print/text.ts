import { type Cursor, Wire } from '../../base/cursor.ts';
import { type Out, PackedText } from '../../base/out.ts';
import type { Palette } from '../../base/palette.ts';
import { type Field, Kind } from '../../schema/message-type.ts';
import type { Body, Visitor } from '../binary/walker.ts';
import { writeBits, writeInteger } from './integers.ts';
import { Level } from './level.ts';
import { codesOf, paintFor, writeScalar } from './scalars.ts';
import { writeEscaped } from './strings.ts';
import { exactBytesMark, isPlainMessage } from './unknown.ts';

export const NEWLINE = 0x0a;

/** How many levels down protoc goes on guessing that unknown bytes are a message. */
const GUESS_LEVELS = 10;

/** Text format, as `protoc --decode` lays it out. */
export class TextPrinter implements Visitor {
  protected level: Level;
  protected readonly commentStart: PackedText;
  protected readonly commentEnd: PackedText;
  /** What ends the colour of a value, by kind. */
  private readonly colorEnds: readonly string[] | undefined;

  constructor(
    protected readonly out: Out,
    protected readonly palette: Palette,
    protected readonly discardUnknown: boolean,
  ) {
    this.level = new Level(palette);
    const [before, after] = codesOf(palette.faint);
    this.commentStart = new PackedText(`  ${before}# `);
    this.commentEnd = new PackedText(after);
    this.colorEnds = palette.enabled
      ? Array.from({ length: Kind.Message }, (_, kind) => codesOf(paintFor(palette, kind))[1])
      : undefined;
  }

  enter(field: Field, _body: Body): boolean {
    if (field.number === 0) return true;
    this.out.put(this.level.label(field));
    this.level = this.level.inner();
    return true;
  }

  leave(field: Field): void {
    if (field.number !== 0) this.close();
  }

  scalar(field: Field, value: Cursor): void {
    this.out.put(this.level.label(field));
    writeScalar(this.out, field, value);
    this.endColor(field.kind);
    this.out.byte(NEWLINE);
  }

  absent(_field: Field): void {}

  unknown(tag: number, value: Cursor, at: number): void {
    if (!this.discardUnknown) this.unknownField(tag, value, at, GUESS_LEVELS);
  }

  protected endColor(kind: Kind): void {
    if (this.colorEnds !== undefined) this.out.text(this.colorEnds[kind]!);
  }

  /** Writes the value of an unknown field that is no message. */
  protected unknownBytes(source: Cursor, start: number, end: number): void {
    writeEscaped(this.out, source, start, end);
  }

  protected trailingComment(text: string): void {
    const { out } = this;
    out.put(this.commentStart);
    out.text(text);
    out.put(this.commentEnd);
  }

  /**
   * Prints as protoc does, but for what would not encode back to the same bytes: `encode` reads the comments written
   * here. `at` is where the field starts, or -1 if it is known to be written in the usual way.
   */
  private unknownField(tag: number, value: Cursor, at: number, levels: number): void {
    const { out } = this;
    const { start, end } = value;
    const wire = tag & 7;
    const mark = at < 0 ? undefined : exactBytesMark(value, wire, at, value.pos);
    const isGroup = wire === Wire.StartGroup;
    const isMessage = wire === Wire.Length && levels > 0 && mark === undefined && isPlainMessage(value, start, end);
    out.put(this.level.unknownLabel(tag >>> 3, isGroup || isMessage));
    if (!isGroup && !isMessage) {
      if (wire === Wire.Length) this.unknownBytes(value, start, end);
      else if (wire === Wire.Varint) writeInteger(out, Kind.Uint64, value);
      else writeBits(out, wire, value);
      if (mark !== undefined) this.trailingComment(mark);
      out.byte(NEWLINE);
      return;
    }
    if (isGroup) this.trailingComment(mark === undefined ? 'group' : `group ${mark}`);
    out.byte(NEWLINE);
    this.level = this.level.inner();
    for (let pos = start; pos < end; ) {
      const innerAt = isGroup ? pos : -1;
      value.pos = pos;
      const innerTag = value.varint();
      value.read(innerTag & 7);
      pos = value.pos;
      this.unknownField(innerTag, value, innerAt, levels - 1);
    }
    this.close();
  }

  private close(): void {
    this.level = this.level.outer!;
    this.out.put(this.level.closing);
  }
}

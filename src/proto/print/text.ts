import { type Cursor, Wire } from '../../base/cursor.ts';
import { type Out, PackedText } from '../../base/out.ts';
import type { Palette } from '../../base/palette.ts';
import { type Field, Kind } from '../../schema/message-type.ts';
import type { Body, Visitor } from '../binary/walker.ts';
import { writeBits, writeUnsigned } from './integers.ts';
import { Level } from './level.ts';
import { codesOf, paintFor, writeScalar } from './scalars.ts';
import { writeEscaped } from './strings.ts';
import { exactBytesMark, isPlainMessage } from './unknown.ts';

export const NEWLINE = 0x0a;

/** How many levels down protoc goes on guessing that unknown bytes are a message. */
const GUESS_LEVELS = 10;

/** How many bytes of a long packed list are printed in one call. */
const LIST_STRETCH = 1024;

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
    this.scalarLine(this.level.label(field), field, value);
  }

  restOfList(field: Field, value: Cursor): void {
    const { start, end } = value;
    // V8 compiles a loop that it has to enter half-way to slower code than one in a function that is called often.
    for (value.pos = start; value.pos < end; ) this.packedLines(field, value, Math.min(end, value.pos + LIST_STRETCH));
  }

  absent(_field: Field): void {}

  unknown(tag: number, value: Cursor, at: number): void {
    if (!this.discardUnknown) this.unknownField(tag, value, at, GUESS_LEVELS);
  }

  protected endColor(kind: Kind): void {
    if (this.colorEnds !== undefined) this.out.text(this.colorEnds[kind]!);
  }

  private trailingComment(text: string): void {
    const { out } = this;
    out.put(this.commentStart);
    out.text(text);
    out.put(this.commentEnd);
  }

  private scalarLine(label: PackedText, field: Field, value: Cursor): void {
    const { out } = this;
    out.put(label);
    writeScalar(out, field, value);
    this.endColor(field.kind);
    out.byte(NEWLINE);
  }

  private packedLines(field: Field, value: Cursor, end: number): void {
    const label = this.level.label(field);
    while (value.pos < end) {
      value.read(field.wire);
      this.scalarLine(label, field, value);
    }
  }

  /**
   * Prints as protoc does, but for what would not encode back to the same bytes: `encode` reads the comments written
   * here. `at` is where the field starts, or -1 if it is known to be written in the usual way.
   */
  private unknownField(tag: number, value: Cursor, at: number, levels: number): void {
    const mark = at < 0 ? undefined : exactBytesMark(value, tag & 7, at, value.pos);
    if ((tag & 7) === Wire.StartGroup) this.unknownGroup(tag, value, mark, levels);
    else if (mark === undefined) this.plainField(tag, value, levels);
    else {
      this.unknownValue(tag, value);
      this.trailingComment(mark);
      this.out.byte(NEWLINE);
    }
  }

  private unknownGroup(tag: number, value: Cursor, mark: string | undefined, levels: number): void {
    const { start, end } = value;
    this.openUnknown(tag);
    this.out.pos--;
    this.trailingComment(mark === undefined ? 'group' : `group ${mark}`);
    this.out.byte(NEWLINE);
    for (let pos = start; pos < end; ) {
      const at = pos;
      const innerTag = value.fieldAt(at);
      pos = value.pos;
      this.unknownField(innerTag, value, at, levels - 1);
    }
    this.close();
  }

  /** An unknown field that is written in the usual way, and is no group. */
  private plainField(tag: number, value: Cursor, levels: number): void {
    const { start, end } = value;
    if ((tag & 7) === Wire.Length && levels > 0 && isPlainMessage(value, start, end)) {
      this.plainMessage(tag, value, start, end, levels - 1);
    } else {
      this.unknownValue(tag, value);
      this.out.byte(NEWLINE);
    }
  }

  private plainMessage(tag: number, value: Cursor, start: number, end: number, levels: number): void {
    this.openUnknown(tag);
    for (let pos = start; pos < end; ) {
      const innerTag = value.fieldAt(pos);
      pos = value.pos;
      this.plainField(innerTag, value, levels);
    }
    this.close();
  }

  private openUnknown(tag: number): void {
    this.out.put(this.level.unknownLabel(tag >>> 3, true));
    this.level = this.level.inner();
  }

  private unknownValue(tag: number, value: Cursor): void {
    const { out } = this;
    const wire = tag & 7;
    out.put(this.level.unknownLabel(tag >>> 3, false));
    if (wire === Wire.Length) writeEscaped(out, value, value.start, value.end);
    else if (wire === Wire.Varint) writeUnsigned(out, value.high, value.low);
    else writeBits(out, wire, value);
  }

  private close(): void {
    this.level = this.level.outer!;
    this.out.put(this.level.closing);
  }
}

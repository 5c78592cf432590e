import { type Cursor, Wire } from '../../base/cursor.ts';
import { writeWhole } from '../../base/digits.ts';
import { type Out, Piece } from '../../base/out.ts';
import type { Palette } from '../../base/palette.ts';
import { type Field, Kind, UNTYPED } from '../../schema/message-type.ts';
import { Validation } from '../binary/validation.ts';
import type { Body, Visitor } from '../binary/walker.ts';
import { writeHexWord, writeInteger } from './integers.ts';
import { Level } from './level.ts';
import { codesOf, paintFor, writeScalar } from './scalars.ts';
import { writeEscaped } from './strings.ts';

export const NEWLINE = 0x0a;

/** How many levels down protoc goes on guessing that unknown bytes are a message. */
const GUESS_LEVELS = 10;

const OPENING = new Piece(' {');
const COLON = new Piece(': ');
const HEX_PREFIX = new Piece('0x');

/** Text format, byte for byte as `protoc --decode` lays it out. */
export class TextPrinter implements Visitor {
  protected level: Level;
  /** What ends the colour of a value, by kind. */
  private readonly colorEnds: readonly string[] | undefined;

  constructor(
    protected readonly out: Out,
    protected readonly palette: Palette,
    protected readonly discardUnknown: boolean,
  ) {
    this.level = new Level(palette);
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

  unknown(tag: number, value: Cursor): void {
    if (!this.discardUnknown) this.unknownField(tag, value, GUESS_LEVELS);
  }

  protected endColor(kind: Kind): void {
    if (this.colorEnds !== undefined) this.out.text(this.colorEnds[kind]!);
  }

  /** Writes the value of an unknown field that is no message. */
  protected unknownBytes(value: Cursor): void {
    writeEscaped(this.out, value, value.start, value.end);
  }

  /** Follows the opening brace of an unknown group, which protoc prints just like a message. */
  protected unknownGroup(): void {}

  private unknownField(tag: number, value: Cursor, levels: number): void {
    const { out } = this;
    const wire = tag & 7;
    out.put(this.level.margin);
    const start = out.pos;
    writeWhole(out, tag >>> 3);
    out.paint(start, this.palette.warning);
    const inside = wire === Wire.StartGroup ? value : wire === Wire.Length ? guessMessage(value, levels) : undefined;
    if (inside) {
      out.put(OPENING);
      if (wire === Wire.StartGroup) this.unknownGroup();
      out.byte(NEWLINE);
      this.level = this.level.inner();
      const { end } = inside;
      for (let pos = inside.start; pos < end; ) {
        inside.pos = pos;
        const innerTag = inside.varint();
        inside.read(innerTag & 7);
        pos = inside.pos;
        this.unknownField(innerTag, inside, levels - 1);
      }
      this.close();
      return;
    }
    out.put(COLON);
    if (wire === Wire.Length) this.unknownBytes(value);
    else if (wire === Wire.Varint) writeInteger(out, Kind.Uint64, value);
    else {
      out.put(HEX_PREFIX);
      if (wire === Wire.Fixed64) writeHexWord(out, value.high);
      writeHexWord(out, value.low);
    }
    out.byte(NEWLINE);
  }

  private close(): void {
    this.level = this.level.outer!;
    this.out.put(this.level.closing);
  }
}

/** A cursor around the bytes just read, if they are well-formed as a message. */
function guessMessage(value: Cursor, levels: number): Cursor | undefined {
  const { bytes, start, end } = value;
  if (start === end || levels <= 0) return undefined;
  const { damage, cursor } = new Validation(UNTYPED, bytes, { levels, longHeaders: true, only: value });
  cursor.start = start;
  cursor.end = end;
  return damage ? undefined : cursor;
}

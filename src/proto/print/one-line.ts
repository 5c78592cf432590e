import { NOWHERE, Out, type PackedText } from '../../base/out.ts';
import type { Palette } from '../../base/palette.ts';
import type { Field } from '../../schema/message-type.ts';
import { Level } from './level.ts';

const MAX_COLUMNS = 100;
/** The most that a line and the value that overfills it can take. The buffer must not be flushed in between. */
const ROOM_BYTES = 24 * 1024;

// biome-ignore lint/suspicious/noControlCharactersInRegex: a colour code opens with ESC.
const COLOR_CODE = /\x1b\[[\d;]*m/g;
const NEWLINE = 0x0a;
const SPACE = 0x20;
const CLOSING_BRACE = 0x7d;

interface OpenMessage {
  /** The level that its fields would have on lines of their own. */
  level: Level;
  /** Where its own gaps start in `gaps`. */
  firstGap: number;
  /** Whether it stays on one line however long that is. */
  isFixed: boolean;
}

/**
 * Writes nested messages on one line, as `dim { size: 2 }`. If the line grows too long, or a comment has to go into it,
 * what was written is broken into lines again, from the outermost message inwards.
 */
export class OneLine {
  /** How many messages are open on the line. */
  depth = 0;
  /** A comment on the last value, which waits for the end of its line. Only closing braces may come before that. */
  readonly note = new Out(NOWHERE);
  private readonly open: OpenMessage[] = [];
  /** Where the space before each field of the open messages lies in the buffer. */
  private readonly gaps: number[] = [];
  private gapCount = 0;
  private lineStart = 0;
  private readonly unindented: Level;

  constructor(
    private readonly out: Out,
    private readonly palette: Palette,
    /** What goes before and after a comment at the end of a line. */
    private readonly commentStart: PackedText,
    private readonly commentEnd: PackedText,
  ) {
    this.unindented = new Level(palette);
  }

  /** Writes `name {`. `level` is that of the field. */
  enter(field: Field, level: Level, isFixed: boolean): void {
    const { out } = this;
    if (!this.continues(field)) {
      out.reserve(ROOM_BYTES);
      this.lineStart = out.pos;
      out.put(level.label(field));
    }
    // The label of a message ends its line.
    out.pos--;
    this.open[this.depth] ??= { level, firstGap: 0, isFixed };
    const message = this.open[this.depth++]!;
    message.level = level.inner();
    message.firstGap = this.gapCount;
    message.isFixed = isFixed;
  }

  /** Writes the label of `field` on the line, if one is open and has room, and returns whether it did. */
  continues(field: Field): boolean {
    if (this.depth === 0) return false;
    if (this.note.pos === 0) this.breakIfLong(0);
    else this.breakAll();
    if (this.depth === 0) return false;
    const { out } = this;
    this.gaps[this.gapCount++] = out.pos;
    out.byte(SPACE);
    out.put(this.unindented.label(field));
    return true;
  }

  /** Writes the closing brace with no line end, if the innermost message is still on the line, and returns whether. */
  leave(): boolean {
    this.breakIfLong(' }'.length);
    if (this.depth === 0) return false;
    const { firstGap } = this.open[--this.depth]!;
    this.out.reserve(0);
    if (this.gapCount > firstGap) this.out.byte(SPACE);
    this.out.byte(CLOSING_BRACE);
    this.gapCount = firstGap;
    return true;
  }

  /** Ends the line after a field, unless a message is still open on it. */
  endField(): void {
    if (this.depth > 0) return;
    if (this.note.pos > 0) this.writeNote();
    this.out.byte(NEWLINE);
  }

  /** Gives each field of the open messages its own line. */
  breakAll(): void {
    if (this.depth === 0) return;
    while (this.depth > 0) this.breakOutermost();
    this.endField();
  }

  private writeNote(): void {
    const { out, note } = this;
    out.put(this.commentStart);
    out.reserve(note.pos);
    for (let at = 0; at < note.pos; at += 4) out.view.setInt32(out.pos + at, note.view.getInt32(at, true), true);
    out.pos += note.pos;
    note.pos = 0;
    out.put(this.commentEnd);
  }

  private breakIfLong(extra: number): void {
    while (this.depth > 0 && this.width() + extra > MAX_COLUMNS && !this.open[0]!.isFixed) {
      this.breakOutermost();
      this.endField();
    }
  }

  private width(): number {
    const { out, lineStart } = this;
    if (!this.palette.enabled) return out.pos - lineStart;
    return out.bytes.toString('utf8', lineStart, out.pos).replace(COLOR_CODE, '').length;
  }

  private breakOutermost(): void {
    const { out, gaps } = this;
    const outermost = this.open.shift()!;
    this.open.push(outermost);
    const own = --this.depth > 0 ? this.open[0]!.firstGap : this.gapCount;
    const { margin } = outermost.level;
    const start = own > 0 ? gaps[0]! : out.pos;
    const written = Buffer.from(out.bytes.subarray(start, out.pos));
    out.pos = start;
    for (let gap = 0; gap < own; gap++) {
      out.byte(NEWLINE);
      this.lineStart = out.pos;
      out.put(margin);
      out.pos += written.copy(
        out.bytes,
        out.pos,
        gaps[gap]! - start + 1,
        gap + 1 < own ? gaps[gap + 1]! - start : written.length,
      );
    }
    this.gapCount -= own;
    for (let gap = 0; gap < this.gapCount; gap++) gaps[gap] = gaps[gap + own]! + own * margin.length;
    for (let inner = 0; inner < this.depth; inner++) this.open[inner]!.firstGap -= own;
  }
}

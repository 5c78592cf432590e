import { Piece } from '../../base/out.ts';
import type { Palette } from '../../base/palette.ts';
import { printable } from '../../base/text.ts';
import type { Slot } from '../../schema/message-type.ts';
import { codesOf, paintFor } from './scalars.ts';

/** One depth of indentation in text format. It keeps the start of each field's line ready, margin and all. */
export class Level {
  readonly margin: Piece;
  readonly closing: Piece;
  private hash: Piece | undefined = undefined;
  private readonly labels: (Piece | undefined)[] = [];
  private indented: Level | undefined = undefined;
  private commented: Level | undefined = undefined;

  constructor(
    private readonly palette: Palette,
    private readonly marginText = '',
    readonly outer?: Level,
  ) {
    this.margin = new Piece(marginText);
    this.closing = new Piece(`${marginText}}\n`);
  }

  /** The margin and the `#` of a line of comment. */
  get commentMargin(): Piece {
    this.hash ??= new Piece(this.marginText + this.palette.faint('#'));
    return this.hash;
  }

  /** `name {` with its line end, or `name: ` and the start of the value's colour. */
  label(slot: Slot): Piece {
    return (slot.id < this.labels.length ? this.labels[slot.id] : undefined) ?? this.createLabel(slot);
  }

  inner(): Level {
    this.indented ??= new Level(this.palette, `${this.marginText}  `, this);
    return this.indented;
  }

  /** The level of a message shown inside a comment. */
  comment(): Level {
    this.commented ??= new Level(this.palette, `${this.marginText}${this.palette.faint('#')}   `, this);
    return this.commented;
  }

  private createLabel(slot: Slot): Piece {
    const rest = slot.child ? ' {\n' : `: ${codesOf(paintFor(this.palette, slot.kind))[0]}`;
    const label = new Piece(`${this.marginText}${this.palette.name(printable(slot.textName))}${rest}`);
    while (this.labels.length <= slot.id) this.labels.push(undefined);
    this.labels[slot.id] = label;
    return label;
  }
}

import { PackedText } from '../../base/out.ts';
import type { Palette } from '../../base/palette.ts';
import { printable } from '../../base/text.ts';
import type { Field } from '../../schema/message-type.ts';
import { codesOf, paintFor } from './scalars.ts';

/** The labels of unknown fields are kept for numbers below this. */
const KEPT_NUMBERS = 2048;

/** One depth of indentation in text format. It keeps the start of each field's line ready, margin and all. */
export class Level {
  readonly margin: PackedText;
  readonly closing: PackedText;
  private hash: PackedText | undefined = undefined;
  private readonly labels: (PackedText | undefined)[] = [];
  private readonly unknownLabels: (PackedText | undefined)[] = [];
  private indented: Level | undefined = undefined;
  private commented: Level | undefined = undefined;

  constructor(
    private readonly palette: Palette,
    private readonly marginText = '',
    readonly outer?: Level,
  ) {
    this.margin = new PackedText(marginText);
    this.closing = new PackedText(`${marginText}}\n`);
  }

  /** The margin and the `#` of a line of comment. */
  get commentMargin(): PackedText {
    this.hash ??= new PackedText(this.marginText + this.palette.faint('#'));
    return this.hash;
  }

  /** `name {` with its line end, or `name: ` and the start of the value's colour. */
  label(field: Field): PackedText {
    return (field.id < this.labels.length ? this.labels[field.id] : undefined) ?? this.createLabel(field);
  }

  /** `12 {` with its line end, or `12: `. */
  unknownLabel(number: number, opensBraces: boolean): PackedText {
    const { unknownLabels } = this;
    const slot = 2 * number + (opensBraces ? 1 : 0);
    return (slot < unknownLabels.length ? unknownLabels[slot] : undefined) ?? this.createUnknownLabel(slot);
  }

  inner(): Level {
    return this.indented ?? this.createInner();
  }

  /** The level of a message shown inside a comment. */
  comment(): Level {
    this.commented ??= new Level(this.palette, `${this.marginText}${this.palette.faint('#')}   `, this);
    return this.commented;
  }

  private createInner(): Level {
    this.indented = new Level(this.palette, `${this.marginText}  `, this);
    return this.indented;
  }

  private createUnknownLabel(slot: number): PackedText {
    const number = slot >>> 1;
    const label = new PackedText(
      `${this.marginText}${this.palette.warning(String(number))}${slot & 1 ? ' {\n' : ': '}`,
    );
    if (number < KEPT_NUMBERS) {
      while (this.unknownLabels.length <= slot) this.unknownLabels.push(undefined);
      this.unknownLabels[slot] = label;
    }
    return label;
  }

  private createLabel(field: Field): PackedText {
    const rest = field.child ? ' {\n' : `: ${codesOf(paintFor(this.palette, field.kind))[0]}`;
    const label = new PackedText(`${this.marginText}${this.palette.name(printable(field.textName))}${rest}`);
    while (this.labels.length <= field.id) this.labels.push(undefined);
    this.labels[field.id] = label;
    return label;
  }
}

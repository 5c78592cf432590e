import { type Cursor, countVarints, Wire } from '../../base/cursor.ts';
import { TfwireError } from '../../base/error.ts';
import { MAX_NESTING } from '../../base/limits.ts';
import { type Out, PackedText } from '../../base/out.ts';
import type { Palette } from '../../base/palette.ts';
import { formatCount, plural, printable } from '../../base/text.ts';
import { type Field, Kind, type MessageType, UNTYPED } from '../../schema/message-type.ts';
import { type TypeSource, typeNamed } from '../../schema/type-source.ts';
import { bytesAt, storedCount, type Tensor } from '../../tensor/core/tensor.ts';
import { writeSummary } from '../../tensor/display/summary.ts';
import { histogramTensor } from '../../tensor/formats/summary.ts';
import { describeDamage, whyUnknown } from '../binary/describe-damage.ts';
import { Validation } from '../binary/validation.ts';
import { type Body, LIST_HEAD, walk } from '../binary/walker.ts';
import { InnerTypes, likelyTypes } from './inner-types.ts';
import { digestNote, mixBytes, mixDigest } from './notes.ts';
import { OneLine } from './one-line.ts';
import { writeScalar } from './scalars.ts';
import { writeEscaped } from './strings.ts';
import { asBuckets, commentOnTensor, histogramLines, readForComment, type TensorReading } from './tensor-comment.ts';
import { NEWLINE, TextPrinter } from './text.ts';
import { Special, Treatments } from './treatments.ts';
import { STRING_FORMS } from './well-known.ts';

/** The longest bytes value, string, and list of numbers or bytes that are printed whole. */
const MAX_SHOWN_BYTES = 256;
const MAX_SHOWN_TEXT = 4096;
const MAX_SHOWN_ITEMS = LIST_HEAD;
/** How much of a longer one is printed. */
const PREVIEW_BYTES = 8;
const PREVIEW_TEXT = 256;
const PREVIEW_ITEMS = 4;
/** How many messages of one string tensor are shown. */
const MAX_OPENED_STRINGS = 16;
/** A shape up to this size stays on one line, however long that is. */
const MAX_SHAPE_BYTES = 128;

/** No parser of text format accepts this, so text with something left out cannot be encoded by mistake. */
const ELLIPSIS = '...';
const COMMA = new PackedText(', ');
const SPACE = 0x20;
const OPEN_LIST = 0x5b;
const CLOSE_LIST = 0x5d;
/** More than the first number of a list takes. */
const ITEM_BYTES = 1024;

const VARIANT_VAL_TAG = (15 << 3) | Wire.Length;
const SUMMARY_VALUE = 'tensorflow.Summary.Value';

interface PrettySettings {
  readonly palette: Palette;
  readonly defaults: boolean;
  readonly discardUnknown: boolean;
  readonly schema: TypeSource | undefined;
}

/** Text format with comments for a person, with short things on one line, and with long payloads of known fields left out. */
export class PrettyPrinter extends TextPrinter {
  private readonly innerTypes = new InnerTypes();
  private readonly treatments = new Treatments(this.innerTypes);
  private readonly line: OneLine;
  /** The messages being printed, outermost first. */
  private readonly open: MessageType[] = [];
  /** The list being printed: how many of its items have come, how many are shown, and where the first lies. */
  private list: Field | undefined = undefined;
  private items = 0;
  private shownItems = MAX_SHOWN_ITEMS;
  private listStart = 0;
  private listDigest = 0;
  /** Set from entering a whole heartbeat response until its first field shows whether it has a status. */
  private awaitsHealth = false;
  /** The depth of a large tensor or histogram that a comment has shown, and of the outermost open map entry. */
  private drawnDepth = -1;
  private entryDepth = -1;
  /** A tensor of one element, whose value goes after its closing brace. */
  private scalarTensor: Tensor | undefined = undefined;
  private scalarDepth = -1;

  constructor(
    out: Out,
    private readonly settings: PrettySettings,
  ) {
    super(out, settings.palette, settings.discardUnknown);
    this.line = new OneLine(out, settings.palette, this.commentStart, this.commentEnd);
  }

  override enter(field: Field, body: Body): boolean {
    this.settle(field);
    const { special, isShape, isCompact } = this.treatments.of(field);
    const isWhole = !body.isCut();
    if (special === Special.Tensor && isWhole) {
      this.enterTensor(field, body);
      return true;
    }
    const mayBeShort = isCompact || this.entryDepth >= 0 || this.line.depth > 0 || body.size === 0;
    this.openMessage(field, isWhole && mayBeShort, isShape && body.size <= MAX_SHAPE_BYTES);
    if (field.isMap && this.entryDepth < 0) this.entryDepth = this.open.length;
    if (special === Special.None || !isWhole) return true;
    if (special === Special.HeartbeatResponse) this.awaitsHealth = true;
    else if (special === Special.Histogram) this.histogram(histogramTensor(body.contents()));
    else this.wellKnown(field.child!, body);
    return true;
  }

  override leave(field: Field): void {
    this.settle(undefined);
    const depth = this.open.length;
    if (depth === this.drawnDepth) this.drawnDepth = -1;
    if (depth === this.entryDepth) this.entryDepth = -1;
    this.open.pop();
    this.treatments.of(field).onLeave?.();
    if (field.number === 0) return;
    const { out } = this;
    this.level = this.level.outer!;
    if (!this.line.leave()) {
      out.put(this.level.closing);
      out.pos--;
    }
    if (depth === this.scalarDepth) {
      this.scalarDepth = -1;
      out.put(this.commentStart);
      out.put(this.commentEnd);
      writeSummary(this.scalarTensor!, out, { palette: this.palette });
    }
    this.line.endField();
  }

  override scalar(field: Field, value: Cursor): void {
    if (field !== this.list) this.startField(field);
    const { kind } = field;
    if (++this.items > this.shownItems) {
      this.listDigest =
        kind < Kind.String
          ? mixDigest(this.listDigest, value.low, value.high)
          : mixBytes(this.listDigest, value, value.start, value.end);
      return;
    }
    const { note, innerType } = this.treatments.of(field);
    if (field === this.list && kind < Kind.String) {
      this.listItem(field, value);
      if (this.line.note.pos === 0) note?.(value, this.line.note);
      return;
    }
    const type = innerType?.(value);
    const isLong =
      kind >= Kind.String && value.end - value.start > (kind === Kind.Bytes ? MAX_SHOWN_BYTES : MAX_SHOWN_TEXT);
    this.label(field);
    if (isLong) this.line.note.text(this.shortened(kind, value, value.start, value.end));
    else {
      writeScalar(this.out, field, value);
      this.endColor(kind);
      if (type === undefined) note?.(value, this.line.note);
    }
    this.line.endField();
    if (type !== undefined) this.embeddedMessage(type, value.payload(), '');
  }

  override restOfList({ wire }: Field, value: Cursor): void {
    const { bytes, start, end } = value;
    this.items +=
      wire === Wire.Varint ? countVarints(bytes, start, end) : (end - start) / (wire === Wire.Fixed32 ? 4 : 8);
    this.listDigest = mixBytes(this.listDigest, value, start, end);
  }

  override absent(field: Field): void {
    if (!field.required) return;
    this.settle(field);
    this.comment(this.palette.warning(`the required field ${printable(field.name)} is missing`));
  }

  override unknown(tag: number, value: Cursor, at: number): void {
    if (this.discardUnknown) return;
    this.settle(undefined);
    const type = this.open.at(-1)!;
    this.line.breakAll();
    if (type !== UNTYPED) this.comment(this.palette.warning(`unknown: ${whyUnknown(type, tag)}`));
    super.unknown(tag, value, at);
  }

  private openMessage(field: Field, isOnOneLine: boolean, isFixed: boolean): void {
    this.open.push(field.child!);
    if (field.number === 0) return;
    if (isOnOneLine) this.line.enter(field, this.level, isFixed);
    else {
      this.line.breakAll();
      this.out.put(this.level.label(field));
    }
    this.level = this.level.inner();
  }

  private label(field: Field): void {
    if (!this.line.continues(field)) this.out.put(this.level.label(field));
  }

  /** Writes one line of comment. Whatever in `text` comes from data must have been made printable. */
  private comment(text: string): void {
    const { out } = this;
    this.line.breakAll();
    out.put(this.level.commentMargin);
    out.byte(SPACE);
    out.text(text);
    out.byte(NEWLINE);
  }

  private startField(field: Field): void {
    this.settle(field);
    this.items = 0;
    if (!field.repeated || field.kind === Kind.String) return;
    this.list = field;
    this.listDigest = 0;
    this.shownItems = this.open.length === this.drawnDepth ? PREVIEW_ITEMS : MAX_SHOWN_ITEMS;
  }

  /** A list of one number needs no brackets, so the opening one goes in when a second number comes. */
  private listItem(field: Field, value: Cursor): void {
    const { out } = this;
    if (this.items === 1) {
      this.label(field);
      out.reserve(ITEM_BYTES);
      this.listStart = out.pos;
    } else {
      if (this.items === 2) {
        out.bytes.copyWithin(this.listStart + 1, this.listStart, out.pos++);
        out.bytes[this.listStart] = OPEN_LIST;
      }
      out.put(COMMA);
    }
    writeScalar(out, field, value);
  }

  /** Writes what could not be written until `next` was known to come. */
  private settle(next: Field | undefined): void {
    if (this.awaitsHealth) {
      this.awaitsHealth = false;
      if (next?.number !== 1) this.comment(`${this.palette.faint('health_status:')} ${this.palette.good('OK')}`);
    }
    if (this.list !== undefined) this.endList(this.list);
  }

  private endList(list: Field): void {
    const { out } = this;
    const leftOut = this.items - this.shownItems;
    this.list = undefined;
    if (list.kind < Kind.String) {
      if (leftOut > 0) out.text(`, ${ELLIPSIS}`);
      if (this.items > 1) out.byte(CLOSE_LIST);
    } else if (leftOut > 0) {
      this.label(list);
      out.text(ELLIPSIS);
    } else return;
    this.endColor(list.kind);
    if (leftOut > 0) {
      const { note } = this.line;
      note.text(`${note.pos > 0 ? '; ' : ''}${formatCount(leftOut)} more left out, ${digestNote(this.listDigest)}`);
    }
    this.line.endField();
  }

  /** Writes the start of a long value, and returns the comment for it. */
  private shortened(kind: Kind, source: Cursor, start: number, end: number): string {
    writeEscaped(this.out, source, start, start + (kind === Kind.Bytes ? PREVIEW_BYTES : PREVIEW_TEXT));
    this.endColor(kind);
    this.out.text(ELLIPSIS);
    return `${plural(end - start, 'byte')} in all, ${digestNote(mixBytes(0, source, start, end))}`;
  }

  private enterTensor(field: Field, body: Body): void {
    const { size: byteCount } = body;
    // The tensors inside a variant get comments of their own, and decoding it would read them once for each level.
    const reading = byteCount === 0 || body.has(VARIANT_VAL_TAG) ? undefined : readForComment(body.contents());
    if (typeof reading !== 'object') {
      this.openMessage(field, byteCount === 0, false);
      if (reading) this.comment(this.palette.warning(reading));
      return;
    }
    const { tensor, size, isLegible } = reading;
    const holder = this.open.at(-1)?.name;
    if (tensor.shape.length === 0 && field.number !== 0 && !tensor.dtype.message) {
      // The value follows the closing brace, so that must end a line.
      if (!isLegible) this.line.breakAll();
      this.openMessage(field, true, false);
      this.scalarTensor = tensor;
      this.scalarDepth = isLegible ? -1 : this.open.length;
    } else {
      this.openMessage(field, false, false);
      if (holder !== SUMMARY_VALUE || !this.drawHistogram(asBuckets(tensor))) {
        commentOnTensor(this.out, reading, this.level, this.palette, this.indent());
      }
      if (size > MAX_SHOWN_ITEMS) this.drawnDepth = this.open.length;
    }
    if (tensor.dtype.kind === 'string') this.openStrings(field, reading, holder);
  }

  private openStrings(field: Field, { tensor, size }: TensorReading, holder: string | undefined): void {
    const type =
      field.fullName === 'tensorflow.eager.Operation.Input.tensor' ? this.innerTypes.operationInput : undefined;
    if (type !== undefined) {
      for (let index = 0; index < Math.min(MAX_OPENED_STRINGS, storedCount(tensor)); index++) {
        this.embeddedMessage(type, bytesAt(tensor, index), size > 1 ? `[${index}] ` : '');
      }
    } else if (size === 1) {
      for (const guess of likelyTypes(holder, tensor.data)) this.embeddedMessage(guess, tensor.data, 'perhaps a ');
    }
  }

  private histogram(buckets: Tensor): void {
    // Lists that will be cut short anyway need show little, once they are drawn.
    if (this.drawHistogram(buckets) && buckets.shape[0]! > MAX_SHOWN_ITEMS) this.drawnDepth = this.open.length;
  }

  private drawHistogram(buckets: Tensor | undefined): boolean {
    const lines = buckets && histogramLines(buckets, this.palette, this.indent());
    for (const text of lines ?? []) this.comment(text);
    return lines !== undefined;
  }

  private indent(): number {
    return 2 * (this.open.length - 1);
  }

  private wellKnown(type: MessageType, body: Body): void {
    try {
      this.comment(this.palette.faint(printable(STRING_FORMS.get(type.name)!(type, body.contents()))));
    } catch (error) {
      if (!(error instanceof TfwireError)) throw error;
      this.comment(this.palette.warning(printable(error.message)));
    }
  }

  /** Shows the message serialized in `bytes` inside a comment. */
  private embeddedMessage(typeName: string, bytes: Uint8Array, label: string): void {
    const { palette, settings } = this;
    const type = typeNamed(typeName, settings.schema);
    const levels = MAX_NESTING - this.open.length;
    if (!type || levels < 0) {
      const why = type
        ? `it lies deeper than the limit of ${MAX_NESTING}`
        : 'its type is unknown; add it with --schema';
      this.comment(palette.faint(`not opened: ${why}`));
      return;
    }
    const validation = new Validation(type, bytes, { levels });
    const name = type.shortName;
    if (validation.damage) {
      const { offset, reason } = describeDamage(validation);
      this.comment(palette.warning(`${label}not a ${name}: at its byte ${offset}, ${printable(reason)}`));
      return;
    }
    const { list, items, shownItems, level, entryDepth, listDigest } = this;
    this.list = undefined;
    this.entryDepth = -1;
    this.comment(`${label}${palette.strong(name)} {`);
    this.level = level.comment();
    walk(validation, this, settings.defaults);
    Object.assign(this, { list, items, shownItems, level, entryDepth, listDigest });
    this.comment('}');
  }
}

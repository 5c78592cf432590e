import { type Cursor, Wire } from '../../base/cursor.ts';
import { TfwireError } from '../../base/error.ts';
import { MAX_NESTING } from '../../base/limits.ts';
import { type Out, Piece } from '../../base/out.ts';
import type { Palette } from '../../base/palette.ts';
import { formatCount, plural, printable } from '../../base/text.ts';
import { type Field, Kind, type MessageType } from '../../schema/message-type.ts';
import { type TypeSource, typeNamed } from '../../schema/type-source.ts';
import { bytesAt, elementCount, storedCount } from '../../tensor/core/tensor.ts';
import { describeDamage, whyUnknown } from '../binary/describe-damage.ts';
import { Validation } from '../binary/validation.ts';
import { type Body, walk } from '../binary/walker.ts';
import { EmbeddedTypes, likelyTypes, type Said } from './embedded.ts';
import { type Note, noteFor } from './notes.ts';
import { codesOf, writeScalar } from './scalars.ts';
import { writeEscaped } from './strings.ts';
import { commentOnTensor } from './tensor-comment.ts';
import { NEWLINE, TextPrinter } from './text.ts';
import { STRING_FORMS } from './well-known.ts';

/** The longest bytes value, string and list of numbers or bytes that are printed whole. */
const MAX_SHOWN_BYTES = 256;
const MAX_SHOWN_TEXT = 4096;
const MAX_SHOWN_ITEMS = 100;
/** How much of a longer one is printed. */
const PREVIEW_BYTES = 8;
const PREVIEW_TEXT = 256;
const PREVIEW_ITEMS = 4;
/** How many messages of one string tensor are shown. */
const MAX_OPENED_STRINGS = 16;

/** No parser of text format accepts this, so text with something left out cannot be encoded by mistake. */
const ELLIPSIS = '...';
const SPACE = 0x20;

const TENSOR = 'tensorflow.TensorProto';
const VARIANT_VAL_TAG = (15 << 3) | Wire.Length;
const HEARTBEAT_RESPONSE = 'tensorflow.WorkerHeartbeatResponse';

/** What there is to say about one field, worked out when it is first seen. */
interface Extras {
  readonly note: Note | undefined;
  readonly embeddedType: ((value: Cursor) => string | undefined) | undefined;
  readonly isTensor: boolean;
  readonly isHeartbeatResponse: boolean;
  readonly isOperationInput: boolean;
  readonly endsWithIt: Said | undefined;
}

interface PrettySettings {
  readonly palette: Palette;
  readonly defaults: boolean;
  readonly discardUnknown: boolean;
  readonly schema: TypeSource | undefined;
}

/** Text format with comments for a person, and with long payloads left out. */
export class PrettyPrinter extends TextPrinter {
  private readonly extras: (Extras | undefined)[] = [];
  private readonly embedded = new EmbeddedTypes();
  private readonly commentStart: Piece;
  private readonly commentEnd: Piece;
  /** The messages being printed, outermost first. */
  private readonly open: MessageType[] = [];
  /** The list being printed, how many of its items have come, and how many are shown. */
  private list: Field | undefined = undefined;
  private items = 0;
  private shownItems = MAX_SHOWN_ITEMS;
  /** Set from entering a whole heartbeat response until its first field shows whether it has a status. */
  private awaitsHealth = false;
  /** The depth of a large tensor whose values a comment has shown. */
  private largeTensorDepth = -1;

  constructor(
    out: Out,
    private readonly settings: PrettySettings,
  ) {
    super(out, settings.palette, settings.discardUnknown);
    const [before, after] = codesOf(settings.palette.faint);
    this.commentStart = new Piece(`  ${before}# `);
    this.commentEnd = new Piece(after);
  }

  override enter(field: Field, body: Body): boolean {
    this.settle(field);
    super.enter(field, body);
    const type = field.child!;
    this.open.push(type);
    const { isTensor, isHeartbeatResponse } = this.extrasOf(field);
    if (isTensor && !body.isCut()) this.tensor(field, body);
    else if (isHeartbeatResponse) this.awaitsHealth = !body.isCut();
    else if (type.isWellKnown && !body.isCut()) this.wellKnown(type, body);
    return true;
  }

  override leave(field: Field): void {
    this.settle(undefined);
    if (this.open.length === this.largeTensorDepth) this.largeTensorDepth = -1;
    this.open.pop();
    this.extrasOf(field).endsWithIt?.take();
    super.leave(field);
  }

  override scalar(field: Field, value: Cursor): void {
    if (field !== this.list) this.startField(field);
    if (++this.items > this.shownItems) return;
    const { out } = this;
    const { note, embeddedType } = this.extrasOf(field);
    const type = embeddedType?.(value);
    out.put(this.level.label(field));
    if (
      field.kind >= Kind.String &&
      value.end - value.start > (field.kind === Kind.Bytes ? MAX_SHOWN_BYTES : MAX_SHOWN_TEXT)
    ) {
      this.shortened(field.kind, value);
    } else {
      writeScalar(out, field, value);
      this.endColor(field.kind);
      const text = type === undefined ? note?.(value) : undefined;
      if (text !== undefined) this.trailingComment(text);
    }
    out.byte(NEWLINE);
    if (type !== undefined) this.embeddedMessage(type, value.payload(), '');
  }

  override absent(field: Field): void {
    if (!field.required) return;
    this.settle(field);
    this.comment(this.palette.warning(`the required field ${printable(field.name)} is missing`));
  }

  override unknown(tag: number, value: Cursor): void {
    this.settle(undefined);
    if (!this.discardUnknown) this.comment(this.palette.warning(`unknown: ${whyUnknown(this.open.at(-1)!, tag)}`));
    super.unknown(tag, value);
  }

  /** Writes one line of comment. Whatever in `line` comes from data must have been made printable. */
  private comment(line: string): void {
    const { out } = this;
    out.put(this.level.commentMargin);
    out.byte(SPACE);
    out.text(line);
    out.byte(NEWLINE);
  }

  protected override unknownBytes(value: Cursor): void {
    if (value.end - value.start > MAX_SHOWN_BYTES) this.shortened(Kind.Bytes, value);
    else super.unknownBytes(value);
  }

  /** `encode` reads this comment, and so gives the group back as one. */
  protected override unknownGroup(): void {
    this.trailingComment('group');
  }

  private extrasOf(field: Field): Extras {
    return (field.id < this.extras.length ? this.extras[field.id] : undefined) ?? this.learn(field);
  }

  private learn(field: Field): Extras {
    const extras = {
      note: noteFor(field),
      embeddedType: this.embedded.watcherFor(field),
      isTensor: field.typeName === TENSOR,
      isHeartbeatResponse: field.typeName === HEARTBEAT_RESPONSE,
      isOperationInput: field.fullName === 'tensorflow.eager.Operation.Input.tensor',
      endsWithIt: this.embedded.endingWith(field.typeName),
    };
    while (this.extras.length <= field.id) this.extras.push(undefined);
    this.extras[field.id] = extras;
    return extras;
  }

  private startField(field: Field): void {
    this.settle(field);
    this.items = 0;
    if (!field.repeated || field.kind === Kind.String) return;
    this.list = field;
    this.shownItems = this.open.length === this.largeTensorDepth ? PREVIEW_ITEMS : MAX_SHOWN_ITEMS;
  }

  /** Writes what could not be written until `next` was known to come. */
  private settle(next: Field | undefined): void {
    if (this.awaitsHealth) {
      this.awaitsHealth = false;
      if (next?.number !== 1) this.comment(`${this.palette.faint('health_status:')} ${this.palette.good('OK')}`);
    }
    const { list } = this;
    if (list === undefined) return;
    this.list = undefined;
    if (this.items <= this.shownItems) return;
    this.out.put(this.level.label(list));
    this.out.text(ELLIPSIS);
    this.endColor(list.kind);
    this.trailingComment(`${formatCount(this.items - this.shownItems)} more left out`);
    this.out.byte(NEWLINE);
  }

  private shortened(kind: Kind, value: Cursor): void {
    writeEscaped(this.out, value, value.start, value.start + (kind === Kind.Bytes ? PREVIEW_BYTES : PREVIEW_TEXT));
    this.endColor(kind);
    this.out.text(ELLIPSIS);
    this.trailingComment(`${plural(value.end - value.start, 'byte')} in all`);
  }

  private trailingComment(text: string): void {
    const { out } = this;
    out.put(this.commentStart);
    out.text(text);
    out.put(this.commentEnd);
  }

  private tensor(field: Field, body: Body): void {
    const bytes = body.contents();
    // The tensors inside a variant get comments of their own, and decoding it would read them once for each level.
    if (bytes.length === 0 || body.has(VARIANT_VAL_TAG)) return;
    const tensor = commentOnTensor(this.out, bytes, this.level, this.palette, 2 * (this.open.length - 1));
    if (tensor === undefined) return;
    const size = elementCount(tensor.shape);
    if (size > MAX_SHOWN_ITEMS) this.largeTensorDepth = this.open.length;
    if (tensor.dtype.kind !== 'string') return;
    const type = this.extrasOf(field).isOperationInput ? this.embedded.operationInput.type : undefined;
    if (type !== undefined) {
      for (let index = 0; index < Math.min(MAX_OPENED_STRINGS, storedCount(tensor)); index++) {
        this.embeddedMessage(type, bytesAt(tensor, index), size > 1 ? `[${index}] ` : '');
      }
    } else if (size === 1) {
      for (const guess of likelyTypes(this.open.at(-2)?.name, tensor.data))
        this.embeddedMessage(guess, tensor.data, 'perhaps a ');
    }
  }

  private wellKnown(type: MessageType, body: Body): void {
    const format = STRING_FORMS.get(type.name);
    try {
      if (format) this.comment(this.palette.faint(printable(format(type, body.contents()))));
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
    const { list, items, shownItems, level } = this;
    this.list = undefined;
    this.comment(`${label}${palette.strong(name)} {`);
    this.level = level.comment();
    walk(validation, this, settings.defaults);
    this.list = list;
    this.items = items;
    this.shownItems = shownItems;
    this.level = level;
    this.comment('}');
  }
}

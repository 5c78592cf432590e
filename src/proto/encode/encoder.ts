// The half of encoding that is the same for text format and JSON: which fields a message has been given, the order in
// which they are written, and the path that an error names. A subclass reads the values.
import { Wire } from '../../base/cursor.ts';
import { MAX_MESSAGE_BYTES, MAX_NESTING } from '../../base/limits.ts';
import { printable } from '../../base/text.ts';
import { type Schema, unknownName } from '../../schema/lookup.ts';
import { createField, type Field, Kind, type MessageType } from '../../schema/message-type.ts';
import { nameInUrl } from '../../schema/type-source.ts';
import { fieldPath, itemPath, quote, unquote } from '../path/syntax.ts';
import { joinPackedRuns, sortFields } from './field-order.ts';
import { describeWanted, suggestField, suggestValue } from './hints.ts';
import { NameTable } from './names.ts';
import { OpenMessage } from './open-message.ts';
import { Char, type Scanner, SourceError, tooDeep } from './scanner.ts';
import type { SourceFormat } from './source-format.ts';
import { WireWriter } from './writer.ts';

export interface EncoderSettings {
  /** Has the types that an Any may name. */
  readonly schema: Schema;
  /** Skips fields, and in JSON enum values, that the type has no name for. */
  readonly discardUnknown?: boolean | undefined;
  /** Lets required fields be absent. */
  readonly isPartial?: boolean | undefined;
  /** Set while trying out types. An error is then the first one met, with no search for a better one and no hint. */
  readonly isGuess?: boolean | undefined;
  /** Makes a TensorProto of a tensor's own JSON, which `decode --tensors values` prints in its place. */
  readonly readTensor?: ((json: string) => Uint8Array) | undefined;
  /** Called with each reserved name in the text. The format's specification has such a field skipped. */
  readonly onReserved?: ((name: string) => void) | undefined;
}

/** Room for the tags, lengths and number that one value may add beyond the length of its text. */
const SLACK_BYTES = 2048;

/** Just under the largest float. What happens to a larger number depends on the format. */
const LARGE_FLOAT = 3.4e38;

/** Small messages of a stream share a buffer of this size. */
const SHARED_BYTES = 2 ** 16;

export abstract class Encoder<S extends Scanner> {
  protected readonly out = new WireWriter(0);
  private readonly messages: OpenMessage[] = [];
  protected depth = -1;
  private readonly fieldNames: NameTable<Field>[] = [];
  private readonly anyFields: Field[] = [];
  private readonly enumNames: NameTable<number>[] = [];

  constructor(
    protected readonly scanner: S,
    private readonly format: SourceFormat,
    protected readonly settings: EncoderSettings,
  ) {}

  protected abstract root(type: MessageType): void;

  /** Encodes the text from `start` to `end`, after which `source` must have one more byte. Throws a SourceError. */
  encode(type: MessageType, source: Buffer, start: number, end: number): Buffer {
    const { out, scanner } = this;
    const length = end - start;
    if (out.pos > SHARED_BYTES || out.pos + length + SLACK_BYTES > out.bytes.length) {
      out.pos = 0;
      // Memory costs nothing until it is written to, whereas outgrowing a buffer holds its contents twice.
      out.moveTo(Math.min(8 * length, length + 2 ** 29) + (out.bytes.length > 0 ? SHARED_BYTES : 0) + SLACK_BYTES);
    }
    const first = out.pos;
    const following = source[end]!;
    source[end] = Char.End;
    scanner.reset(source, start, end);
    this.depth = -1;
    try {
      this.root(type);
      if (out.pos - first > MAX_MESSAGE_BYTES)
        throw new SourceError(start, 'the message is larger than the limit of 2 GiB');
      return out.written(first);
    } catch (error) {
      // A bracket that is never closed shows first as a stray field after it, so an error of syntax goes first.
      if (error instanceof SourceError && !this.settings.isGuess) scanner.skipMessage();
      throw error;
    } finally {
      source[end] = following;
    }
  }

  /** No string is longer than its text, so after this one value can be written with no further check. */
  protected reserve(): void {
    this.out.reserve(this.scanner.end - this.scanner.pos + SLACK_BYTES);
  }

  protected fieldsOf(type: MessageType): NameTable<Field> {
    this.fieldNames[type.root.id] ??= this.tableOf(
      (['name', this.format === 'json' ? 'jsonName' : 'textName'] as const).flatMap((spelling) =>
        type.fields.map((field) => [field[spelling], field] as const),
      ),
    );
    return this.fieldNames[type.root.id]!;
  }

  protected valuesOf({ id, enumValues }: Field): NameTable<number> {
    this.enumNames[id] ??= this.tableOf(Object.entries(enumValues!));
    return this.enumNames[id];
  }

  private tableOf<T>(names: readonly (readonly [string, T])[]): NameTable<T> {
    return new NameTable(names, this.format === 'json' ? '"' : '');
  }

  /** Writes what comes before a message in `field`, and returns what `closeField` needs. */
  protected openField({ number, wire }: Field): number {
    this.out.tag(number, wire);
    return wire === Wire.Length ? this.out.open() : -1;
  }

  protected closeField({ number }: Field, start: number): void {
    if (start >= 0) this.out.close(start);
    else this.out.tag(number, Wire.EndGroup);
  }

  /** Starts the contents of a message whose text starts here. */
  protected begin(type: MessageType): OpenMessage {
    if (this.depth === MAX_NESTING) throw tooDeep(this.scanner.pos);
    if (++this.depth === this.messages.length) this.messages.push(new OpenMessage());
    const message = this.messages[this.depth]!;
    const { length } = type.fields;
    if (message.counts.length < length) {
      message.givenIn = new Float64Array(length);
      message.chosenIn = new Float64Array(length);
      message.counts = new Float64Array(length);
    }
    message.type = type;
    message.start = this.out.pos;
    message.textStart = this.scanner.pos;
    message.serial++;
    message.field = undefined;
    message.last = undefined;
    message.isUnordered = false;
    message.hasSplitList = false;
    message.packedTag = -1;
    message.numberedStart = -1;
    message.waiting = undefined;
    message.keyStart = -1;
    return message;
  }

  /** Finishes the contents of a message whose text starts at `opening`. */
  protected end(message: OpenMessage, opening: number): void {
    const { type } = message;
    message.field = undefined;
    if (type.expectsFields && !this.settings.isPartial) {
      const missing = type.fields.find(({ required, index }) => required && message.givenIn[index] !== message.serial);
      if (missing) throw new SourceError(opening, `${type.name} lacks its required field ${missing.name}`);
    }
    if (message.packedTag >= 0) this.closePacked(message);
    if (message.isUnordered || message.waiting !== undefined) this.putInOrder(message);
    this.depth--;
  }

  private putInOrder(message: OpenMessage): void {
    const { out } = this;
    const { type, start } = message;
    if (message.hasSplitList && message.numberedStart >= 0) this.setNumberedAside(message);
    const { numberedStart, waiting } = message;
    if (message.isUnordered) sortFields(out, start, numberedStart < 0 ? out.pos : numberedStart, type);
    if (message.hasSplitList) joinPackedRuns(out, start, type);
    if (waiting) out.insert(numberedStart < 0 ? out.pos : numberedStart, waiting.written());
  }

  /** Notes that `field` is named at `nameStart`. Only text format may name a list again. */
  protected give(message: OpenMessage, field: Field, nameStart: number): void {
    message.field = field;
    message.nameStart = nameStart;
    if (message.givenIn[field.index] !== message.serial) {
      message.givenIn[field.index] = message.serial;
      message.counts[field.index] = 0;
    } else if (!field.repeated || this.format === 'json') {
      const hint =
        this.depth === 0 && this.format === 'text' ? 'in a stream, put `# record N` above each message' : undefined;
      throw new SourceError(nameStart, `${this.path(false)} is given twice`, hint);
    }
  }

  /** Gets ready to write values of the field just given. */
  protected startValues(message: OpenMessage, field: Field): void {
    if (field.oneof >= 0) this.choose(message, field);
    const { last } = message;
    if (field === last && message.numberedStart < 0) return;
    if (message.packedTag >= 0) this.closePacked(message);
    if (message.numberedStart >= 0) this.setNumberedAside(message);
    if (last !== undefined && field.index < last.index) message.isUnordered = true;
    message.last = field;
    if (!field.packed) return;
    if (message.counts[field.index]! > 0) message.hasSplitList = message.isUnordered = true;
    message.packedTag = this.out.pos;
    this.out.tag(field.number, Wire.Length);
    message.packedStart = this.out.open();
  }

  /** Gets ready to write a field that is given by number. */
  protected startNumbered(message: OpenMessage): void {
    if (message.packedTag >= 0) this.closePacked(message);
    if (message.numberedStart < 0) message.numberedStart = this.out.pos;
  }

  private choose(message: OpenMessage, field: Field): void {
    const { type, serial, givenIn, chosenIn } = message;
    if (chosenIn[field.oneof] === serial) {
      const rival = type.fields.find(
        (each) => each.oneof === field.oneof && each !== field && givenIn[each.index] === serial,
      )!;
      throw new SourceError(message.nameStart, `${this.path()} cannot be given with ${rival.name}: they share a oneof`);
    }
    chosenIn[field.oneof] = serial;
  }

  private closePacked(message: OpenMessage): void {
    if (this.out.pos === message.packedStart) this.out.pos = message.packedTag;
    else this.out.close(message.packedStart);
    message.packedTag = -1;
  }

  private setNumberedAside(message: OpenMessage): void {
    message.waiting ??= new WireWriter();
    message.waiting.raw(this.out.bytes, message.numberedStart, this.out.pos);
    this.out.pos = message.numberedStart;
    message.numberedStart = -1;
  }

  /** Writes the scalar at the scanner, without a tag. False if the text there is no value of `field`. */
  protected abstract scalar(field: Field): boolean;

  /** Writes one scalar value of `field`, with its tag unless the field is packed. */
  protected scalarField(field: Field): void {
    const { out } = this;
    const start = this.scanner.pos;
    const tagStart = out.pos;
    if (!field.packed) out.tag(field.number, field.wire);
    const valueStart = out.pos;
    if (!this.scalar(field)) throw this.mismatch(field, start);
    if (field.implicit) this.dropZero(tagStart, valueStart);
  }

  /** Takes back a scalar field if its value is zero and so the same as none. -0 is not zero here. */
  protected dropZero(tagStart: number, valueStart: number): void {
    const { out } = this;
    for (let at = valueStart; at < out.pos; at++) if (out.bytes[at] !== 0) return;
    out.pos = tagStart;
  }

  /** Writes the integer that the scanner has just read. False if it is no value of a closed enum. */
  protected writeInteger(field: Field): boolean {
    const { low, high } = this.scanner;
    this.out.integer(field, low, high);
    return !field.closed || field.enumNames!.has(low);
  }

  /**
   * After an item of a packed list, writes the plain numbers that follow it in the same way as it followed the one
   * before: the text from `gapStart` to `itemStart` comes again before each. Long lists spend their time here.
   */
  protected moreNumbers(message: OpenMessage, field: Field, gapStart: number, itemStart: number): void {
    const { scanner, out } = this;
    const { kind } = field;
    if (field.closed || kind === Kind.Bool) return;
    const isFloat = kind === Kind.Float || kind === Kind.Double;
    const quotes = scanner.bytes[itemStart] === Char.Quote ? 1 : 0;
    if (quotes > 0 && (isFloat || kind === Kind.Enum)) return;
    const largest = kind === Kind.Float ? LARGE_FLOAT : Number.MAX_VALUE;
    let { pos } = scanner;
    let count = 0;
    for (; scanner.takeRepeat(gapStart, itemStart + quotes - gapStart); count++) {
      out.reserve(SLACK_BYTES);
      if (isFloat) {
        const value = scanner.plainNumber();
        if (!(Math.abs(value) <= largest)) break;
        out.float(kind, value);
      } else if (scanner.plainInteger(kind) && (quotes === 0 || scanner.bytes[scanner.pos++] === Char.Quote))
        out.integer(field, scanner.low, scanner.high);
      else break;
      pos = scanner.pos;
    }
    scanner.pos = pos;
    message.counts[field.index]! += count;
  }

  protected typeAt(url: string, at: number): MessageType {
    const { schema } = this.settings;
    const type = schema.exactType(nameInUrl(url));
    if (type) return type;
    const { message, hint } = unknownName('type', nameInUrl(url), schema.typeNames());
    throw new SourceError(at, message, hint);
  }

  /** The `value` of an Any, as a field that holds a message of `type` and has the name that a path gives it. */
  protected fieldInAny(type: MessageType): Field {
    const name = `[${type.name}]`;
    this.anyFields[type.root.id] ??= createField({ ...type.root, number: 2, index: 1, name, jsonName: name });
    return this.anyFields[type.root.id]!;
  }

  /** An error about the field being read. */
  protected fault(at: number, reason: string, hint?: string, namesItem = true): SourceError {
    const path = this.path(namesItem);
    return new SourceError(at, path === '' ? reason : `${path}: ${reason}`, hint);
  }

  /** The error for the value at `start`, which `field` does not take. */
  protected mismatch(field: Field, start: number, hint?: string): SourceError {
    const found = this.quoteValue(start);
    const isList = found[0] === '[' && !field.child;
    const fix = hint ?? (isList ? 'it holds one value, not a list' : suggestValue(field, found, this.format));
    return this.fault(start, `expected ${describeWanted(field, this.format)} but found ${found}`, fix);
  }

  protected notUtf8(start: number): SourceError {
    return this.fault(start, 'the string is not valid UTF-8', 'only a bytes field holds any bytes');
  }

  protected unknownField(message: OpenMessage, name: string, at: number): SourceError {
    const { type } = message;
    const hint = this.settings.isGuess ? undefined : suggestField(type, name, this.format);
    return this.fault(at, `${type.name} has no field "${name}"`, hint);
  }

  protected quoteValue(start: number): string {
    const { scanner } = this;
    scanner.pos = start;
    scanner.skipValue(0);
    return scanner.excerpt(start, scanner.pos);
  }

  /** The path to the value being read, as `--field` and `--set` take it. */
  protected path(namesItem = true): string {
    let path = '';
    for (const [level, message] of this.messages.slice(0, this.depth + 1).entries()) {
      const { type, field, nameStart } = message;
      const keyStart = type.isMapEntry ? this.keyStartOf(message) : -1;
      if (keyStart >= 0) path += `[${this.keyAt(keyStart)}]`;
      if (field === undefined || keyStart >= 0) continue;
      // JSON does not spell the one field of a wrapper, a Struct or a Value, but a path does.
      const isCamel =
        this.format === 'json' &&
        nameStart >= 0 &&
        this.scanner.excerpt(nameStart, Infinity).startsWith(`"${field.jsonName}"`);
      path = fieldPath(path, isCamel ? field.jsonName : field.name);
      if (field.repeated && !field.isMap && (namesItem || level < this.depth))
        path = itemPath(path, message.counts[field.index]!);
    }
    return path;
  }

  /** Text format may give an entry's key after its value. */
  private keyStartOf({ keyStart, field, textStart }: OpenMessage): number {
    if (keyStart >= 0 || field?.index !== 1) return keyStart;
    let found = -1;
    this.scanner.pos = textStart;
    this.scanner.skipValue(0, ({ name, valueStart }) => {
      if (name === 'key') found = valueStart;
    });
    return found;
  }

  private keyAt(start: number): string {
    this.quoteValue(start);
    const written = this.scanner.textFrom(start);
    return /^["']/.test(written) ? quote(unquote(written)) : printable(written);
  }
}

// ProtoJSON to wire bytes: https://protobuf.dev/programming-guides/json/
import { TfwireError } from '../../base/error.ts';
import { type Field, Kind, type MessageType } from '../../schema/message-type.ts';
import { ANY } from '../binary/embedded.ts';
import { Encoder, type EncoderSettings } from './encoder.ts';
import { findRepeatedKey } from './field-order.ts';
import { describeWanted } from './hints.ts';
import { floatIn, integerIn, JsonScanner } from './json-scanner.ts';
import type { OpenMessage } from './open-message.ts';
import { Char, type FieldPosition, SourceError } from './scanner.ts';
import { STRING_FORMS } from './well-known.ts';

const TENSOR = 'tensorflow.TensorProto';
const VALUE = 'google.protobuf.Value';
const NULL_VALUE = 'google.protobuf.NullValue';

/** Which field of a Value holds the JSON value that opens with each byte. Any other is a number. */
const VALUE_FIELDS: Readonly<Record<string, number>> = { n: 0, '"': 2, t: 3, f: 3, '{': 4, '[': 5 };

/** In place of where a field is named, for one that JSON does not name. */
const UNNAMED = -1;

export class JsonEncoder extends Encoder<JsonScanner> {
  constructor(settings: EncoderSettings) {
    super(new JsonScanner(), 'json', settings);
  }

  protected root(type: MessageType): void {
    const { scanner } = this;
    if (scanner.peek() === Char.OpenBracket && !type.isUnwrapped) {
      throw this.mismatch(type.root, scanner.pos, "write one object after another, as jq '.[]' does");
    }
    this.contents(type.root);
    scanner.finish();
  }

  /** Writes the contents of one message of `field`. */
  private contents(field: Field): void {
    const { scanner } = this;
    const type = field.child!;
    if (type.isWellKnown && hasOwnForm(type)) this.wellKnown(field);
    else if (this.settings.readTensor && type.name === TENSOR && this.isAtTensorJson()) this.tensorJson();
    else if (scanner.bytes[scanner.pos] === Char.OpenBrace) this.members(type, false);
    else throw this.mismatch(field, scanner.pos);
  }

  /** A tensor's own JSON opens with a dtype in lower case, where ProtoJSON has `DT_FLOAT`, and has `values`. */
  private isAtTensorJson(): boolean {
    const { scanner } = this;
    const start = scanner.pos;
    const hasDtype = scanner.take(Char.OpenBrace) && scanner.peek() === Char.Quote && scanner.takeWord('"dtype"');
    const isLowerCase =
      hasDtype && scanner.colon() === Char.Quote && scanner.bytes[scanner.pos + 1]! > Char.CloseBracket;
    let hasValues = false;
    scanner.pos = start;
    if (isLowerCase) {
      scanner.skipValue(0, ({ name }) => {
        hasValues ||= name === 'values';
      });
    }
    scanner.pos = start;
    return hasValues;
  }

  private tensorJson(): void {
    const { scanner } = this;
    const start = scanner.pos;
    scanner.skipValue(0);
    try {
      this.out.raw(this.settings.readTensor!(scanner.bytes.toString('utf8', start, scanner.pos)));
      this.reserve();
    } catch (error) {
      throw error instanceof TfwireError ? this.fault(start, error.message, error.hint) : error;
    }
  }

  private members(type: MessageType, isInAny: boolean): void {
    const { scanner } = this;
    const message = this.begin(type);
    const names = this.fieldsOf(type);
    const opening = scanner.pos++;
    while (scanner.nextItem(opening)) {
      scanner.atName();
      const nameStart = scanner.pos;
      let field = names.take(scanner, nameStart + 1);
      if (field === undefined) {
        const name = scanner.stringValue();
        field = names.get(name);
        message.field = undefined;
        if (!field && !this.settings.discardUnknown && !(isInAny && name === '@type'))
          throw this.unknownField(message, name, nameStart);
      }
      scanner.colon();
      if (field === undefined) scanner.skipValue(2 * this.depth + 2);
      else this.field(message, field, nameStart);
    }
    this.end(message, opening);
  }

  private field(message: OpenMessage, field: Field, nameStart: number): void {
    const { scanner } = this;
    this.give(message, field, nameStart);
    const start = scanner.pos;
    if (nameStart !== UNNAMED && scanner.bytes[start] === Char.LowerN && scanner.takeWord('null')) {
      if (field.repeated || (field.typeName !== VALUE && field.typeName !== NULL_VALUE)) return;
      scanner.pos = start;
    }
    if (this.skipsUnknownName(field)) return;
    this.reserve();
    this.startValues(message, field);
    if (field.isMap) this.map(field);
    else if (field.repeated) this.list(message, field);
    else this.value(field);
  }

  private list(message: OpenMessage, field: Field): void {
    const { scanner } = this;
    const opening = scanner.pos;
    if (!scanner.take(Char.OpenBracket)) {
      throw this.fault(opening, `expected a list but found ${this.quoteValue(opening)}`, 'put it in [ ]', false);
    }
    for (let itemEnd = scanner.pos; scanner.nextItem(opening); itemEnd = scanner.pos) {
      scanner.peek();
      const itemStart = scanner.pos;
      this.reserve();
      if (!this.skipsUnknownName(field)) this.value(field);
      message.counts[field.index]!++;
      if (itemEnd > opening + 1 && field.packed) this.moreNumbers(message, field, itemEnd, itemStart);
    }
  }

  private map(field: Field): void {
    const { scanner, out } = this;
    const opening = scanner.pos;
    if (!scanner.take(Char.OpenBrace))
      throw this.fault(opening, `expected an object but found ${this.quoteValue(opening)}`);
    const first = out.pos;
    let count = 0;
    while (scanner.nextItem(opening)) {
      scanner.atName();
      this.reserve();
      if (this.entry(field)) count++;
    }
    const repeated = count > 1 ? findRepeatedKey(out, first, count) : -1;
    if (repeated >= 0) throw this.repeatedKey(field, opening, repeated);
  }

  /** False if the entry is left out for its value. */
  private entry(map: Field): boolean {
    const { scanner, out } = this;
    const { fields } = map.child!;
    const tagStart = out.pos;
    const start = this.openField(map);
    const entry = this.begin(map.child!);
    entry.keyStart = scanner.pos;
    this.key(fields[0]!);
    scanner.colon();
    const isKept = !this.skipsUnknownName(fields[1]!);
    if (isKept) this.value(fields[1]!);
    this.depth--;
    if (isKept) this.closeField(map, start);
    else out.pos = tagStart;
    return isKept;
  }

  private key(field: Field): void {
    const { scanner, out } = this;
    if (field.kind === Kind.String) {
      this.value(field);
      return;
    }
    const start = scanner.pos;
    const key = scanner.stringValue();
    out.tag(field.number, field.wire);
    if (field.kind === Kind.Bool && (key === 'true' || key === 'false')) out.uint32(Number(key === 'true'));
    else if (field.kind !== Kind.Bool && /^-?\d+$/.test(key) && scanner.setInteger(integerIn(key), field.kind))
      this.writeInteger(field);
    else throw this.fault(start, `the key must be ${describeWanted(field, 'json')}`);
  }

  private repeatedKey(map: Field, opening: number, index: number): SourceError {
    const { scanner } = this;
    let keyStart = opening;
    let before = index;
    scanner.pos = opening;
    scanner.skipValue(0, ({ start }) => {
      if (before-- === 0) keyStart = start;
    });
    this.begin(map.child!).keyStart = keyStart;
    return new SourceError(keyStart, `${this.path()} is given twice`);
  }

  /** With `discardUnknown`, moves past a name that the enum lacks. */
  private skipsUnknownName(field: Field): boolean {
    const { scanner } = this;
    const start = scanner.pos;
    if (field.kind !== Kind.Enum || !this.settings.discardUnknown || scanner.bytes[start] !== Char.Quote) return false;
    if (this.valuesOf(field).get(scanner.stringValue()) === undefined) return true;
    scanner.pos = start;
    return false;
  }

  /** One value of `field`: all of a singular one, or an item of a list or a map. */
  private value(field: Field): void {
    if (field.child !== undefined) {
      const start = this.openField(field);
      this.contents(field);
      this.closeField(field, start);
      return;
    }
    this.scalarField(field);
  }

  /** Writes the value here. False if `field` does not take it. */
  protected scalar(field: Field): boolean {
    const { scanner, out } = this;
    const { kind } = field;
    const start = scanner.pos;
    const isQuoted = scanner.bytes[start] === Char.Quote;
    switch (kind) {
      case Kind.String:
      case Kind.Bytes: {
        if (!isQuoted) return false;
        const contents = out.open();
        if (kind === Kind.String && !scanner.string(out)) throw this.notUtf8(start);
        if (kind === Kind.Bytes && !scanner.base64(out)) return false;
        out.close(contents);
        return true;
      }
      case Kind.Float:
      case Kind.Double: {
        const value = isQuoted ? floatIn(scanner.stringValue()) : scanner.plainNumber();
        if (value === undefined) return false;
        out.float(kind, value);
        return (
          Number.isFinite(kind === Kind.Float ? Math.fround(value) : value) || (isQuoted && !Number.isFinite(value))
        );
      }
      case Kind.Bool: {
        const isTrue = scanner.takeWord('true');
        out.uint32(Number(isTrue));
        return isTrue || scanner.takeWord('false');
      }
      case Kind.Enum:
        return isQuoted || field.typeName === NULL_VALUE ? this.enumName(field, isQuoted) : this.integer(field, false);
      default:
        return this.integer(field, isQuoted);
    }
  }

  private enumName(field: Field, isQuoted: boolean): boolean {
    const { scanner } = this;
    let value: number | undefined = 0;
    if (isQuoted) {
      const names = this.valuesOf(field);
      value = names.take(scanner, scanner.pos + 1) ?? names.get(scanner.stringValue());
    } else if (!scanner.takeWord('null')) return this.integer(field, false);
    if (value !== undefined) this.out.uint64(value, value >> 31);
    return value !== undefined;
  }

  private integer(field: Field, isQuoted: boolean): boolean {
    const { scanner } = this;
    const start = scanner.pos;
    if (isQuoted) scanner.pos++;
    if (scanner.plainInteger(field.kind) && (!isQuoted || scanner.bytes[scanner.pos++] === Char.Quote))
      return this.writeInteger(field);
    scanner.pos = start;
    if (!isQuoted && Number.isNaN(scanner.plainNumber())) return false;
    const text = isQuoted ? scanner.stringValue() : scanner.textFrom(start);
    return scanner.setInteger(integerIn(text), field.kind) && this.writeInteger(field);
  }

  private wellKnown(field: Field): void {
    const { scanner } = this;
    const type = field.child!;
    const start = scanner.pos;
    const first = scanner.bytes[start]!;
    if (type.isUnwrapped) {
      const message = this.begin(type);
      const index = type.name === VALUE ? (VALUE_FIELDS[String.fromCharCode(first)] ?? 1) : 0;
      this.field(message, type.fields[index]!, UNNAMED);
      this.end(message, start);
    } else if (type.name === ANY && first === Char.OpenBrace) this.any(type);
    else {
      const write = STRING_FORMS.get(type.name);
      if (first !== Char.Quote || !write?.(scanner.stringValue(), this.out)) throw this.mismatch(field, start);
    }
  }

  private any(anyType: MessageType): void {
    const { scanner, out } = this;
    const opening = scanner.pos;
    const entries: FieldPosition[] = [];
    scanner.skipValue(2 * this.depth + 3, (entry) => entries.push(entry));
    const closing = scanner.pos;
    if (entries.length === 0) return;
    const [named, again] = entries.filter(({ name }) => name === '@type');
    if (!named) throw new SourceError(opening, `${this.path() || 'the message'} is an Any, and needs an "@type"`);
    if (again) throw this.fault(again.start, '"@type" is given twice');
    scanner.pos = named.valueStart;
    if (scanner.peek() !== Char.Quote) throw this.mismatch(anyType.fields[0]!, named.valueStart);
    const url = scanner.stringValue();
    const field = this.fieldInAny(this.typeAt(url, named.valueStart));
    scanner.pos = opening;
    const message = this.begin(anyType);
    message.field = field;
    message.nameStart = opening;
    out.delimited(1, Buffer.from(url.includes('/') ? url : `/${url.replace(/^\./, '')}`));
    const tagStart = out.pos;
    const start = this.openField(field);
    if (hasOwnForm(field.child!))
      this.valueInAny(
        field,
        entries.filter((entry) => entry !== named),
        opening,
      );
    else this.members(field.child!, true);
    this.closeField(field, start);
    this.dropZero(tagStart, tagStart + 1);
    this.depth--;
    scanner.pos = closing;
  }

  /** A type with a JSON form of its own stands in an Any under the name "value". */
  private valueInAny(field: Field, entries: readonly FieldPosition[], opening: number): void {
    const value = entries.find(({ name }) => name === 'value');
    const stray = entries.find((entry) => entry !== value && (entry.name === 'value' || !this.settings.discardUnknown));
    if (stray) throw new SourceError(stray.start, `an Any of ${field.typeName} has only a "value"`);
    if (!value) throw new SourceError(opening, `an Any of ${field.typeName} needs a "value"`);
    this.scanner.pos = value.valueStart;
    this.contents(field);
  }
}

/** Whether JSON writes the type as something other than an object of its fields. */
export function hasOwnForm({ isUnwrapped, name }: MessageType): boolean {
  return isUnwrapped || name === ANY || STRING_FORMS.has(name);
}

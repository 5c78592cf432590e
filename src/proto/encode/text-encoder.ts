// Text format to wire bytes.
import { isUtf8 } from 'node:buffer';
import { Wire } from '../../base/cursor.ts';
import { MAX_NESTING } from '../../base/limits.ts';
import { type Field, Kind, type MessageType } from '../../schema/message-type.ts';
import { ANY } from '../binary/embedded.ts';
import { Encoder, type EncoderSettings } from './encoder.ts';
import { NameTable } from './names.ts';
import { writeNumbered } from './numbered-fields.ts';
import type { OpenMessage } from './open-message.ts';
import { Char, SourceError } from './scanner.ts';
import { floatIn, integerIn, isQuote, opensMessage, TextScanner } from './text-scanner.ts';

const BOOLEANS = new NameTable(Object.entries({ t: 1, True: 1, true: 1, f: 0, False: 0, false: 0 }), '');

/** Anything but a `/` may come before the last one, with `%` only as an escape. */
const TYPE_URL = /^(?:[\w.~!$&()*+,;=/-]|%[\da-f]{2})+\/[a-z_]\w*(?:\.[a-z_]\w*)*$/i;

export class TextFormatEncoder extends Encoder<TextScanner> {
  constructor(settings: EncoderSettings) {
    super(new TextScanner(), 'text', settings);
  }

  protected root(type: MessageType): void {
    this.fields(this.begin(type), -1);
  }

  private fields(message: OpenMessage, opening: number): void {
    const { scanner } = this;
    const names = this.fieldsOf(message.type);
    for (let gapStart = scanner.pos; scanner.nextField(opening); gapStart = scanner.pos) {
      const nameStart = scanner.pos;
      this.reserve();
      const field = names.take(scanner, nameStart);
      if (field === undefined) this.rarerField(message);
      else this.field(message, field, nameStart, field === message.field ? gapStart : -1);
    }
    this.end(message, opening < 0 ? scanner.start : opening);
  }

  /** `gapStart` is where the field before ends if that was the same one, and otherwise -1. */
  private field(message: OpenMessage, field: Field, nameStart: number, gapStart: number): void {
    const { scanner } = this;
    const hasColon = scanner.colon(nameStart);
    const start = scanner.pos;
    const isList = scanner.bytes[start] === Char.OpenBracket;
    this.give(message, field, nameStart);
    this.startValues(message, field);
    if (!hasColon && field.child === undefined) {
      throw isList ? new SourceError(start, `${this.path(false)} needs a \`:\``) : this.mismatch(field, start);
    }
    if (!isList || !field.repeated) {
      this.value(message, field);
      if (field.index === 0) message.keyStart = start;
      if (gapStart >= 0 && field.packed) this.moreNumbers(message, field, gapStart, start);
      return;
    }
    for (let itemEnd = ++scanner.pos; scanner.nextItem(start); itemEnd = scanner.pos) {
      scanner.peek();
      const itemStart = scanner.pos;
      this.reserve();
      this.value(message, field);
      if (itemEnd > start + 1 && field.packed) this.moreNumbers(message, field, itemEnd, itemStart);
    }
  }

  /** A field that goes by its number or by a name in brackets, or one that the type lacks. */
  private rarerField(message: OpenMessage): void {
    const { scanner, settings } = this;
    const { type } = message;
    const start = scanner.pos;
    message.field = undefined;
    if (scanner.isAtFieldNumber() && !settings.discardUnknown && !type.isMapEntry) {
      this.startNumbered(message);
      writeNumbered(scanner, this.out, MAX_NESTING);
      return;
    }
    const name = scanner.name();
    const field = this.fieldsOf(type).get(name);
    if (field) this.field(message, field, start, -1);
    else if (type.name === ANY && name.includes('/')) this.anyContents(message, name.slice(1, -1), start);
    else {
      scanner.colon(start);
      if (type.isRetired(name)) settings.onReserved?.(name);
      else if (!settings.discardUnknown) throw this.unknownField(message, name, start);
      scanner.skipValue(this.depth + 1);
    }
  }

  private anyContents(message: OpenMessage, url: string, nameStart: number): void {
    const { scanner, out } = this;
    const [urlField, valueField] = message.type.fields as [Field, Field];
    if (!TYPE_URL.test(url))
      throw this.fault(nameStart, `${url} is no type URL`, 'write type.googleapis.com/ and a full name');
    const type = this.typeAt(url, nameStart);
    scanner.colon(nameStart);
    this.give(message, urlField, nameStart);
    this.give(message, valueField, nameStart);
    this.startValues(message, urlField);
    out.delimited(urlField.number, Buffer.from(url));
    message.field = this.fieldInAny(type);
    const tagStart = out.pos;
    this.message(message.field);
    this.dropZero(tagStart, tagStart + 1);
  }

  private message(field: Field): void {
    const { scanner } = this;
    const opening = scanner.pos;
    if (!opensMessage(scanner.bytes[opening]!)) throw this.mismatch(field, opening);
    const start = this.openField(field);
    const message = this.begin(field.child!);
    scanner.pos++;
    this.fields(message, opening);
    this.closeField(field, start);
  }

  /** One value of `field`: all of a singular one, or an item of a list. */
  private value(message: OpenMessage, field: Field): void {
    if (field.child !== undefined) this.message(field);
    else this.scalarField(field);
    message.counts[field.index]!++;
  }

  /** Writes the value here. False if `field` does not take it. */
  protected scalar(field: Field): boolean {
    const { scanner, out } = this;
    const { kind } = field;
    if (field.wire === Wire.Length) return this.string(field);
    if (kind === Kind.Float || kind === Kind.Double) {
      const plain = scanner.plainNumber();
      const value = Number.isNaN(plain) ? floatIn(this.word()) : plain;
      if (value !== undefined) out.float(kind, value);
      return value !== undefined;
    }
    if (kind === Kind.Enum || kind === Kind.Bool) {
      const names = kind === Kind.Bool ? BOOLEANS : this.valuesOf(field);
      const value = names.take(scanner, scanner.pos);
      if (value !== undefined) {
        out.uint64(value, value >> 31);
        return true;
      }
    }
    const range = kind === Kind.Bool ? Kind.Uint32 : kind;
    if (!scanner.plainInteger(range)) {
      const word = this.word();
      const isUnsigned = range === Kind.Uint32 || range === Kind.Uint64;
      if ((isUnsigned && word[0] === '-') || !scanner.setInteger(integerIn(word), range)) return false;
    }
    return this.writeInteger(field) && (kind !== Kind.Bool || scanner.low >>> 1 === 0);
  }

  /** Empty where a string, a list or a message stands. */
  private word(): string {
    const first = this.scanner.peek();
    return isQuote(first) || opensMessage(first) || first === Char.OpenBracket ? '' : this.scanner.word();
  }

  private string(field: Field): boolean {
    const { scanner, out } = this;
    const opening = scanner.pos;
    if (!isQuote(scanner.bytes[opening]!)) return false;
    const start = out.open();
    let mayNotBeUtf8 = false;
    do mayNotBeUtf8 = scanner.string(out) || mayNotBeUtf8;
    while (isQuote(scanner.peek()));
    if (mayNotBeUtf8 && field.mustBeUtf8 && !isUtf8(out.written(start))) throw this.notUtf8(opening);
    out.close(start);
    return true;
  }
}

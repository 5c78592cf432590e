import protobuf from 'protobufjs/light.js';
import { Wire } from '../../base/cursor.ts';
import { closingQuote, readEscapes } from '../../input/pasted/escapes.ts';
import { Flaw } from '../../input/pasted/reading.ts';
import { excerpt, Mistake } from './mistake.ts';
import type { Entry } from './outline.ts';

const MAX_FIELD_NUMBER = 2 ** 29 - 1;

/** As `pretty` opens an unknown group. */
const GROUP_MARK = /^\{[ \t]*# group[ \t\r]*\n/;

export function isNumbered({ name }: Entry): boolean {
  return /^\d+$/.test(name);
}

/** The wire bytes of a field written by number. As protoc prints them, the spelling of the value gives its type. */
export function encodeNumbered(text: string, entry: Entry): Buffer {
  return Buffer.from(write(text, entry, protobuf.Writer.create()).finish());
}

function write(text: string, entry: Entry, writer: protobuf.Writer): protobuf.Writer {
  const { value } = entry;
  const number = Number(entry.name);
  if (!(number >= 1 && number <= MAX_FIELD_NUMBER) || !isNumbered(entry)) {
    throw new Mistake(entry.start, `expected a field number from 1 to ${MAX_FIELD_NUMBER} but found ${entry.name}`);
  }
  const tag = (wireType: Wire) => writer.uint32(number * 8 + wireType);
  if (value.entries) {
    const [first] = value.entries;
    // Empty bytes print as "", so empty braces can only have been a group.
    const isGroup = !first || GROUP_MARK.test(text.slice(value.start, first.start));
    if (isGroup) tag(Wire.StartGroup);
    else tag(Wire.Length).fork();
    for (const inner of value.entries) write(text, inner, writer);
    return isGroup ? tag(Wire.EndGroup) : writer.ldelim();
  }
  const word = text.slice(value.start, value.end);
  if (/^0x[\da-f]{8}$/i.test(word)) return tag(Wire.Fixed32).fixed32(Number(word));
  if (/^0x[\da-f]{16}$/i.test(word)) return tag(Wire.Fixed64).fixed64(BigInt(word).toString());
  if (/^(?:0|-?[1-9]\d{0,19})$/.test(word) && BigInt(word) >= -(2n ** 63n) && BigInt(word) < 2n ** 64n) {
    return tag(Wire.Varint).uint64(word);
  }
  const literal = Buffer.from(word).toString('latin1');
  const isOneString = /^["']/.test(word) && closingQuote(literal, 0) === literal.length - 1;
  const bytes = isOneString ? readEscapes({ text: literal, start: 1, end: literal.length - 1 }) : undefined;
  if (bytes && !(bytes instanceof Flaw)) return tag(Wire.Length).bytes(bytes);
  throw new Mistake(
    value.start,
    bytes?.reason ?? `field ${number} has no type to read ${excerpt(text, value.start, value.end)} by`,
    'a field given by number takes a decimal integer, 0x and 8 or 16 digits, one string, or { ... }',
  );
}

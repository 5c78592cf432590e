// Fields that text format gives by number, as `decode` prints unknown ones. With no type, the spelling of a value gives
// its wire type, and a comment after it marks what the spelling cannot show. docs/encoding.md lists the forms.
import { Cursor, MAX_VARINT_BYTES, Wire } from '../../base/cursor.ts';
import { Kind } from '../../schema/message-type.ts';
import { Char, SourceError, tooDeep } from './scanner.ts';
import { isQuote, opensMessage, type TextScanner } from './text-scanner.ts';
import type { WireWriter } from './writer.ts';

const MAX_FIELD_NUMBER = 2 ** 29 - 1;

/** Further remarks may follow a mark, after punctuation. */
const GROUP_MARK = /^# group(?: bytes ([\da-f]+) ([\da-f]+))?\s*(?:$|[,;#])/;
const BYTES_MARK = /^# bytes ([\da-f]+)\s*(?:$|[,;#])/;

/** Writes the field whose number is here. `levels` of braces may still open. */
export function writeNumbered(scanner: TextScanner, out: WireWriter, levels: number): void {
  const nameStart = scanner.pos;
  const number = scanner.plainInteger(Kind.Uint32) ? scanner.low : 0;
  if (number < 1 || number > MAX_FIELD_NUMBER) {
    scanner.pos = nameStart;
    throw new SourceError(
      nameStart,
      `expected a field number from 1 to ${MAX_FIELD_NUMBER} but found ${scanner.name()}`,
    );
  }
  scanner.colon(nameStart);
  out.reserve(scanner.end - scanner.pos + 4 * MAX_VARINT_BYTES);
  if (opensMessage(scanner.bytes[scanner.pos]!)) {
    writeBraces(scanner, out, number, levels);
    return;
  }
  const tagStart = out.pos;
  const wire = writeScalar(scanner, out, number);
  const mark = commentAfter(scanner)?.match(BYTES_MARK);
  if (mark) restoreHeader(out, tagStart, mark[1]!, wire === Wire.Varint || wire === Wire.Length ? 2 : 1);
}

function writeScalar(scanner: TextScanner, out: WireWriter, number: number): Wire {
  const { bytes, pos: start } = scanner;
  if (isQuote(bytes[start]!)) {
    out.tag(number, Wire.Length);
    const contents = out.open();
    scanner.string(out);
    out.close(contents);
    return Wire.Length;
  }
  let wire = Wire.Varint;
  if (!scanner.plainInteger(bytes[start] === Char.Minus ? Kind.Int64 : Kind.Uint64)) {
    scanner.skipValue(0);
    const word = scanner.excerpt(start, scanner.pos);
    if (/^0x(?:[\da-f]{8}){1,2}$/i.test(word)) wire = word.length === 10 ? Wire.Fixed32 : Wire.Fixed64;
    else if (word !== String(-(2n ** 63n))) {
      const hint = 'a field given by number takes a decimal integer, 0x and 8 or 16 digits, one string, or { ... }';
      throw new SourceError(start, `field ${number} has no type to read ${word} by`, hint);
    }
    scanner.setInteger(BigInt.asIntN(64, BigInt(word)), Kind.Int64);
  }
  out.tag(number, wire);
  out.integer({ kind: Kind.Uint64, wire }, scanner.low, scanner.high);
  return wire;
}

function writeBraces(scanner: TextScanner, out: WireWriter, number: number, levels: number): void {
  if (levels === 0) throw tooDeep(scanner.pos);
  const opening = scanner.pos++;
  const mark = commentAfter(scanner)?.match(GROUP_MARK);
  // Empty bytes print as "", so empty braces can only have been a group.
  const isGroup = Boolean(mark) || scanner.peek() === scanner.bytes[opening]! + 2;
  scanner.pos = opening + 1;
  const writeTag = (wire: Wire, marked?: string) => {
    out.reserve(2 * MAX_VARINT_BYTES);
    const start = out.pos;
    out.tag(number, wire);
    if (marked) restoreHeader(out, start, marked, 1);
  };
  writeTag(isGroup ? Wire.StartGroup : Wire.Length, mark?.[1]);
  const contents = isGroup ? -1 : out.open();
  while (scanner.nextField(opening)) writeNumbered(scanner, out, levels - 1);
  if (isGroup) writeTag(Wire.EndGroup, mark?.[2]);
  else out.close(contents);
}

/** The comment that follows on this line. */
function commentAfter(scanner: TextScanner): string | undefined {
  const { bytes } = scanner;
  let { pos } = scanner;
  while (bytes[pos] === Char.Space || bytes[pos] === Char.Tab) pos++;
  return bytes[pos] === Char.Hash
    ? bytes.toString('latin1', pos, Math.min(scanner.endOfLine(pos), pos + 100))
    : undefined;
}

/** Puts the padded varints in `hex` in place of the `count` written at `start`, unless the value has been edited since. */
function restoreHeader(out: WireWriter, start: number, hex: string, count: number): void {
  const padded = new Cursor(Buffer.from(hex, 'hex'));
  const minimal = new Cursor(out.written(start));
  for (let index = 0; index < count; index++) {
    const before = padded.pos;
    if (padded.varint() !== minimal.varint() || padded.high !== minimal.high || padded.pos - before > MAX_VARINT_BYTES)
      return;
  }
  if (padded.pos !== padded.bytes.length) return;
  out.bytes.copyWithin(start + padded.pos, start + minimal.pos, out.pos);
  out.bytes.set(padded.bytes, start);
  out.pos += padded.pos - minimal.pos;
}

// Reads chosen fields of a sound message where they lie, for code that does not want the whole of it in order.
import { bufferView } from '../../base/bytes.ts';
import { type Cursor, Wire } from '../../base/cursor.ts';
import { createField, type Field, Kind, type MessageType, UNTYPED } from '../../schema/message-type.ts';
import { type Arrangement, arrange, isListed, joinRanges, type Ranges } from './arrange.ts';
import { type MapEntry, readEntry, settleEntries } from './map-entries.ts';
import { Validation } from './validation.ts';

/** One number, string or message, as a place in the bytes of `source`. */
export class Value {
  constructor(
    readonly field: Field,
    readonly source: Validation,
    /** Where it lies, without its tag or length. For a varint these mean nothing. */
    readonly start: number,
    readonly end: number,
    /** The halves of a number, as `Cursor` has them. */
    readonly low = 0,
    readonly high = 0,
  ) {}

  /** A cursor that has just read this value. It is good until anything else of `source` is read. */
  cursor(): Cursor {
    const { cursor } = this.source;
    cursor.start = this.start;
    cursor.end = this.end;
    cursor.low = this.low;
    cursor.high = this.high;
    return cursor;
  }

  /** The contents of a string or a message. */
  bytes(): Buffer {
    return bufferView(this.source.bytes, this.start, this.end);
  }

  /** These bytes as a message of `type`, or undefined if they are no sound one. */
  openAs(type: MessageType): Value | undefined {
    const validation = new Validation(type, this.bytes());
    return validation.damage ? undefined : wholeMessage(validation);
  }
}

/** The message that `validation` found to be sound. */
export function wholeMessage(validation: Validation): Value {
  return new Value(validation.type.root, validation, 0, validation.bytes.length);
}

let zeros: Validation | undefined;

/** Zero, the empty string or the empty message. */
export function zeroOf(field: Field): Value {
  zeros ??= new Validation(UNTYPED, new Uint8Array(8));
  return new Value(field, zeros, 0, 0);
}

/** Stand-ins for a field that the type lacks, by wire type. They have no name. */
const UNKNOWN_FIELDS: readonly (Field | undefined)[] = [
  createField({ wire: Wire.Varint, kind: Kind.Uint64 }),
  createField({ wire: Wire.Fixed64, kind: Kind.Uint64 }),
  createField({ wire: Wire.Length, kind: Kind.Bytes }),
  createField({ wire: Wire.StartGroup, child: UNTYPED }),
  undefined,
  createField({ wire: Wire.Fixed32, kind: Kind.Uint32 }),
];

export function isUnknown(field: Field): boolean {
  return UNKNOWN_FIELDS[field.wire] === field;
}

/** Hands out values one at a time, and then undefined. */
export interface Values {
  next(): Value | undefined;
}

export const NO_VALUES: Values = { next: () => undefined };

export class OneValue implements Values {
  constructor(private value: Value | undefined) {}

  next(): Value | undefined {
    const { value } = this;
    this.value = undefined;
    return value;
  }
}

export function arrangementOf({ source, field, start, end }: Value): Arrangement {
  return arrange(source.cursor, field.child!, [start, end]);
}

/**
 * The values that a parser would keep of one field of `message`, with a map's entries in order of key. Pass the
 * message's `arrangement` when reading many of its fields.
 */
export function valuesOf(message: Value, field: Field, arrangement?: Arrangement): Values {
  if (!field.repeated) return new OneValue(singleValueOf(message, field, arrangement));
  const items = itemsOf(message, field, arrangement);
  return field.isMap ? settledEntries(message.source, field, items) : items;
}

/** The items of a list, or the entries of a map as they were written, overwritten ones too. */
export function itemsOf(message: Value, field: Field, arrangement?: Arrangement): Values {
  const { source, start, end } = message;
  const ranges =
    arrangement || isIrregular(message) ? (arrangement ?? arrangementOf(message)).known[field.index] : [start, end];
  return ranges ? new ItemReader(source, message.field.child!, ranges, field, field.number) : NO_VALUES;
}

/** The value of a field that is no list, or undefined if it was not written. */
export function singleValueOf(message: Value, field: Field, arrangement?: Arrangement): Value | undefined {
  const { source } = message;
  const type = message.field.child!;
  if (!arrangement && !isIrregular(message)) return firstValue(source, type, field, message.start, message.end);
  const ranges = (arrangement ?? arrangementOf(message)).known[field.index];
  if (!ranges) return undefined;
  if (!field.child) return firstValue(source, type, field, ranges[0]!, ranges[1]!);
  if (ranges.length === 2) return new Value(field, source, ranges[0]!, ranges[1]!);
  const merged = new Validation(field.child, joinRanges(source.bytes, ranges));
  return new Value(field, merged, 0, merged.bytes.length);
}

/** The key (0) or the value (1) of a map entry, which is zero when it was not written. */
export function partOfEntry(entry: Value, part: 0 | 1): Value {
  const field = entry.field.child!.fields[part]!;
  return singleValueOf(entry, field) ?? zeroOf(field);
}

/** Where the unknown fields of a message lie, by number, in the order that the numbers first come. */
export function unknownRanges(message: Value, { unknown } = arrangementOf(message)): Map<number, Ranges> {
  const { cursor } = message.source;
  const byNumber = new Map<number, Ranges>();
  for (let run = 0; run < unknown.length; run += 2) {
    for (cursor.pos = unknown[run]!; cursor.pos < unknown[run + 1]!; ) {
      const at = cursor.pos;
      const tag = cursor.varint();
      cursor.read(tag & 7);
      const ranges = byNumber.get(tag >>> 3);
      if (!ranges) byNumber.set(tag >>> 3, [at, cursor.pos]);
      else if (ranges.at(-1) === at) ranges[ranges.length - 1] = cursor.pos;
      else ranges.push(at, cursor.pos);
    }
  }
  return byNumber;
}

/** The values of the unknown field `number` that lie in `ranges` of `message`. */
export function unknownValuesOf(message: Value, number: number, ranges = arrangementOf(message).unknown): Values {
  return new ItemReader(message.source, message.field.child!, ranges, undefined, number);
}

export function countOf(values: Values): number {
  let count = 0;
  while (values.next()) count++;
  return count;
}

function isIrregular({ source, start, end }: Value): boolean {
  return start < end && source.isIrregular(start);
}

function firstValue(
  source: Validation,
  type: MessageType,
  field: Field,
  start: number,
  end: number,
): Value | undefined {
  const { cursor } = source;
  for (cursor.pos = start; cursor.pos < end; ) {
    const tag = cursor.varint();
    // The fields of a regular message are in order of number, with unknown ones last.
    if (tag >>> 3 > field.number) break;
    cursor.read(tag & 7);
    if (type.find(tag) === field) return justRead(field, source);
  }
  return undefined;
}

function justRead(field: Field, source: Validation): Value {
  const { start, end, low, high } = source.cursor;
  return new Value(field, source, start, end, low, high);
}

/** Reads the items of `field`, or with no `field` the unknown values that have the number. */
class ItemReader implements Values {
  private run = -2;
  private pos = 0;
  private end = 0;
  /** The packed list being read, and where it ends. */
  private packed: Field | undefined = undefined;
  private packedEnd = 0;

  constructor(
    private readonly source: Validation,
    private readonly type: MessageType,
    private readonly ranges: Ranges,
    private readonly field: Field | undefined,
    private readonly number: number,
  ) {}

  next(): Value | undefined {
    const { source, field } = this;
    const { cursor } = source;
    while (this.pos < this.end || this.nextRun()) {
      cursor.pos = this.pos;
      if (this.pos < this.packedEnd) {
        cursor.read(this.packed!.wire);
        this.pos = cursor.pos;
        if (isListed(this.packed!, cursor.low) !== (field !== undefined)) continue;
        return justRead(field ?? UNKNOWN_FIELDS[Wire.Varint]!, source);
      }
      const tag = cursor.varint();
      cursor.read(tag & 7);
      this.pos = cursor.pos;
      if (tag >>> 3 !== this.number) continue;
      const declared = this.type.find(tag);
      if (declared !== undefined && declared.wire !== (tag & 7)) {
        this.packed = declared;
        this.packedEnd = cursor.end;
        this.pos = cursor.start;
      } else if (field === undefined || declared === field) return justRead(field ?? UNKNOWN_FIELDS[tag & 7]!, source);
    }
    return undefined;
  }

  private nextRun(): boolean {
    while (this.run + 2 < this.ranges.length) {
      this.run += 2;
      this.pos = this.ranges[this.run]!;
      this.end = this.ranges[this.run + 1]!;
      if (this.pos < this.end) return true;
    }
    return false;
  }
}

function settledEntries(source: Validation, field: Field, written: Values): Values {
  const entries: MapEntry[] = [];
  for (let entry = written.next(); entry; entry = written.next()) entries.push(readEntry(entry.cursor(), field.child!));
  settleEntries(entries, field.child!, source.bytes);
  let index = 0;
  return {
    next() {
      const entry = entries[index++];
      return entry && new Value(field, source, entry.start, entry.end);
    },
  };
}

/** The exact value of an integer, an enum or a bool: a number where that is exact, and otherwise a bigint. */
function integerOf({ field: { kind }, low, high }: Value): number | bigint {
  if (kind === Kind.Bool) return (low | high) === 0 ? 0 : 1;
  if (kind === Kind.Sint32) return (low >>> 1) ^ -(low & 1);
  if (kind < Kind.Int64) return kind === Kind.Uint32 ? low >>> 0 : low;
  if (kind !== Kind.Sint64 && high < 2 ** 21 && high > (kind === Kind.Int64 ? -(2 ** 21) : -1)) {
    return high * 2 ** 32 + (low >>> 0);
  }
  const bits = (BigInt(high >>> 0) << 32n) | BigInt(low >>> 0);
  const exact =
    kind === Kind.Sint64 ? (bits >> 1n) ^ -(bits & 1n) : kind === Kind.Int64 ? BigInt.asIntN(64, bits) : bits;
  return Number.isSafeInteger(Number(exact)) ? Number(exact) : exact;
}

/** The value of any field that is no string or message. */
export function numberOf(value: Value): number | bigint {
  const { kind } = value.field;
  if (kind === Kind.Float) return value.cursor().float();
  return kind === Kind.Double ? value.cursor().double() : integerOf(value);
}

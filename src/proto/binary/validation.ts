import { Cursor, GroupIndex, MAX_VARINT_BYTES, TOP_BITS, Wire } from '../../base/cursor.ts';
import { MAX_NESTING } from '../../base/limits.ts';
import { type Field, Kind, type MessageType, UNTYPED } from '../../schema/message-type.ts';
import { hasUnlisted } from './arrange.ts';
import { type Damage, type Enclosure, isCut, type Problem } from './damage.ts';
import { isUtf8Between } from './utf8.ts';

interface ValidationRules {
  /** How many levels may lie below this message. */
  readonly levels?: number | undefined;
  /** Counts the first unknown field as damage, which is how its place is found. */
  readonly refuseUnknown?: boolean;
  /** Wants UTF-8 in proto2 strings too. */
  readonly refuseNonUtf8?: boolean;
}

const MAX_HEADER_BYTES = 5;
const UNKNOWN_INDEX = 2 ** 30;
/** A long packed list is checked a block at a time, and each block this many bytes at a step. */
const BLOCK_BYTES = 4096;
const STRIDE = 16;
const FAILED = -1;

/**
 * The first pass over a message. It finds any damage before a byte is printed, so that the walker need check nothing,
 * and it notes which messages cannot be printed in the order they came. It never throws: guessing is a common use.
 */
export class Validation {
  readonly cursor: Cursor;
  damage: Damage | undefined = undefined;
  fields = 0;
  unknownFields = 0;
  /** Values that a parser overwrites, merges into or drops. Writers differ in the order of fields, but none writes these. */
  redundantValues = 0;
  hasWellKnown = false;
  /** A bit for each offset, set where a message starts that has fields out of order, or redundant values. */
  private irregular: Uint8Array | undefined = undefined;

  constructor(
    readonly type: MessageType,
    readonly bytes: Uint8Array,
    private readonly rules: ValidationRules = {},
  ) {
    this.cursor = new Cursor(bytes);
    this.message(type, 0, bytes.length, rules.levels ?? MAX_NESTING, 0);
  }

  isIrregular(start: number): boolean {
    return this.irregular !== undefined && (this.irregular[start >>> 3]! & (1 << (start & 7))) !== 0;
  }

  /** Whether the message whose contents begin at `start` is one that the damage lies in. */
  isCutAt(start: number): boolean {
    const { damage } = this;
    return damage !== undefined && startsAt(damage.trail, start);
  }

  /** Returns where the contents end, which for a group is at `endTag`, or FAILED. */
  private message(type: MessageType, start: number, end: number, levels: number, endTag: number): number {
    const { cursor, bytes } = this;
    let lastIndex = -1;
    let seen = 0;
    let oneofs = 0;
    if (type.isWellKnown) this.hasWellKnown = true;
    for (let pos = start; pos < end; ) {
      const at = pos;
      let tag = bytes[pos++]!;
      if (tag >= 0x80) {
        tag = this.longTag(at, end);
        pos = cursor.pos;
        if (this.damage) return this.unwind(type, start, at);
      }
      const field = type.find(tag);
      if (field === undefined) {
        cursor.pos = pos;
        if (tag === endTag && endTag !== 0) return at;
        lastIndex = UNKNOWN_INDEX;
        if (type.isMapEntry) this.markIrregular(start, true);
        const isSound = this.unknown(tag, at, end, levels) && (type.isMapEntry || this.countUnknown(at, end));
        if (!isSound) return this.unwind(type, start, at);
        pos = cursor.pos;
        continue;
      }
      const { index, oneof } = field;
      if (index <= lastIndex && (index < lastIndex || !field.repeated)) {
        this.markIrregular(start, !field.repeated && index < 32 && (seen & (1 << index)) !== 0);
      }
      lastIndex = index;
      if (index < 32) seen |= 1 << index;
      if (oneof >= 0) {
        // Oneofs 32 apart share a bit, which at worst sends a regular message the slower way.
        if (oneofs & (1 << oneof)) this.markIrregular(start, oneof < 32);
        oneofs |= 1 << oneof;
      }
      this.fields++;

      // Most values are a one-byte varint, have a one-byte length, or have a fixed width.
      const wire = tag & 7;
      const first = pos < end ? bytes[pos]! : 0x80;
      if (first < 0x80 && wire === Wire.Varint) pos++;
      else if (first < 0x80 && wire === Wire.Length && first < end - pos) {
        const from = pos + 1;
        pos = from + first;
        const { child } = field;
        const isSound =
          child !== undefined && levels > 0
            ? this.message(child, from, pos, levels - 1, 0) !== FAILED
            : this.payload(field, at, from, pos, levels);
        if (!isSound) return this.unwind(type, start, at);
      } else if (wire === Wire.Fixed32 && end - pos >= 4) pos += 4;
      else if (wire === Wire.Fixed64 && end - pos >= 8) pos += 8;
      else {
        cursor.pos = pos;
        if (!this.value(field, tag, at, end, levels)) return this.unwind(type, start, at);
        pos = cursor.pos;
      }
      if (field.closed && !this.closedEnum(type, field, start, at, end)) return this.unwind(type, start, at);
    }
    if (endTag === 0) return end;
    this.fail('group-open', end, end);
    return this.unwind(type, start, end);
  }

  private longTag(at: number, end: number): number {
    const { cursor } = this;
    cursor.pos = at;
    const tag = cursor.varint();
    if (cursor.pos > end) this.fail('tag-cut', at, end);
    else if (this.isOverlong(at)) this.fail('tag-long', at, end);
    return tag;
  }

  private value(field: Field, tag: number, at: number, end: number, levels: number): boolean {
    const { cursor } = this;
    const wire = tag & 7;
    if (wire === Wire.StartGroup) return this.group(field.child!, tag, at, end, levels);
    if (wire !== Wire.Length) return this.number(wire, at, end);
    const length = this.length(at, end);
    if (length === FAILED) return false;
    const start = cursor.pos;
    if (length > end - start) return this.cutPayload(field, at, end, levels);
    if (!this.payload(field, at, start, start + length, levels)) return false;
    cursor.pos = start + length;
    return true;
  }

  private payload(field: Field, at: number, start: number, end: number, levels: number): boolean {
    if (field.child !== undefined) {
      return levels === 0 ? this.fail('nesting', at, end) : this.message(field.child, start, end, levels - 1, 0) >= 0;
    }
    if (field.kind < Kind.String) return this.packed(field.wire, start, end);
    const wantsUtf8 = field.mustBeUtf8 || (field.kind === Kind.String && this.rules.refuseNonUtf8 === true);
    return !wantsUtf8 || isUtf8Between(this.cursor, start, end) || this.fail('utf8', at, end);
  }

  /** Where the input itself ends early, looks inside for the field that was cut, and keeps what comes before it. */
  private cutPayload(field: Field, at: number, end: number, levels: number): false {
    if (end < this.bytes.length || field.kind === Kind.String || field.kind === Kind.Bytes) {
      return this.fail('payload-cut', at, end);
    }
    const start = this.cursor.pos;
    if (this.payload(field, at, start, end, levels)) {
      this.fail('payload-cut', end, end);
      if (field.child) this.unwind(field.child, start, end);
      return false;
    }
    const inner = this.damage!;
    if (inner.problem === 'packed-cut' && inner.trail.length === 0) return this.fail('payload-cut', inner.intact, end);
    return isCut(inner, this.bytes) ? false : this.fail('payload-cut', at, end);
  }

  private packed(wire: Wire, start: number, end: number): boolean {
    if (wire !== Wire.Varint) {
      const left = (end - start) % (wire === Wire.Fixed64 ? 8 : 4);
      return left === 0 || this.fail('packed-cut', end - left, end);
    }
    const { bytes } = this;
    for (let element = start, isQuick = true; element < end; ) {
      isQuick &&= end - element > BLOCK_BYTES && lacksLongVarints(this.cursor.view, element, element + BLOCK_BYTES);
      // Looking back from as far as the numbers are known to be sound skips most bytes.
      let next = Math.min(end, element + (isQuick ? BLOCK_BYTES : MAX_VARINT_BYTES));
      while (next > element && bytes[next - 1]! >= 0x80) next--;
      if (next === element)
        return this.fail(end - element < MAX_VARINT_BYTES ? 'packed-cut' : 'varint-long', element, end);
      element = next;
    }
    return true;
  }

  private unknown(tag: number, at: number, end: number, levels: number): boolean {
    const wire = tag & 7;
    if (tag >>> 3 === 0) return this.fail('number-zero', at, end);
    if (wire > Wire.Fixed32) return this.fail('wire-type', at, end);
    if (wire === Wire.EndGroup) return this.fail('group-end', at, end);
    if (wire === Wire.StartGroup) return this.group(UNTYPED, tag, at, end, levels);
    if (wire !== Wire.Length) return this.number(wire, at, end);
    const length = this.length(at, end);
    if (length === FAILED) return false;
    if (length > end - this.cursor.pos) return this.fail('payload-cut', at, end);
    this.cursor.pos += length;
    return true;
  }

  private countUnknown(at: number, end: number): boolean {
    this.unknownFields++;
    return !this.rules.refuseUnknown || this.fail('unknown', at, end);
  }

  /** A number that a closed enum does not list is an unknown field, and in a map it takes its entry along. */
  private closedEnum(type: MessageType, field: Field, start: number, at: number, end: number): boolean {
    if (type.isMapEntry || !hasUnlisted(this.cursor, field, at)) return true;
    this.markIrregular(start, false);
    return this.countUnknown(at, end);
  }

  private group(type: MessageType, tag: number, at: number, end: number, levels: number): boolean {
    if (levels === 0) return this.fail('nesting', at, end);
    const { cursor } = this;
    cursor.groups ??= new GroupIndex();
    const group = cursor.groups.open(cursor.pos);
    const contentsEnd = this.message(type, cursor.pos, end, levels - 1, tag + 1);
    cursor.groups.close(group, contentsEnd);
    return contentsEnd !== FAILED;
  }

  private number(wire: Wire, at: number, end: number): boolean {
    const { cursor } = this;
    const start = cursor.pos;
    if (wire === Wire.Varint) cursor.varint();
    else cursor.pos += wire === Wire.Fixed64 ? 8 : 4;
    if (cursor.pos - start > MAX_VARINT_BYTES) return this.fail('varint-long', at, end);
    return cursor.pos <= end || this.fail('value-cut', at, end);
  }

  private length(at: number, end: number): number {
    const { cursor } = this;
    const start = cursor.pos;
    const length = cursor.varint();
    if (cursor.pos > end) this.fail('value-cut', at, end);
    else if (length < 0 || this.isOverlong(start)) this.fail('length-long', at, end);
    else return length;
    return FAILED;
  }

  /** Whether the tag or length just read from `start` has more than 32 bits. */
  private isOverlong(start: number): boolean {
    const { pos, high } = this.cursor;
    return pos - start > MAX_HEADER_BYTES || high !== 0;
  }

  private markIrregular(start: number, isRedundant: boolean): void {
    if (isRedundant) this.redundantValues++;
    this.irregular ??= new Uint8Array((this.bytes.length >>> 3) + 1);
    this.irregular[start >>> 3]! |= 1 << (start & 7);
  }

  private unwind(type: MessageType, start: number, at: number): typeof FAILED {
    this.damage!.trail.push({ type, start, at });
    return FAILED;
  }

  private fail(problem: Problem, intact: number, end: number): false {
    this.damage = { problem, intact, end, trail: [] };
    return false;
  }
}

function startsAt(trail: readonly Enclosure[], start: number): boolean {
  return trail.some((step) => step.start === start);
}

/**
 * Whether a packed list has no number that is too long from `start` to `end`, a multiple of STRIDE apart.
 * Gathers a bit for each byte that says that more follow, and looks for ten of those in a row.
 */
function lacksLongVarints(view: DataView, start: number, end: number): boolean {
  let more = 0;
  let tens = 0;
  for (let pos = start | 0; pos < end; pos = (pos + STRIDE) | 0) {
    more =
      (more >>> 16) |
      (topBits(view.getInt32(pos, true)) << 16) |
      (topBits(view.getInt32(pos + 4, true)) << 20) |
      (topBits(view.getInt32(pos + 8, true)) << 24) |
      (topBits(view.getInt32(pos + 12, true)) << 28);
    const twos = more & (more >>> 1);
    const fours = twos & (twos >>> 2);
    tens |= fours & (fours >>> 4) & (twos >>> 8);
  }
  return tens === 0;
}

/** The top bits of a word's four bytes, side by side. */
function topBits(word: number): number {
  return Math.imul(word & TOP_BITS, 0x00204081) >>> 28;
}

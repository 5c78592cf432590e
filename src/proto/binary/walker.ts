import { Cursor, Wire } from '../../base/cursor.ts';
import { type Field, Kind, type MessageType } from '../../schema/message-type.ts';
import { arrange, isListed, joinRanges, type Ranges } from './arrange.ts';
import { type MapEntry, readEntry, settleEntries } from './map-entries.ts';
import type { Validation } from './validation.ts';

/** The message being entered. It is good only until `enter` returns. */
export interface Body {
  /** Where its contents start in the bytes being walked, or -1 for the absent value of a map entry. */
  readonly offset: number;
  /** Whether a `google.protobuf` type lies anywhere in the bytes being walked. */
  readonly hasWellKnown: boolean;
  /** The length of its contents, or more if several fields merge into it. */
  readonly size: number;
  /** Whether damage has taken some of it away. */
  isCut(): boolean;
  /** Its contents in one piece. */
  contents(): Uint8Array;
  /** Whether a field of its own has this tag. Only for a message that is not cut. */
  has(tag: number): boolean;
}

/**
 * Hears a message as a parser would have read it: fields in order of number, each list in one stretch, maps by key,
 * overwritten values gone, and unknown fields last. A map is a list of entries, each with both its key and its value.
 */
export interface Visitor {
  /** Returns whether to go in. `leave` follows only if so. */
  enter(field: Field, body: Body): boolean;
  leave(field: Field): void;
  scalar(field: Field, value: Cursor): void;
  /** If present, hears the rest of a packed list at once, from `value.start` to `value.end`, after `LIST_HEAD` items. */
  restOfList?(field: Field, value: Cursor): void;
  /** A required field that is missing or, when defaults are asked for, a list or map with nothing in it. */
  absent(field: Field): void;
  /** The field starts at `at` and ends at `value.pos`. `at` is -1 for a number taken out of a packed list. */
  unknown(tag: number, value: Cursor, at: number): void;
}

/** The zero value of every scalar type. */
export const ZERO = new Cursor(new Uint8Array(8));
const NOWHERE = -1;
export const LIST_HEAD = 100;

/** Visits the validated message, or as much as comes before its damage. `defaults` adds the fields left out as zero. */
export function walk(validation: Validation, visitor: Visitor, defaults = false): void {
  const walker = new Walker(validation, visitor, defaults);
  walker.message(validation.type.root, 0, walker.cursor.bytes.length, undefined);
}

class Walker implements Body {
  readonly cursor: Cursor;
  offset = 0;
  private end = 0;
  private parts: Ranges | undefined = undefined;

  constructor(
    private readonly validation: Validation,
    private readonly visitor: Visitor,
    private readonly defaults: boolean,
  ) {
    const { bytes, cursor, damage } = validation;
    this.cursor = damage ? new Cursor(bytes.subarray(0, damage.intact), cursor.groups) : cursor;
  }

  get hasWellKnown(): boolean {
    return this.validation.hasWellKnown;
  }

  get size(): number {
    return this.end - this.offset;
  }

  isCut(): boolean {
    return this.validation.isCutAt(this.parts?.at(-2) ?? this.offset);
  }

  contents(): Uint8Array {
    const { parts, cursor } = this;
    return parts === undefined ? cursor.bytes.subarray(this.offset, this.end) : joinRanges(cursor.bytes, parts);
  }

  has(tag: number): boolean {
    const { cursor } = this;
    const parts = this.parts ?? [this.offset, this.end];
    for (let part = 0; part < parts.length; part += 2) {
      for (cursor.pos = parts[part]!; cursor.pos < parts[part + 1]!; ) {
        if (cursor.fieldAt(cursor.pos) === tag) return true;
      }
    }
    return false;
  }

  /** `parts` is set when several fields merge into this one message, and then runs from `start` to `end`. */
  message(field: Field, start: number, end: number, parts: Ranges | undefined): void {
    this.offset = start;
    this.end = end;
    this.parts = parts;
    if (!this.visitor.enter(field, this)) return;
    const type = field.child!;
    const next =
      parts !== undefined || (start < end && this.validation.isIrregular(start))
        ? this.rearranged(type, parts ?? [start, end])
        : this.inOrder(type, start, end, 0);
    // What damage took away is not known to be zero.
    if ((this.defaults || type.expectsFields) && !this.validation.isCutAt(parts?.at(-2) ?? start)) {
      this.fillIn(type, next, type.fields.length);
    }
    this.visitor.leave(field);
  }

  /** Visits fields as they come. `next` is the first field not yet dealt with, and the new one is returned. */
  private inOrder(type: MessageType, start: number, end: number, next: number): number {
    const { cursor, visitor } = this;
    for (let pos = start; pos < end; ) {
      const at = pos;
      const tag = cursor.fieldAt(at);
      const field = type.find(tag);
      if (field === undefined) return this.unknown(type, at, end, next);
      if (field.index > next && (this.defaults || type.expectsFields)) {
        this.fillIn(type, next, field.index);
        // The visitor may have moved the cursor.
        cursor.fieldAt(at);
      }
      next = field.index + 1;
      const { child } = field;
      if (field.isMap) {
        pos = this.map(field, [at, end]);
        continue;
      }
      pos = cursor.pos;
      if (child !== undefined) this.message(field, cursor.start, cursor.end, undefined);
      else if ((tag & 7) !== field.wire) this.packed(field);
      else if (!field.implicit || !isZero(field, cursor) || this.defaults) visitor.scalar(field, cursor);
    }
    return next;
  }

  private rearranged(type: MessageType, parts: Ranges): number {
    const { known, unknown } = arrange(this.cursor, type, parts);
    let next = 0;
    for (const field of type.fields) {
      const ranges = known[field.index];
      if (ranges === undefined) continue;
      this.fillIn(type, next, field.index);
      next = field.index + 1;
      if (field.isMap) this.map(field, ranges);
      else if (field.child !== undefined && !field.repeated) {
        this.message(field, ranges[0]!, ranges.at(-1)!, ranges.length > 2 ? ranges : undefined);
      } else {
        for (let run = 0; run < ranges.length; run += 2) this.inOrder(type, ranges[run]!, ranges[run + 1]!, next);
      }
    }
    for (let run = 0; run < unknown.length; run += 2) next = this.unknown(type, unknown[run]!, unknown[run + 1]!, next);
    return next;
  }

  private packed(field: Field): void {
    const { cursor, visitor } = this;
    const { start, end } = cursor;
    // The list may turn out to be empty, or to hold only numbers that its enum lacks.
    if (this.defaults && (start === end || field.closed)) visitor.absent(field);
    let left = visitor.restOfList === undefined || field.closed ? end - start : LIST_HEAD;
    for (cursor.pos = start; cursor.pos < end && left > 0; left--) {
      cursor.read(field.wire);
      if (isListed(field, cursor.low)) visitor.scalar(field, cursor);
    }
    if (cursor.pos >= end) return;
    cursor.start = cursor.pos;
    cursor.end = end;
    visitor.restOfList!(field, cursor);
  }

  /** Visits the entries that each of `runs` starts with, and returns where the last entry ends. */
  private map(field: Field, runs: Ranges): number {
    const { cursor } = this;
    const entries: MapEntry[] = [];
    const entryTag = (field.number << 3) | Wire.Length;
    let pos = 0;
    for (let run = 0; run < runs.length; run += 2) {
      for (pos = runs[run]!; pos < runs[run + 1]!; pos = cursor.pos) {
        if (cursor.fieldAt(pos) !== entryTag) break;
        entries.push(readEntry(cursor, field.child!));
      }
    }
    settleEntries(entries, field.child!, cursor.bytes);
    for (const entry of entries) this.message(field, entry.start, entry.end, undefined);
    return pos;
  }

  private unknown(type: MessageType, start: number, end: number, next: number): number {
    // Parsers drop whatever else a map entry holds.
    if (type.isMapEntry) return next;
    const { cursor, visitor } = this;
    this.fillIn(type, next, type.fields.length);
    for (let pos = start; pos < end; ) {
      const at = pos;
      const tag = cursor.fieldAt(at);
      pos = cursor.pos;
      const field = type.find(tag);
      if (field === undefined || field.isMap || (tag & 7) !== Wire.Length) visitor.unknown(tag, cursor, at);
      else {
        for (cursor.pos = cursor.start; cursor.pos < pos; ) {
          if (!isListed(field, cursor.varint())) visitor.unknown(field.number << 3, cursor, NOWHERE);
        }
      }
    }
    return type.fields.length;
  }

  /** Visits the absent fields from field `from` up to field `to`, where they are wanted. */
  private fillIn(type: MessageType, from: number, to: number): void {
    if (!this.defaults && !type.expectsFields) return;
    for (let index = from; index < to; index++) {
      const field = type.fields[index]!;
      if (field.required || (field.repeated && this.defaults)) this.visitor.absent(field);
      else if (type.isMapEntry && field.child !== undefined) this.message(field, NOWHERE, NOWHERE, undefined);
      else if (type.isMapEntry || (field.implicit && this.defaults)) this.visitor.scalar(field, ZERO);
    }
  }
}

/** By its bits, so -0 is not zero. A 32-bit field ignores the high half of a long varint. */
export function isZero(field: Field, value: Pick<Cursor, 'low' | 'high'>): boolean {
  return value.low === 0 && (value.high === 0 || field.kind < Kind.Int64);
}

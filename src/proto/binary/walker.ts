import { Cursor, Wire } from '../../base/cursor.ts';
import { Kind, type Layout, type Slot } from '../../schema/message-type.ts';
import { arrange, joinRanges, type Ranges } from './arrange.ts';
import { type Entry, readEntry, settleEntries } from './map-entries.ts';
import type { Survey } from './validation.ts';

/** The message being entered. It is good only until `enter` returns. */
export interface Body {
  /** Where its contents start in the bytes being walked, or -1 for the absent value of a map entry. */
  readonly offset: number;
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
  enter(slot: Slot, body: Body): boolean;
  leave(slot: Slot): void;
  scalar(slot: Slot, value: Cursor): void;
  /** A required field that is missing or, when defaults are asked for, a list or map with nothing in it. */
  absent(slot: Slot): void;
  unknown(tag: number, value: Cursor): void;
}

/** The zero value of every scalar type. */
export const ZERO = new Cursor(new Uint8Array(8));
const NOWHERE = -1;

/** Visits the surveyed message, or as much as comes before its damage. `defaults` adds the fields left out as zero. */
export function walk(survey: Survey, visitor: Visitor, defaults = false): void {
  const walker = new Walker(survey, visitor, defaults);
  walker.message(survey.layout.root, 0, walker.cursor.bytes.length, undefined);
}

class Walker implements Body {
  readonly cursor: Cursor;
  offset = 0;
  private end = 0;
  private parts: Ranges | undefined = undefined;

  constructor(
    private readonly survey: Survey,
    private readonly visitor: Visitor,
    private readonly defaults: boolean,
  ) {
    const { bytes, cursor, damage } = survey;
    this.cursor = damage ? new Cursor(bytes.subarray(0, damage.intact), cursor.groups) : cursor;
  }

  isCut(): boolean {
    return this.survey.isCutAt(this.parts?.at(-2) ?? this.offset);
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
        const next = cursor.varint();
        if (next === tag) return true;
        cursor.read(next & 7);
      }
    }
    return false;
  }

  /** `parts` is set when several fields merge into this one message, and then runs from `start` to `end`. */
  message(slot: Slot, start: number, end: number, parts: Ranges | undefined): void {
    this.offset = start;
    this.end = end;
    this.parts = parts;
    if (!this.visitor.enter(slot, this)) return;
    const layout = slot.child!;
    const next =
      parts !== undefined || (start < end && this.survey.isIrregular(start))
        ? this.rearranged(layout, parts ?? [start, end])
        : this.inOrder(layout, start, end, 0);
    // What damage took away is not known to be zero.
    if ((this.defaults || layout.expectsFields) && !this.survey.isCutAt(parts?.at(-2) ?? start)) {
      this.fillIn(layout, next, layout.slots.length);
    }
    this.visitor.leave(slot);
  }

  /** Visits fields as they come. `next` is the first slot not yet dealt with, and the new one is returned. */
  private inOrder(layout: Layout, start: number, end: number, next: number): number {
    const { cursor, visitor } = this;
    for (let pos = start; pos < end; ) {
      const at = pos;
      cursor.pos = at;
      const tag = cursor.varint();
      const slot = layout.find(tag);
      if (slot === undefined) return this.unknown(layout, at, end, next);
      if (slot.index > next) this.fillIn(layout, next, slot.index);
      next = slot.index + 1;
      const { child } = slot;
      if (slot.isMap) {
        pos = this.map(slot, [at, end]);
        continue;
      }
      cursor.read(tag & 7);
      pos = cursor.pos;
      if (child !== undefined) this.message(slot, cursor.start, cursor.end, undefined);
      else if ((tag & 7) !== slot.wire) this.packed(slot);
      else if (!slot.implicit || !isZero(slot, cursor) || this.defaults) visitor.scalar(slot, cursor);
    }
    return next;
  }

  private rearranged(layout: Layout, parts: Ranges): number {
    const { known, unknown } = arrange(this.cursor, layout, parts);
    let next = 0;
    for (const slot of layout.slots) {
      const ranges = known[slot.index];
      if (ranges === undefined) continue;
      this.fillIn(layout, next, slot.index);
      next = slot.index + 1;
      if (slot.isMap) this.map(slot, ranges);
      else if (slot.child !== undefined && !slot.repeated) {
        this.message(slot, ranges[0]!, ranges.at(-1)!, ranges.length > 2 ? ranges : undefined);
      } else {
        for (let run = 0; run < ranges.length; run += 2) this.inOrder(layout, ranges[run]!, ranges[run + 1]!, next);
      }
    }
    for (let run = 0; run < unknown.length; run += 2)
      next = this.unknown(layout, unknown[run]!, unknown[run + 1]!, next);
    return next;
  }

  private packed(slot: Slot): void {
    const { cursor, visitor } = this;
    const { start, end } = cursor;
    if (start === end && this.defaults) visitor.absent(slot);
    for (cursor.pos = start; cursor.pos < end; ) {
      cursor.read(slot.wire);
      if (!slot.closed || slot.enumNames!.has(cursor.low)) visitor.scalar(slot, cursor);
    }
  }

  /** Visits the entries that each of `runs` starts with, and returns where the last entry ends. */
  private map(slot: Slot, runs: Ranges): number {
    const { cursor } = this;
    const entries: Entry[] = [];
    const entryTag = (slot.number << 3) | Wire.Length;
    let pos = 0;
    for (let run = 0; run < runs.length; run += 2) {
      for (pos = runs[run]!; pos < runs[run + 1]!; pos = cursor.pos) {
        cursor.pos = pos;
        if (cursor.varint() !== entryTag) break;
        cursor.read(Wire.Length);
        entries.push(readEntry(cursor, slot.child!));
      }
    }
    settleEntries(entries, slot.child!, cursor.bytes);
    for (const entry of entries) this.message(slot, entry.start, entry.end, undefined);
    return pos;
  }

  private unknown(layout: Layout, start: number, end: number, next: number): number {
    // Parsers drop whatever else a map entry holds.
    if (layout.isMapEntry) return next;
    const { cursor, visitor } = this;
    this.fillIn(layout, next, layout.slots.length);
    for (let pos = start; pos < end; ) {
      cursor.pos = pos;
      const tag = cursor.varint();
      cursor.read(tag & 7);
      pos = cursor.pos;
      const slot = layout.find(tag);
      if (slot === undefined || slot.isMap || (tag & 7) !== Wire.Length) visitor.unknown(tag, cursor);
      else {
        for (cursor.pos = cursor.start; cursor.pos < pos; ) {
          if (!slot.enumNames!.has(cursor.varint())) visitor.unknown(slot.number << 3, cursor);
        }
      }
    }
    return layout.slots.length;
  }

  /** Visits the absent fields from slot `from` up to slot `to`, where they are wanted. */
  private fillIn(layout: Layout, from: number, to: number): void {
    if (!this.defaults && !layout.expectsFields) return;
    for (let index = from; index < to; index++) {
      const slot = layout.slots[index]!;
      if (slot.required || (slot.repeated && this.defaults)) this.visitor.absent(slot);
      else if (layout.isMapEntry && slot.child !== undefined) this.message(slot, NOWHERE, NOWHERE, undefined);
      else if (layout.isMapEntry || (slot.implicit && this.defaults)) this.visitor.scalar(slot, ZERO);
    }
  }
}

/** By its bits, so -0 is not zero. A 32-bit field ignores the high half of a long varint. */
function isZero(slot: Slot, value: Cursor): boolean {
  return value.low === 0 && (value.high === 0 || slot.kind < Kind.Int64);
}

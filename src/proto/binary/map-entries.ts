import type { Cursor } from '../../base/cursor.ts';
import { Kind, type MessageType } from '../../schema/message-type.ts';

export interface MapEntry {
  /** The entry's contents. */
  readonly start: number;
  readonly end: number;
  /** Where a string key starts and ends, or the high and low halves of a number, adjusted to sort as signed. */
  readonly first: number;
  readonly second: number;
}

const SIGN_BIT = 1 << 31;

/** Finds the key of the entry that the cursor has just read, and leaves the cursor after the entry. */
export function readEntry(cursor: Cursor, type: MessageType): MapEntry {
  const { start, end } = cursor;
  const key = type.fields[0]!;
  let high = 0;
  let low = 0;
  for (cursor.pos = start; cursor.pos < end; ) {
    if (type.find(cursor.fieldAt(cursor.pos)) !== key) continue;
    high = key.kind === Kind.String ? cursor.start : cursor.high;
    low = key.kind === Kind.String ? cursor.end : cursor.low;
  }
  switch (key.kind) {
    case Kind.String:
      return { start, end, first: high, second: low };
    case Kind.Bool:
      return { start, end, first: 0, second: (high | low) === 0 ? 0 : 1 };
    case Kind.Int32:
      return { start, end, first: 0, second: low };
    case Kind.Uint32:
      return { start, end, first: 0, second: low ^ SIGN_BIT };
    case Kind.Sint32:
      return { start, end, first: 0, second: (low >>> 1) ^ -(low & 1) };
    case Kind.Sint64:
      return {
        start,
        end,
        first: (high >>> 1) ^ -(low & 1),
        second: ((low >>> 1) | (high << 31)) ^ -(low & 1) ^ SIGN_BIT,
      };
    default:
      return { start, end, first: key.kind === Kind.Uint64 ? high ^ SIGN_BIT : high, second: low ^ SIGN_BIT };
  }
}

/** Up to this many entries, sorting by insertion beats a call to `sort`. Most attr maps are this small. */
const FEW = 12;

/** Puts entries in protoc's order, by key, and keeps only the last of those that share a key. */
export function settleEntries(entries: MapEntry[], type: MessageType, bytes: Uint8Array): void {
  const text = type.fields[0]!.kind === Kind.String ? bytes : undefined;
  if (entries.length > FEW) entries.sort((a, b) => compareKeys(a, b, text));
  let kept = 0;
  for (const entry of entries) {
    let place = kept;
    let order = 1;
    while (place > 0) {
      order = compareKeys(entry, entries[place - 1]!, text);
      if (order >= 0) break;
      place--;
    }
    if (order === 0) entries[place - 1] = entry;
    else {
      for (let index = kept++; index > place; index--) entries[index] = entries[index - 1]!;
      entries[place] = entry;
    }
  }
  if (kept < entries.length) entries.length = kept;
}

function compareKeys(a: MapEntry, b: MapEntry, text: Uint8Array | undefined): number {
  if (text === undefined) return a.first - b.first || a.second - b.second;
  let left = a.first;
  let right = b.first;
  for (; left < a.second && right < b.second; left++, right++) {
    const difference = text[left]! - text[right]!;
    if (difference !== 0) return difference;
  }
  return a.second - left - (b.second - right);
}

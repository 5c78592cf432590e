// Protobuf's rules for a field that comes more than once, for oneofs, and for closed enums.
import { type Cursor, Wire } from '../../base/cursor.ts';
import type { Field, MessageType } from '../../schema/message-type.ts';

/** Pairs of offsets: a start, its end, the next start, and so on. */
export type Ranges = number[];

export interface Arrangement {
  /**
   * What counts of each field, by field index. For a list, every run of its fields; for a scalar, its last field;
   * for a message, the contents of each part that merges into it.
   */
  readonly known: (Ranges | undefined)[];
  readonly unknown: Ranges;
}

/** Works out, in one pass, what a parser would keep of the message whose contents are `parts`. */
export function arrange(cursor: Cursor, type: MessageType, parts: Ranges): Arrangement {
  const known = new Array<Ranges | undefined>(type.fields.length);
  const unknown: Ranges = [];
  const chosen: (Field | undefined)[] = [];
  for (let part = 0; part < parts.length; part += 2) {
    for (cursor.pos = parts[part]!; cursor.pos < parts[part + 1]!; ) {
      const at = cursor.pos;
      const tag = cursor.fieldAt(at);
      const field = type.find(tag);
      if (field === undefined || (!type.isMapEntry && field.closed && hasUnlisted(cursor, field, at))) {
        extend(unknown, at, cursor.pos);
        // A packed list may hold listed numbers beside the unlisted ones.
        if (field === undefined || field.isMap || (tag & 7) !== Wire.Length) continue;
      }
      if (field.oneof >= 0) {
        const rival = chosen[field.oneof];
        if (rival !== undefined && rival !== field) known[rival.index] = undefined;
        chosen[field.oneof] = field;
      }
      const ranges = known[field.index];
      if (field.child !== undefined && !field.repeated) {
        if (ranges === undefined) known[field.index] = [cursor.start, cursor.end];
        else ranges.push(cursor.start, cursor.end);
      } else if (field.repeated && ranges !== undefined) extend(ranges, at, cursor.pos);
      else known[field.index] = [at, cursor.pos];
    }
  }
  return { known, unknown };
}

/** Whether the field at `at` holds a number that its closed enum lacks. Leaves the cursor after the field. */
export function hasUnlisted(cursor: Cursor, field: Field, at: number): boolean {
  const wire = cursor.fieldAt(at) & 7;
  if (wire === Wire.Varint) return !isListed(field, cursor.low);
  const { start, end } = cursor;
  const value = field.child?.fields[1];
  let unlisted = false;
  for (cursor.pos = start; cursor.pos < end; ) {
    const tag = cursor.varint();
    if (value === undefined) unlisted ||= !isListed(field, tag);
    else {
      cursor.read(tag & 7);
      if (field.child!.find(tag) === value) unlisted = !value.enumNames!.has(cursor.low);
    }
  }
  return unlisted;
}

/** Whether a number in a packed list belongs to the list. One that its closed enum lacks is an unknown field. */
export function isListed(field: Field, number: number): boolean {
  return !field.closed || field.enumNames!.has(number);
}

/** The bytes of `ranges` in one piece. */
export function joinRanges(bytes: Uint8Array, ranges: Ranges): Uint8Array {
  const pieces: Uint8Array[] = [];
  for (let at = 0; at < ranges.length; at += 2) pieces.push(bytes.subarray(ranges[at], ranges[at + 1]));
  return pieces.length === 1 ? pieces[0]! : Buffer.concat(pieces);
}

function extend(ranges: Ranges, start: number, end: number): void {
  if (ranges.at(-1) === start) ranges[ranges.length - 1] = end;
  else ranges.push(start, end);
}

import { type Cursor, MAX_VARINT_BYTES, Wire } from './cursor.ts';
import { MAX_NESTING } from './limits.ts';

/**
 * Visits where the value of each field from `from` to `to` lies, without its tag or length, and throws a plain error
 * at damage. The value of a group includes its closing tag. `visit` may move the cursor.
 */
export function forEachField(
  cursor: Cursor,
  from: number,
  to: number,
  visit: (tag: number, start: number, end: number) => void,
): void {
  for (let at = from; at < to; ) {
    const tag = checkedFieldAt(cursor, at, to);
    at = cursor.end;
    visit(tag, cursor.start, at);
  }
}

/** One step of `forEachField`, for a hot loop. Gives the tag, and sets `cursor.start` and `end`. */
export function checkedFieldAt(cursor: Cursor, at: number, to: number): number {
  const short = cursor.shortFieldAt(at, to);
  if (short >= 8) return short;
  const tag = tagAt(cursor, at);
  const end = endOfValue(cursor, tag, to, MAX_NESTING);
  if (end > to) throw new RangeError(`the field at byte ${at} runs past the end`);
  cursor.end = end;
  return tag;
}

function tagAt(cursor: Cursor, at: number): number {
  cursor.pos = at;
  const tag = cursor.varint() >>> 0;
  if (tag < 8 || cursor.high !== 0) throw new RangeError(`byte ${at} opens no field`);
  return tag;
}

/** Where the value after the tag just read ends. Sets `cursor.start` to where it starts. */
function endOfValue(cursor: Cursor, tag: number, to: number, levels: number): number {
  const { pos } = cursor;
  cursor.start = pos;
  switch (tag & 7) {
    case Wire.Length: {
      const length = cursor.varint() >>> 0;
      cursor.start = cursor.pos;
      return cursor.pos + length + (cursor.high >>> 0) * 2 ** 32;
    }
    case Wire.Varint:
      cursor.varint();
      if (cursor.pos - pos > MAX_VARINT_BYTES) throw new RangeError(`the number at byte ${pos} runs on past 10 bytes`);
      return cursor.pos;
    case Wire.Fixed32:
      return pos + 4;
    case Wire.Fixed64:
      return pos + 8;
    case Wire.StartGroup:
      return endOfGroup(cursor, tag, to, levels);
    default:
      throw new RangeError(`the field before byte ${pos} has wire type ${tag & 7}`);
  }
}

function endOfGroup(cursor: Cursor, openingTag: number, to: number, levels: number): number {
  const start = cursor.pos;
  if (levels === 0) throw new RangeError(`groups are nested deeper than the limit of ${MAX_NESTING}`);
  for (let at = start; at < to; ) {
    const tag = tagAt(cursor, at);
    if (tag === openingTag + 1) {
      cursor.start = start;
      return cursor.pos;
    }
    at = endOfValue(cursor, tag, to, levels - 1);
  }
  throw new RangeError(`the group at byte ${start} is never closed`);
}

// What one edit did to the fields of a message, item by item, so that text can be changed in the same places.
import { Cursor, Wire } from '../../base/cursor.ts';
import { forEachField } from '../../base/each-field.ts';
import { type Field, Kind, type MessageType } from '../../schema/message-type.ts';
import { WireWriter } from '../encode/writer.ts';

/** The values of one field in a message. Each number of a packed list counts by itself. */
class Items {
  /** A start and an end for each: of the number alone in a list of numbers, and otherwise of the whole field. */
  readonly bounds: number[] = [];

  constructor(
    private readonly bytes: Uint8Array,
    private readonly field: Field | undefined,
  ) {}

  get length(): number {
    return this.bounds.length / 2;
  }

  /** The item as a field by itself. */
  at(index: number): Uint8Array {
    const { field } = this;
    const bytes = this.bytes.subarray(this.bounds[2 * index], this.bounds[2 * index + 1]);
    if (!isNumberList(field)) return bytes;
    const out = new WireWriter(5 + bytes.length);
    out.tag(field.number, field.wire);
    out.raw(bytes);
    return out.written();
  }

  isSame(index: number, others: Items, otherIndex: number): boolean {
    const start = this.bounds[2 * index]!;
    const otherStart = others.bounds[2 * otherIndex]!;
    const length = this.bounds[2 * index + 1]! - start;
    if (others.bounds[2 * otherIndex + 1]! - otherStart !== length) return false;
    for (let at = 0; at < length; at++) if (this.bytes[start + at] !== others.bytes[otherStart + at]) return false;
    return true;
  }
}

/** An item before and after the edit, each as a whole field. With no `after` it was removed. */
export interface ItemChange {
  readonly before: Uint8Array | undefined;
  readonly after: Uint8Array | undefined;
}

/** Follows a changed field through the text. One edit either removes items or alters them, so they line up. */
export class FieldChange {
  private oldIndex = 0;
  private newIndex = 0;

  constructor(
    private readonly old: Items,
    private readonly fresh: Items,
  ) {}

  get isEmptied(): boolean {
    return this.fresh.length === 0;
  }

  /** Whether the text has shown all the items that the field had. */
  get isAtEnd(): boolean {
    return this.oldIndex >= this.old.length;
  }

  /** What became of the next item in the text, or undefined if it stays. A zero in the text is no item on the wire. */
  next(): ItemChange | undefined {
    const { old, fresh } = this;
    const index = this.oldIndex++;
    if (old.isSame(index, fresh, this.newIndex)) {
      this.newIndex++;
      return undefined;
    }
    const left = fresh.length - this.newIndex;
    const isRemoved = left === 0 || old.length - index > left;
    return {
      before: index < old.length ? old.at(index) : undefined,
      after: isRemoved ? undefined : fresh.at(this.newIndex++),
    };
  }

  /** The new items that take the place of none. */
  takeAdded(): Uint8Array[] {
    const added: Uint8Array[] = [];
    while (this.newIndex < this.fresh.length) added.push(this.fresh.at(this.newIndex++));
    return added;
  }
}

/** The fields that differ, in order of number. Last comes `undefined`, which stands for all the unknown ones. */
export function fieldChanges(
  type: MessageType,
  before: Uint8Array,
  after: Uint8Array,
): Map<Field | undefined, FieldChange> {
  const [old, fresh] = [itemsIn(type, before), itemsIn(type, after)];
  const changes = new Map<Field | undefined, FieldChange>();
  for (const field of [...type.fields, undefined]) {
    if (!old.has(field) && !fresh.has(field)) continue;
    const [was, is] = [old.get(field) ?? new Items(before, field), fresh.get(field) ?? new Items(after, field)];
    let same = 0;
    while (same < was.length && was.isSame(same, is, same)) same++;
    if (same < was.length || same < is.length) changes.set(field, new FieldChange(was, is));
  }
  return changes;
}

function itemsIn(type: MessageType, bytes: Uint8Array): Map<Field | undefined, Items> {
  const items = new Map<Field | undefined, Items>();
  const cursor = new Cursor(bytes);
  let start = 0;
  forEachField(cursor, 0, bytes.length, (tag, valueStart, end) => {
    const field = type.find(tag | 0);
    if (!items.has(field)) items.set(field, new Items(bytes, field));
    const { bounds } = items.get(field)!;
    if (!isNumberList(field)) bounds.push(start, end);
    else if ((tag & 7) !== Wire.Length) bounds.push(valueStart, end);
    else {
      for (cursor.pos = valueStart; cursor.pos < end; bounds.push(cursor.pos)) {
        bounds.push(cursor.pos);
        cursor.read(field.wire);
      }
    }
    start = end;
  });
  return items;
}

function isNumberList(field: Field | undefined): field is Field {
  return field?.repeated === true && field.kind < Kind.String;
}

import type { Cursor } from '../../base/cursor.ts';
import { type Field, type MessageType, typeAround } from '../../schema/message-type.ts';
import { arrange, joinRanges } from '../binary/arrange.ts';
import { Validation } from '../binary/validation.ts';
import { type Body, type Visitor, walk } from '../binary/walker.ts';
import type { PathStep } from './field-path.ts';

export interface PickListener {
  scalar(field: Field, value: Cursor): void;
  message(type: MessageType, bytes: Uint8Array): void;
  /** A whole list or map. `validation` is of a message that has no other field. */
  list(field: Field, validation: Validation): void;
  /** The key of a map entry as a person would type it. */
  keyText(field: Field, value: Cursor): string;
}

/** Hands over what `path` leads to in a sound message. A list with no index on the way leads on through every item. */
export function pick(validation: Validation, path: readonly PathStep[], listener: PickListener, depth = 0): void {
  const { field, index, key } = path[depth]!;
  const isLast = depth === path.length - 1;
  if (isLast && field.repeated && index === undefined) {
    listener.list(field, isolate(validation, field));
    return;
  }
  const wanted = index !== undefined && index < 0 ? index + visit(validation, field, {}) : index;
  visit(validation, field, {
    scalar(value, item) {
      if (wanted === undefined || item === wanted) listener.scalar(field, value);
    },
    message(body, item) {
      if (wanted !== undefined && item !== wanted) return;
      const type = field.child!;
      if (isLast) {
        listener.message(type, body.contents());
        return;
      }
      const inner = new Validation(type, body.contents());
      if (key === undefined || keyOf(inner, listener) === key) pick(inner, path, listener, depth + 1);
    },
  });
}

function keyOf(entry: Validation, listener: PickListener): string {
  const field = entry.type.fields[0]!;
  let text = '';
  visit(entry, field, {
    scalar(value) {
      text = listener.keyText(field, value);
    },
  });
  return text;
}

/** Calls `each` with the values of the list that `PickListener.list` was given. */
export function eachValue(validation: Validation, each: (value: Cursor) => void): void {
  visit(validation, validation.type.fields[0]!, { scalar: each });
}

const wrappers = new WeakMap<Field, MessageType>();

function isolate({ cursor, type, bytes }: Validation, field: Field): Validation {
  const runs = arrange(cursor, type, [0, bytes.length]).known[field.index] ?? [];
  if (!wrappers.has(field)) wrappers.set(field, typeAround(field));
  return new Validation(wrappers.get(field)!, joinRanges(bytes, runs));
}

interface Callbacks {
  scalar?(value: Cursor, item: number): void;
  message?(body: Body, item: number): void;
}

/** Calls back with each value of one field, a zero for an absent one included, and returns how many there were. */
function visit(validation: Validation, field: Field, callbacks: Callbacks): number {
  const visitor = new OneField(field, callbacks);
  walk(validation, visitor, true);
  return visitor.items;
}

class OneField implements Visitor {
  items = 0;

  constructor(
    private readonly field: Field,
    private readonly callbacks: Callbacks,
  ) {}

  enter(field: Field, body: Body): boolean {
    if (field === this.field) {
      this.callbacks.message?.(body, this.items);
      this.items++;
    }
    return field.number === 0;
  }

  scalar(field: Field, value: Cursor): void {
    if (field !== this.field) return;
    this.callbacks.scalar?.(value, this.items);
    this.items++;
  }

  leave(): void {}
  absent(): void {}
  unknown(): void {}
}

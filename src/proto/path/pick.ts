import type { Cursor } from '../../base/cursor.ts';
import { type Layout, layoutAround, type Slot } from '../../schema/message-type.ts';
import { arrange, joinRanges } from '../binary/arrange.ts';
import { Survey } from '../binary/validation.ts';
import { type Body, type Visitor, walk } from '../binary/walker.ts';
import type { PathStep } from './field-path.ts';

export interface PickListener {
  scalar(slot: Slot, value: Cursor): void;
  message(layout: Layout, bytes: Uint8Array): void;
  /** A whole list or map. `survey` is of a message that has no other field. */
  list(slot: Slot, survey: Survey): void;
  /** The key of a map entry as a person would type it. */
  keyText(slot: Slot, value: Cursor): string;
}

/** Hands over what `path` leads to in a sound message. A list with no index on the way leads on through every item. */
export function pick(survey: Survey, path: readonly PathStep[], listener: PickListener, depth = 0): void {
  const { slot, index, key } = path[depth]!;
  const isLast = depth === path.length - 1;
  if (isLast && slot.repeated && index === undefined) {
    listener.list(slot, isolate(survey, slot));
    return;
  }
  const wanted = index !== undefined && index < 0 ? index + visit(survey, slot, {}) : index;
  visit(survey, slot, {
    scalar(value, item) {
      if (wanted === undefined || item === wanted) listener.scalar(slot, value);
    },
    message(body, item) {
      if (wanted !== undefined && item !== wanted) return;
      const layout = slot.child!;
      if (isLast) {
        listener.message(layout, body.contents());
        return;
      }
      const inner = new Survey(layout, body.contents());
      if (key === undefined || keyOf(inner, listener) === key) pick(inner, path, listener, depth + 1);
    },
  });
}

function keyOf(entry: Survey, listener: PickListener): string {
  const slot = entry.layout.slots[0]!;
  let text = '';
  visit(entry, slot, {
    scalar(value) {
      text = listener.keyText(slot, value);
    },
  });
  return text;
}

/** Calls `each` with the values of the list that `PickListener.list` was given. */
export function eachValue(survey: Survey, each: (value: Cursor) => void): void {
  visit(survey, survey.layout.slots[0]!, { scalar: each });
}

const wrappers = new WeakMap<Slot, Layout>();

function isolate({ cursor, layout, bytes }: Survey, slot: Slot): Survey {
  const runs = arrange(cursor, layout, [0, bytes.length]).known[slot.index] ?? [];
  if (!wrappers.has(slot)) wrappers.set(slot, layoutAround(slot));
  return new Survey(wrappers.get(slot)!, joinRanges(bytes, runs));
}

interface Callbacks {
  scalar?(value: Cursor, item: number): void;
  message?(body: Body, item: number): void;
}

/** Calls back with each value of one field, a zero for an absent one included, and returns how many there were. */
function visit(survey: Survey, slot: Slot, callbacks: Callbacks): number {
  const visitor = new OneField(slot, callbacks);
  walk(survey, visitor, true);
  return visitor.items;
}

class OneField implements Visitor {
  items = 0;

  constructor(
    private readonly slot: Slot,
    private readonly callbacks: Callbacks,
  ) {}

  enter(slot: Slot, body: Body): boolean {
    if (slot === this.slot) {
      this.callbacks.message?.(body, this.items);
      this.items++;
    }
    return slot.number === 0;
  }

  scalar(slot: Slot, value: Cursor): void {
    if (slot !== this.slot) return;
    this.callbacks.scalar?.(value, this.items);
    this.items++;
  }

  leave(): void {}
  absent(): void {}
  unknown(): void {}
}

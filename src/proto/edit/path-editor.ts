// Sets or removes what one path names, in wire bytes. Every other byte stays, but for the lengths around the change.
import { Cursor, Wire } from '../../base/cursor.ts';
import { TfwireError } from '../../base/error.ts';
import { plural } from '../../base/text.ts';
import { type Field, Kind, UNTYPED } from '../../schema/message-type.ts';
import { Validation } from '../binary/validation.ts';
import { wholeMessage } from '../binary/values.ts';
import type { ParseOptions } from '../encode/parse-message.ts';
import type { PathStep } from '../path/resolve.ts';
import { holdsAll, picksItem } from '../path/select.ts';
import { quote } from '../path/syntax.ts';
import { asSingle, typedValue, untypedValue } from './assigned-value.ts';
import {
  firstValue,
  insertion,
  messageField,
  NOTHING,
  removal,
  type Splice,
  Splicer,
  valueIn,
  type WireField,
  WireFields,
  withValue,
} from './wire-fields.ts';

export interface Assignment {
  readonly value: string;
  /** Set where an earlier assignment named the same list, which this one then adds to. */
  readonly adds: boolean;
}

/** The field that a step names, in one message. */
interface Target {
  readonly bytes: Uint8Array;
  readonly step: PathStep;
  /** What a reader takes for the field. */
  readonly own: WireFields;
  /** What a reader drops or would have to: the other members of its oneof, and its own values from before those. */
  readonly overridden: readonly WireField[];
}

export class PathEditor {
  /** The field with its new value, where the path ends at a field of known type. */
  private readonly given: Uint8Array | undefined;
  /** For each step that has a key, the contents of a new entry with that key. */
  private readonly newEntries: readonly (Uint8Array | undefined)[];
  private readonly untyped = new Map<Wire | undefined, Uint8Array>();

  /** Without `assignment` it removes. Throws a usage error for a value that the field does not take. */
  constructor(
    private readonly steps: readonly PathStep[],
    private readonly assignment: Assignment | undefined,
    options: ParseOptions,
  ) {
    const last = steps.at(-1)!;
    const { field, opens } = last;
    const open = steps.slice(0, -1).find((step) => step.field?.repeated && !isNarrowed(step));
    if (assignment && open) {
      const { name, isMap } = open.field!;
      throw new TfwireError('usage', `${name} is a list`, {
        hint: `say which item, as in ${name}[${isMap ? 'KEY' : 0}] or ${name}[FIELD=VALUE]`,
      });
    }
    this.given =
      assignment &&
      field &&
      typedValue(isNarrowed(last) || opens ? asSingle(field, opens) : field, assignment.value, options);
    this.newEntries = steps.map(({ field: map, key }) => {
      const keyField = key && map!.child!.fields[0]!;
      return (
        keyField &&
        assignment &&
        typedValue(keyField, keyField.kind === Kind.String ? quote(key.bytes) : String(key.bytes), options)
      );
    });
  }

  /** `bytes` must be a sound message. Undefined if the path leads to nothing in it. */
  edit(bytes: Uint8Array, level = 0): Uint8Array | undefined {
    const step = this.steps[level]!;
    if (step.guards.length > 0 && !holdsAll(wholeMessage(new Validation(step.owner, bytes)), step.guards))
      return undefined;
    const target = targetIn(bytes, step);
    const isLast = level === this.steps.length - 1;
    const splices = step.key
      ? this.editEntry(target, level)
      : isLast
        ? this.editValues(target)
        : this.editMessages(target, level);
    const splicer = new Splicer(bytes);
    for (const splice of target.overridden.length > 0 ? withRemovals(splices, target.overridden) : splices)
      splicer.add(splice);
    return splicer.finish();
  }

  private editEntry(target: Target, level: number): Iterable<Splice> {
    const { bytes, step } = target;
    const entries = picked(target);
    if (!this.assignment && level === this.steps.length - 2) return removals(entries);
    // Of several entries with one key, the last counts.
    const entry = entries.at(-1);
    const contents = entry ? valueIn(bytes, entry) : this.newEntries[level];
    const edited = contents && this.edit(contents, level + 1);
    if (!edited) return [];
    return [entry ? withValue(bytes, entry, edited) : appended(target, messageField(step.number, Wire.Length, edited))];
  }

  /** The path goes on inside the field. */
  private editMessages(target: Target, level: number): Iterable<Splice> {
    const { bytes, step, own } = target;
    const { field, opens } = step;
    if (field && !field.repeated && own.length > 1) {
      // A reader merges the parts of a message, and takes the last of several strings of bytes.
      const parts = field.child ? [...own] : [own.at(-1)!];
      const edited = this.editInside(Buffer.concat(parts.map((part) => valueIn(bytes, part))), step, level);
      return edited ? [...parts.slice(0, -1).map(removal), withValue(bytes, parts.at(-1)!, edited)] : [];
    }
    const items = this.chosen(target);
    if (items === 'new') {
      const edited = this.edit(NOTHING, level + 1);
      return edited ? [appended(target, messageField(step.number, opens ? Wire.Length : field!.wire, edited))] : [];
    }
    return splicesOf(items, (item) => {
      if (item.wire !== Wire.Length && item.wire !== Wire.StartGroup) throw notAMessage(step);
      const edited = this.editInside(valueIn(bytes, item), step, level);
      return edited && withValue(bytes, item, edited);
    });
  }

  private editInside(contents: Uint8Array, step: PathStep, level: number): Uint8Array | undefined {
    if (step.opens && new Validation(step.opens, contents).damage) throw notAMessage(step);
    return picksItem(step, contents) ? this.edit(contents, level + 1) : undefined;
  }

  /** The path ends at the field. */
  private editValues(target: Target): Iterable<Splice> {
    const { bytes, step, own } = target;
    const { field, index } = step;
    if (field?.repeated && field.kind < Kind.String && index !== undefined) return this.editNumber(target, index);
    if (field && !isNarrowed(step)) return this.given ? this.replaceAll(target, this.given) : removals(own);
    const items = this.chosen(target);
    if (items === 'new') return [appended(target, this.valueFor(step, undefined))];
    if (!this.assignment) return removals(items);
    return splicesOf(items, (item) => replaced(bytes, item, this.valueFor(step, item.wire)));
  }

  private replaceAll(target: Target, given: Uint8Array): Iterable<Splice> {
    const { bytes, step, own } = target;
    const last = own.at(-1);
    if (!last) return [appended(target, given)];
    if (!this.assignment!.adds || !step.field!.repeated)
      return splicesOf(own, (item) => (item.start === last.start ? replaced(bytes, item, given) : removal(item)));
    if (given.length === 0 || !step.field!.packed || last.wire !== Wire.Length) return [appended(target, given)];
    return [withValue(bytes, last, Buffer.concat([valueIn(bytes, last), firstValue(given)]))];
  }

  private valueFor({ number }: PathStep, wire: Wire | undefined): Uint8Array {
    if (this.given) return this.given;
    if (!this.untyped.has(wire)) this.untyped.set(wire, untypedValue(number, wire, this.assignment!.value));
    return this.untyped.get(wire)!;
  }

  /** One item of a list of numbers, any part of which may be packed. */
  private editNumber(target: Target, index: number): Splice[] {
    const { bytes, step, own } = target;
    const field = step.field!;
    const counts = Array.from(own, (run) => numbersIn(bytes, run, field, Number.POSITIVE_INFINITY).count);
    const total = counts.reduce((sum, count) => sum + count, 0);
    let position = this.positionOf(step, index, total);
    if (position === undefined) return [];
    const number = this.given ? firstValue(this.given) : NOTHING;
    if (position === total) {
      const last = own.at(-1);
      if (last?.wire === Wire.Length) return [withValue(bytes, last, Buffer.concat([valueIn(bytes, last), number]))];
      return [appended(target, field.packed && !last ? messageField(field.number, Wire.Length, number) : this.given!)];
    }
    let part = 0;
    while (position >= counts[part]!) position -= counts[part++]!;
    const run = own.at(part)!;
    const before = bytes.subarray(run.valueStart, numbersIn(bytes, run, field, position).end);
    const after = bytes.subarray(numbersIn(bytes, run, field, position + 1).end, run.valueEnd);
    const value = Buffer.concat([before, number, after]);
    return [value.length > 0 ? withValue(bytes, run, value) : removal(run)];
  }

  /** The values that a step picks, or `new` where an assignment is to add one. */
  private chosen(target: Target): Iterable<WireField> | 'new' {
    const { step } = target;
    const items = picked(target);
    const mayAdd = this.assignment !== undefined && step.selectors.length === 0;
    if (step.index !== undefined) {
      const position = this.positionOf(step, step.index, items.length);
      return position === undefined ? [] : position < items.length ? [items.at(position)!] : mayAdd ? 'new' : [];
    }
    if (mayAdd && items.length > 1) {
      throw new TfwireError('usage', `field ${step.number} comes ${plural(items.length, 'time')}`, {
        hint: `say which, as in ${step.number}[0] or ${step.number}[-1]`,
      });
    }
    return mayAdd && items.length === 0 ? 'new' : items;
  }

  /** An assignment may name the position just past the end, and so add an item. */
  private positionOf({ field, number, selectors }: PathStep, index: number, count: number): number | undefined {
    const position = index < 0 ? count + index : index;
    if (position >= 0 && position < count) return position;
    if (!this.assignment || selectors.length > 0) return undefined;
    if (position === count) return position;
    const name = field?.name ?? number;
    throw new TfwireError('usage', `${name} has no item ${index}`, { hint: `${name}[${count}] adds one at its end` });
  }
}

function isNarrowed({ key, selectors, index }: PathStep): boolean {
  return key !== undefined || selectors.length > 0 || index !== undefined;
}

function targetIn(bytes: Uint8Array, step: PathStep): Target {
  const { owner, field, number } = step;
  // What came with the wrong wire type is an unknown field, and stays.
  const isOwn = (tag: number) => tag >>> 3 === number && (!field || owner.find(tag) !== undefined);
  if (!field || field.oneof < 0) return { bytes, step, own: WireFields.in(bytes, isOwn), overridden: [] };
  const found = WireFields.in(bytes, (tag) => owner.find(tag)?.oneof === field.oneof);
  const members = [...found];
  const firstOwn = members.findLastIndex(({ tag }) => !isOwn(tag)) + 1;
  return { bytes, step, own: found.filter((_, index) => index >= firstOwn), overridden: members.slice(0, firstOwn) };
}

/** Makes each splice only when it is to be written. */
function* splicesOf(items: Iterable<WireField>, change: (item: WireField) => Splice | undefined): Generator<Splice> {
  for (const item of items) {
    const splice = change(item);
    if (splice) yield splice;
  }
}

function removals(items: Iterable<WireField>): Iterable<Splice> {
  return splicesOf(items, removal);
}

/** Removes `overridden` as well, if there is any splice. */
function withRemovals(splices: Iterable<Splice>, overridden: readonly WireField[]): Splice[] {
  const all = [...splices];
  return all.length > 0 ? [...all, ...removals(overridden)].sort((a, b) => a.start - b.start || a.end - b.end) : [];
}

function picked({ bytes, step, own }: Target): WireFields {
  if (step.key === undefined && step.selectors.length === 0) return own;
  return own.filter(
    (item) => (item.wire === Wire.Length || item.wire === Wire.StartGroup) && picksItem(step, valueIn(bytes, item)),
  );
}

/** Puts `given`, which is any number of whole fields, in the place of `old`. */
function replaced(bytes: Uint8Array, old: WireField, given: Uint8Array): Splice {
  const first = WireFields.in(given).at(0);
  const isAlike = first?.tag === old.tag && first.end === given.length;
  return isAlike ? withValue(bytes, old, valueIn(given, first)) : { start: old.start, end: old.end, parts: [given] };
}

/** Puts `given` after the field's last value, or else where a writer that goes by number would have put it. */
function appended({ bytes, step, own }: Target, given: Uint8Array): Splice {
  return insertion(
    own.at(-1)?.end ?? WireFields.in(bytes, (tag) => tag >>> 3 > step.number).at(0)?.start ?? bytes.length,
    given,
  );
}

/** Steps over at most `limit` of the numbers in `run`. */
function numbersIn(bytes: Uint8Array, run: WireField, { wire }: Field, limit: number): { count: number; end: number } {
  const cursor = new Cursor(bytes);
  let count = 0;
  for (cursor.pos = run.valueStart; cursor.pos < run.valueEnd && count < limit; count++) cursor.read(wire);
  return { count, end: cursor.pos };
}

function notAMessage({ field, number, opens }: PathStep): TfwireError {
  const what = opens === undefined || opens === UNTYPED ? 'a message' : `a ${opens.name}`;
  return new TfwireError('input', `${field?.name ?? `field ${number}`} does not hold ${what}`, {
    hint: '`tfwire inspect` shows what each field holds',
  });
}

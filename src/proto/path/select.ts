// Follows resolved paths through the bytes of a sound message.
import { type Field, Kind, UNTYPED } from '../../schema/message-type.ts';
import { Validation } from '../binary/validation.ts';
import {
  countOf,
  itemsOf,
  NO_VALUES,
  OneValue,
  partOfEntry,
  singleValueOf,
  unknownValuesOf,
  type Value,
  type Values,
  valuesOf,
  wholeMessage,
  zeroOf,
} from '../binary/values.ts';
import { isZero } from '../binary/walker.ts';
import type { Condition, MapKey, PathStep } from './resolve.ts';

/** Whether a step names a list or a map, and picks nothing out of it. */
export function isWholeList({ field, key, index, selectors }: PathStep): boolean {
  return field?.repeated === true && key === undefined && index === undefined && selectors.length === 0;
}

/** The values that one step leads to from `message`. A field whose zero is never written counts as that zero. */
export function follow(message: Value, step: PathStep): Values {
  const { index } = step;
  if (index === undefined) return candidates(message, step);
  const values = candidates(message, step);
  let skipped = index < 0 ? index + countOf(candidates(message, step)) : index;
  if (skipped < 0) return NO_VALUES;
  while (skipped > 0 && values.next()) skipped--;
  return new OneValue(values.next());
}

function candidates(message: Value, step: PathStep): Values {
  // What came with the wrong wire type is not the message that the path expects.
  if (message.field.child !== step.owner || !holdsAll(message, step.guards)) return NO_VALUES;
  const values = fieldValues(message, step);
  return step.selectors.length === 0 && step.opens === undefined ? values : new Selection(values, step);
}

function fieldValues(message: Value, step: PathStep): Values {
  const { field, key } = step;
  if (field === undefined || isMisfit(message, step)) return unknownValuesOf(message, step.number);
  if (key !== undefined) return new OneValue(entryWithKey(message, field, key));
  if (field.repeated) return valuesOf(message, field);
  return new OneValue(valueOrZero(message, field));
}

function valueOrZero(message: Value, field: Field): Value | undefined {
  const value = singleValueOf(message, field);
  return value ?? (field.implicit || message.field.child!.isMapEntry ? zeroOf(field) : undefined);
}

/** Whether the step is a plain field by name that is no list, as most are. */
export function isSingle({ field, isByNumber, selectors, opens }: PathStep): boolean {
  return !isByNumber && !field!.repeated && selectors.length === 0 && opens === undefined;
}

/** `follow` for a step that `isSingle`, which spares a stream of small records a third of its objects. */
export function followSingle(message: Value, { owner, field }: PathStep): Value | undefined {
  return message.field.child === owner ? valueOrZero(message, field!) : undefined;
}

/** Whether the step gives the number of a field that the type has, but that came as an unknown field. */
export function isMisfit(message: Value, { isByNumber, number, key }: PathStep): boolean {
  if (!isByNumber || key !== undefined || message.source.unknownFields === 0) return false;
  return unknownValuesOf(message, number).next() !== undefined;
}

function entryWithKey(message: Value, field: Field, { test }: MapKey): Value | undefined {
  const entries = itemsOf(message, field);
  let found: Value | undefined;
  for (let entry = entries.next(); entry; entry = entries.next()) if (test(partOfEntry(entry, 0))) found = entry;
  return found;
}

class Selection implements Values {
  constructor(
    private readonly values: Values,
    private readonly step: PathStep,
  ) {}

  next(): Value | undefined {
    const { opens, selectors } = this.step;
    for (let value = this.values.next(); value; value = this.values.next()) {
      const item = opens === undefined || value.field.child ? value : openBytes(value, this.step);
      if (item && holdsAll(item, selectors)) return item;
    }
    return undefined;
  }
}

function openBytes(value: Value, { opens }: PathStep): Value | undefined {
  return value.field.kind >= Kind.String ? value.openAs(opens!) : undefined;
}

/** Calls `visit` with each value at `path` until it returns true, and returns whether it did. */
export function someValueAt(
  message: Value,
  path: readonly PathStep[],
  visit: (value: Value) => boolean,
  depth = 0,
): boolean {
  if (depth === path.length) return visit(message);
  const step = path[depth]!;
  if (isSingle(step)) {
    const value = followSingle(message, step);
    return value !== undefined && someValueAt(value, path, visit, depth + 1);
  }
  const values = follow(message, step);
  for (let value = values.next(); value; value = values.next()) {
    if (someValueAt(value, path, visit, depth + 1)) return true;
  }
  return false;
}

export function holdsAll(message: Value, conditions: readonly Condition[]): boolean {
  for (let index = 0; index < conditions.length; index++) {
    const { path, test = isSet, isNegated } = conditions[index]!;
    if (someValueAt(message, path, test) === isNegated) return false;
  }
  return true;
}

/** False for a zero that is the same as no value. */
export function isSet(value: Value): boolean {
  return !value.field.implicit || !isZero(value.field, value);
}

/**
 * For code that edits bytes: whether `step` picks the map entry or the message whose contents are `item`, by its key
 * and its selectors. Its index is left to the caller, and counts among the items that are picked.
 */
export function picksItem({ field, key, selectors, opens }: PathStep, item: Uint8Array): boolean {
  if (key === undefined && selectors.length === 0) return true;
  const validation = new Validation(field?.child ?? opens ?? UNTYPED, item);
  if (validation.damage) return false;
  const message = wholeMessage(validation);
  return key ? key.test(partOfEntry(message, 0)) : holdsAll(message, selectors);
}

// Reads the fields of a scenario, and says which one is wrong.
import { parseDuration } from '../../base/duration.ts';
import { TfwireError } from '../../base/error.ts';
import { formatCount, plural } from '../../base/text.ts';

/** Field names as the .proto file has them, and indexes into repeated fields. */
export type FieldPath = readonly (string | number)[];

/** Something wrong in a scenario, and the field that it is in. Whoever has the text turns that into a position. */
export class ScenarioError extends TfwireError {
  constructor(
    readonly path: FieldPath,
    cause: TfwireError,
  ) {
    super(cause.kind, cause.message, { hint: cause.hint, cause });
  }
}

/** Runs `read`, and blames what it throws on the field at `path`. Calls nest. */
export function inField<T>(path: FieldPath, read: () => T): T {
  try {
    return read();
  } catch (error) {
    throw blamed(path, error);
  }
}

export function blamed(path: FieldPath, error: unknown): unknown {
  if (!(error instanceof TfwireError)) return error;
  return new ScenarioError(error instanceof ScenarioError ? [...path, ...error.path] : path, error);
}

export function scenarioError(path: FieldPath, message: string, hint?: string): ScenarioError {
  return new ScenarioError(path, new TfwireError('usage', message, { hint }));
}

/** An optional field's value. protobufjs gives 0, not null, for an enum or a 64-bit one that is not set. */
export function ifSet<Message extends object, Key extends keyof Message>(
  message: Message,
  key: Key,
): Message[Key] | null {
  return Object.hasOwn(message, key) ? message[key] : null;
}

/** Milliseconds, or undefined for a field that is not set. */
export function durationIn(field: string, text: string | null): number | undefined {
  return text === null ? undefined : inField([field], () => parseDuration(text));
}

export function numberIn(
  field: string,
  value: number | { toNumber(): number } | null,
  min: number,
  max = Number.MAX_SAFE_INTEGER,
): number | undefined {
  if (value === null) return undefined;
  const number = typeof value === 'number' ? value : value.toNumber();
  if (number >= min && number <= max) return number;
  const unbounded = max === Number.MAX_SAFE_INTEGER && number < min;
  const range = unbounded ? `at least ${min}` : `from ${min} to ${formatCount(max)}`;
  throw scenarioError([field], `${field} must be ${range}, not ${value}`);
}

/** The workers or cores that a repeated field picks out of `count`. An empty one picks them all. */
export function chosenIn(field: 'worker' | 'core', indexes: readonly number[], count: number): number[] {
  const wrong = indexes.findIndex((index) => index < 0 || index >= count);
  if (wrong >= 0) {
    const whole = field === 'worker' ? 'the cluster' : 'a worker';
    const message = `there is no ${field} ${indexes[wrong]}: ${whole} has ${plural(count, field)}`;
    throw scenarioError([field, wrong], message, `${field}s are numbered from 0`);
  }
  return indexes.length > 0 ? [...new Set(indexes)] : Array.from({ length: count }, (_, index) => index);
}

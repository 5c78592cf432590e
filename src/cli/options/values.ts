import { InvalidArgumentError, type Option } from 'commander';
import { MAX_TIMER_MS, parseDuration } from '../../base/duration.ts';
import { TfwireError } from '../../base/error.ts';

/** Adapts one of our parsers to commander, which then names the flag in the error. */
export function optionValue<T>(parse: (text: string) => T): (text: string) => T {
  return (text) => {
    try {
      return parse(text);
    } catch (error) {
      if (!(error instanceof TfwireError)) throw error;
      throw new InvalidArgumentError(error.hint ? `${error.message}; ${error.hint}` : error.message);
    }
  };
}

export function integer(min = 0, max = Number.MAX_SAFE_INTEGER): (text: string) => number {
  return (text) => {
    const value = /^-?\d+$/.test(text.trim()) ? Number(text) : Number.NaN;
    if (value >= min && value <= max) return value;
    const range = max === Number.MAX_SAFE_INTEGER ? `of at least ${min}` : `from ${min} to ${max}`;
    throw new InvalidArgumentError(`Give a whole number ${range}.`);
  };
}

/** Milliseconds, short enough for a timer. */
export function duration(text: string): number {
  const ms = optionValue(parseDuration)(text);
  if (ms > MAX_TIMER_MS) throw new InvalidArgumentError('Give a duration of at most 24d.');
  return ms;
}

const listParsers = new WeakSet<object>([integerList]);

/** For a flag that may be given several times. Any other flag is a usage error when it is given two values. */
export function repeated<T>(parse: (text: string) => T): (text: string, earlier: T[] | undefined) => T[] {
  const append = (text: string, earlier: T[] = []) => [...earlier, parse(text)];
  listParsers.add(append);
  return append;
}

export function isRepeatable({ parseArg, variadic }: Option): boolean {
  return variadic || (parseArg !== undefined && listParsers.has(parseArg));
}

/** Indexes given as `0,2`, or by repeating the flag. */
export function integerList(text: string, earlier: number[] = []): number[] {
  return [...new Set([...earlier, ...text.split(',').map(integer())])];
}

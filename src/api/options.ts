// Types do not bind a JavaScript caller. Unchecked, `{ workers: 1 }` for `{ worker: 1 }` would crash every worker, and
// protobufjs would send an exit code of 'x' as 0.
import { inspect } from 'node:util';
import { isUint8Array } from 'node:util/types';
import { TfwireError } from '../base/error.ts';
import { didYouMean } from '../base/suggest.ts';
import { formatCount } from '../base/text.ts';

/** What a value must be, in words and as a test. */
export interface OptionRule {
  readonly wanted: string;
  accepts(value: unknown): boolean;
}

export const TEXT: OptionRule = { wanted: 'a string', accepts: (value) => typeof value === 'string' };
export const BOOLEAN: OptionRule = { wanted: 'true or false', accepts: (value) => typeof value === 'boolean' };
export const BYTES: OptionRule = { wanted: 'a Uint8Array', accepts: isUint8Array };
export const OBJECT: OptionRule = {
  wanted: 'an object',
  accepts: (value) => Object.prototype.toString.call(value) === '[object Object]',
};
export const DURATION: OptionRule = {
  wanted: "milliseconds, or text such as '2s'",
  accepts: (value) => typeof value === 'string' || (typeof value === 'number' && value >= 0),
};

export function wholeNumber(min = 0, max?: number): OptionRule {
  return {
    wanted: `a whole number ${max === undefined ? `of at least ${min}` : `from ${min} to ${formatCount(max)}`}`,
    accepts: (value) => Number.isSafeInteger(value) && Number(value) >= min && Number(value) <= (max ?? Infinity),
  };
}

export function oneOf(...words: string[]): OptionRule {
  return { wanted: words.map((word) => `'${word}'`).join(' or '), accepts: (value) => words.includes(value as string) };
}

export function either(first: OptionRule, second: OptionRule): OptionRule {
  return {
    wanted: `${first.wanted} or ${second.wanted}`,
    accepts: (value) => first.accepts(value) || second.accepts(value),
  };
}

/** With `least` 1 an empty list is refused, since choosing no worker must not come to mean choosing them all. */
export function listOf(element: OptionRule, least: 0 | 1 = 0): OptionRule {
  return {
    wanted: `a list${least ? ' that is not empty' : ''}, each ${element.wanted}`,
    accepts: (value) => Array.isArray(value) && value.length >= least && value.every(element.accepts),
  };
}

export function oneOrMore(element: OptionRule): OptionRule {
  return { ...either(element, listOf(element, 1)), wanted: `${element.wanted}, or a list of one or more` };
}

export function checkValue(name: string, value: unknown, { wanted, accepts }: OptionRule): void {
  if (accepts(value)) return;
  const given = inspect(value, { depth: 0, maxArrayLength: 4, maxStringLength: 40, breakLength: Infinity });
  throw new TfwireError('usage', `${name} must be ${wanted}, not ${given}`);
}

/** Refuses an option that `caller` does not have, and a value that does not fit. Undefined counts as left out. */
export function checkOptions<T extends object>(
  caller: string,
  options: T,
  expected: Readonly<Record<keyof T, OptionRule>>,
): void {
  checkValue(`the options of ${caller}`, options, OBJECT);
  const known = Object.keys(expected);
  for (const [name, value] of Object.entries(options)) {
    if (value === undefined) continue;
    if (!known.includes(name)) {
      throw new TfwireError('usage', `${caller} has no option "${name}"`, {
        hint: didYouMean(name, known) ?? `it takes ${known.join(', ')}`,
      });
    }
    checkValue(name, value, expected[name as keyof T]);
  }
}

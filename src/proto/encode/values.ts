import protobuf from 'protobufjs/light.js';
import { didYouMean } from '../../base/suggest.ts';
import { nameOf } from '../../schema/declaration.ts';
import type { SourceFormat } from './outline.ts';
import type { FieldView } from './views.ts';

const LISTED_NAMES = 12;

const WELL_KNOWN: Readonly<Record<string, string>> = {
  Duration: 'a duration such as "1.5s"',
  Timestamp: 'a time such as "2024-01-31T12:00:00Z"',
  FieldMask: 'a field mask such as "a.b,camelCase"',
};

/** What a field takes, to follow "expected". */
export function describeWanted({ type, resolvedType }: FieldView, format: SourceFormat): string {
  if (resolvedType instanceof protobuf.Enum) return `a value of ${nameOf(resolvedType)}`;
  if (resolvedType) {
    const special = format === 'json' && resolvedType.fullName.startsWith('.google.') && WELL_KNOWN[resolvedType.name];
    return special || `a ${nameOf(resolvedType)} in braces`;
  }
  if (type === 'bool') return 'true or false';
  if (type === 'bytes' && format === 'json') return 'base64 in quotes';
  if (type === 'string' || type === 'bytes') return 'a string in quotes';
  if (type === 'float' || type === 'double') return `a ${type}`;
  const bits = BigInt(type.slice(-2));
  const [min, max] = /^(?:u|fixed)/.test(type) ? [0n, 2n ** bits] : [-(2n ** (bits - 1n)), 2n ** (bits - 1n)];
  return `an integer from ${min} to ${max - 1n}`;
}

/** The nearest of `names` to `word`, or else the first few of them. */
export function suggestAmong(word: string, names: readonly string[], what: string): string | undefined {
  if (names.length === 0) return undefined;
  const more = names.length > LISTED_NAMES ? `, and ${names.length - LISTED_NAMES} more` : '';
  return didYouMean(word, names) ?? `its ${what} are ${names.slice(0, LISTED_NAMES).join(', ')}${more}`;
}

export function suggestValue({ resolvedType }: FieldView, word: string, format: SourceFormat): string | undefined {
  if (!(resolvedType instanceof protobuf.Enum)) return undefined;
  const name = word.replace(/^["']|["']$/g, '');
  const names = Object.keys(resolvedType.values);
  if (format === 'text' && names.includes(name)) return 'write it without quotes';
  return suggestAmong(name, names, 'values');
}

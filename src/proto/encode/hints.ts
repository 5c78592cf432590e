// What errors say was wanted, and the likely fix.
import { didYouMean } from '../../base/suggest.ts';
import { type Field, Kind, type MessageType } from '../../schema/message-type.ts';
import { rangeOf } from './scanner.ts';
import type { SourceFormat } from './source-format.ts';

const LISTED_NAMES = 12;

/** How far below a message a misplaced field is looked for. */
const SEARCHED_LEVELS = 3;

const JSON_FORMS: Readonly<Record<string, string>> = {
  'google.protobuf.Duration': 'a duration such as "1.5s"',
  'google.protobuf.Timestamp': 'a time such as "2024-01-31T12:00:00Z"',
  'google.protobuf.FieldMask': 'a field mask such as "a.b,camelCase"',
};

/** What a field takes, to follow "expected". */
export function describeWanted({ kind, typeName, isMap }: Field, format: SourceFormat): string {
  if (kind === Kind.Enum) return `a value of ${typeName}`;
  if (isMap) return 'a map entry such as { key: ... value: ... }';
  if (kind === Kind.Message) return (format === 'json' && JSON_FORMS[typeName]) || `a ${typeName} in braces`;
  if (kind === Kind.Bool) return 'true or false';
  if (kind === Kind.Bytes && format === 'json') return 'base64 in quotes';
  if (kind >= Kind.String) return 'a string in quotes';
  if (kind === Kind.Float || kind === Kind.Double) return `a ${typeName}`;
  return `an integer from ${rangeOf(kind).join(' to ')}`;
}

/** For `word`, as written, which `field` does not take. */
export function suggestValue({ kind, enumValues }: Field, word: string, format: SourceFormat): string | undefined {
  const bare = word.replace(/^["']|["']$/g, '');
  if (enumValues) {
    const names = Object.keys(enumValues);
    return format === 'text' && names.includes(bare) ? 'write it without quotes' : suggestAmong(bare, names, 'values');
  }
  const isWide = kind === Kind.Uint64 || kind === Kind.Int64;
  if (!isWide || !/^-?[1-9]\d{0,19}$/.test(bare)) return undefined;
  const value = BigInt(bare);
  if (value < -(2n ** 63n) || value >= 2n ** 64n) return undefined;
  // Logs print an id as signed or unsigned with no regard to its field.
  const other = kind === Kind.Uint64 ? BigInt.asUintN(64, value) : BigInt.asIntN(64, value);
  if (other === value) return format === 'text' ? 'write it without quotes' : undefined;
  return `if it was printed as ${value < 0n ? 'signed' : 'unsigned'}, the same 64 bits are ${other}`;
}

/** For `name`, which `type` lacks. */
export function suggestField(type: MessageType, name: string, format: SourceFormat): string | undefined {
  const spell = (field: Field) => (format === 'json' && !name.includes('_') ? field.jsonName : field.name);
  const names = type.fields.map(spell);
  const near = didYouMean(name, names);
  const paths = pathsTo(type, name).map((path) => path.map(spell));
  if (near || paths.length === 0) return near ?? suggestAmong(name, names, 'fields');
  const written = paths[0]!.reduceRight(
    (inner, outer) =>
      format === 'json'
        ? `"${outer}": ${inner ? `{${inner}}` : '...'}`
        : inner
          ? `${outer} { ${inner} }`
          : `${outer}: ...`,
    '',
  );
  return `did you mean ${paths.map((path) => path.join('.')).join(' or ')}? Write ${written}`;
}

/** The shortest ways from `type` to a field called `name` in a message below it. */
function pathsTo(type: MessageType, name: string): Field[][] {
  const entered = new Set([type]);
  let paths = type.fields.map((field) => [field]);
  for (let level = 0; level < SEARCHED_LEVELS; level++) {
    paths = paths.flatMap((path) => {
      const { child, isMap } = path.at(-1)!;
      if (!child || isMap || entered.has(child)) return [];
      entered.add(child);
      return child.fields.map((field) => [...path, field]);
    });
    const found = paths.filter((path) => path.at(-1)!.name === name || path.at(-1)!.jsonName === name);
    if (found.length > 0) return found.slice(0, 3);
  }
  return [];
}

/** The nearest of `names` to `word`, or else the first few of them. */
function suggestAmong(word: string, names: readonly string[], what: string): string | undefined {
  if (names.length === 0) return undefined;
  const more = names.length > LISTED_NAMES ? `, and ${names.length - LISTED_NAMES} more` : '';
  return didYouMean(word, names) ?? `its ${what} are ${names.slice(0, LISTED_NAMES).join(', ')}${more}`;
}

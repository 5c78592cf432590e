// How paths and conditions are written. Everything that prints a path spells it here, so that it can be read back.
import { isUtf8 } from 'node:buffer';
import { TfwireError } from '../../base/error.ts';
import { printable } from '../../base/text.ts';
import { Kind } from '../../schema/message-type.ts';
import { numberOf, type Value } from '../binary/values.ts';

/** A name or a number, or what stands in a pair of brackets. */
export interface PathPart {
  /** As written, quotes and all. */
  readonly text: string;
  readonly isBracketed: boolean;
}

const OPERATORS = ['!=', '<=', '>=', '==', '=', '<', '>', '~'] as const;
export type Operator = (typeof OPERATORS)[number];

const QUOTED = /"(?:[^"\\]|\\.)*"|'[^']*'/sy;
const WORD = /[^.[\]]+/y;

export function splitPath(path: string): PathPart[] {
  const parts: PathPart[] = [];
  for (let at = 0; at < path.length || parts.length === 0; ) {
    if (path[at] === '.') at++;
    const isBracketed = path[at] === '[';
    WORD.lastIndex = at;
    const end = isBracketed ? endOfBrackets(path, at) : WORD.test(path) ? WORD.lastIndex : -1;
    if (end < 0) {
      throw new TfwireError('usage', 'not a field path', {
        hint: 'write it like worker_log[0].step, attrs["T"].type, node[name=x].op or 4.1',
      });
    }
    parts.push({ text: (isBracketed ? path.slice(at + 1, end - 1) : path.slice(at, end)).trim(), isBracketed });
    at = end;
  }
  return parts;
}

/** Where the brackets that open at `start` end, or -1. A quote opens a string only where a value may start. */
function endOfBrackets(text: string, start: number): number {
  let depth = 0;
  let mayQuote = false;
  for (let at = start; at < text.length; at++) {
    const letter = text[at]!;
    QUOTED.lastIndex = at;
    if (mayQuote && QUOTED.test(text)) at = QUOTED.lastIndex - 1;
    else if (letter === '[') depth++;
    else if (letter === ']' && --depth === 0) return at + 1;
    if (letter !== ' ') mayQuote = '[=<>~'.includes(letter);
  }
  return -1;
}

/** Cuts `PATH OP VALUE` at the first of `operators` outside brackets. With none, all of it is the path. */
export function splitAtOperator(
  text: string,
  operators: readonly Operator[] = OPERATORS,
): { path: string; operator: Operator | undefined; value: string } {
  for (let at = 0; at >= 0 && at < text.length; at = text[at] === '[' ? endOfBrackets(text, at) : at + 1) {
    const operator = operators.find((each) => text.startsWith(each, at));
    if (operator) return { path: text.slice(0, at).trim(), operator, value: text.slice(at + operator.length) };
  }
  return { path: text.trim(), operator: undefined, value: '' };
}

export function isQuoted(text: string): boolean {
  QUOTED.lastIndex = 0;
  return QUOTED.test(text) && QUOTED.lastIndex === text.length;
}

const LETTER_ESCAPES: Readonly<Record<string, string>> = { n: '\n', r: '\r', t: '\t', b: '\b', f: '\f' };
const STRING_PART = /\\([0-7]{1,3})|\\x([\da-fA-F]{1,2})|((?:\\u[\da-fA-F]{4})+)|\\(.)|[^\\]+/gsu;

/** The bytes that a key or a value stands for. Within double quotes, the escapes of text format and JSON count. */
export function unquote(text: string): Buffer {
  if (!isQuoted(text)) return Buffer.from(text);
  const inside = text.slice(1, -1);
  if (text[0] === "'") return Buffer.from(inside);
  const pieces = [...inside.matchAll(STRING_PART)].map(([plain, octal, hex, units, letter]) => {
    if (octal || hex) return Buffer.of(octal ? Number.parseInt(octal, 8) : Number.parseInt(hex!, 16));
    return Buffer.from(units ? JSON.parse(`"${units}"`) : letter ? (LETTER_ESCAPES[letter] ?? letter) : plain);
  });
  return Buffer.concat(pieces);
}

/** Any bytes as a string that `unquote` reads back and that cannot act on a terminal. */
export function quote(bytes: Buffer): string {
  if (isUtf8(bytes)) return printable(JSON.stringify(bytes.toString()));
  const octal = (letter: string) => `\\${letter.charCodeAt(0).toString(8).padStart(3, '0')}`;
  return `"${bytes.toString('latin1').replace(/[^ -~]|["\\]/g, octal)}"`;
}

/** A map's key, or the value in a selector, as it stands in a path. */
export function spellKey(key: Value): string {
  const { kind, enumNames } = key.field;
  if (kind >= Kind.String) return quote(key.bytes());
  const number = numberOf(key);
  return kind === Kind.Bool ? String(number === 1) : (enumNames?.get(key.low) ?? String(number));
}

/** The path to a field, by name or by number, of the message at `path`. */
export function fieldPath(path: string, name: string | number): string {
  return path === '' ? String(name) : `${path}.${name}`;
}

/** The path to an item of a list, or to the value for a key of a map. */
export function itemPath(path: string, item: number | Value): string {
  return `${path}[${typeof item === 'number' ? item : spellKey(item)}]`;
}

/** The path to the item of a list whose field `name` holds `value`. */
export function selectorPath(path: string, name: string, value: Value): string {
  const spelling = spellKey(value);
  return `${path}[${name}=${/^"[\w/:.-]+"$/.test(spelling) ? spelling.slice(1, -1) : spelling}]`;
}

/** The path to the message inside the Any at `path`. */
export function anyPath(path: string, typeName: string): string {
  return fieldPath(path, `[${typeName}]`);
}

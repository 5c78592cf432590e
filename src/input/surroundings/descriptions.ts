// Finds messages in text format or JSON among other text.
import type { MessageType } from '../../schema/message-type.ts';
import { closingQuote, readEscapes } from '../pasted/escapes.ts';
import type { Expectation } from '../pasted/expectation.ts';
import { Flaw } from '../pasted/reading.ts';
import { outlineFields, outlineObject, skipSpace, type TextFormat } from '../text/syntax.ts';
import { blank, isSamePrefix, lineBefore, MAX_ESCAPE_DEPTH } from './margins.ts';
import { withStrayField, withStrayTail } from './stray-fields.ts';

/** One message that was found. */
export interface Description {
  readonly format: TextFormat;
  readonly text: string;
  /** Where it starts in the input. */
  readonly start: number;
  /** True of a single plain field or a mix of names, which any line of a log may hold by chance. */
  readonly isSlight: boolean;
  /** Whether words follow it on its line. */
  readonly isInProse?: boolean;
  /** Whether it was put together from lines that each have a prefix. */
  readonly isContinued?: boolean;
  readonly names: readonly string[];
}

/** C++'s DebugString opens with one of these, to keep programs from parsing it. */
const DEBUG_MARKER = /goo\.gle\/(?:debugstr|debugonly|debugproto)\b/.source;
/** The marker, a field's name, a JSON object, or a string that may hold any of them escaped. */
const OPENING = `(${DEBUG_MARKER})|(?<=^|[\\s[({<=:,'"\`|])(?:[A-Za-z_]\\w*[ \\t]*[:{<]|(?<!\\\\)['"])|\\{\\s*"`;
/** A wrapper is read again from its inside, which hostile nesting would make quadratic. */
const MAX_PASSES = 32;
/** More unknown fields than this are a message of another type, whose insides are not searched. */
const MAX_WRAPPER_FIELDS = 3;
/** More than this between two runs of fields, such as a log's prefix, parts two messages. */
const MAX_JUNK_CHARACTERS = 6;
/** A blank line, as `print` leaves after a message, or a line's timestamp, which has been blanked. */
const BETWEEN_MESSAGES = /\n(?:[ \t\r]*\n| {16})/;

export function findDescriptions(text: string, expectation: Expectation, depth = 0): Description[] {
  const found: Description[] = [];
  const opening = new RegExp(OPENING, 'g');
  let nextAfterMessage = -1;
  let budget = MAX_PASSES * text.length;
  for (let match = opening.exec(text); match && budget > 0; match = opening.exec(text)) {
    const isMarked = match[1] !== undefined;
    const start = isMarked ? skipSpace(text, opening.lastIndex) : match.index;
    const first = text[match.index];
    const result =
      first === '"' || first === "'"
        ? inString(text, start, expectation, depth)
        : first === '{'
          ? objectAt(text, start, expectation, depth)
          : fieldsAt(text, start, expectation, isMarked, start === nextAfterMessage);
    for (const description of result.found) {
      const last = found.at(-1);
      const whole =
        last &&
        expectation.type &&
        (continued(text, last, description, expectation.type) ?? rejoined(text, last, description));
      if (whole) found[found.length - 1] = whole;
      else found.push(description);
    }
    if (result.found.length > 0) nextAfterMessage = skipSpace(text, result.end);
    budget -= result.end - start;
    opening.lastIndex = Math.max(match.index + 1, result.isWrapper ? start + 1 : result.end);
  }
  const leader = found.find((each) => !each.isSlight);
  // With no type, nearly any `name: value` is a field of something.
  const isByChance = ({ isSlight, isInProse, names }: Description) =>
    leader && isSlight && (isInProse || (!expectation.type && names.length === 1 && !leader.names.includes(names[0]!)));
  return found.filter((each) => each.format === (leader ?? found[0]!).format && !isByChance(each));
}

/** `first` with one more field, if a logger printed it a field a line, each after the same prefix. */
function continued(text: string, first: Description, second: Description, type: MessageType): Description | undefined {
  const { names } = first;
  const name = second.names[0]!;
  if (second.format !== 'text' || second.names.length !== 1) return undefined;
  const prefix = lineBefore(text, second.start);
  const lineEnd = text.slice(first.start + first.text.length, second.start - prefix.length);
  const isNextLine = /^[ \t\r]*\n$/.test(lineEnd);
  if (!isNextLine || (names.length > 1 && !first.isContinued)) return undefined;
  const isNextItem = name === names.at(-1) && name !== names[0] && isList(type, name);
  if (!isSamePrefix(lineBefore(text, first.start), prefix) || (names.includes(name) && !isNextItem)) return undefined;
  return {
    ...first,
    text: `${first.text}${lineEnd}${blank(prefix)}${second.text}`,
    isSlight: false,
    isContinued: true,
    names: isNextItem ? names : [...names, name],
  };
}

function isList(type: MessageType, name: string): boolean {
  return type.fields.some((field) => field.name === name && field.repeated);
}

/** Two runs of different fields with only junk between are one message, in which the parser will report the junk. */
function rejoined(text: string, first: Description, second: Description): Description | undefined {
  if (first.format !== 'text' || second.format !== 'text') return undefined;
  const gap = text.slice(first.start + first.text.length, second.start);
  const isRestOfConstant = first.isSlight && /^[^\w\n]{1,3}(?:[a-z]{1,3} )?[A-Z_\d]+\s+$/.test(gap);
  if (gap.length > MAX_JUNK_CHARACTERS && !isRestOfConstant) return undefined;
  const isUnescaped = !text.startsWith(first.text, first.start) || !text.startsWith(second.text, second.start);
  const isNextItem = /[,[(]/.test(gap);
  if (isUnescaped || isNextItem || second.names.some((name) => first.names.includes(name))) return undefined;
  return {
    ...first,
    text: text.slice(first.start, second.start + second.text.length),
    isSlight: first.isSlight && second.isSlight,
    isInProse: false,
    names: [...first.names, ...second.names],
  };
}

interface Search {
  readonly found: readonly Description[];
  readonly end: number;
  /** Whether a message may yet be inside. */
  readonly isWrapper?: boolean;
}

function objectAt(text: string, start: number, expectation: Expectation, depth: number): Search {
  const { hasField, type } = expectation;
  const { end, names } = outlineObject(text, start);
  const known = names.filter(hasField).length;
  if (known === 0 || (!type && known < names.length)) return { found: [], end, isWrapper: true };
  // Some type has a field called `msg` or `message`, too.
  const inner = type || depth > 0 ? [] : findDescriptions(text.slice(start + 1, end), expectation, depth + 1);
  const quoted = inner.filter((each) => each.format === 'text' && !each.isSlight);
  if (quoted.length > 0) return { found: movedBy(quoted, start + 1), end };
  // One known name is little evidence without a type, unless known names go on inside it.
  const isNested = depth > 0 ? text.slice(start + 1, end).includes('{') : inner.some((each) => !each.isSlight);
  const isSlight = known < names.length || (!type && known === 1 && !isNested);
  return { found: [{ format: 'json', text: text.slice(start, end), start, isSlight, names }], end };
}

function fieldsAt(
  text: string,
  start: number,
  expectation: Expectation,
  isMarked: boolean,
  followsMessage: boolean,
): Search {
  const { hasField, type } = expectation;
  // A misspelt name stays in the message, for the parser to report. `INFO:` and `Status:` do not.
  let isFollowed = false;
  const continues = (name: string, gap: string, before: readonly string[]) => {
    isFollowed =
      name === before[0] && BETWEEN_MESSAGES.test(gap) && (type ? !isList(type, name) : name !== before.at(-1));
    return !isFollowed && (!/^[A-Z]/.test(name) || hasField(name) || hasField(name.toLowerCase()));
  };
  const { end, names, hasSubmessage } = outlineFields(text, start, continues);
  const known = names.filter(hasField).length;
  if (known === 0 && !isMarked) return { found: [], end, isWrapper: names.length <= MAX_WRAPPER_FIELDS };
  const isSlight = !isMarked && (known < names.length || (known === 1 && !hasSubmessage));
  const isInProse = /^[ \t,]*\w/.test(text.slice(end, end + 8));
  const from = isMarked || followsMessage ? start : withStrayField(text, start, expectation);
  const to = isFollowed ? end : withStrayTail(text, end, expectation);
  return { found: [{ format: 'text', text: text.slice(from, to), start: from, isSlight, isInProse, names }], end: to };
}

function movedBy(descriptions: readonly Description[], offset: number): Description[] {
  return descriptions.map((each) => ({ ...each, start: offset + each.start }));
}

/** A JSON log, or Python's repr, quotes a message and escapes its line ends and quotes. */
function inString(text: string, open: number, expectation: Expectation, depth: number): Search {
  const close = closingQuote(text, open);
  if (text[close + 1] === '"' && close > open + 1 && text[open] === '"' && depth < MAX_ESCAPE_DEPTH) {
    const end = endOfCsvCell(text, close);
    const cell = text.slice(open + 1, end).replaceAll('""', '"');
    if (end > 0) return { found: movedBy(findDescriptions(cell, expectation, depth + 1), open + 1), end: end + 1 };
  }
  const body = text.slice(open + 1, Math.max(open, close));
  if (!body.includes('\\') || body.includes('\n')) return { found: [], end: open + 1 };
  const bytes = depth < MAX_ESCAPE_DEPTH ? readEscapes({ text, start: open + 1, end: close }) : undefined;
  const inner =
    !bytes || bytes instanceof Flaw ? [] : findDescriptions(bytes.toString('latin1'), expectation, depth + 1);
  return { found: movedBy(inner, open + 1), end: close + 1 };
}

/** The quote that closes a cell of CSV, in which quotes are doubled from `from` on, or -1. */
function endOfCsvCell(text: string, from: number): number {
  let at = from;
  while (at >= 0 && text[at + 1] === '"') at = text.indexOf('"', at + 2);
  return /[,;\s]/.test(text[at + 1] ?? '\n') ? at : -1;
}

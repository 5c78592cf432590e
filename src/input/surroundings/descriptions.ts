// Finds messages in text format or JSON among other text.
import { closingQuote, readEscapes } from '../pasted/escapes.ts';
import type { Expectation } from '../pasted/expectation.ts';
import { Flaw } from '../pasted/reading.ts';
import { outlineFields, outlineObject, skipSpace, type TextFormat } from '../text/syntax.ts';
import { endOfLine, lineBefore } from './margins.ts';

/** One message that was found. */
export interface Description {
  readonly format: TextFormat;
  readonly text: string;
  /** Where it starts in the input. */
  readonly start: number;
  /** True of a single plain field or a mix of names, which any line of a log may hold by chance. */
  readonly isSlight: boolean;
}

/** C++'s DebugString opens with one of these, to keep programs from parsing it. */
const DEBUG_MARKER = /goo\.gle\/(?:debugstr|debugonly|debugproto)\b/.source;
/** The marker, a field's name, a JSON object, or a string that may hold any of them escaped. */
const OPENING = `(${DEBUG_MARKER})|(?<=^|[\\s[({<=:,'"\`|])(?:[A-Za-z_]\\w*[ \\t]*[:{<]|(?<!\\\\)['"])|\\{\\s*"`;
/** A wrapper is read again from its inside, which hostile nesting would make quadratic. */
const MAX_PASSES = 32;
const MAX_ESCAPE_DEPTH = 2;

export function findDescriptions(text: string, expectation: Expectation, depth = 0): Description[] {
  const found: Description[] = [];
  const opening = new RegExp(OPENING, 'g');
  let budget = MAX_PASSES * text.length;
  for (let match = opening.exec(text); match && budget > 0; match = opening.exec(text)) {
    const isMarked = match[1] !== undefined;
    const start = isMarked ? skipSpace(text, opening.lastIndex) : match.index;
    const first = text[match.index];
    const result =
      first === '"' || first === "'"
        ? inString(text, start, expectation, depth)
        : first === '{'
          ? objectAt(text, start, expectation)
          : fieldsAt(text, start, expectation, isMarked);
    for (const description of result.found) found.push(description);
    budget -= result.end - start;
    opening.lastIndex = Math.max(match.index + 1, result.isWrapper ? start + 1 : result.end);
  }
  const format = (found.find((each) => !each.isSlight) ?? found[0])?.format;
  return found.filter((each) => each.format === format);
}

interface Search {
  readonly found: readonly Description[];
  readonly end: number;
  /** Whether a message may yet be inside. */
  readonly isWrapper?: boolean;
}

function objectAt(text: string, start: number, { hasField, type }: Expectation): Search {
  const { end, names } = outlineObject(text, start);
  const known = names.filter(hasField).length;
  if (known === 0 || (!type && known < names.length)) return { found: [], end, isWrapper: true };
  const isSlight = known < names.length || (!type && known === 1);
  return { found: [{ format: 'json', text: text.slice(start, end), start, isSlight }], end };
}

function fieldsAt(text: string, start: number, { hasField }: Expectation, isMarked: boolean): Search {
  // A misspelt name stays in the message, for the parser to report. `INFO:` and `Status:` do not.
  const continues = (name: string) => !/^[A-Z]/.test(name) || hasField(name) || hasField(name.toLowerCase());
  const { end, names, hasSubmessage } = outlineFields(text, start, continues);
  const known = names.filter(hasField).length;
  if (known === 0 && !isMarked) return { found: [], end, isWrapper: names.length < 2 };
  const isSlight = !isMarked && (known < names.length || (known === 1 && !hasSubmessage));
  const from = isMarked ? start : withStrayField(text, start, hasField);
  const to = withStrayTail(text, end, hasField);
  return { found: [{ format: 'text', text: text.slice(from, to), start: from, isSlight }], end: to };
}

/** A JSON log, or Python's repr, quotes a message and escapes its line ends and quotes. */
function inString(text: string, open: number, expectation: Expectation, depth: number): Search {
  const close = closingQuote(text, open);
  const body = text.slice(open + 1, Math.max(open, close));
  if (!body.includes('\\') || body.includes('\n')) return { found: [], end: open + 1 };
  const bytes = depth < MAX_ESCAPE_DEPTH ? readEscapes({ text, start: open + 1, end: close }) : undefined;
  const inner =
    !bytes || bytes instanceof Flaw ? [] : findDescriptions(bytes.toString('latin1'), expectation, depth + 1);
  return { found: inner.map((each) => ({ ...each, start: open + 1 + each.start })), end: close + 1 };
}

/** `step 5` or `step = 5` is a mistake in the message, which must not be dropped as if it were no part of it. */
function isStrayField(line: string, hasField: Expectation['hasField']): boolean {
  const [, name, rest] = /^[^\w\n]{0,8}([a-z_]\w*)["']?[ \t]*[:=]?[ \t]*(\S.*)/.exec(line.trim()) ?? [];
  if (!name || !rest || /:$/.test(rest) || /\w/.test(line[line.indexOf(name) + name.length]!)) return false;
  if (hasField(name)) return /^[-+\w"'{[]/.test(rest);
  // `peer=10.0.0.8` is how logs write their own fields.
  return !line.includes(`${name}=`) && /^(?:[-+\d]\S*|["'].*["'],?)$/.test(rest);
}

/** `start`, or the start of a stray field just before it. */
function withStrayField(text: string, start: number, hasField: Expectation['hasField']): number {
  let end = start;
  while (end > 0 && text.charCodeAt(end - 1) <= 0x20) end--;
  const before = lineBefore(text, end);
  return isStrayField(before, hasField) ? end - before.length : start;
}

/** `end`, or the end of a stray field or an ellipsis just after it. */
function withStrayTail(text: string, end: number, hasField: Expectation['hasField']): number {
  const next = skipSpace(text, end);
  const after = /^.*/.exec(text.slice(next, next + 240))![0];
  if (/^(?:\.\.\.|\xe2\x80\xa6|[<[(]truncated)/i.test(after)) return next + after.length;
  // A closing bracket or a comma leads on to the next item of a container.
  return !/^[,)\]}]/.test(after) && isStrayField(after, hasField) ? endOfLine(text, next) : end;
}

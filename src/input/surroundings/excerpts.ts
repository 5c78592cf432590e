// The shapes that spelt-out bytes have among other text. Each finder says how far one reaches from a given start.
import { readDump } from '../pasted/dump.ts';
import { closingQuote } from '../pasted/escapes.ts';
import { blank, endOfLine, lineBefore } from './margins.ts';

export type ExcerptKind = 'dump' | 'string' | 'list' | 'escapes' | 'cells' | 'word';

/** A stretch of text that may be a value. */
export interface Excerpt {
  readonly shape: ExcerptKind;
  readonly start: number;
  readonly end: number;
  /** The stretch itself, with spaces for anything inside it that is not the value's. */
  readonly text: string;
  /** Whether nothing but bytes is written this way. */
  readonly isMarked: boolean;
}

/** Where a value may start: at a bracket, or at a word or a quote that is not the middle of something. */
export const EXCERPT_START = /[[{(<]|(?<![\w+/\\-])[\w+/\\'"*-]/.source;

const BYTE_ESCAPE = /\\(?:x[\da-f]|[0-3][0-7]{2}|u00)/i;
/** A number or a byte in hex. It may be mistyped, so that a slip is reported and does not end the run. */
const CELL = /-?(?:0x)?(?:(?=[a-z]{0,3}\d)[\da-z]{1,4}|(?:[a-f]{2}){1,2})(?!\w)/.source;
const FIRST_CELLS = new RegExp(`(${CELL})(?:([:-])|,? {0,2})(?<=[ ,:-])(?=${CELL})`, 'iy');
const NEXT_CELL = new RegExp(
  `(?:,? {0,2}(?<=[ ,])(?:\\S{1,2} )??|,?[ \\t\\r]*\\n[ \\t]*(?!\\d+ [a-z]*[g-z][a-z]{2}))${CELL}(?![:.-]\\w)`,
  'iy',
);
const JOINED_CELL = new RegExp(`[:-]\\s*${CELL}`, 'iy');
const OFFSET = /(?:0x)?[\da-f]{4,16}(?=[\s:|]|$)/iy;
const LIST_OPENING =
  /(?:<Buffer|<<|[[{(])\s*(?:\/\*.*?\*\/\s*|\/\/.*\s*)?(?:\(byte\) ?)?(?:-?\d\w{0,3}|[a-f][\da-f])[\s,]/y;
const LIST_PIECE = /[\w\s,.\x80-\xff-]+|\/\*.{0,200}?\*\/|(?:\/\/|# ).*|\(byte\)/y;
const WORD = /[\w+/-]{2,}(?:={1,2}(?![\w'"[{(\\+/=]))?/y;
const CLASS_NAME = /^(?:[A-Z][a-z]{2,12}\d{0,2}){3,8}$/;
/** One more line of wrapped hex, but for a stray letter. It is kept with the value, so that it is reported. */
const GARBLED_HEX_LINE = /[ \t\r]*\n[ \t]*(?=[\da-f]{3}.{7})[\da-f]+ ?[g-z=]{1,2} ?[\da-f]{2,}(?=[ \t\r]*(?:\n|$))/iy;

/** The excerpts that start at `at`, the likeliest first. */
export function excerptsAt(text: string, at: number): Excerpt[] {
  const single = listAt(text, at) ?? stringAt(text, at) ?? dumpAt(text, at);
  if (single) return [single];
  const escapes = escapesAt(text, at);
  if (escapes.length > 0) return escapes;
  const digits = cellsAt(text, at) ?? wordAt(text, at);
  return digits ? [digits] : [];
}

function excerpt(shape: ExcerptKind, text: string, start: number, end: number, isMarked = false): Excerpt {
  return { shape, start, end, text: text.slice(start, end), isMarked };
}

/** The end of the match of a sticky pattern at `at`, or -1. */
function matchEnd(pattern: RegExp, text: string, at: number): number {
  pattern.lastIndex = at;
  return pattern.test(text) ? pattern.lastIndex : -1;
}

/** Numbers in brackets. One that is never closed is kept, to be reported as cut short. */
function listAt(text: string, start: number): Excerpt | undefined {
  if (matchEnd(LIST_OPENING, text, start) < 0) return undefined;
  let end = start + (text.startsWith('<<', start) ? 2 : 1);
  for (let next = end; next >= 0; next = matchEnd(LIST_PIECE, text, end)) end = next;
  if (end < text.length && text[end] !== '])}>'['[({<'.indexOf(text[start]!)]) return undefined;
  const list = excerpt('list', text, start, Math.min(text.length, end + 1));
  return { ...list, isMarked: /^<Buffer|0x|\(byte\)/.test(list.text.slice(0, 80)) };
}

function stringAt(text: string, start: number): Excerpt | undefined {
  const open = matchEnd(/[bBuxXE]?['"]/y, text, start) - 1;
  if (open < 0) return undefined;
  const isBytes = /[bBxX]/.test(text[start]!);
  const close = closingQuote(text, open);
  const body = text.slice(open, close < 0 ? endOfLine(text, open) : close);
  const isMarked = isBytes || BYTE_ESCAPE.test(body);
  // Without a mark, a lone quote is an apostrophe.
  if (close < 0) return isMarked ? excerpt('string', text, start, open + body.length, true) : undefined;
  if (!isMarked && body.includes('\n')) return undefined;
  let end = close + 1;
  // Source code splits a long literal over lines. In a list, numpy does the same between its items.
  if (isMarked && !/\[\s*$|['"]\s+$/.test(text.slice(Math.max(0, start - 80), start))) {
    const next = /[ \t\r]*(?:\+\s*|\\?\n\s*\+?\s*)b?['"]/y;
    while (matchEnd(next, text, end) > 0 && closingQuote(text, next.lastIndex - 1) > 0) {
      end = closingQuote(text, next.lastIndex - 1) + 1;
    }
  }
  return excerpt('string', text, start, end, isMarked);
}

/** Rows that open with an offset, each in the same column or at the start of its line. Netty puts them between bars. */
function dumpAt(text: string, start: number): Excerpt | undefined {
  const width = matchEnd(OFFSET, text, start) - start;
  if (width < 0) return undefined;
  const rowAt = (at: number, end: number) => text.slice(at, end).replace(/^(\w+)\|/, '$1:');
  const first = /^.*/.exec(rowAt(start, start + 240))![0];
  if (!Array.isArray(readDump({ text: first, start: 0, end: first.length }))) return undefined;

  const column = lineBefore(text, start).length;
  let end = endOfLine(text, start);
  const rows = [rowAt(start, end)];
  while (end < text.length) {
    const [from, to] = [end + 1, endOfLine(text, end + 1)];
    const isRow = (at: number) =>
      at < to && (matchEnd(OFFSET, text, at) === at + width || text.slice(at, to).trim() === '*');
    const row = [from + column, matchEnd(/[ \t]*/y, text, from)].find(isRow);
    // An offset of zero starts another dump.
    if (row === undefined || /^(?:0x)?0+$/.test(text.slice(row, row + width))) break;
    rows.push(blank(text.slice(from, row)) + rowAt(row, to));
    end = to;
  }
  return { shape: 'dump', start, end, text: rows.join('\n'), isMarked: true };
}

/** With no quotes, escapes reach to the end of the line, or only to the end of the last word that has one. */
function escapesAt(text: string, start: number): Excerpt[] {
  if (matchEnd(/[^\s\\=:|]{0,2}\\{1,2}(?:[0-3][0-7]{2}|x[\da-f]{2}|[bnrt])/iy, text, start) < 0) return [];
  const bytea = matchEnd(/\\{1,2}x(?:[\da-f]{2})[\da-f]+(?![\w\\])/iy, text, start);
  if (bytea > 0) return [excerpt('word', text, start, bytea, true)];
  const line = text.slice(start, endOfLine(text, start)).trimEnd();
  const lastWordEnd = matchEnd(/\S*/y, line, line.lastIndexOf('\\'));
  const lengths = start > 0 ? [line.length, line.length - 1, lastWordEnd, lastWordEnd - 1] : [line.length];
  return [...new Set(lengths)]
    .filter((length) => length === line.length || /[\s.,;)\]}]/.test(line[length]!))
    .map((length) => excerpt('escapes', text, start, start + length, BYTE_ESCAPE.test(line)));
}

/** Short groups of digits with a separator between them, over any number of lines. */
function cellsAt(text: string, start: number): Excerpt | undefined {
  FIRST_CELLS.lastIndex = start;
  const [, first, joiner] = FIRST_CELLS.exec(text) ?? [];
  if (!first) return undefined;
  let end = start + first.length;
  for (let next = end; next >= 0; next = matchEnd(joiner ? JOINED_CELL : NEXT_CELL, text, end)) end = next;
  return excerpt('cells', text, start, end);
}

/** Hex or base64, with the lines that it is wrapped onto. A word of prose has no digit, and no capital inside it. */
function wordAt(text: string, start: number): Excerpt | undefined {
  let end = matchEnd(WORD, text, start);
  const isLabel = text[end] === '=' && text[end - 1] !== '=' && !/\d/.test(text[start]!);
  if (end - start < 4 || isLabel) return undefined;
  const word = text.slice(start, end);
  const isData = (line: string) =>
    /\d|[A-Z].*=$|^(?:[a-f]{2})+$/i.test(line) || /[a-z][A-Z]|[A-Z]{2}[a-z]|^[A-Z]{8}/.test(line);
  if (!isData(word) || CLASS_NAME.test(word)) return undefined;
  const nextLine = /[ \t\r]*\n[ \t]*([\w+/-]\S*)(?=[ \t\r]*(?:\n|$))/y;
  for (let last = word; matchEnd(nextLine, text, end) > 0; end = nextLine.lastIndex) {
    const line = text.slice(end, nextLine.lastIndex).trim();
    const mayBeWrapped = last.length >= 60 && !last.endsWith('=') && /[g-z]/i.test(last) && /^[\w+/]+$/.test(line);
    if (/[:,;|]/.test(line) || /=./.test(line.replace(/==$/, '=')) || !(isData(line) || mayBeWrapped)) break;
    last = line;
  }
  if (!/[^\da-f]/i.test(word)) end = Math.max(end, matchEnd(GARBLED_HEX_LINE, text, end));
  return excerpt('word', text, start, end, word.endsWith('='));
}

// Text beside a message that may be a spoilt field of it. It is kept with the message, for the parser to report.
import type { Expectation } from '../pasted/expectation.ts';
import { skipSpace } from '../text/syntax.ts';
import { CUT_MARK, endOfLine, lineBefore } from './margins.ts';

const CUT_AFTER_FIELD = new RegExp(`^(?=\\W)${CUT_MARK}`, 'i');
const MAX_STRAY_LETTERS = 3;
/** A shorter name is too often a part of another word. */
const LEAST_GARBLED_LETTERS = 6;

/** `step 5` or `step = 5` is a mistake in the message, which must not be dropped as if it were no part of it. */
function isStrayField(line: string, { type, hasField }: Expectation): boolean {
  const [, name, rest] = /^[^\w\n]{0,8}([a-z_]\w*)["']?[ \t]*[:=]?[ \t]*(\S.*)/.exec(line.trim()) ?? [];
  if (!name || !rest || /:$/.test(rest) || /\w/.test(line[line.indexOf(name) + name.length]!)) return false;
  if (type && hasField(name)) return /^[-+\w"'{[]/.test(rest);
  // `peer=10.0.0.8` is how logs write their own fields.
  return !line.includes(`${name}=`) && /^(?:[-+\d][^\s"]*|(["'])(?:(?!\1).)*\1,?)$/.test(rest);
}

/** A field's name, perhaps with junk at one place in it, which may be invisible. */
function isGarbledName(word: string, { type, hasField }: Expectation): boolean {
  if (!type || /['"]$/.test(word)) return false;
  const letters = word.replace(/\W/g, '');
  if (hasField(letters)) return true;
  for (let stray = 1; stray <= Math.min(MAX_STRAY_LETTERS, letters.length - LEAST_GARBLED_LETTERS); stray++) {
    for (let at = 0; at + stray <= letters.length; at++)
      if (hasField(letters.slice(0, at) + letters.slice(at + stray))) return true;
  }
  return false;
}

/** `start`, or the start of a stray field just before it. */
export function withStrayField(text: string, start: number, expectation: Expectation): number {
  let end = start;
  while (end > 0 && text.charCodeAt(end - 1) <= 0x20) end--;
  const before = lineBefore(text, end);
  const near = text.slice(Math.max(0, end - 120), end);
  const value = /:(?:\W{0,4}\w{1,3}\s)?[^\w"]{0,4}(?:"[^"]*"|\w[\w.+-]*(?:=\w+)?)(?:\s\w{1,3})?[^\w:,=[({]{0,4}$/.exec(
    near,
  );
  for (const { index } of value ? near.slice(0, value.index).matchAll(/(?<!\S)\S/g) : []) {
    if (isGarbledName(near.slice(index, value!.index), expectation)) return end - near.length + index!;
  }
  // On the line above, `at step 100` is prose, but a name with a constant is a field wherever it stands.
  const [field, name, constant] = /\b([a-z_]\w*)\W+(\w+)$/.exec(before) ?? [];
  const isPlainly = /^[A-Z_]{2,}$/.test(constant ?? '') || !text.slice(end, start).includes('\n');
  if (field && isPlainly && expectation.type && expectation.hasField(name!)) return end - field.length;
  return isStrayField(before, expectation) ? end - before.length : start;
}

/** `end`, or the end of a stray field or an ellipsis just after it. */
export function withStrayTail(text: string, end: number, expectation: Expectation): number {
  const next = skipSpace(text, end);
  const after = /^.*/.exec(text.slice(next, next + 240))![0];
  if (CUT_AFTER_FIELD.test(after)) return next + after.length;
  // A closing bracket or a comma leads on to the next item of a container, but a bracket never straight to a name.
  if (/^(?:,|[)\]}](?![a-z]))/i.test(after)) return end;
  const name = /^(?![[({'"])([^:{]{1,60})[:{]/.exec(text.slice(next, next + 61))?.[1] ?? '';
  return isGarbledName(name, expectation) || isStrayField(after, expectation) ? endOfLine(text, next) : end;
}

// What logs, terminals and mail put around every line.

/** How many times over a string is searched for a message that was escaped to go into it. */
export const MAX_ESCAPE_DEPTH = 2;

const TIMESTAMP = /\[?\d{4}-\d\d-\d\d[T ][\d:.,]{5,18}(?:Z|[+-]\d\d:?\d\d)?\]?/.source;
/** A quotation's `>`, the service that Compose names, or the timestamp of a container or a CI job. */
const LINE_MARGIN = new RegExp(`^(?:>(?: >)*(?= |$)|[a-z][\\w.-]*[-_]\\d+ +\\|(?= )|${TIMESTAMP}(?= ))+`, 'gm');
const PREFIXED_BRACE = /^([^\n{}"]{0,200}[^\s{}"]) {0,80}\}[ \t\r]*$/m;
// biome-ignore lint/suspicious/noControlCharactersInRegex: colours are made of them.
const COLOR = /\x1b\[[\d;]*[mK]/g;
/** Typographic quotes, and the no-break spaces that web pages keep columns with, in UTF-8. */
const TYPOGRAPHY = /\xe2\x80[\x98\x99\x9c\x9d]|\xc2\xa0/g;

/** What a logger puts where it cut a value short. */
export const CUT_MARK =
  /[<[(]?(?:\.\.\.(?!\.)|\xe2\x80\xa6|truncated|snip\b|\+?\d+ (?:more|\w+ (?:omitted|truncated|skipped))|first \d+ of \d)/
    .source;

/** A prompt, the end of a Markdown block, or an entry of a log. */
export const FOREIGN_LINE = new RegExp(
  `^(?:>>>|\\$(?: |$)|In \\[|\`\`\`|\\(gdb\\)|PS \\S+>|\\S+@\\S+[$#]|[IWEF]\\d{4} \\d|INFO\\b|DEBUG\\b|WARN|ERROR\\b|${TIMESTAMP})`,
  'm',
);

/** `text` with spaces in place of its margins and colours, so that every position holds. */
export function withoutMargins(text: string): string {
  // With angle brackets for braces, text format itself has lines that open with `>`.
  const isQuoted = /^\s*>|:\s*\n>/.test(text.slice(0, 4096));
  const plain = text
    .replace(COLOR, blank)
    .replace(LINE_MARGIN, (margin) => (margin[0] !== '>' || isQuoted ? blank(margin) : margin));
  return PREFIXED_BRACE.test(plain) ? withoutBlockPrefixes(plain) : plain;
}

/** Many loggers put their prefix on every line of a message. A line with only a closing brace shows what it is. */
function withoutBlockPrefixes(text: string): string {
  const lines = text.split('\n');
  for (let at = 0; at < lines.length; at++) {
    const prefix = PREFIXED_BRACE.exec(lines[at]!)?.[1];
    if (!prefix) continue;
    const hasPrefix = (line?: string) => line !== undefined && isSamePrefix(line.slice(0, prefix.length), prefix);
    let first = at;
    while (hasPrefix(lines[first - 1])) first--;
    while (hasPrefix(lines[at + 1])) at++;
    if (!lines.slice(first, at).some((line) => line.trimEnd().endsWith('{'))) continue;
    for (let next = first; next <= at; next++) lines[next] = blank(prefix) + lines[next]!.slice(prefix.length);
  }
  return lines.join('\n');
}

/** Equal but for their times. */
export function isSamePrefix(first: string, second: string): boolean {
  const withoutTimes = (prefix: string) => prefix.replace(/\d\d:\d\d:\d\d[.,\d]*/, '');
  return withoutTimes(first) === withoutTimes(second);
}

/** Outside a string, these are only the doing of an editor or a web page. */
export function withoutTypography(text: string): string {
  return text.replace(TYPOGRAPHY, blank);
}

export function blank(text: string): string {
  return ' '.repeat(text.length);
}

/** What comes before `at` on its line, as far back as any label reaches. */
export function lineBefore(text: string, at: number): string {
  const before = text.slice(Math.max(0, at - 240), at);
  return before.slice(before.lastIndexOf('\n') + 1);
}

export function endOfLine(text: string, at: number): number {
  const end = text.indexOf('\n', at);
  return end < 0 ? text.length : end;
}

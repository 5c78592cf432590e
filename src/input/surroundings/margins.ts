// What logs, terminals and mail put around every line.

/** How many times over a string is searched for a message that was escaped to go into it. */
export const MAX_ESCAPE_DEPTH = 2;

const TIMESTAMP = /\[?\d{4}-\d\d-\d\d[T ][\d:.,]{5,18}(?:Z|[+-]\d\d:?\d\d)?\]?/.source;
/** A quotation's `>`, the service that Compose names, or the timestamp of a container or a CI job. */
const LINE_MARGIN = new RegExp(`^(?:>(?: >)*(?= |$)|[a-z][\\w.-]*[-_]\\d+ +\\|(?= )|${TIMESTAMP}(?= ))+`, 'gm');
// biome-ignore lint/suspicious/noControlCharactersInRegex: colours are made of them.
const COLOR = /\x1b\[[\d;]*[mK]/g;
/** Typographic quotes, and the no-break spaces that web pages keep columns with, in UTF-8. */
const TYPOGRAPHY = /\xe2\x80[\x98\x99\x9c\x9d]|\xc2\xa0/g;

/** A prompt, the end of a Markdown block, or an entry of a log. */
export const FOREIGN_LINE = new RegExp(
  `^(?:>>>|\\$(?: |$)|In \\[|\`\`\`|\\(gdb\\)|PS \\S+>|\\S+@\\S+[$#]|[IWEF]\\d{4} \\d|INFO\\b|DEBUG\\b|WARN|ERROR\\b|${TIMESTAMP})`,
  'm',
);

/** `text` with spaces in place of its margins and colours, so that every position holds. */
export function withoutMargins(text: string): string {
  // With angle brackets for braces, text format itself has lines that open with `>`.
  const isQuoted = /^\s*>|:\s*\n>/.test(text.slice(0, 4096));
  return text
    .replace(COLOR, blank)
    .replace(LINE_MARGIN, (margin) => (margin[0] !== '>' || isQuoted ? blank(margin) : margin));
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

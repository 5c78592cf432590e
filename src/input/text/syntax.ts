// Just enough of text format and JSON to tell where a message starts and ends. The text has a character for each byte.
import { closingQuote } from '../pasted/escapes.ts';

/** The two ways to describe a message, instead of spelling out its bytes. */
export type TextFormat = 'text' | 'json';

/** A run of fields, or a JSON object. */
export interface Outline {
  readonly end: number;
  /** Of the top-level fields, in order. */
  readonly names: readonly string[];
  readonly hasSubmessage: boolean;
}

const SPACE = /\s*(?:#.*\s*)?/y;
const FIELD_NAME = /([A-Za-z_]\w*|\[[\w./]+\.\w+\]|\d{1,9}(?=: | \{))[ \t]*(:?)[ \t]*/y;
/** A word with a colon or a brace after it is the next name, and what came before it only a label. */
const SCALAR = /-?(?:\w|\.(?=\w)|(?<=\d[eE])[+-])+(?:\.(?=[ \t]*\S)(?!\.))?(?=[\s,;.)\]}>'"`#]|$)(?![ \t]*[:{]|\.\w)/y;
const STRUCTURE = { text: /["'#{}<>[\]]/g, json: /["{}[\]]/g };

/** What `head` looks like by its first few characters, if it does not look like bytes. */
export function formatOfOpening(head: string): TextFormat | undefined {
  const text = head.trimStart();
  if (/^(?:\[\s*)?\{\s*(?:\}|"(?!type":\s*"Buffer"))/.test(text)) return 'json';
  const start = skipSpace(text, 0);
  if (start > 0 && start === text.length) return 'text';
  const rest = text.slice(start, start + 256);
  if (/^(?:[\da-f]{2}:[\da-f]{2}(?::|\s*$)|[\da-f]{8,}: |byte\s*\{)/i.test(rest)) return undefined;
  const field =
    /^(?:[A-Za-z_]\w*\s*(?::|[{<]\s*[A-Za-z_[}>#\d]|\{\s*$|\[\s*[{<]\s*[A-Za-z_}>])|\[[\w./]+\.\w+\]\s*[:{<]|[1-9]\d{0,2}(?:: | \{))/;
  return field.test(rest) ? 'text' : undefined;
}

/** Past spaces and comments. */
export function skipSpace(text: string, from: number): number {
  for (let at = from; ; at = SPACE.lastIndex) {
    SPACE.lastIndex = at;
    if (SPACE.exec(text)![0] === '') return at;
  }
}

/** The fields from `start` on, for as long as `continues` accepts their names. An open bracket runs to the end. */
export function outlineFields(
  text: string,
  start: number,
  continues: (name: string, gap: string, before: readonly string[]) => boolean = () => true,
): Outline {
  const names: string[] = [];
  let hasSubmessage = false;
  let end = start;
  for (let at = start; ; at = skipSpace(text, /[,;]/.test(text[end] ?? '') ? end + 1 : end)) {
    FIELD_NAME.lastIndex = at;
    const [, name, colon] = FIELD_NAME.exec(text) ?? [];
    if (!name || !continues(name, text.slice(end, at), names)) break;
    const value = FIELD_NAME.lastIndex;
    const isSubmessage = /^(?:\[\s*)?[{<]/.test(text.slice(value, value + 40));
    const valueEnd = isSubmessage || colon ? endOfValue(text, value) : -1;
    if (valueEnd < 0) break;
    names.push(name);
    hasSubmessage ||= isSubmessage;
    end = valueEnd;
  }
  return { end, names, hasSubmessage };
}

/** The object that opens at `start`. If it is never closed, it runs to the end. */
export function outlineObject(text: string, start: number): Outline {
  const names: string[] = [];
  const colon = /\s*:/y;
  const end = endOfBrackets(text, start, 'json', (open, close) => {
    colon.lastIndex = close + 1;
    if (colon.test(text)) names.push(text.slice(open + 1, close));
  });
  return { end, names, hasSubmessage: false };
}

function endOfValue(text: string, start: number): number {
  // A dictionary, since no field's name is in quotes, or Node's bytes.
  if (/^\{\s*['"]|^<Buffer /.test(text.slice(start, start + 40))) return -1;
  if ('{<['.includes(text[start] ?? ' ')) return endOfBrackets(text, start, 'text');
  if (text[start] !== '"' && text[start] !== "'") {
    SCALAR.lastIndex = start;
    return SCALAR.test(text) ? SCALAR.lastIndex : -1;
  }
  // Adjacent strings make one.
  for (let open = start; ; ) {
    const end = closingQuote(text, open) + 1 || text.length;
    open = skipSpace(text, end);
    if (text[open] !== text[start] || closingQuote(text, open) < 0) return end;
  }
}

function endOfBrackets(
  text: string,
  start: number,
  format: TextFormat,
  onOuterString?: (open: number, close: number) => void,
): number {
  const structure = STRUCTURE[format];
  structure.lastIndex = start;
  for (let depth = 0; structure.test(text); ) {
    const at = structure.lastIndex - 1;
    const character = text[at]!;
    if ('{<['.includes(character)) depth++;
    else if ('}>]'.includes(character)) {
      if (--depth === 0) return at + 1;
    } else {
      const close = character === '#' ? text.indexOf('\n', at) : closingQuote(text, at);
      if (close < 0) break;
      if (depth === 1) onOuterString?.(at, close);
      structure.lastIndex = close + 1;
    }
  }
  return text.length;
}

import { readBase64, readDecimal, readHex } from './digits.ts';
import { readDump } from './dump.ts';
import { readEscapes } from './escapes.ts';
import { type ByteForm, DUMP_TITLE, Flaw, findEllipsis, type Reading, type Span, trimmed } from './reading.ts';
import { checkStatedLength, findList, findLiterals } from './wrappers.ts';

/** A reading, or why there is none in that form. */
export type Attempt = Reading | { readonly form: ByteForm; readonly flaw: Flaw };

const NO_BREAK_SPACE = '\xc2\xa0';
const HEAD_CHARACTERS = 4096;
const ESCAPE = /\\[0-7xnrt]/;
/** PostgreSQL's bytea, bare or as a literal, and SQL's X'0801'. */
const SQL_BYTES = /^(?:([Ee]?['"])?\\{1,2}x(?=(?:[\da-fA-F]{2}){2})|[Xx]('))/;

export function isReading(attempt: Attempt): attempt is Reading {
  return 'parts' in attempt;
}

/** Every way to take `text` as spelt-out bytes, likeliest first. `asked` lifts the rules that only rule out guesses. */
export function attemptReadings(pasted: string, asked: ByteForm | undefined): Attempt[] {
  const attempts = attemptOnce(pasted, asked);
  return asked
    ? attempts
    : [...attempts, ...attempts.flatMap(unescapedAgain), ...attempts.flatMap((each) => asLatin1(each, pasted))];
}

/** Bytes that went into JSON as a string have a character each, where a literal in Go or C would hold UTF-8. */
function asLatin1(literal: Attempt, pasted: string): Reading[] {
  if (!isReading(literal) || literal.form !== 'escaped' || literal.parts.length !== 1) return [];
  if (!pasted.includes('\\u00') || /\\[0-7x]/.test(pasted.replaceAll('\\\\', ''))) return [];
  const text = literal.parts[0]!.toString();
  if (text.length === literal.parts[0]!.length || /[\u0100-\uffff]/.test(text)) return [];
  const advice = 'write each byte above 127 as \\xHH, or give --from escaped for UTF-8';
  return [
    { ...literal, title: 'a string with a character for each byte', parts: [Buffer.from(text, 'latin1')], advice },
  ];
}

/** A log in JSON, or the repr of a string, escapes the backslashes of the bytes that it quotes. */
function unescapedAgain(outer: Attempt): Reading[] {
  if (!isReading(outer) || outer.form !== 'escaped' || outer.parts.length !== 1) return [];
  const text = outer.parts[0]!.toString('latin1');
  if (/[^ -~]/.test(text) || !ESCAPE.test(text)) return [];
  return attemptOnce(text, undefined)
    .filter(isReading)
    .map((inner) => ({ ...inner, title: `${inner.title}, escaped twice`, doubt: outer.doubt }));
}

function attemptOnce(pasted: string, asked: ByteForm | undefined): Attempt[] {
  const whole = wholeOf(pasted);
  // Web pages keep columns with no-break spaces. Only in a string could one be data.
  const span = outOfBackticks(wholeOf(pasted.replaceAll(NO_BREAK_SPACE, ' ')));
  const { text } = span;

  const dump = readDump(span);
  if (dump) return (dump instanceof Flaw ? [dump] : dump).map((result) => attempt('hex', DUMP_TITLE, result));

  const sql = asked === 'escaped' ? undefined : sqlDigits(span);
  if (sql) return [attempt('hex', 'hex from a database', readHex(sql))];

  const literals = findLiterals(outOfBackticks(whole));
  if (literals instanceof Flaw) {
    // Field 4 opens with the byte that is a double quote, but unasked that is likelier a paste cut short.
    const bare = asked && text[span.start] === '"' ? escapeAttempts(whole, asked) : [];
    return [attempt(asked ?? 'escaped', '', literals), ...bare];
  }
  if (literals) return literalAttempts(literals, asked);

  const list = findList(span);
  if (list instanceof Flaw) return [attempt(asked ?? 'decimal', '', list)];
  if (list) {
    const checked = (bytes: Buffer | Flaw) =>
      bytes instanceof Flaw ? bytes : (checkStatedLength({ ...list, start: list.start - 1 }, bytes.length) ?? bytes);
    const [hex, decimal] = [checked(readHex(list)), checked(readDecimal(list))];
    const asHex = attempt('hex', 'a list of hex bytes', hex);
    const asDecimal = attempt('decimal', 'a list of bytes', decimal);
    if (/<Buffer\s*$/.test(text.slice(span.start, list.start))) return [asHex];
    if (!asked && (looksDecimal(list) || (hex instanceof Flaw && !/[a-f]/i.test(headOf(list).replace(/0x\w+/g, '')))))
      return [asDecimal];
    return decimal instanceof Flaw && !asked ? [asHex] : [asDecimal, asHex];
  }

  const escapes = escapeAttempts(whole, asked);
  return escapes.length > 0 ? escapes : digitAttempts(span, asked);
}

function wholeOf(text: string): Span {
  return { text, start: 0, end: text.length };
}

/** `\x084110` is also C's escape for 08 and then four digits, but no program writes a message that way. */
function sqlDigits({ text, start, end }: Span): Span | undefined {
  const [opening, quoted, blob] = SQL_BYTES.exec(text.slice(start, start + 12)) ?? [];
  if (!opening) return undefined;
  const closing = quoted || blob ? /['"](?:::bytea)?[;,]?$/i.exec(text.slice(Math.max(start, end - 12), end))?.[0] : '';
  const digits = { text, start: start + opening.length, end: end - (closing?.length ?? 0) };
  return closing === undefined || text.slice(digits.start, digits.end).includes('\\') ? undefined : digits;
}

/** Trims the text, and takes it out of Markdown's code marks. */
function outOfBackticks(span: Span): Span {
  const { text, start, end } = trimmed(span);
  const [opening, marks] = /^(```)\w*\s*\n|^`/.exec(text.slice(start, start + 40)) ?? [];
  const closing = marks ?? '`';
  if (!opening || end - start <= opening.length || !text.endsWith(closing, end)) return { text, start, end };
  return trimmed({ text, start: start + opening.length, end: end - closing.length });
}

function attempt(form: ByteForm, title: string, result: Buffer | Flaw, doubt?: Flaw): Attempt {
  return result instanceof Flaw ? { form, flaw: result } : { form, title, parts: [result], doubt };
}

function digitAttempts(span: Span, asked: ByteForm | undefined): Attempt[] {
  const readers = [
    ['hex', 'hex', readHex],
    ['decimal', 'a list of bytes', readDecimal],
    ['base64', 'base64', readBase64],
  ] as const;
  // Base64 is not broken into short words.
  const isUnlikely = { hex: looksDecimal(span), decimal: false, base64: /(?:^|\s)\S{1,15}[ \t]+\S/.test(headOf(span)) };
  return readers
    .filter(([form]) => (asked ? form === asked : !isUnlikely[form]))
    .map(([form, title, read]) => attempt(form, title, read(span)));
}

/** Numbers with no leading zero, of which some could not be a byte in hex. */
function looksDecimal(span: Span): boolean {
  const head = headOf(span);
  return /^[\d\s,-]*$/.test(head) && /(?:^|[\s,])(?:-\d|(?:\d|\d{3})(?:[\s,]|$))/.test(head) && !/\b0\d/.test(head);
}

function headOf({ text, start, end }: Span): string {
  if (end - start <= HEAD_CHARACTERS) return text.slice(start, end);
  // Half a word would pass for a short one.
  const head = text.slice(start, start + HEAD_CHARACTERS);
  return head.slice(0, Math.max(head.lastIndexOf(' '), head.lastIndexOf('\n'), head.lastIndexOf(',')) + 1 || undefined);
}

function literalAttempts(values: readonly Span[][], asked: ByteForm | undefined): Attempt[] {
  const parts: Buffer[] = [];
  for (const spans of values) {
    const pieces = spans.map(readEscapes);
    const flaw = pieces.find((piece) => piece instanceof Flaw);
    if (flaw) return [attempt(asked ?? 'escaped', '', flaw)];
    parts.push(pieces.length === 1 ? (pieces[0] as Buffer) : Buffer.concat(pieces as Buffer[]));
  }
  // Python's [hex(b) for b in data].
  if (parts.length > 1 && parts.every((part) => part.length <= 4 && /^0x[\da-f]+$/.test(String(part)))) {
    return [attempt('hex', 'a list of hex bytes', Buffer.from(parts.map(Number)))];
  }
  const [first, last] = [values[0]![0]!, values.at(-1)!.at(-1)!];
  const title = parts.length === 1 ? 'a string literal' : `a list of ${parts.length} string literals`;
  const isPython = first.text[first.start - 2] === 'b';
  const literal: Reading = {
    form: 'escaped',
    title,
    isPython,
    parts,
    doubt: findEllipsis({ ...first, end: last.end }),
  };
  if (first !== last || (!asked && first.start === first.end)) return [literal];

  // Quotes also come around hex and base64, as from JSON or Python's b64encode.
  const end = first.end - (first.text.startsWith('\\n', first.end - 2) ? 2 : 0);
  const inner = digitAttempts({ ...first, end }, asked);
  return [...inner.filter((each) => asked || isReading(each)), literal];
}

/** Without quotes, spaces at either end may be bytes or not, as may spaces between `\xHH` escapes. */
function escapeAttempts(span: Span, asked: ByteForm | undefined): Attempt[] {
  if (asked !== 'escaped' && !ESCAPE.test(span.text)) return [];
  const inner = trimmed(span);
  const { text, start, end } = inner;
  const hasMargin = /[ \t]/.test(text.slice(span.start, start) + text.slice(end, span.end));
  const escapes = (hasMargin ? [inner, span] : [span]).map((each) =>
    attempt('escaped', 'C escapes', readEscapes(each), findEllipsis(each)),
  );
  const body = text.slice(start, end);
  const isHex = !/(?:^|\s)[^\\\s]|\\(?!x[\da-f]{2}(?![^\s\\]))/i.test(body);
  const isSpaced = body.includes(' ') && !/\S\\/.test(body);
  if (!isHex || !(isSpaced || asked === 'hex')) return escapes;
  return [attempt('hex', 'hex', readHex({ text: text.replaceAll('\\x', '0x'), start, end })), ...escapes];
}

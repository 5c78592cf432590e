import { readBase64, readDecimal, readHex } from './digits.ts';
import { readDump } from './dump.ts';
import { readEscapes } from './escapes.ts';
import { type ByteForm, Flaw, findEllipsis, type Reading, type Span, trimmed } from './reading.ts';
import { findList, findLiterals } from './wrappers.ts';

/** A reading, or why there is none in that form. */
export type Attempt = Reading | { readonly form: ByteForm; readonly flaw: Flaw };

const BYTE_ORDER_MARK = '\xef\xbb\xbf';

/** Every way to take `text` as spelt-out bytes, likeliest first. `asked` lifts the rules that only rule out guesses. */
export function attemptReadings(text: string, asked: ByteForm | undefined): Attempt[] {
  const whole = { text, start: text.startsWith(BYTE_ORDER_MARK) ? 3 : 0, end: text.length };
  const span = trimmed(whole);

  const dump = readDump(span);
  if (dump) return (dump instanceof Flaw ? [dump] : dump).map((result) => attempt('hex', 'a hex dump', result));

  const literals = findLiterals(span);
  if (literals instanceof Flaw) return [attempt(asked ?? 'escaped', '', literals)];
  if (literals) return literalAttempts(literals, asked);

  const list = findList(span);
  if (list instanceof Flaw) return [attempt(asked ?? 'decimal', '', list)];
  if (list) {
    const [hex, decimal] = [readHex(list), readDecimal(list)];
    const isHex = asked === 'hex' || /<Buffer\s*$/.test(text.slice(span.start, list.start));
    if (isHex || (decimal instanceof Flaw && !(hex instanceof Flaw) && !decimal.hint && asked !== 'decimal')) {
      return [attempt('hex', 'a list of hex bytes', hex)];
    }
    return [attempt('decimal', 'a list of bytes', decimal)];
  }

  const attempts = digitAttempts(span, asked);
  if (asked === 'escaped' || /\\[0-7xnrt]/.test(text)) attempts.push(bareEscapes(whole));
  return attempts;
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
  const head = span.text.slice(span.start, Math.min(span.end, span.start + 4096));
  // Decimal numbers are rarely all two digits long, and base64 is not broken into short words.
  const isUnlikely = {
    hex: /^[\d\s,-]*$/.test(head) && /(?:^|[\s,])(?:-\d|\d(?:[\s,]|$)|[12]\d\d[ ,])/.test(head) && !/\b0\d/.test(head),
    decimal: false,
    base64: /(?:^|\s)\S{1,15}[ \t]+\S/.test(head),
  };
  return readers
    .filter(([form]) => (asked ? form === asked : !isUnlikely[form]))
    .map(([form, title, read]) => attempt(form, title, read(span)));
}

function literalAttempts(values: readonly Span[][], asked: ByteForm | undefined): Attempt[] {
  const parts: Buffer[] = [];
  for (const spans of values) {
    const pieces = spans.map(readEscapes);
    const flaw = pieces.find((piece) => piece instanceof Flaw);
    if (flaw) return [attempt(asked ?? 'escaped', '', flaw)];
    parts.push(pieces.length === 1 ? (pieces[0] as Buffer) : Buffer.concat(pieces as Buffer[]));
  }
  const [first, last] = [values[0]![0]!, values.at(-1)!.at(-1)!];
  const title = parts.length === 1 ? 'a string literal' : `a list of ${parts.length} string literals`;
  const literal: Reading = { form: 'escaped', title, parts, doubt: findEllipsis({ ...first, end: last.end }) };
  if (first !== last) return [literal];

  // Quotes also come around hex and base64, as from JSON or Python's b64encode.
  const end = first.end - (first.text.startsWith('\\n', first.end - 2) ? 2 : 0);
  const inner = digitAttempts({ ...first, end }, asked);
  return [...inner.filter((each) => asked || 'parts' in each), literal];
}

/** Without quotes, spaces at either end are bytes, unless they stand between `\xHH` escapes and nothing else. */
function bareEscapes(span: Span): Attempt {
  const { text, start, end } = trimmed(span);
  const body = text.slice(start, end);
  if (/^\\x[\da-f]{2} \\x[\da-f]{2} /i.test(body) && !/[^\da-fx\\\s]|\s[^\\\s]|[^\s]\\/i.test(body)) {
    return attempt('hex', 'hex', readHex({ text: text.replaceAll('\\x', '0x'), start, end }));
  }
  return attempt('escaped', 'C escapes', readEscapes(span), findEllipsis(span));
}

import { plural } from '../../base/text.ts';
import { closingQuote } from './escapes.ts';
import { Flaw, findEllipsis, type Span, TRUNCATED, trimmed } from './reading.ts';

// What languages print around a value is short, so these patterns only ever see this much of either end.
const WRAPPER_CHARS = 240;

/** `data = `, `let b: [u8; 2] = `, `<tf.Tensor: shape=(), dtype=string, numpy=`, `Out[3]: `, gdb's `$1 = 0x4010 <d> ` or a Buffer's JSON. */
const LEAD_IN =
  /^(?:Out\[\d+\]:\s*)?(?:<tf\.[^\n]*?numpy=\s*|\{\s*"type":\s*"Buffer",\s*"data":\s*|[A-Za-z_$][^=\n"'{(]*=\s*(?=[^\s=])(?:0x[\da-f]+ (?:<[^>]*> )?(?="))?)?/;
/** `tf.Tensor(`, `bytearray(`, `np.array([`, `[]byte(`, and the quote. */
const BEFORE_LITERAL = /^((?:(?:\[\])?[\w.]*\(\s*|\[\s*){0,8})[bBu]?(?=['"])/;
/** `bytes([`, `new byte[] {`, `[]uint8{`, `vec![`, `Uint8Array(3) [`, `<Buffer `, `<<`. */
const BEFORE_LIST =
  /^(?:<Buffer\b|<<|(?:[A-Za-z_&](?:[\w .!]|\[\]|\(\d+\)(?= *\[)|\((?=[[A-Za-z]))*|\[\d*\]\w+)?[[{(])(?=\s*(?:-?\d|[a-f][\da-f]?\b|\(byte\)|[\]>]))/;
/** Closing brackets, a tensor's shape and dtype, or the length that `xxd -i` adds. */
const AFTER_VALUE = /^[\])}>;,\s]*(?:(?:shape|dtype)=[^\n]*(?:\n\s*dtype=.*)?|unsigned int \w+ = \d+;)?$/;

/** `Uint8Array(8) [`, `[8]byte{`, `data[8] = {`, `[u8; 8] = [`, or the shape in a tensor's repr. */
const LENGTH_BEFORE =
  /(?:(?:Array|Buffer)\((\d+)\) *\[|\[(\d+)\](?:byte|uint8|\s*=\s*)\{|; *(\d+)\]\s*=\s*&?\[|shape=\((\d+),\)[^()]*numpy=\s*array\(\[b?['"]?)$/;
/** The shape that `print` puts after a tensor, or the length that `xxd -i` adds. */
const LENGTH_AFTER = /^[\]};,\s]*(?:shape=\((\d+),\)|unsigned int \w+_len = (\d+);)/;
/** `len=21 data=` or `(21 bytes): ` in a log. */
const LOGGED_LENGTH = /(?:\b(?:len|length|size)[=:] ?(\d+)|\b(\d+) bytes)\)?[,:]? +(?:\w+[=:] ?)?.$/;
const LOGGED_LENGTH_AFTER = /^ \((\d+) bytes\)/;

/** Compares the `count` items of a value with what the text around it says. `value` starts at its bracket or quote. */
export function checkStatedLength(value: Span, count: number, noun = 'byte'): Flaw | undefined {
  const { text, start, end } = value;
  const before = text.slice(Math.max(0, start - 120), start + 1);
  const numberIn = (match: RegExpExecArray | null) => Number(match?.slice(1).find(Boolean) ?? count);
  const logged = numberIn(LOGGED_LENGTH.exec(before) ?? LOGGED_LENGTH_AFTER.exec(text.slice(end, end + 24)));
  const isShort = logged > count && logged !== end - start;
  const isListed = noun !== 'byte' || '[{'.includes(text[start]!);
  const declared = isListed
    ? numberIn(LENGTH_BEFORE.exec(before) ?? LENGTH_AFTER.exec(text.slice(end, end + WRAPPER_CHARS)))
    : count;
  const stated = isShort ? logged : declared;
  if (stated === count) return undefined;
  const hint = stated > count ? TRUNCATED : 'paste the value as it was printed';
  return new Flaw(start, `the text says ${plural(stated, noun)}, but holds ${count}`, hint, true);
}

/** What is between the quotes of each pasted value. A value is several spans if adjacent literals make it up. */
export function findLiterals(span: Span): Span[][] | Flaw | undefined {
  const { text, end } = span;
  const opening = matchOpening(span, BEFORE_LITERAL);
  if (!opening) return undefined;
  const isList = /\[(?!\])/.test(opening.match[1]!);
  const between = /([\s,[\]+]*)[bBu]?(?=['"])/y;

  const values: Span[][] = [[]];
  for (let open = opening.end; ; open = between.lastIndex) {
    const close = closingQuote(text, open);
    if (close < 0) {
      return findEllipsis({ text, start: open, end }) ?? new Flaw(open, 'this quote is never closed', TRUNCATED);
    }
    values.at(-1)!.push({ text, start: open + 1, end: close });
    between.lastIndex = close + 1;
    const gap = between.exec(text)?.[1];
    if (gap === undefined) {
      const stated = isList
        ? checkStatedLength({ text, start: opening.end, end: close + 1 }, values.length, 'string')
        : undefined;
      return checkEnding({ text, start: close + 1, end }, isList) ?? stated ?? values;
    }
    // numpy puts only spaces between the elements of an array.
    if (isList || gap.includes(',')) values.push([]);
  }
}

/** What is between the brackets of a pasted list of numbers. */
export function findList(span: Span): Span | Flaw | undefined {
  if (!/[[{(<]/.test(span.text.slice(span.start, span.start + WRAPPER_CHARS))) return undefined;
  // Spaces in place of comments and Java's casts keep every column where it was.
  const text = span.text.replace(/\(byte\)|\/\*.{0,200}?\*\/|(?:\/\/|# ).*/g, (aside) => ' '.repeat(aside.length));
  const opening = matchOpening(trimmed({ ...span, text }), BEFORE_LIST);
  if (!opening) return undefined;
  const closer = /[^\w\s,.\x80-\xff-]|$/g;
  closer.lastIndex = opening.end;
  const body = { text, start: opening.end, end: Math.min(span.end, closer.exec(text)!.index) };
  if (body.end < span.end && !'])}>'.includes(text[body.end]!)) return undefined;
  return findEllipsis(body) ?? checkEnding({ text, start: body.end, end: span.end }, true) ?? body;
}

function matchOpening({ text, start }: Span, pattern: RegExp): { match: RegExpExecArray; end: number } | undefined {
  const head = text.slice(start, start + WRAPPER_CHARS);
  const leadIn = LEAD_IN.exec(head)![0].length;
  const match = pattern.exec(head.slice(leadIn));
  return match ? { match, end: start + leadIn + match[0].length } : undefined;
}

function checkEnding({ text, start, end }: Span, needsBracket: boolean): Flaw | undefined {
  const rest = text.slice(start, Math.min(end, start + WRAPPER_CHARS)).trimEnd();
  const ellipsis = findEllipsis({ text, start, end: start + rest.length });
  if (ellipsis && /^[\s,]*$/.test(text.slice(start, ellipsis.at)))
    return new Flaw(ellipsis.at, ellipsis.reason, TRUNCATED, true);
  if (needsBracket && !/[\])}>]/.test(rest)) return new Flaw(end - 1, 'the list is never closed', TRUNCATED, true);
  if (end - start <= WRAPPER_CHARS && AFTER_VALUE.test(rest)) return undefined;
  return new Flaw(start, 'other text follows the value', 'paste one value, with nothing after it');
}

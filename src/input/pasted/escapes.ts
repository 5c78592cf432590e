import { digitValue, Flaw, type Span } from './reading.ts';

const BACKSLASH = 0x5c;
const WRAPPED_ESCAPE = /^\r?\n(?:x[\da-f]{2}|u00|[0-3][0-7]{2}|[nrt])/;
const NAMED: Readonly<Record<string, number>> = {
  a: 7,
  b: 8,
  t: 9,
  n: 10,
  v: 11,
  f: 12,
  r: 13,
  e: 27,
  '"': 0x22,
  "'": 0x27,
  '/': 0x2f,
  '?': 0x3f,
  '\\': BACKSLASH,
};

/** The escapes of C, Python, Go, Rust and text format. A line break is where the paste was wrapped, and is no byte. */
export function readEscapes({ text, start, end }: Span): Buffer | Flaw {
  const bytes = Buffer.allocUnsafe(end - start);
  let length = 0;
  let at = start;

  const skipWrap = () => {
    while (at < end && (text.charCodeAt(at) === 10 || text.charCodeAt(at) === 13)) at++;
  };

  /** Takes up to `most` digits, or returns -1 if there are fewer than `least`. */
  const number = (radix: number, least: number, most: number): number => {
    let value = 0;
    let count = 0;
    for (; count < most; count++) {
      skipWrap();
      if (at >= end || digitValue(text.charCodeAt(at)) >= radix) break;
      value = value * radix + digitValue(text.charCodeAt(at++));
    }
    return count < least ? -1 : value;
  };

  while (at < end) {
    const code = text.charCodeAt(at++);
    if (code !== BACKSLASH) {
      if (code !== 10 && code !== 13) bytes[length++] = code;
      continue;
    }
    const escapeStart = at - 1;
    // Before the rest of an escape, a line break is a wrap. Before anything else, the backslash continues the line.
    if (text.charCodeAt(at) <= 13 && WRAPPED_ESCAPE.test(text.slice(at, at + 5))) skipWrap();
    const kind = at < end ? text[at++]! : '';
    let value: number;
    if (kind === 'x' || kind === 'X') {
      value = number(16, 1, 2);
    } else if (kind >= '0' && kind <= '7') {
      at--;
      value = number(8, 1, 3);
    } else if (kind === 'u' || kind === 'U') {
      const point = kind === 'u' ? number(16, 4, 4) : number(16, 8, 8);
      value = -1;
      if (point >= 0 && point <= 0x10ffff && (point < 0xd800 || point > 0xdfff)) {
        length += bytes.write(String.fromCodePoint(point), length);
        continue;
      }
    } else if (kind === '\n' || kind === '\r') {
      continue;
    } else {
      value = NAMED[kind] ?? -1;
    }
    if (value < 0 || value > 255) {
      const hint = 'a byte is written \\xHH or \\OOO, and a backslash \\\\';
      return new Flaw(escapeStart, `${text.slice(escapeStart, at)} is not an escape`, hint);
    }
    bytes[length++] = value;
  }
  return bytes.subarray(0, length);
}

/** The index of the quote that closes the one at `open`, or -1. */
export function closingQuote(text: string, open: number): number {
  for (let at = text.indexOf(text[open]!, open + 1); at >= 0; at = text.indexOf(text[open]!, at + 1)) {
    let slashes = 0;
    while (text.charCodeAt(at - 1 - slashes) === BACKSLASH) slashes++;
    if (slashes % 2 === 0) return at;
  }
  return -1;
}

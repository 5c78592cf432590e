import { digitValue, Flaw, isSpace, type Span, TRUNCATED, unexpected } from './reading.ts';

const code = (character: string) => character.charCodeAt(0);
const [COMMA, COLON, MINUS, ZERO, X] = [code(','), code(':'), code('-'), code('0'), code('x')];

/** Hex digits in runs of whole bytes, with spaces, commas, colons or dashes between, and perhaps `0x` in front. */
export function readHex(span: Span): Buffer | Flaw {
  const { text, start, end } = span;
  const bytes = Buffer.allocUnsafe((end - start + 1) >> 1);
  let length = 0;
  let firstOddRun = -1;
  let isPadded = false;
  let hasLongRun = false;
  // A run may break across lines in the middle of a byte, as a terminal wraps it.
  let high = -1;

  for (let at = start; at < end; ) {
    const first = text.charCodeAt(at);
    if (isSpace(first) || first === COMMA || first === COLON || (first === MINUS && length > 0)) {
      if (high >= 0 && first !== 10 && first !== 13) return oddDigits(at - 1);
      at++;
      while (high >= 0 && at < end && isSpace(text.charCodeAt(at))) at++;
      continue;
    }
    const hasPrefix = first === ZERO && (text.charCodeAt(at + 1) | 0x20) === X;
    const runStart = hasPrefix ? at + 2 : at;
    let runEnd = runStart;
    while (runEnd < end && digitValue(text.charCodeAt(runEnd)) < 16) runEnd++;
    // In 0x080x01, the last 0 of a run belongs to the next prefix.
    if (hasPrefix && runEnd > runStart + 1 && text.startsWith('0x', runEnd - 1)) runEnd--;
    if (runEnd === runStart) return unexpected(span, runStart, 'a hex digit');
    at = runEnd;

    if (runEnd - runStart === 1 && high < 0) {
      if (!hasPrefix && firstOddRun < 0) firstOddRun = runStart;
      bytes[length++] = digitValue(text.charCodeAt(runStart));
      continue;
    }
    isPadded ||= first === ZERO && !hasPrefix;
    hasLongRun ||= runEnd - runStart > 2;
    for (let next = runStart; next < runEnd; next++) {
      const digit = digitValue(text.charCodeAt(next));
      if (high >= 0) bytes[length++] = (high << 4) | digit;
      high = high < 0 ? digit : -1;
    }
  }
  if (high >= 0) return oddDigits(end - 1);
  // Lone digits are whole bytes only if the writer pads none, as Java's toHexString does not.
  if (firstOddRun >= 0 && (isPadded || hasLongRun)) return oddDigits(firstOddRun);
  return bytes.subarray(0, length);
}

function oddDigits(at: number): Flaw {
  return new Flaw(at, 'an odd number of hex digits: this one is half a byte', TRUNCATED);
}

/** Numbers from 0 to 255, or from -128 as Java prints them, with commas or spaces between. Some may be `0x` hex. */
export function readDecimal(span: Span): Buffer | Flaw {
  const { text, start, end } = span;
  const bytes = Buffer.allocUnsafe((end - start + 1) >> 1);
  let length = 0;
  for (let at = start; at < end; ) {
    const first = text.charCodeAt(at);
    if (isSpace(first) || first === COMMA) {
      at++;
      continue;
    }
    const numberStart = at;
    if (first === MINUS) at++;
    const isZero = text.charCodeAt(at) === ZERO;
    const radix = isZero && (text.charCodeAt(at + 1) | 0x20) === X ? 16 : 10;
    if (radix === 16) at += 2;
    const digitsStart = at;
    let value = 0;
    for (; at < end && digitValue(text.charCodeAt(at)) < radix; at++) {
      value = value * radix + digitValue(text.charCodeAt(at));
    }
    const next = text.charCodeAt(at);
    if (at === digitsStart || (at < end && !isSpace(next) && next !== COMMA)) return unexpected(span, at, 'a digit');
    if (isZero && radix === 10 && at - digitsStart > 1) return new Flaw(numberStart, 'a number has a leading zero');
    if (value > (first === MINUS ? 128 : 255)) {
      const number = text.slice(numberStart, Math.min(at, numberStart + 20));
      const hint = at - digitsStart === 3 && length > 0 ? 'a byte is from 0 to 255, or from -128 to 127' : undefined;
      return new Flaw(numberStart, `${number} is not a byte`, hint);
    }
    bytes[length++] = first === MINUS ? -value : value;
  }
  return bytes.subarray(0, length);
}

/** Either alphabet, padded or not, on any number of lines. Only gRPC-Web's frames may be padded one by one. */
export function readBase64(span: Span): Buffer | Flaw {
  const { text, start, end } = span;
  const body = text.slice(start, end);
  const stray = body.search(/[^\w+/=\t\n\r -]/);
  if (stray >= 0) return unexpected(span, start + stray, 'a base64 character', 24);
  if (/[+/]/.test(body) && /[-_]/.test(body)) {
    return new Flaw(start + body.search(/[-_]/), 'the standard and URL-safe base64 alphabets are mixed');
  }
  const compact = body.replace(/\s+/g, '');
  const bytes = Buffer.allocUnsafe(Math.ceil(compact.length * 0.75));
  let length = 0;
  for (let at = 0; at < compact.length; ) {
    const padding = compact.indexOf('=', at);
    const piece = compact.slice(at, padding < 0 ? undefined : padding);
    if (padding >= 0 && piece.length % 4 < 2) return new Flaw(start + body.indexOf('='), 'misplaced base64 padding');
    if (piece.length % 4 === 1) {
      const hint = piece.length > 8 ? TRUNCATED : undefined;
      return new Flaw(end - 1, 'the base64 ends in the middle of a byte', hint);
    }
    if (at > 0 && bytes[0]! > 1) {
      return new Flaw(
        start + body.indexOf('='),
        'more base64 follows this padding',
        'paste one value, and nothing else',
      );
    }
    length += bytes.write(piece, length, 'base64');
    at += piece.length + (compact.startsWith('==', at + piece.length) ? 2 : 1);
  }
  return bytes.subarray(0, length);
}

import { formatCount } from '../../base/text.ts';
import { Mistake } from './mistake.ts';
import type { SourceFormat } from './outline.ts';

// The parsers make an object of each value, and in text format an array element of each byte of a string.
// V8 ends the process when its heap or an array is full, so these stop well short of that.
const MAX_VALUES = 20_000_000;
const MAX_TEXT_STRING_BYTES = 100 * 2 ** 20;

const [NEWLINE, QUOTE, HASH, APOSTROPHE, COMMA, COLON, ANGLE, BACKSLASH, BRACE] = Buffer.from('\n"#\',:<\\{');

/** Refuses a message that is too much for the parsers. Usual sizes are not even looked at. */
export function checkBulk(text: string, format: SourceFormat): void {
  const isText = format === 'text';
  const mayHoldLongString = isText && Buffer.byteLength(text) > MAX_TEXT_STRING_BYTES;
  if (!mayHoldLongString && (text.length < MAX_VALUES || countMarks(text, isText ? ',{<:' : ',{') <= MAX_VALUES))
    return;
  let values = 0;
  // Adjacent literals make one string.
  let stringBytes = 0;
  for (let at = 0; at < text.length; at++) {
    const code = text.charCodeAt(at);
    if (code === QUOTE || code === APOSTROPHE) {
      const start = at;
      for (at++; at < text.length && text.charCodeAt(at) !== code; at++) {
        const inner = text.charCodeAt(at);
        stringBytes += inner < 0x80 ? 1 : 3;
        if (inner === BACKSLASH) at += escapeLength(text, at + 1);
      }
      if (isText && stringBytes > MAX_TEXT_STRING_BYTES) {
        throw new Mistake(start, 'this string is past the limit of 100 MiB', 'JSON has room for a longer one');
      }
    } else if (code === HASH) {
      while (at < text.length && text.charCodeAt(at) !== NEWLINE) at++;
    } else if (code === COMMA || code === BRACE || code === ANGLE || (isText && code === COLON)) {
      stringBytes = 0;
      if (++values <= MAX_VALUES) continue;
      throw new Mistake(at, `the message is past the limit of ${formatCount(MAX_VALUES)} values`);
    }
  }
}

/** Counts inside strings and comments too, which makes it several times quicker than counting values. */
function countMarks(text: string, marks: string): number {
  let count = 0;
  for (const mark of marks) {
    for (let at = text.indexOf(mark); at >= 0 && count <= MAX_VALUES; at = text.indexOf(mark, at + 1)) count++;
  }
  return count;
}

/** Three for the octal escapes that protoc writes. Counting any other as one only overrates the string. */
function escapeLength(text: string, at: number): number {
  const isOctal = (index: number) => text.charCodeAt(index) >> 3 === 6;
  return isOctal(at) && isOctal(at + 1) && isOctal(at + 2) ? 3 : 1;
}

import { TfwireError } from '../../base/error.ts';
import { formatBytes } from '../../base/text.ts';

/** Four characters a byte must stay within the longest string JavaScript has. */
const MAX_PRINTED_STRING_BYTES = 100 * 2 ** 20;

const SINGLE_QUOTE = 0x27;
const DOUBLE_QUOTE = 0x22;
const BACKSLASH = 0x5c;
const HEX = '0123456789abcdef';

/** Serves every string that is short. */
const scratch = Buffer.allocUnsafe(1024);

/** Python's `repr` of bytes, which is all printable ASCII. */
export function pythonBytes(bytes: Uint8Array): string {
  if (bytes.length > MAX_PRINTED_STRING_BYTES) {
    const sizes = `${formatBytes(bytes.length)} is past the limit of ${formatBytes(MAX_PRINTED_STRING_BYTES)}`;
    throw new TfwireError('input', `a string of ${sizes} for printing`, { hint: 'use --format json or raw' });
  }
  const quote = holds(bytes, SINGLE_QUOTE) && !holds(bytes, DOUBLE_QUOTE) ? DOUBLE_QUOTE : SINGLE_QUOTE;
  const most = 4 * bytes.length + 3;
  const text = most <= scratch.length ? scratch : Buffer.allocUnsafe(most);
  let length = 0;
  text[length++] = 0x62;
  text[length++] = quote;
  for (let at = 0; at < bytes.length; at++) {
    const byte = bytes[at]!;
    const isPrintable = byte >= 0x20 && byte < 0x7f;
    if (!isPrintable || byte === BACKSLASH || byte === quote) text[length++] = BACKSLASH;
    if (isPrintable) text[length++] = byte;
    else if (byte === 9 || byte === 10 || byte === 13) text[length++] = 'tn..r'.charCodeAt(byte - 9);
    else {
      text[length++] = 0x78;
      text[length++] = HEX.charCodeAt(byte >> 4);
      text[length++] = HEX.charCodeAt(byte & 15);
    }
  }
  text[length++] = quote;
  return text.toString('latin1', 0, length);
}

/** Buffer's own `includes` is a call into Node, which costs more than a short string does. */
function holds(bytes: Uint8Array, byte: number): boolean {
  for (let at = 0; at < bytes.length; at++) if (bytes[at] === byte) return true;
  return false;
}

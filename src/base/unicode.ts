import { TfwireError } from './error.ts';

type Encodings = typeof import('@exodus/bytes/encoding-lite.js');

/** Text as it was saved: in the encoding that its byte-order mark names, without the mark, and otherwise in UTF-8. */
export function decodeText(bytes: Uint8Array): string {
  return (require('@exodus/bytes/encoding-lite.js') as Encodings).legacyHookDecode(bytes);
}

/** A character for an error message: in quotes if it can be seen, and by its code point unless it is ASCII. */
export function describeCharacter(character: string): string {
  const point = character.codePointAt(0)!;
  if (point >= 0x20 && point < 0x7f) return JSON.stringify(String.fromCodePoint(point));
  const name = `U+${point.toString(16).toUpperCase().padStart(4, '0')}`;
  const isInvisible = /^[\p{C}\p{Z}\p{M}\p{Default_Ignorable_Code_Point}]/u.test(character);
  return isInvisible ? `the invisible character ${name}` : `"${String.fromCodePoint(point)}" (${name})`;
}

/** Node decodes arguments as UTF-8, and puts U+FFFD for each byte that is not. What the byte was cannot be known. */
export function refuseReplacedBytes(argument: string, name: string): void {
  if (!argument.includes('\ufffd')) return;
  throw new TfwireError('input', `${name} holds U+FFFD, which stands for bytes that were lost for not being UTF-8`, {
    hint: 'an argument cannot carry raw bytes: pass a file, pipe them in, or write them as hex, base64 or escapes',
  });
}

/** The columns that printable text takes on a terminal. */
export function displayWidth(text: string): number {
  if (/^[ -~]*$/.test(text)) return text.length;
  return (require('string-width') as typeof import('string-width')).default(text);
}

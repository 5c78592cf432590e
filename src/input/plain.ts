// Undoes what saving a file can do to all of it: gzip, and a text encoding.
import type { ByteSource } from '../base/byte-source.ts';
import { TfwireError } from '../base/error.ts';
import { decodeText } from '../base/unicode.ts';
import { inflateAll } from './frames/compression.ts';
import { detectLayout } from './frames/read.ts';
import { type Input, inputOf } from './source.ts';

const SNIFFED_BYTES = 4096;
/** Text is held as one string, and V8's longest is just over this. */
export const MAX_TEXT_BYTES = 500 * 2 ** 20;

/** `input` out of its gzip, unless that holds records, which are decompressed as they are read; and as `asUtf8`. */
export async function plainInput(input: Input): Promise<Input> {
  if (input.peek(1)[0] !== 0x1f) return asUtf8(input);
  const { compression, framing } = detectLayout(input, 'auto');
  if (!compression || framing !== 'none') return input;
  const bytes = await inflateAll(input.readAll(), compression).catch((error: unknown) => {
    throw error instanceof TfwireError ? error.at(input.name) : error;
  });
  return { ...asUtf8(inputOf(input.name, bytes)), compression };
}

/** Text that has a byte-order mark, as UTF-8 without one. Any other input is returned as it is. */
export function asUtf8(input: Input): Input {
  if ((input.peek(1)[0] ?? 0) < 0xef) return input;
  // A frame's length can have the same bytes as a mark, and so can binary data that a shell saved as text.
  const head = decodeText(input.peek(SNIFFED_BYTES).subarray(0, SNIFFED_BYTES));
  if (!/^(?:$|[\s!-~“‘])/.test(head) || /[^\P{Cc}\t\r\n]|\ufffd./u.test(head)) return input;
  const text = Buffer.from(decodeText(wholeText(input)));
  return { ...inputOf(input.name, text), isString: input.isString === true };
}

/** False as soon as a byte arrives that no text holds, so that a binary stream is not kept waiting. */
export function isText(source: ByteSource): boolean {
  for (let seen = 0; seen < SNIFFED_BYTES; ) {
    const head = source.peek(seen + 1);
    if (head.length === seen) return seen > 0;
    for (; seen < Math.min(head.length, SNIFFED_BYTES); seen++) {
      if (head[seen]! < 0x20 && head[seen] !== 9 && head[seen] !== 10 && head[seen] !== 13) return false;
    }
  }
  return true;
}

export function wholeText(input: Input): Buffer {
  const text = (input.size ?? 0) <= MAX_TEXT_BYTES && input.readAll();
  if (text && text.length <= MAX_TEXT_BYTES) return text;
  throw new TfwireError('input', `${input.name}: the text is larger than the limit of 500 MiB`, {
    hint: 'give the bytes themselves',
  });
}

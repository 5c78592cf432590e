// Undoes what saving a file can do to all of it: gzip, and a text encoding.
import { isUtf8 } from 'node:buffer';
import { type ByteSource, sourceOf } from '../base/bytes.ts';
import { TfwireError, within } from '../base/error.ts';
import { decodeText } from '../base/unicode.ts';
import { inflateAll } from './frames/compression.ts';
import { detectFraming } from './frames/read.ts';
import { MAX_PASTED_BYTES } from './pasted/reading.ts';
import { type Input, inputOf } from './source.ts';

const SNIFFED_BYTES = 4096;
const ESCAPE = 0x1b;

/** `input` out of its gzip, unless that holds records, which are decompressed as they are read; and as `asUtf8`. */
export async function plainInput(input: Input): Promise<Input> {
  if (input.peek(1)[0] !== 0x1f) return asUtf8(input);
  const { compression, framing } = detectFraming(input, 'auto');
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
  if (!/^(?:$|[\s!-~\u2018\u201c]|[^ -\uffff]\[)/.test(head) || !isText(sourceOf(Buffer.from(head)))) return input;
  const bytes = within(input.name, () => wholeText(input));
  // Decoding would replace what is not UTF-8, which is for the parser to report.
  const text = bytes[0] === 0xef && !isUtf8(bytes) ? bytes.subarray(3) : Buffer.from(decodeText(bytes));
  return { ...inputOf(input.name, text), isString: input.isString === true };
}

/** Judges by the first line, or whatever more has arrived, so that no stream is kept waiting. Colours count as text. */
export function isText(source: ByteSource): boolean {
  for (let seen = 0; seen < SNIFFED_BYTES; ) {
    const head = source.peek(seen + 1);
    if (head.length === seen) return seen > 0;
    for (; seen < Math.min(head.length, SNIFFED_BYTES); seen++) {
      const byte = head[seen]!;
      const isSpace = byte === 9 || byte === 10 || byte === 13;
      if (byte < 0x20 && !isSpace && !(byte === ESCAPE && head[seen + 1] === 0x5b)) return false;
    }
    if (head.indexOf('\n', 1) > 0) break;
  }
  return true;
}

export function wholeText(input: Input): Buffer {
  const text = (input.size ?? 0) <= MAX_PASTED_BYTES && input.readAll();
  if (text && text.length <= MAX_PASTED_BYTES) return text;
  throw new TfwireError('input', `the text is larger than the limit of 500 MiB`, {
    hint: 'give the bytes themselves',
  });
}

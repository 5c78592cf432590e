// Cuts text into lines as it arrives.
import type { ByteSource } from '../../base/bytes.ts';
import { TfwireError } from '../../base/error.ts';
import { Flaw, MAX_PASTED_BYTES, type Spelling } from './reading.ts';

/** Small enough for a batch to die young. */
const BATCH_BYTES = 64 * 1024;

export interface LineStream extends Spelling {
  /** Each batch comes as soon as its lines have. Those before a bad line come before its error. */
  readonly batches: Iterable<Buffer[]>;
}

interface Line {
  readonly number: number;
  readonly text: string;
}

/** The lines of `source` that are not blank, without using them up. */
export function* peekLines(source: ByteSource): Generator<string> {
  for (const lines of lineBatches(peekedChunks(source))) for (const { text } of lines) yield text;
}

/** What `read` makes of each line. */
export function streamLines(
  source: ByteSource,
  spelling: Spelling,
  read: (line: string) => readonly Buffer[] | Flaw,
): LineStream {
  function* batches(): Generator<Buffer[]> {
    for (const lines of lineBatches(source.chunks())) {
      const batch: Buffer[] = [];
      for (const { number, text } of lines) {
        const parts = read(text);
        if (parts instanceof Flaw) {
          yield batch;
          throw parts.toError(text, number);
        }
        for (const part of parts) batch.push(part);
      }
      yield batch;
    }
  }
  const { form, isPython, slot, title } = spelling;
  return { form, isPython, slot, title: `${title}, a message a line`, batches: batches() };
}

function* peekedChunks(source: ByteSource): Generator<Buffer> {
  // Each peek copies all that came before, so far into the input they must grow.
  for (
    let seen = 0, head = source.peek(1);
    head.length > seen;
    head = source.peek(seen > 2 ** 20 ? 2 * seen : seen + 1)
  ) {
    yield head.subarray(seen);
    seen = head.length;
  }
}

/** The lines that are not blank, with a character for each byte. Any of the three line ends will do. */
function* lineBatches(chunks: Iterable<Buffer>): Generator<Line[]> {
  let unfinished = '';
  let number = 1;
  let lastEnd = '';
  for (const chunk of chunks) {
    for (let from = 0; from < chunk.length; from += BATCH_BYTES) {
      const text = chunk.toString('latin1', from, from + BATCH_BYTES);
      const pieces = (lastEnd === '\r' && text[0] === '\n' ? text.slice(1) : text).split(/\r\n?|\n/);
      lastEnd = text.at(-1)!;
      pieces[0] = unfinished + pieces[0];
      unfinished = pieces.pop()!;
      if (unfinished.length > MAX_PASTED_BYTES)
        throw new TfwireError('input', `line ${number} passes the limit of 500 MiB`);
      const lines = pieces
        .map((piece) => ({ number: number++, text: trimEnd(piece) }))
        .filter((line) => line.text !== '');
      if (lines.length > 0) yield lines;
    }
  }
  if (trimEnd(unfinished) !== '') yield [{ number, text: trimEnd(unfinished) }];
}

/** `trimEnd` would also take the byte a0, which ends characters such as à. */
function trimEnd(text: string): string {
  let end = text.length;
  while (end > 0 && text.charCodeAt(end - 1) <= 0x20) end--;
  return text.slice(0, end);
}

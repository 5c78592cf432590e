// Runs of JSON values that hold tensors: those of `tensor show`, of a drain, and of `decode --tensors values`.
import { isUtf8 } from 'node:buffer';
import { messageOf, TfwireError } from '../../../base/error.ts';

/** Values are held as JavaScript values on their way in, at many times the size of their text. */
export const MAX_TENSOR_TEXT_BYTES = 128 * 2 ** 20;

const [QUOTE, BACKSLASH, NEWLINE, OPEN, CLOSE] = [0x22, 0x5c, 0x0a, 0x7b, 0x7d];
/** What may stand between objects: white space, and the punctuation of a list of them. */
const BETWEEN = /^[\s,[\]]*$/;

export interface JsonObject {
  readonly text: string;
  /** Where it starts. */
  readonly line: number;
}

export function tensorTextTooLarge(): TfwireError {
  return new TfwireError('input', 'the text of one tensor is past the limit of 128 MiB', { hint: 'give it as .npy' });
}

/** The outermost objects, indented or not, in a batch for each chunk that completes any. */
export function* splitObjects(chunks: Iterable<Buffer>): Generator<JsonObject[]> {
  const scanner = new ObjectScanner();
  let held: Buffer[] = [];
  let heldBytes = 0;
  for (const chunk of chunks) {
    const objects: JsonObject[] = [];
    let start = 0;
    for (let end = scanner.next(chunk, 0); end >= 0; start = end, end = scanner.next(chunk, end)) {
      const text = Buffer.concat([...held, chunk.subarray(start, end)]);
      objects.push({ text: strictUtf8(text), line: scanner.firstLine });
      [held, heldBytes] = [[], 0];
    }
    if (objects.length > 0) yield objects;
    held.push(chunk.subarray(start));
    heldBytes += chunk.length - start;
    if (heldBytes > MAX_TENSOR_TEXT_BYTES) throw tensorTextTooLarge().at(`line ${scanner.firstLine}`);
  }
  const rest = strictUtf8(Buffer.concat(held));
  if (!BETWEEN.test(withoutComments(rest)))
    yield [{ text: rest, line: rest.includes('{') ? scanner.firstLine : scanner.line }];
}

export function parseObject({ text }: JsonObject): Record<string, unknown> {
  const start = Math.max(0, text.indexOf('{'));
  try {
    const json: unknown = JSON.parse(
      withoutComments(text.slice(0, start)).replace(/^[\s,[\]]+/, '') + text.slice(start),
    );
    if (typeof json === 'object' && json !== null) return json as Record<string, unknown>;
    throw new SyntaxError('an object is wanted');
  } catch (cause) {
    throw new TfwireError('input', `not JSON: ${messageOf(cause)}`, { cause });
  }
}

/** Blanks the fences of Markdown, and comments such as numpy.savetxt's header. A spreadsheet's `#N/A` is no comment. */
export function withoutComments(text: string): string {
  return text.replace(/^[ \t]*(?:```.*|#(?![A-Z]).*)$/gm, '');
}

/** Bytes that are not UTF-8 would become U+FFFD in a string tensor. */
export function strictUtf8(bytes: Buffer): string {
  if (isUtf8(bytes)) return bytes.toString();
  throw new TfwireError('input', 'the text is not UTF-8');
}

class ObjectScanner {
  line = 1;
  /** Of the latest object. */
  firstLine = 1;
  private depth = 0;
  private isInString = false;
  private isEscaped = false;

  /** Where the next object ends in `chunk`, or -1. */
  next(chunk: Buffer, from: number): number {
    for (let at = from; at < chunk.length; at++) {
      const byte = chunk[at]!;
      if (byte === NEWLINE) this.line++;
      if (this.isEscaped) this.isEscaped = false;
      else if (byte === QUOTE) this.isInString = !this.isInString;
      else if (this.isInString) this.isEscaped = byte === BACKSLASH;
      else if (byte === OPEN && this.depth++ === 0) this.firstLine = this.line;
      else if (byte === CLOSE && this.depth > 0 && --this.depth === 0) return at + 1;
    }
    return -1;
  }
}

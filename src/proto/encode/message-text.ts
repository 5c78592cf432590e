// The text of one message, and where it stands in its input.
import { TfwireError } from '../../base/error.ts';
import type { Position } from '../../base/position.ts';
import { Char } from './scanner.ts';

/** Finds lines and columns in UTF-8 text. It goes only forwards, and counts only when it is asked. */
export class LineCounter {
  private position: Position = { line: 1, column: 1 };
  /** The offset that `position` is of. */
  offset = 0;

  at(bytes: Buffer, offset: number): Position {
    let { line, column } = this.position;
    const passed = bytes.subarray(this.offset, offset);
    // Old Macs ended lines with a lone carriage return.
    const lineEnd = passed.includes(Char.LineFeed) || bytes[offset] === Char.LineFeed ? Char.LineFeed : Char.Return;
    let lineStart = 0;
    for (let at = passed.indexOf(lineEnd); at >= 0; at = passed.indexOf(lineEnd, lineStart)) {
      line++;
      column = 1;
      lineStart = at + 1;
    }
    if (column === 1 && hasByteOrderMark(passed, lineStart)) lineStart += 3;
    // Columns count UTF-16 units, as editors do.
    for (let at = lineStart; at < passed.length; at++)
      if ((passed[at]! & 0xc0) !== 0x80) column += passed[at]! < 0xf0 ? 1 : 2;
    this.offset = Math.max(this.offset, offset);
    this.position = { line, column };
    return this.position;
  }
}

/** The text of one message. `bytes` has at least one more byte after it, and is used again for the next batch. */
export class MessageText {
  readonly start: number;

  constructor(
    readonly bytes: Buffer,
    start: number,
    readonly end: number,
    readonly lines: LineCounter,
  ) {
    this.start = end - start >= 3 && hasByteOrderMark(bytes, start) ? start + 3 : start;
  }

  static of(text: string): MessageText {
    const bytes = Buffer.from(`${text}\0`);
    const message = new MessageText(bytes, 0, bytes.length - 1, new LineCounter());
    const halfPair = text.search(/\p{Surrogate}/u);
    if (halfPair < 0) return message;
    throw message.errorAt(
      Buffer.byteLength(text.slice(0, halfPair)),
      'this is half of a surrogate pair, which UTF-8 cannot hold',
    );
  }

  /** A copy of `text`, with room for the byte after it. */
  static ofBytes(text: Uint8Array): MessageText {
    return new MessageText(Buffer.concat([text], text.length + 1), 0, text.length, new LineCounter());
  }

  positionAt(offset: number): Position {
    return this.lines.at(this.bytes, offset);
  }

  errorAt(offset: number, reason: string, hint?: string, cause?: unknown): TfwireError {
    const { line, column } = this.positionAt(offset);
    return new TfwireError('input', `line ${line}, column ${column}: ${reason}`, { hint, cause });
  }
}

/** Files that are joined with `cat` keep a mark at the start of each. */
export function hasByteOrderMark(bytes: Buffer, at: number): boolean {
  return bytes[at] === 0xef && bytes[at + 1] === 0xbb && bytes[at + 2] === 0xbf;
}

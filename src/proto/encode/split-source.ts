// Cuts text into messages as it arrives. JSON messages follow one another, and each text message of a stream comes
// under a line `# record N`, as `decode` prints them.
import { isUtf8 } from 'node:buffer';
import type { ByteSource } from '../../base/byte-source.ts';
import { TfwireError } from '../../base/error.ts';
import { MAX_MESSAGE_BYTES } from '../../base/limits.ts';
import type { Position } from '../../base/position.ts';
import { isJsonSpace } from './json-scanner.ts';
import { Char, isDigit } from './scanner.ts';
import type { SourceFormat } from './source-format.ts';

const START: Position = { line: 1, column: 1 };

/** Finds lines and columns in UTF-8 text. It goes only forwards, and counts only when it is asked. */
export class LineCounter {
  constructor(
    private position = START,
    /** The offset that `position` is of. */
    public offset = 0,
  ) {}

  at(bytes: Buffer, offset: number): Position {
    let { line, column } = this.position;
    for (let at = this.offset; at < offset; at++) {
      const byte = bytes[at]!;
      if (byte === Char.LineFeed || (byte === Char.Return && bytes[at + 1] !== Char.LineFeed)) {
        line++;
        column = 1;
      } else if ((byte & 0xc0) !== 0x80 && (column > 1 || !hasByteOrderMark(bytes, at))) column++;
    }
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
    private readonly lines: LineCounter,
  ) {
    this.start = end - start >= 3 && hasByteOrderMark(bytes, start) ? start + 3 : start;
  }

  /** `origin` is where `text` starts in its file. */
  static of(text: string, origin?: Position): MessageText {
    const bytes = Buffer.from(`${text}\0`);
    return new MessageText(bytes, 0, bytes.length - 1, new LineCounter(origin));
  }

  get text(): string {
    return this.bytes.toString('utf8', this.start, this.end);
  }

  get origin(): Position {
    return this.positionAt(this.start);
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
function hasByteOrderMark(bytes: Buffer, at: number): boolean {
  return bytes[at] === 0xef && bytes[at + 1] === 0xbb && bytes[at + 2] === 0xbf;
}

/**
 * Looks at the bytes from `from`, which are new, to `to`. For each message that ends there, it calls `cut` with where
 * that ends and where the next one starts.
 */
type Cutter = (bytes: Buffer, from: number, to: number, cut: (end: number, next: number) => void) => void;

/** Each batch must be used before the next is asked for. */
export function* splitSource(source: ByteSource, format: SourceFormat): Generator<MessageText[]> {
  const findEnds = format === 'json' ? jsonCutter() : cutAtHeadings;
  const lines = new LineCounter();
  let held = Buffer.alloc(2);
  let length = 0;
  let start = 0;
  let isFirst = true;
  let batch: MessageText[] = [];

  const cut = (end: number, next: number) => {
    const message = new MessageText(held, start, Math.max(start, end), lines);
    // What comes before the first heading is a message only if it has more than comments.
    const isPreamble = format === 'text' && isFirst && end < next && isOnlyComments(message);
    if (!isPreamble && !(format === 'json' && isBlank(message))) batch.push(message);
    isFirst = false;
    start = next;
  };

  for (const chunk of source.chunks()) {
    if (length + chunk.length > MAX_MESSAGE_BYTES) {
      throw new MessageText(held, 0, 0, lines).errorAt(0, 'the text of this message is past the limit of 2 GiB');
    }
    if (length + chunk.length + 2 > held.length) held = enlarged(held, length, length + chunk.length + 2);
    length += chunk.copy(held, length);
    findEnds(held, length - chunk.length, length, cut);
    if (start === 0) continue;
    yield* checked(batch);
    batch = [];
    lines.at(held, start);
    lines.offset = 0;
    held.copyWithin(0, start, length);
    length -= start;
    start = 0;
  }
  // A last heading may lack its line end, and still stands for an empty message.
  held[length] = Char.LineFeed;
  if (format === 'text') findEnds(held, length, length + 1, cut);
  cut(length, length);
  yield* checked(batch);
}

/** Memory costs nothing until it is written to, so few large steps spare holding a long message twice. */
function enlarged(held: Buffer, length: number, needed: number): Buffer<ArrayBuffer> {
  const step = [2 ** 20, 2 ** 23, 2 ** 29, MAX_MESSAGE_BYTES + 2].find((size) => size >= needed)!;
  const larger = Buffer.allocUnsafe(length === 0 && needed < 2 ** 12 ? 2 ** 12 : step);
  held.copy(larger, 0, 0, length);
  return larger;
}

/** Yields the messages before the first that is not UTF-8, and then throws. */
function* checked(batch: MessageText[]): Generator<MessageText[]> {
  if (batch.length === 0) return;
  const { bytes } = batch[0]!;
  const isSound = (start: number, end: number) => isUtf8(bytes.subarray(start, end));
  const bad = isSound(batch[0]!.start, batch.at(-1)!.end)
    ? undefined
    : batch.find(({ start, end }) => !isSound(start, end));
  yield bad ? batch.slice(0, batch.indexOf(bad)) : batch;
  if (!bad) return;
  let at = bad.start;
  for (let size = 1; size <= 4; size++) {
    while (size === 1 && bytes[at]! < 0x80) at++;
    if (isSound(at, at + size)) [at, size] = [at + size, 0];
  }
  throw bad.errorAt(
    at,
    'this is not UTF-8 text',
    'save the text as UTF-8; if these are the bytes of a message, `tfwire decode` reads them',
  );
}

function isBlank({ bytes, start, end }: MessageText): boolean {
  for (let at = start; at < end; at++) if (!isJsonSpace(bytes[at]!)) return false;
  return true;
}

function isOnlyComments({ bytes, start, end }: MessageText): boolean {
  let isInComment = false;
  for (let at = start; at < end; at++) {
    const byte = bytes[at]!;
    if (byte === Char.LineFeed || byte === Char.Return) isInComment = false;
    else if (byte === Char.Hash) isInComment = true;
    else if (!isInComment && byte > Char.Space) return false;
  }
  return true;
}

const HEADING = Buffer.from('# record ');
/** How far before new bytes a heading may start that ends in them. */
const MAX_HEADING_BYTES = 64;

function cutAtHeadings(held: Buffer, from: number, to: number, cut: (end: number, next: number) => void): void {
  const bytes = held.subarray(0, to);
  const endsLine = (at: number) => bytes[at] === Char.LineFeed || bytes[at] === Char.Return;
  for (
    let at = bytes.indexOf(HEADING, Math.max(0, from - MAX_HEADING_BYTES));
    at >= 0;
    at = bytes.indexOf(HEADING, at + 1)
  ) {
    const lineStart = hasByteOrderMark(bytes, at - 3) ? at - 3 : at;
    let end = at + HEADING.length;
    if (!isDigit(bytes[end]!) || (lineStart > 0 && !endsLine(lineStart - 1))) continue;
    while (isDigit(bytes[end]!)) end++;
    while (bytes[end] === Char.Space || bytes[end] === Char.Tab) end++;
    if (end >= from && end - at <= MAX_HEADING_BYTES && endsLine(end)) cut(lineStart, end);
  }
}

function jsonCutter(): Cutter {
  const state = { depth: 0, isInString: false, skipped: 0 };
  return (bytes, from, to, cut) => {
    let { depth, isInString } = state;
    let at = from + state.skipped;
    while (at < to) {
      const byte = bytes[at++]!;
      if (isInString) {
        if (byte === Char.Quote) isInString = false;
        else if (byte === Char.Backslash) at++;
      } else if (byte === Char.Quote) isInString = true;
      // Square and curly brackets differ in one bit.
      else if ((byte | 0x20) === Char.OpenBrace) depth++;
      else if ((byte | 0x20) === Char.CloseBrace ? --depth <= 0 : byte === Char.LineFeed && depth === 0) cut(at, at);
    }
    Object.assign(state, { depth, isInString, skipped: at - to });
  };
}

// Cuts text into messages as it arrives. JSON messages follow one another, and each text message of a stream comes
// under a line `# record N`, as `decode` prints them.
import { isUtf8 } from 'node:buffer';
import type { ByteSource } from '../../base/bytes.ts';
import { MAX_MESSAGE_BYTES } from '../../base/limits.ts';
import { isJsonSpace } from './json-scanner.ts';
import { hasByteOrderMark, LineCounter, MessageText } from './message-text.ts';
import { Char, isDigit } from './scanner.ts';
import type { SourceFormat } from './source-format.ts';

/**
 * Looks at the bytes from `from`, which are new, to `to`. For each message that ends there, it calls `cut` with where
 * that ends and where the next one starts.
 */
type Cutter = (bytes: Buffer, from: number, to: number, cut: (end: number, next: number) => void) => void;

const READ_BYTES = 2 ** 18;

/** A file up to this size may be held whole when it seems to be one message. */
const MAX_UNCUT_BYTES = 2 ** 29;

/**
 * Each batch must be used before the next is asked for. Finding where JSON ends takes a fifth as long as encoding it,
 * so a file that opens with a long message comes as one text, for `cutJson` if it proves several.
 */
export function* splitSource(source: ByteSource, format: SourceFormat): Generator<MessageText[]> {
  const findEnds = format === 'json' ? jsonCutter() : cutAtHeadings;
  const read = readerOf(source);
  const size = source.size ?? Number.POSITIVE_INFINITY;
  const lines = new LineCounter();
  let held = Buffer.allocUnsafe(Math.min(size, READ_BYTES) + 2);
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

  for (;;) {
    // Room for one byte to be read, and one that marks the end.
    if (length + 2 > held.length) {
      if (length > MAX_MESSAGE_BYTES) {
        throw new MessageText(held, 0, 0, lines).errorAt(start, 'the text of this message is past the limit of 2 GiB');
      }
      held = enlarged(held, length, size);
    }
    const count = read(held.subarray(length, Math.min(held.length - 1, length + READ_BYTES)));
    if (count === 0) break;
    if (start > 0) {
      lines.at(held, start);
      lines.offset = 0;
      held.copyWithin(0, start, length + count);
      length -= start;
      start = 0;
    }
    const isLeftUncut = format === 'json' && isFirst && length >= READ_BYTES && size <= MAX_UNCUT_BYTES;
    length += count;
    if (!isLeftUncut) findEnds(held, length - count, length, cut);
    yield* checked(batch);
    batch = [];
  }
  // A last heading may lack its line end, and still stands for an empty message.
  held[length] = Char.LineFeed;
  if (format === 'text') findEnds(held, length, length + 1, cut);
  cut(length, length);
  yield* checked(batch);
}

/** The messages in JSON that is held whole. */
export function* cutJson({ bytes, start, end, lines }: MessageText): Generator<MessageText[]> {
  const findEnds = jsonCutter();
  let next = start;
  for (let from = start; from < end; from += READ_BYTES) {
    const batch: MessageText[] = [];
    const cut = (at: number) => {
      batch.push(new MessageText(bytes, next, at, lines));
      next = at;
    };
    findEnds(bytes, from, Math.min(end, from + READ_BYTES), cut);
    if (from + READ_BYTES >= end) cut(end);
    yield batch.filter((message) => !isBlank(message));
  }
}

/** The messages in text that is held whole, at their offsets in `text`. */
export function* cutWhole(text: Buffer, format: SourceFormat): Generator<MessageText> {
  const whole = MessageText.ofBytes(text);
  for (const batch of format === 'json' ? cutJson(whole) : [cutText(whole)])
    for (const sound of checked(batch)) yield* sound;
}

function cutText({ bytes, lines }: MessageText): MessageText[] {
  const length = bytes.length - 1;
  const messages: MessageText[] = [];
  let start = 0;
  const cut = (end: number, next: number) => {
    messages.push(new MessageText(bytes, start, end, lines));
    start = next;
  };
  bytes[length] = Char.LineFeed;
  cutAtHeadings(bytes, 0, bytes.length, cut);
  cut(length, length);
  return messages.length > 1 && isOnlyComments(messages[0]!) ? messages.slice(1) : messages;
}

function readerOf(source: ByteSource): (target: Buffer) => number {
  if (source.readInto) return source.readInto.bind(source);
  const chunks = source.chunks()[Symbol.iterator]();
  let left: Buffer | undefined = Buffer.alloc(0);
  return (target) => {
    while (left?.length === 0) left = chunks.next().value;
    const count = left?.copy(target) ?? 0;
    left = left?.subarray(count);
    return count;
  };
}

/** Memory costs nothing until it is written to, so few large steps spare holding a long message twice. */
function enlarged(held: Buffer, length: number, inputSize: number): Buffer<ArrayBuffer> {
  const step = [2 ** 22, 2 ** 29, MAX_MESSAGE_BYTES + 2].find((size) => size > held.length)!;
  // A file may grow while it is read.
  const larger = Buffer.allocUnsafe(length <= inputSize ? Math.min(step, inputSize + 2) : step);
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

const HEADING = '# record ';
/** Node searches for eight bytes or more by a method that is several times slower on a tensor's escapes. */
const HEADING_START = Buffer.from(HEADING.slice(0, 7));
/** How far before new bytes a heading may start that ends in them. */
const MAX_HEADING_BYTES = 64;

function cutAtHeadings(held: Buffer, from: number, to: number, cut: (end: number, next: number) => void): void {
  const bytes = held.subarray(0, to);
  const endsLine = (at: number) => bytes[at] === Char.LineFeed || bytes[at] === Char.Return;
  for (
    let at = bytes.indexOf(HEADING_START, Math.max(0, from - MAX_HEADING_BYTES));
    at >= 0;
    at = bytes.indexOf(HEADING_START, at + 1)
  ) {
    const lineStart = hasByteOrderMark(bytes, at - 3) ? at - 3 : at;
    let end = at + HEADING.length;
    if (bytes[end - 2] !== HEADING.charCodeAt(7) || bytes[end - 1] !== Char.Space) continue;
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
        else while (at < to && bytes[at] !== Char.Quote && bytes[at] !== Char.Backslash) at++;
      } else if (byte === Char.Quote) isInString = true;
      // Square and curly brackets differ in one bit.
      else if ((byte | 0x20) === Char.OpenBrace) depth++;
      else if ((byte | 0x20) === Char.CloseBrace ? --depth <= 0 : byte === Char.LineFeed && depth === 0) cut(at, at);
    }
    Object.assign(state, { depth, isInString, skipped: at - to });
  };
}

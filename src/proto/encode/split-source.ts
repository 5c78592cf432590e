import { isUtf8 } from 'node:buffer';
import type { ByteSource } from '../../base/byte-source.ts';
import { TfwireError } from '../../base/error.ts';
import { advance, type Position, positionAt } from '../../base/position.ts';
import type { SourceFormat } from './outline.ts';
import { formatOf } from './parse-message.ts';

/** The parsers hold a whole message as objects, at up to eight times the size of its text. */
const MAX_SOURCE_BYTES = 256 * 2 ** 20;

/** The text of one message, and where it starts in the input. */
export interface MessageText {
  readonly text: string;
  readonly origin: Position;
}

/** Says where messages end in each successive chunk. */
type Cutter = (chunk: Buffer) => number[];

const NEWLINE = 0x0a;
const QUOTE = 0x22;
const BACKSLASH = 0x5c;

export function detectFormat(source: ByteSource): SourceFormat {
  for (let wanted = 1; ; ) {
    const head = source.peek(wanted);
    const text = new TextDecoder().decode(head.subarray(0, 2 ** 16));
    if (!/^[\s[\ufffd]*$/.test(text) || head.length < wanted || head.length >= 2 ** 16) return formatOf(text);
    wanted = head.length + 1;
  }
}

/**
 * Cuts the input into messages as it arrives. JSON messages follow one another, and each text message of a stream
 * comes under a line `# record N`, as `decode` prints them.
 */
export function* splitSource(source: ByteSource, format: SourceFormat): Generator<MessageText[]> {
  const cut = format === 'json' ? jsonCutter() : textCutter();
  let origin: Position = { line: 1, column: 1 };
  let held: Buffer[] = [];
  let heldBytes = 0;
  let isFirst = true;

  function release(isLast: boolean): MessageText[] {
    const message = { text: decode(held.length === 1 ? held[0]! : Buffer.concat(held), origin), origin };
    [held, heldBytes] = [[], 0];
    if (!isLast) origin = advance(origin, positionAt(message.text, message.text.length));
    const isPreamble = format === 'text' && isFirst && !isLast && !/^[ \t]*[^#\s]/m.test(message.text);
    isFirst = false;
    return isPreamble || (format === 'json' && !/\S/.test(message.text)) ? [] : [message];
  }

  function hold(piece: Buffer): void {
    held.push(piece);
    heldBytes += piece.length;
    if (heldBytes <= MAX_SOURCE_BYTES) return;
    throw new TfwireError('input', `line ${origin.line}: the text of this message is past the limit of 256 MiB`);
  }

  for (const chunk of source.chunks()) {
    const batch: MessageText[] = [];
    let start = 0;
    for (const end of cut(chunk)) {
      hold(chunk.subarray(start, end));
      batch.push(...release(false));
      start = end;
    }
    if (start < chunk.length) hold(chunk.subarray(start));
    if (batch.length > 0) yield batch;
  }
  // A last heading may lack its line end, and still stands for an empty message.
  const headed = format === 'text' && cut(Buffer.of(NEWLINE)).length > 0 ? release(false) : [];
  yield [...headed, ...release(true)];
}

const UTF8 = new TextDecoder();

function decode(bytes: Buffer, origin: Position): string {
  const text = UTF8.decode(bytes);
  if (isUtf8(bytes)) return text;
  const { line, column } = advance(origin, positionAt(text, text.indexOf('\ufffd')));
  throw new TfwireError('input', `line ${line}, column ${column}: this is not UTF-8 text`, {
    hint: 'save the text as UTF-8; if these are the bytes of a message, `tfwire decode` reads them',
  });
}

function textCutter(): Cutter {
  const heading = /[\r\n](?:\xef\xbb\xbf)?# record \d{1,16}[ \t]{0,16}(?=[\r\n])/g;
  let tail = '\n';
  return (chunk) => {
    const text = tail + chunk.toString('latin1');
    const ends = Array.from(text.matchAll(heading), (match) => match.index + match[0].length - tail.length);
    tail = text.slice(-64);
    return ends.filter((end) => end >= 0);
  };
}

function jsonCutter(): Cutter {
  const state = { depth: 0, isInString: false, isEscaped: false };
  return (chunk) => {
    const ends: number[] = [];
    let { depth, isInString, isEscaped } = state;
    for (let at = 0; at < chunk.length; at++) {
      const byte = chunk[at]!;
      if (isEscaped) isEscaped = false;
      else if (byte === QUOTE) isInString = !isInString;
      else if (isInString) isEscaped = byte === BACKSLASH;
      // Square and curly brackets differ in one bit.
      else if ((byte | 0x20) === 0x7b) depth++;
      else if ((byte | 0x20) === 0x7d) {
        if (--depth <= 0) ends.push(at + 1);
      } else if (byte === NEWLINE && depth === 0 && at > (ends.at(-1) ?? -1)) ends.push(at + 1);
    }
    Object.assign(state, { depth, isInString, isEscaped });
    return ends;
  };
}

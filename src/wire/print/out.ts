import type { Sink } from '../../common/sink.ts';

/** Text that is written often, kept as 8-byte words so that a label takes a few stores rather than one a letter. */
export class Piece {
  readonly length: number;
  /** Doubles serve as the words. No UTF-8 without DEL spells a NaN, the one value whose bits might not survive. */
  readonly words: number[] = [];

  constructor(text: string) {
    this.length = Buffer.byteLength(text);
    const padded = Buffer.from(text.padEnd(text.length + 32));
    for (let at = 0; at < Math.max(32, this.length); at += 8) this.words.push(padded.readDoubleLE(at));
  }
}

const CAPACITY = 64 * 1024;

/** After `put`, `text` or `reserve`, this many bytes may be written unchecked: enough for any number or the padding of a piece. */
const SLACK = 128;

/** The buffer that printers write into, on its way to a sink. */
export class Out {
  bytes = Buffer.allocUnsafeSlow(CAPACITY + SLACK);
  view = new DataView(this.bytes.buffer);
  pos = 0;
  private capacity = CAPACITY;

  constructor(private readonly sink: Sink) {}

  reserve(length: number): void {
    if (this.pos + length > this.capacity) this.makeRoom(length);
  }

  put({ length, words }: Piece): void {
    this.reserve(length);
    const { view, pos } = this;
    // Writing four words whatever the length is quicker than a loop whose count the processor cannot foresee.
    view.setFloat64(pos, words[0]!, true);
    view.setFloat64(pos + 8, words[1]!, true);
    view.setFloat64(pos + 16, words[2]!, true);
    view.setFloat64(pos + 24, words[3]!, true);
    for (let word = 4; word < words.length; word++) view.setFloat64(pos + 8 * word, words[word]!, true);
    this.pos = pos + length;
  }

  byte(code: number): void {
    this.bytes[this.pos++] = code;
  }

  /** For short text, where a call into Node would cost more than the copy. */
  ascii(text: string): void {
    this.reserve(text.length);
    const { bytes, pos } = this;
    for (let index = 0; index < text.length; index++) bytes[pos + index] = text.charCodeAt(index);
    this.pos = pos + text.length;
  }

  text(text: string): void {
    this.reserve(3 * text.length);
    this.pos += this.bytes.write(text, this.pos);
  }

  flush(): void {
    const { pos } = this;
    this.pos = 0;
    if (pos > 0) this.sink.write(this.bytes.subarray(0, pos));
  }

  private makeRoom(length: number): void {
    this.flush();
    if (length <= this.capacity) return;
    this.capacity = length;
    this.bytes = Buffer.allocUnsafeSlow(length + SLACK);
    this.view = new DataView(this.bytes.buffer);
  }
}

/** Takes nothing, for output that is only tried out. */
export const NOWHERE: Sink = { write() {} };

let scratch: Out | undefined;

/** The short ASCII text that `write` produces. */
export function spell(write: (out: Out) => void): string {
  scratch ??= new Out(NOWHERE);
  scratch.pos = 0;
  write(scratch);
  return scratch.bytes.toString('latin1', 0, scratch.pos);
}

/** The text that `write` produces, of any length. */
export function capture(write: (sink: Sink) => void): string {
  const chunks: Buffer[] = [];
  write({ write: (data) => chunks.push(Buffer.from(data)) });
  return Buffer.concat(chunks).toString();
}

import type { Sink } from './bytes.ts';
import { NO_COLOR, type Paint } from './palette.ts';

/** This much of a packed text is always written, whatever its length. */
const PACKED_BYTES = 16;

/** Text that is written often, kept as 8-byte words so that a label takes a few stores rather than one a letter. */
export class PackedText {
  readonly length: number;
  /** Doubles serve as the words. No UTF-8 without DEL spells a NaN, the one value whose bits might not survive. */
  readonly words: number[] = [];

  constructor(text: string) {
    const padded = Buffer.from(text + ' '.repeat(PACKED_BYTES));
    const view = new DataView(padded.buffer, padded.byteOffset);
    this.length = padded.length - PACKED_BYTES;
    for (let at = 0; at < Math.max(PACKED_BYTES, this.length); at += 8) this.words.push(view.getFloat64(at, true));
  }
}

const CAPACITY = 64 * 1024;

/** After any call but `byte`, this many bytes may be written unchecked: enough for any number or the padding of a packed text. */
const SLACK = 128;

/** Up to this length, copying letter by letter costs less than a call into Node. */
const SHORT_TEXT = 48;

/** The buffer that printers write into, on its way to a sink. */
export class Out implements Sink {
  bytes = Buffer.allocUnsafeSlow(CAPACITY + SLACK);
  view = new DataView(this.bytes.buffer);
  pos = 0;
  private capacity = CAPACITY;

  constructor(private readonly sink: Sink) {}

  reserve(length: number): void {
    if (this.pos + length > this.capacity) this.makeRoom(length);
  }

  put({ length, words }: PackedText): void {
    this.reserve(length);
    const { view, pos } = this;
    // Writing two words whatever the length is quicker than a loop whose count the processor cannot foresee.
    view.setFloat64(pos, words[0]!, true);
    view.setFloat64(pos + 8, words[1]!, true);
    for (let at = PACKED_BYTES; at < length; at += 8) view.setFloat64(pos + at, words[at >> 3]!, true);
    this.pos = pos + length;
  }

  byte(code: number): void {
    this.bytes[this.pos++] = code;
  }

  repeat(code: number, count: number): void {
    this.reserve(count);
    const { view, pos } = this;
    const word = Math.imul(code, 0x01010101);
    // Padding is short and its length varies at random, so eight bytes are written whatever it is.
    let at = 0;
    do {
      view.setInt32(pos + at, word);
      view.setInt32(pos + at + 4, word);
      at += 8;
    } while (at < count);
    this.pos = pos + count;
  }

  text(text: string): void {
    const { length } = text;
    this.reserve(3 * length);
    const { bytes, pos } = this;
    if (length <= SHORT_TEXT) {
      let codes = 0;
      for (let index = 0; index < length; index++) {
        const code = text.charCodeAt(index);
        codes |= code;
        bytes[pos + index] = code;
      }
      this.pos = pos + length;
      if (codes < 0x80) return;
    }
    this.pos = pos + bytes.write(text, pos);
  }

  /** Gathers what is small, and passes on what is large without a copy. */
  write(data: Uint8Array | string): void {
    if (data.length > CAPACITY / 3) {
      this.flush();
      this.sink.write(data);
    } else if (typeof data === 'string') this.text(data);
    else {
      this.reserve(data.length);
      this.bytes.set(data, this.pos);
      this.pos += data.length;
    }
  }

  /** Colours what has been written since `start`, for which there must have been room. */
  paint(start: number, paint: Paint): void {
    if (paint === NO_COLOR.number) return;
    const text = this.bytes.toString('utf8', start, this.pos);
    this.pos = start;
    this.text(paint(text));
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

/** The short text that `write` produces. */
export function spell(write: (out: Out) => void): string {
  scratch ??= new Out(NOWHERE);
  scratch.pos = 0;
  write(scratch);
  return scratch.bytes.toString('utf8', 0, scratch.pos);
}

/** The text that `write` produces, of any length. */
export function capture(write: (sink: Sink) => void): string {
  const chunks: Buffer[] = [];
  write({ write: (data) => chunks.push(Buffer.from(data)) });
  return Buffer.concat(chunks).toString();
}

let lent: { readonly out: Out; sink: Sink } | undefined;

/** Lets `write` use a buffer on its way to `sink`, without the cost of a new one each time. */
export function buffered(sink: Sink, write: (out: Out) => void): void {
  if (sink instanceof Out) {
    write(sink);
    return;
  }
  const loan: NonNullable<typeof lent> = lent ?? { out: new Out({ write: (data) => loan.sink.write(data) }), sink };
  lent = undefined;
  loan.sink = sink;
  write(loan.out);
  loan.out.flush();
  lent = loan;
}

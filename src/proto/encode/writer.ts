import { Wire } from '../../base/cursor.ts';
import { type Field, Kind } from '../../schema/message-type.ts';

/** Below this many bytes, a loop moves them sooner than a call into the engine does. */
const SHORT_COPY = 48;

/** Node 20's largest buffer. */
const MAX_CAPACITY = 2 ** 32 - 1;

/** Writes wire values end to end. Before writing a tag or a number, call `reserve`. */
export class WireWriter {
  bytes: Buffer;
  view: DataView;
  pos = 0;

  constructor(capacity = 256) {
    this.bytes = Buffer.allocUnsafe(capacity);
    this.view = new DataView(this.bytes.buffer, this.bytes.byteOffset, capacity);
  }

  reserve(length: number): void {
    if (this.pos + length > this.bytes.length) this.moveTo(Math.min(4 * (this.pos + length), MAX_CAPACITY));
  }

  /** Carries on in a new buffer, and leaves the old one to whoever holds views of it. */
  moveTo(capacity: number): void {
    const written = this.written();
    this.bytes = Buffer.allocUnsafe(capacity);
    this.view = new DataView(this.bytes.buffer, this.bytes.byteOffset, capacity);
    this.bytes.set(written);
  }

  written(from = 0): Buffer {
    return this.bytes.subarray(from, this.pos);
  }

  raw(source: Uint8Array, from = 0, to = source.length): void {
    this.reserve(to - from);
    const { bytes } = this;
    if (to - from > SHORT_COPY) bytes.set(new Uint8Array(source.buffer, source.byteOffset + from, to - from), this.pos);
    else for (let at = from, put = this.pos; at < to; ) bytes[put++] = source[at++]!;
    this.pos += to - from;
  }

  insert(at: number, source: Uint8Array): void {
    this.reserve(source.length);
    this.bytes.copyWithin(at + source.length, at, this.pos);
    this.bytes.set(source, at);
    this.pos += source.length;
  }

  tag(number: number, wire: Wire): void {
    this.uint32((number << 3) | wire);
  }

  uint32(value: number): void {
    const { bytes } = this;
    let { pos } = this;
    let rest = value;
    for (; (rest & ~0x7f) !== 0; rest >>>= 7) bytes[pos++] = rest | 0x80;
    bytes[pos] = rest;
    this.pos = pos + 1;
  }

  uint64(low: number, high: number): void {
    if (high === 0) {
      this.uint32(low);
      return;
    }
    // All ten bytes are written, and then the last that counts loses its top bit.
    const { view, bytes, pos } = this;
    const length = ((70 - Math.clz32(high)) / 7) | 0;
    view.setInt32(pos, spread(low), true);
    view.setInt32(pos + 4, spread((low >>> 28) | (high << 4)), true);
    view.setInt16(pos + 8, spread(high >>> 24), true);
    bytes[pos + length - 1]! &= 0x7f;
    this.pos = pos + length;
  }

  /** An integer, given as the halves of its two's complement, in the encoding of `field`. */
  integer({ kind, wire }: Pick<Field, 'kind' | 'wire'>, low: number, high: number): void {
    if (wire !== Wire.Varint) {
      this.view.setInt32(this.pos, low, true);
      if (wire === Wire.Fixed64) this.view.setInt32(this.pos + 4, high, true);
      this.pos += wire === Wire.Fixed64 ? 8 : 4;
    } else if (kind === Kind.Sint32 || kind === Kind.Sint64) {
      const sign = high >> 31;
      this.uint64((low << 1) ^ sign, ((high << 1) | (low >>> 31)) ^ sign);
    } else this.uint64(low, high);
  }

  float(kind: Kind, value: number): void {
    if (kind === Kind.Float) this.view.setFloat32(this.pos, value, true);
    else this.view.setFloat64(this.pos, value, true);
    this.pos += kind === Kind.Float ? 4 : 8;
  }

  /** Starts a length-delimited value, and returns where its contents start. Most lengths fit the one byte left for it. */
  open(): number {
    return ++this.pos;
  }

  /** Puts the length in front of the contents, moving them if it needs more than a byte. */
  close(start: number): void {
    const length = this.pos - start;
    if (length < 0x80) {
      this.bytes[start - 1] = length;
      return;
    }
    const extra = Math.floor((31 - Math.clz32(length)) / 7);
    this.reserve(extra);
    this.bytes.copyWithin(start + extra, start, this.pos);
    this.pos = start - 1;
    this.uint32(length);
    this.pos += length;
  }

  /** A whole length-delimited field. */
  delimited(number: number, contents: Uint8Array): void {
    this.reserve(10);
    this.tag(number, Wire.Length);
    this.uint32(contents.length);
    this.raw(contents);
  }
}

/** The low 28 bits as four bytes of a varint that goes on after them. */
function spread(bits: number): number {
  return (bits & 0x7f) | ((bits << 1) & 0x7f00) | ((bits << 2) & 0x7f0000) | ((bits << 3) & 0x7f000000) | 0x80808080;
}

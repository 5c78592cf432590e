import { bufferView } from './bytes.ts';

/** The low three bits of a tag. */
export enum Wire {
  Varint = 0,
  Fixed64 = 1,
  Length = 2,
  StartGroup = 3,
  EndGroup = 4,
  Fixed32 = 5,
}

export const MAX_VARINT_BYTES = 10;

/** A message this small is read byte by byte sooner than a DataView of it is made. */
export const SMALL_MESSAGE_BYTES = 128;

/** The top bit of each byte in a word. */
export const TOP_BITS = 0x80808080 | 0;

/** Where each group's contents end. Without it, stepping over nested groups would read them once for every level. */
export class GroupIndex {
  private readonly starts: number[] = [];
  private readonly ends: number[] = [];

  /** Groups are opened in the order of their offsets. One that is never closed runs to the end of the input. */
  open(start: number): number {
    this.starts.push(start);
    return this.ends.push(-1) - 1;
  }

  close(group: number, end: number): void {
    this.ends[group] = end;
  }

  endOf(start: number): number {
    let low = 0;
    for (let high = this.starts.length - 1; low < high; ) {
      const middle = (low + high) >>> 1;
      if (this.starts[middle]! < start) low = middle + 1;
      else high = middle;
    }
    return this.ends[low]!;
  }
}

/**
 * Reads wire values into its own fields, so that reading allocates nothing.
 * Only `varint` and `shortFieldAt` are safe on any bytes; the rest trust that they have been checked.
 */
export class Cursor {
  pos = 0;
  /** The halves of the last number read, as signed 32-bit integers. After a length, `low` holds that. */
  low = 0;
  high = 0;
  /** Where the last value lies, without its length or group tags. */
  start = 0;
  end = 0;

  constructor(
    readonly bytes: Uint8Array,
    public groups?: GroupIndex,
    private madeView?: DataView,
  ) {}

  /** Made on first use unless one is given, since making it takes longer than reading a small message does. */
  get view(): DataView {
    return this.madeView ?? this.makeView();
  }

  private makeView(): DataView {
    this.madeView = new DataView(this.bytes.buffer, this.bytes.byteOffset, this.bytes.length);
    return this.madeView;
  }

  /** Returns the low half. `pos` moves past the end of a varint that is cut short, and 11 bytes for one too long. */
  varint(): number {
    const first = this.bytes[this.pos]!;
    if (!(first < 0x80)) return this.longVarint();
    this.pos++;
    this.high = 0;
    this.low = first;
    return first;
  }

  /** Takes four bytes at a time, so that there are few branches on a length that the processor cannot foresee. */
  private longVarint(): number {
    const { pos } = this;
    if (this.bytes.length - pos < SMALL_MESSAGE_BYTES) return this.varintByBytes();
    const { view } = this;
    const first = view.getInt32(pos, true);
    let lasts = ~first & TOP_BITS;
    let low = sevenBitGroups(first, lasts);
    let high = 0;
    let length = bytesUpTo(lasts);
    if (lasts === 0) {
      const second = view.getInt32(pos + 4, true);
      lasts = ~second & TOP_BITS;
      const middle = sevenBitGroups(second, lasts);
      low |= middle << 28;
      high = middle >> 4;
      length = 4 + bytesUpTo(lasts);
    }
    if (lasts === 0) {
      const third = view.getUint16(pos + 8, true);
      const hasTenth = (third >> 7) & 1;
      high |= ((third & 0x7f) << 24) | (((third >> 8) & hasTenth) << 31);
      length = 9 + hasTenth + (hasTenth & (third >> 15));
    }
    this.pos = pos + length;
    this.low = low;
    this.high = high;
    return low;
  }

  private varintByBytes(): number {
    const { bytes } = this;
    let { pos } = this;
    let low = 0;
    let high = 0;
    for (let shift = 0; ; shift += 7) {
      if (shift === 70 || pos >= bytes.length) {
        pos++;
        break;
      }
      const byte = bytes[pos++]!;
      if (shift < 32) low |= (byte & 0x7f) << shift;
      if (shift === 28) high = (byte & 0x7f) >> 4;
      else if (shift > 28) high |= (byte & 0x7f) << (shift - 32);
      if (byte < 0x80) break;
    }
    this.pos = pos;
    this.low = low;
    this.high = high;
    return low;
  }

  /** Reads one value. A length that runs past the end of the bytes, as in a message cut short, stops there. */
  read(wire: Wire): void {
    if (wire === Wire.Length) {
      const length = this.varint();
      const start = this.pos;
      this.start = start;
      this.pos = length > this.bytes.length - start ? this.bytes.length : start + length;
      this.end = this.pos;
    } else if (wire === Wire.Varint) this.varint();
    else this.readRarer(wire);
  }

  /** Reads the field that starts at `at`, and returns its tag. */
  fieldAt(at: number): number {
    return this.shortFieldAt(at, this.bytes.length) || this.longFieldAt(at);
  }

  /**
   * `fieldAt` for the commonest fields: a tag of one byte, and then a length or a number of one byte. Returns 0 for any
   * other, and for one that runs past `limit`.
   */
  shortFieldAt(at: number, limit: number): number {
    const { bytes } = this;
    const tag = bytes[at]!;
    const second = (tag & 0x85) === 0 ? bytes[at + 1]! : 0x80;
    if (!(second < 0x80)) return 0;
    const isVarint = (tag & 7) === Wire.Varint;
    const end = at + 2 + (isVarint ? 0 : second);
    if (end > limit) return 0;
    this.low = second;
    this.high = 0;
    this.start = isVarint ? at + 1 : at + 2;
    this.end = end;
    this.pos = end;
    return tag;
  }

  private longFieldAt(at: number): number {
    this.pos = at;
    const tag = this.varint();
    this.read(tag & 7);
    return tag;
  }

  private readRarer(wire: Wire): void {
    const start = this.pos;
    this.start = start;
    if (wire === Wire.StartGroup) {
      const end = this.groups!.endOf(start);
      this.end = end < 0 ? this.bytes.length : end;
      this.pos = this.end;
      if (end >= 0) this.varint();
      return;
    }
    this.low = this.word(start);
    this.high = wire === Wire.Fixed64 ? this.word(start + 4) : 0;
    this.pos = start + (wire === Wire.Fixed64 ? 8 : 4);
  }

  private word(at: number): number {
    return this.bytes.length - at < SMALL_MESSAGE_BYTES ? wordAt(this.bytes, at) : this.view.getInt32(at, true);
  }

  float(): number {
    bits.setInt32(0, this.low, true);
    return bits.getFloat32(0, true);
  }

  double(): number {
    bits.setInt32(0, this.low, true);
    bits.setInt32(4, this.high, true);
    return bits.getFloat64(0, true);
  }

  /** Exact up to 2^53. */
  int64(): number {
    return this.high * 2 ** 32 + (this.low >>> 0);
  }

  payload(): Buffer {
    return bufferView(this.bytes, this.start, this.end);
  }
}

const bits = new DataView(new ArrayBuffer(8));

/** Four bytes as a little-endian signed integer. */
export function wordAt(bytes: Uint8Array, at: number): number {
  return bytes[at]! | (bytes[at + 1]! << 8) | (bytes[at + 2]! << 16) | (bytes[at + 3]! << 24);
}

/** The up to 28 bits that four bytes of a varint carry. `lasts` has the top bit of each byte that ends a varint. */
function sevenBitGroups(word: number, lasts: number): number {
  const own = word & (lasts ^ (lasts - 1));
  return (own & 0x7f) | ((own >> 1) & 0x3f80) | ((own >> 2) & 0x1fc000) | ((own >> 3) & 0xfe00000);
}

/** How many of a word's bytes come up to the first that is marked in `lasts`, that one included. */
function bytesUpTo(lasts: number): number {
  return 4 - (Math.clz32(lasts ^ (lasts - 1)) >> 3);
}

/** How many varints end between `start` and `end`. */
export function countVarints(bytes: Uint8Array, start: number, end: number): number {
  let count = 0;
  let at = start;
  // The product adds the four flags up in its top byte.
  for (; at + 4 <= end; at += 4) count += Math.imul((~wordAt(bytes, at) >>> 7) & 0x01010101, 0x01010101) >>> 24;
  for (; at < end; at++) count += (~bytes[at]! >> 7) & 1;
  return count;
}

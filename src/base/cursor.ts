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
 * Only `varint` is safe on any bytes; the rest trust that they have been checked.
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
    this.madeView ??= new DataView(this.bytes.buffer, this.bytes.byteOffset, this.bytes.length);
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

  private longVarint(): number {
    const { bytes } = this;
    let { pos } = this;
    let low = 0;
    let high = 0;
    let shift = 0;
    // Four bytes at once, which covers most numbers with no branch on their length.
    if (pos + 4 <= bytes.length) {
      const word = wordAt(bytes, pos);
      const lasts = ~word & 0x80808080;
      const kept = word & (lasts ^ (lasts - 1));
      low = sevenBitGroups(kept);
      if (lasts !== 0) {
        this.pos = pos + 4 - (Math.clz32(lasts & -lasts) >> 3);
        this.low = low;
        this.high = 0;
        return low;
      }
      pos += 4;
      shift = 28;
      const next = pos + 4 <= bytes.length ? wordAt(bytes, pos) : 0;
      if ((~next & 0x80808080) === 0) {
        low |= next << 28;
        high = sevenBitGroups(next) >> 4;
        pos += 4;
        shift = 56;
      }
    }
    for (; ; shift += 7) {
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
    this.low = wordAt(this.bytes, start);
    this.high = wire === Wire.Fixed64 ? wordAt(this.bytes, start + 4) : 0;
    this.pos = start + (wire === Wire.Fixed64 ? 8 : 4);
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

/** The 28 bits that four bytes of a varint carry. */
function sevenBitGroups(word: number): number {
  return (word & 0x7f) | ((word >> 1) & 0x3f80) | ((word >> 2) & 0x1fc000) | ((word >> 3) & 0xfe00000);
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

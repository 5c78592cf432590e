import { type Cursor, Wire } from '../../base/cursor.ts';
import { digitCount, writeDigits, writeEightDigits } from '../../base/digits.ts';
import type { Out } from '../../base/out.ts';
import { Kind } from '../../schema/message-type.ts';

const MINUS = 0x2d;
/** `0x`, as a little-endian pair. */
const HEX_PREFIX = 0x7830;

/** Writes an integer of any of protobuf's kinds in decimal. */
export function writeInteger(out: Out, kind: Kind, { low, high }: Cursor): void {
  if (kind === Kind.Sint32 || kind === Kind.Sint64) {
    const sign = -(low & 1);
    low = ((low >>> 1) | (kind === Kind.Sint64 ? high << 31 : 0)) ^ sign;
    high = (high >>> 1) ^ sign;
  }
  if (kind < Kind.Int64) high = kind === Kind.Uint32 ? 0 : low >> 31;
  if (high < 0 && kind !== Kind.Uint64) {
    out.byte(MINUS);
    low = -low | 0;
    high = low === 0 ? -high | 0 : ~high;
  }
  if (high === 0 && low >= 0) writeDigits(out, low, digitCount(low));
  else writeLarge(out, high, low);
}

/** Works in base 10^8. A double gives the quotient to within one, and the low 32 bits then give the exact remainder. */
function writeLarge(out: Out, high: number, low: number): void {
  const quotient = Math.floor(((high >>> 0) * 2 ** 32 + (low >>> 0)) * 1e-8);
  let top = ((quotient + 0.5) * 1e-8) | 0;
  let middle = (quotient - top * 1e8) | 0;
  let ones = (low - Math.imul(Math.imul(top, 1e8) + middle, 1e8)) | 0;
  if (ones < 0 || ones >= 1e8) {
    const carry = ones < 0 ? -1 : 1;
    const secondCarry = middle + carry < 0 || middle + carry >= 1e8 ? carry : 0;
    ones = (ones - carry * 1e8) | 0;
    middle = (middle + carry - secondCarry * 1e8) | 0;
    top += secondCarry;
  }
  if (top > 0) {
    writeDigits(out, top, digitCount(top));
    writeEightDigits(out, middle);
  } else writeDigits(out, middle, digitCount(middle));
  writeEightDigits(out, ones);
}

/** Writes a 4-byte or 8-byte number of no known type in hex, with every digit. */
export function writeBits(out: Out, wire: Wire, { low, high }: Cursor): void {
  out.view.setUint16(out.pos, HEX_PREFIX, true);
  out.pos += 2;
  if (wire === Wire.Fixed64) writeHexWord(out, high);
  writeHexWord(out, low);
}

/** Writes eight hex digits. */
export function writeHexWord(out: Out, word: number): void {
  out.view.setInt32(out.pos, hexDigits(word >>> 16));
  out.view.setInt32(out.pos + 4, hexDigits(word & 0xffff));
  out.pos += 8;
}

/** Spreads 16 bits over four bytes, and turns each into its digit. Adding 6 carries for those that are letters. */
function hexDigits(bits: number): number {
  const pairs = (bits | (bits << 8)) & 0x00ff00ff;
  const nibbles = (pairs | (pairs << 4)) & 0x0f0f0f0f;
  return nibbles + 0x30303030 + (((nibbles + 0x06060606) >> 4) & 0x01010101) * 39;
}

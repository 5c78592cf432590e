import { type Cursor, Wire } from '../../base/cursor.ts';
import { writeEightDigits, writeWhole } from '../../base/digits.ts';
import type { Out } from '../../base/out.ts';
import { Kind } from '../../schema/message-type.ts';

const MINUS = 0x2d;
/** `0x`, as a little-endian pair. */
const HEX_PREFIX = 0x7830;

/** Writes an integer of any of protobuf's kinds in decimal. */
export function writeInteger(out: Out, kind: Kind, { low, high }: Cursor): void {
  if (kind === Kind.Sint32 || kind === Kind.Sint64) writeZigzag(out, kind === Kind.Sint64 ? high : 0, low);
  else if (kind === Kind.Int64) writeSigned(out, high, low);
  else if (kind === Kind.Uint64) writeUnsigned(out, high, low);
  else writeSigned(out, kind === Kind.Uint32 ? 0 : low >> 31, low);
}

function writeZigzag(out: Out, high: number, low: number): void {
  const sign = 0 - (low & 1);
  writeSigned(out, (high >>> 1) ^ sign, ((low >>> 1) | (high << 31)) ^ sign);
}

/** Has no branch on the sign, which in a list of hashes the processor cannot foresee. */
function writeSigned(out: Out, high: number, low: number): void {
  const sign = high >> 31;
  out.bytes[out.pos] = MINUS;
  out.pos -= sign;
  writeUnsigned(out, ((high ^ sign) + (sign & +(low === 0))) | 0, ((low ^ sign) - sign) | 0);
}

export function writeUnsigned(out: Out, high: number, low: number): void {
  if (high === 0 && low >= 0) writeWhole(out, low);
  else writeLarge(out, high, low);
}

/** Works in base 10^8. A double gives each quotient, or rarely one less, and the low 32 bits give the exact remainder. */
function writeLarge(out: Out, high: number, low: number): void {
  const near = (high >>> 0) * 2 ** 32 + (low >>> 0);
  const quotient = (near * 1e-8 - 0.01) | 0;
  let top = (near * 1e-16 - 0.01) | 0;
  let ones = ((low | 0) - Math.imul(quotient, 1e8)) | 0;
  let middle = (quotient - Math.imul(top, 1e8)) | 0;
  if (ones >= 1e8) {
    ones -= 1e8;
    middle++;
  }
  if (middle >= 1e8) {
    middle -= 1e8;
    top++;
  }
  if (top > 0) {
    writeWhole(out, top);
    writeEightDigits(out, middle);
  } else writeWhole(out, middle);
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
function writeHexWord(out: Out, word: number): void {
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

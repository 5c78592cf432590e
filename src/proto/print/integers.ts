import type { Cursor } from '../../base/cursor.ts';
import { digitCount, writeDigits } from '../../base/digits.ts';
import type { Out } from '../../base/out.ts';
import { Kind } from '../../schema/message-type.ts';

const MINUS = 0x2d;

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

/** Works in base 10^7, where 2^24 is (1, 6777216) and 2^48 is (2, 8147497, 6710656) and doubles stay exact. */
function writeLarge(out: Out, high: number, low: number): void {
  const middleBits = ((low >>> 24) | (high << 8)) & 0xffffff;
  const topBits = high >>> 16;
  const ones = (low & 0xffffff) + middleBits * 6777216 + topBits * 6710656;
  const carry = (ones / 1e7) | 0;
  const middle = middleBits + topBits * 8147497 + carry;
  const secondCarry = (middle / 1e7) | 0;
  const top = topBits * 2 + secondCarry;
  const middleDigits = (middle - secondCarry * 1e7) | 0;
  if (top > 0) writeDigits(out, top, digitCount(top));
  writeDigits(out, middleDigits, top > 0 ? 7 : digitCount(middleDigits));
  writeDigits(out, (ones - carry * 1e7) | 0, 7);
}

export function writeHexWord(out: Out, word: number): void {
  for (let shift = 28; shift >= 0; shift -= 4) out.byte('0123456789abcdef'.charCodeAt((word >>> shift) & 15));
}

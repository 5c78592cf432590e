import type { Cursor } from '../walk/cursor.ts';
import { Kind } from '../walk/layout.ts';
import type { Out } from './out.ts';

const MINUS = 0x2d;
const ZERO = 0x30;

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
  else writeLarge(out, high >>> 0, low >>> 0);
}

/** Writes a count, which may be any safe integer that is not negative. */
export function writeWhole(out: Out, count: number): void {
  if (count < 2 ** 31) writeDigits(out, count, digitCount(count));
  else out.ascii(String(count));
}

/** Works in base 10^7, where 2^24 is (1, 6777216) and 2^48 is (2, 8147497, 6710656) and doubles stay exact. */
function writeLarge(out: Out, high: number, low: number): void {
  const middleBits = ((low >>> 24) | (high << 8)) & 0xffffff;
  const topBits = high >>> 16;
  const ones = (low & 0xffffff) + middleBits * 6777216 + topBits * 6710656;
  const carry = Math.floor(ones / 1e7);
  const middle = middleBits + topBits * 8147497 + carry;
  const secondCarry = Math.floor(middle / 1e7);
  const top = topBits * 2 + secondCarry;
  const middleDigits = (middle - secondCarry * 1e7) | 0;
  if (top > 0) writeDigits(out, top | 0, digitCount(top | 0));
  writeDigits(out, middleDigits, top > 0 ? 7 : digitCount(middleDigits));
  writeDigits(out, (ones - carry * 1e7) | 0, 7);
}

function digitCount(value: number): number {
  if (value < 1e5) return value < 10 ? 1 : value < 100 ? 2 : value < 1000 ? 3 : value < 1e4 ? 4 : 5;
  return value < 1e6 ? 6 : value < 1e7 ? 7 : value < 1e8 ? 8 : value < 1e9 ? 9 : 10;
}

/** "00" to "99", each as a little-endian pair of characters. */
const PAIRS = Uint16Array.from({ length: 100 }, (_, n) => ZERO + Math.floor(n / 10) + ((ZERO + (n % 10)) << 8));

/** Writes a number below 2^31 as exactly `count` digits. */
export function writeDigits(out: Out, value: number, count: number): void {
  const { view, pos } = out;
  let left = count;
  let rest = value | 0;
  for (; left > 1; left -= 2) {
    const quotient = (rest / 100) | 0;
    view.setUint16(pos + left - 2, PAIRS[rest - quotient * 100]!, true);
    rest = quotient;
  }
  if (left === 1) view.setUint8(pos, ZERO + rest);
  out.pos = pos + count;
}

/** The 32-bit fraction of the golden ratio, whose multiples spread as evenly as any can. */
export const GOLDEN = 0x9e3779b9;

/** A small seeded generator. It uses integer arithmetic only, so every machine draws the same numbers. */
export class Random {
  // Two counters, because with 32 bits of state the streams of different items would soon overlap.
  private first = 0;
  private second = 1;

  /** `keys` are safe integers. */
  constructor(...keys: number[]) {
    for (const key of keys) {
      this.absorb(key | 0);
      this.absorb((key / 2 ** 32) | 0);
    }
    this.second |= 1;
  }

  /** From 0 to 2^32 - 1. */
  bits(): number {
    this.first = (this.first + GOLDEN) | 0;
    return scramble(scramble(this.first) + this.second) >>> 0;
  }

  /** Bell-shaped, with mean 0 and deviation 1, and never beyond 3. */
  bell(): number {
    const a = this.bits();
    const b = this.bits();
    return ((a >>> 11) + (b >>> 11) + (((a & 0x7ff) << 10) | (b & 0x3ff))) / 2 ** 20 - 3;
  }

  private absorb(word: number): void {
    this.first = scramble((this.first ^ word) + GOLDEN);
    this.second = scramble(this.second + this.first);
  }
}

/** MurmurHash3's finalizer: every input bit reaches every output bit. */
function scramble(word: number): number {
  let mixed = Math.imul(word ^ (word >>> 16), 0x85ebca6b);
  mixed = Math.imul(mixed ^ (mixed >>> 13), 0xc2b2ae35);
  return mixed ^ (mixed >>> 16);
}

import type { DType, Elements } from '../../../../../tensor/core/dtype.ts';
import { isBig } from '../../../../../tensor/core/elements.ts';

import { FRACTION_BITS } from './dtypes.ts';

const ROUNDS = 10;
const MULTIPLIERS = [0xd2511f53, 0xcd9e8d57] as const;
const KEY_STEPS = [0x9e3779b9, 0xbb67ae85] as const;

/** The upper 32 bits of the product of two unsigned 32-bit integers. */
function highProduct(a: number, b: number): number {
  return Math.floor((a * (b >>> 16) + Math.floor((a * (b & 0xffff)) / 0x10000)) / 0x10000);
}

/** The Philox 4x32-10 generator that TensorFlow uses. Each value of its 128-bit counter gives a block of four words. */
export class Philox {
  private readonly key: readonly [number, number];
  private readonly counter: Uint32Array;
  private readonly block = new Uint32Array(4);
  private used = 4;

  /** Each of the three has 64 bits. */
  constructor(key: bigint, counterLow: bigint, counterHigh: bigint) {
    const words = new Uint32Array(BigUint64Array.of(counterLow, counterHigh, key).buffer);
    this.key = [words[4]!, words[5]!];
    this.counter = words.subarray(0, 4);
  }

  /** Goes on from the start of the block that is `blocks` after the next one. */
  skip(blocks: number): void {
    this.used = 4;
    for (let word = 0, carry = blocks; word < 4 && carry > 0; word++) {
      carry += this.counter[word]!;
      this.counter[word] = carry;
      carry = Math.floor(carry / 2 ** 32);
    }
  }

  /** Gives a generator for the next `blocks`, and goes on after them. */
  reserve(blocks: number): Philox {
    const [low, high, key] = new BigUint64Array(this.counter.buffer);
    this.skip(blocks);
    return new Philox(key!, low!, high!);
  }

  nextWord(): number {
    if (this.used === 4) this.nextBlock();
    return this.block[this.used++]!;
  }

  next64(): bigint {
    return BigInt(this.nextWord()) | (BigInt(this.nextWord()) << 32n);
  }

  private nextBlock(): void {
    const { block, counter, key } = this;
    block.set(counter);
    for (let round = 0; round < ROUNDS; round++) {
      const first = block[0]!;
      const third = block[2]!;
      block[0] = highProduct(MULTIPLIERS[1], third) ^ block[1]! ^ (key[0] + round * KEY_STEPS[0]);
      block[1] = Math.imul(MULTIPLIERS[1], third);
      block[2] = highProduct(MULTIPLIERS[0], first) ^ block[3]! ^ (key[1] + round * KEY_STEPS[1]);
      block[3] = Math.imul(MULTIPLIERS[0], first);
    }
    this.skip(1);
    this.used = 0;
  }
}

/** Fills `values` as TensorFlow's CPU kernels do, word for word. */
export type Distribution = (generator: Philox, dtype: DType, values: Elements) => void;

/** How many blocks TensorFlow sets aside for each value, which a truncated normal may need. */
export const BLOCKS_PER_VALUE = 256;

/** A number in [0, 1) with `bits` of fraction, from the low bits of one word, or of two. */
function fraction(generator: Philox, bits: number): number {
  if (bits < 32) return (generator.nextWord() & ((1 << bits) - 1)) / (1 << bits);
  return ((generator.nextWord() & 0xfffff) * 2 ** 32 + generator.nextWord()) / 2 ** bits;
}

/** The Box-Muller transform. Narrow floats are rounded from float32. */
function normalPair(generator: Philox, dtype: DType): [number, number] {
  const [bits, round] = dtype.byteSize === 8 ? [52, Number] : [23, Math.fround];
  const radius = round(Math.sqrt(-2 * round(Math.log(Math.max(fraction(generator, bits), 1e-7)))));
  const angle = round(2 * Math.PI * fraction(generator, bits));
  return [round(radius * round(Math.sin(angle))), round(radius * round(Math.cos(angle)))];
}

export const UNIFORM: Distribution = (generator, dtype, values) => {
  const bits = FRACTION_BITS[dtype.name]!;
  for (let at = 0; at < values.length; at++) values[at] = fraction(generator, bits);
};

export const NORMAL: Distribution = (generator, dtype, values) => {
  // A typed array ignores the write past its end that an odd length makes.
  for (let at = 0; at < values.length; at += 2) [values[at], values[at + 1]] = normalPair(generator, dtype);
};

/** Each group of values draws from blocks of its own, so that a rejected draw does not shift later groups. */
export const TRUNCATED_NORMAL: Distribution = (generator, dtype, values) => {
  const groupSize = dtype.byteSize === 8 ? 2 : 4;
  for (let start = 0; start < values.length; start += groupSize) {
    const own = generator.reserve((groupSize * BLOCKS_PER_VALUE) / 4);
    for (let at = start; at < start + groupSize; ) {
      for (const value of normalPair(own, dtype))
        if (Math.abs(value) < 2 && at < start + groupSize) values[at++] = value;
    }
  }
};

/** Integers from `least` up to, and not including, `end`. */
export function uniformIntegers(least: bigint, end: bigint): Distribution {
  return (generator, _, values) => {
    for (let at = 0; at < values.length; at++) {
      if (isBig(values)) values[at] = least + (generator.next64() % (end - least));
      else values[at] = Number(least) + (generator.nextWord() % Number(end - least));
    }
  };
}

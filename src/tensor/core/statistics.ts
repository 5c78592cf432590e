import { exactRange, forEachBlock } from './blocks.ts';
import type { DType } from './dtype.ts';
import type { Tensor } from './tensor.ts';

/** What a numeric tensor holds. A complex element counts as its magnitude. */
export interface Statistics {
  readonly nan: number;
  readonly positiveInfinite: number;
  readonly negativeInfinite: number;
  /** Of the finite elements. Undefined when there are none. */
  readonly spread: Spread | undefined;
}

export interface Spread {
  /** Exact, and so a BigInt for large 64-bit integers. */
  readonly min: number | bigint;
  readonly max: number | bigint;
  /** A BigInt where a double would lose the differences between the elements. */
  readonly mean: number | bigint;
  /** Over the whole population, as numpy's `std`. */
  readonly deviation: number;
  /** Counts in equal steps from `min` to `max`. A few neighbouring integers get one each. */
  readonly histogram: readonly number[];
}

/** The elements of a tensor in consecutive parts, which can be gone through again. Each is good until the next. */
export type TensorParts = () => Iterable<Tensor>;

const BINS = 10;
const MAX_INTEGER_BINS = 16;
/** Counts alternate between two tables, so that neighbours in one bin do not wait for each other. */
const SECOND_TABLE = 32;
const blockCounts = new Int32Array(2 * SECOND_TABLE);

/** Up to this size, doubles hold 64-bit integers and their sums closely enough. */
const MAX_PLAIN_INTEGER = 2 ** 44;

export function hasNaN(tensor: Tensor): boolean {
  const { kind } = tensor.dtype;
  return (kind === 'float' || kind === 'complex') && measure([tensor], 0n, new Extremes()).nan > 0;
}

/** Takes two passes over the stored elements and copies none but the block in hand. */
export function statisticsOf(tensor: Tensor): Statistics {
  const parts = [tensor];
  return statisticsOfParts(tensor.dtype, () => parts);
}

export function statisticsOfParts({ kind, byteSize }: DType, parts: TensorParts): Statistics {
  const isInteger = kind !== 'float' && kind !== 'complex';
  let extremes = measure(parts(), 0n, new Extremes());
  const isHuge = isInteger && byteSize === 8 && Math.max(-extremes.min, extremes.max) > MAX_PLAIN_INTEGER;
  const exact = isHuge ? exactRange(parts()) : undefined;
  // Doubles cannot tell neighbouring 64-bit integers apart, so these are measured from the end nearer to zero.
  const origin = !exact ? 0n : exact.min > 0n ? exact.min : exact.max < 0n ? exact.max : 0n;
  if (origin !== 0n) extremes = measure(parts(), origin, new Extremes());
  const { nan, positiveInfinite, negativeInfinite, finite, min, max, sum } = extremes;
  if (finite === 0) return { nan, positiveInfinite, negativeInfinite, spread: undefined };

  let mean: number | bigint = min;
  let deviation = 0;
  let histogram = [finite];
  if (min < max) {
    const bins = isInteger && max - min < MAX_INTEGER_BINS ? max - min + 1 : BINS;
    const scale = scaleFor(Math.max(-min, max));
    const centre = Number.isFinite(sum) ? (sum * scale) / finite : (min * scale + max * scale) / 2;
    const scatter = new Scatter(scale, centre, min * scale, max * scale, bins);
    if (extremes.onlyBlock) scatter.add(extremes.onlyBlock, finite + nan + positiveInfinite + negativeInfinite, 1);
    else measure(parts(), origin, scatter);
    const drift = scatter.offsets / finite;
    mean = Number.isFinite(sum) ? sum / finite : (centre + drift) / scale;
    deviation = Math.sqrt(Math.max(0, scatter.squares / finite - drift * drift)) / scale;
    histogram = scatter.counts;
  }
  if (exact) {
    const losesDigits = !Number.isSafeInteger(Number(origin)) && Number.isSafeInteger(max - min);
    mean = losesDigits ? origin + BigInt(Math.round(mean)) : Number(origin) + mean;
  }
  const spread = { min: exact?.min ?? min, max: exact?.max ?? max, mean, deviation, histogram };
  return { nan, positiveInfinite, negativeInfinite, spread };
}

/** A power of two that brings values of this size to where their squares neither overflow nor vanish. */
function scaleFor(size: number): number {
  return size > 1e-100 && size < 1e100 ? 1 : 2 ** -Math.max(-1000, Math.round(Math.log2(size)));
}

function measure<Pass extends Extremes | Scatter>(parts: Iterable<Tensor>, origin: bigint, pass: Pass): Pass {
  for (const part of parts) forEachBlock(part, origin, (block, length, weight) => pass.add(block, length, weight));
  return pass;
}

/** The first pass: the extremes and the sum of the finite elements, and a count of the others. */
class Extremes {
  nan = 0;
  positiveInfinite = 0;
  negativeInfinite = 0;
  finite = 0;
  min = Number.POSITIVE_INFINITY;
  max = Number.NEGATIVE_INFINITY;
  sum = 0;
  /** Set if all the elements came in one block, which the second pass then need not widen again. */
  onlyBlock: Float64Array | undefined;
  private blocks = 0;

  add(block: Float64Array, length: number, weight: number): void {
    this.onlyBlock = this.blocks++ === 0 && weight === 1 ? block : undefined;
    let min = +this.min;
    let max = +this.max;
    let sum = 0;
    let skipped = 0;
    for (let at = 0; at < length; ) {
      // Four at a time while none is a new extreme. NaN and the infinities fail that test too.
      for (; at + 3 < length; at += 4) {
        const a = block[at]!;
        const b = block[at + 1]!;
        const c = block[at + 2]!;
        const d = block[at + 3]!;
        if (!(a >= min && a <= max && b >= min && b <= max && c >= min && c <= max && d >= min && d <= max)) break;
        sum += a + b + (c + d);
      }
      if (at === length) break;
      const value = block[at++]!;
      if (Number.isFinite(value)) {
        if (value < min) min = value;
        if (value > max) max = value;
        sum += value;
        continue;
      }
      if (value > 0) this.positiveInfinite += weight;
      else if (value < 0) this.negativeInfinite += weight;
      else this.nan += weight;
      skipped++;
    }
    this.min = min;
    this.max = max;
    this.sum += sum * weight;
    this.finite += (length - skipped) * weight;
  }
}

/** The second pass: how the finite elements lie around their mean, and among the bins. */
class Scatter {
  offsets = 0;
  squares = 0;
  readonly counts: number[] = [];

  /** Elements are multiplied by `scale`, and the other arguments are in those units. */
  constructor(
    private readonly scale: number,
    private readonly centre: number,
    private readonly low: number,
    private readonly high: number,
    bins: number,
  ) {
    for (let bin = 0; bin < bins; bin++) this.counts.push(0);
  }

  add(block: Float64Array, length: number, weight: number): void {
    const bins = this.counts.length;
    // The plus signs let V8 unbox these once, instead of for each element.
    const scale = +this.scale;
    const centre = +this.centre;
    const low = +this.low;
    const binsPerUnit = bins / (this.high - low);
    const counts = blockCounts;
    let offsets = 0;
    let squares = 0;
    for (let at = 0; at < length; ) {
      // Two at a time while both are finite.
      for (; at + 1 < length; at += 2) {
        const a = block[at]! * scale;
        const b = block[at + 1]! * scale;
        const pair = (a - centre) * (a - centre) + (b - centre) * (b - centre);
        if (!(pair < Number.POSITIVE_INFINITY)) break;
        offsets += a - centre + (b - centre);
        squares += pair;
        counts[((a - low) * binsPerUnit) & 31]!++;
        counts[SECOND_TABLE + (((b - low) * binsPerUnit) & 31)]!++;
      }
      if (at === length) break;
      const value = block[at++]! * scale;
      if (!Number.isFinite(value)) continue;
      offsets += value - centre;
      squares += (value - centre) * (value - centre);
      counts[((value - low) * binsPerUnit) & 31]!++;
    }
    this.offsets += offsets * weight;
    this.squares += squares * weight;
    // The maximum falls on the far edge of the last bin.
    for (let bin = 0; bin <= bins; bin++) {
      this.counts[Math.min(bin, bins - 1)]! += (counts[bin]! + counts[SECOND_TABLE + bin]!) * weight;
      counts[bin] = 0;
      counts[SECOND_TABLE + bin] = 0;
    }
  }
}

import { exactRange, forEachBlock } from './blocks.ts';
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
  /** Exact, and so a BigInt for 64-bit integers. */
  readonly min: number | bigint;
  readonly max: number | bigint;
  /** A BigInt where a double would lose the differences between the elements. */
  readonly mean: number | bigint;
  /** Over the whole population, as numpy's `std`. */
  readonly deviation: number;
  /** Counts in equal steps from `min` to `max`. A few neighbouring integers get one each. */
  readonly histogram: readonly number[];
}

const BINS = 10;
const MAX_INTEGER_BINS = 16;
const blockCounts = new Int32Array(MAX_INTEGER_BINS + 1);

export function hasNaN(tensor: Tensor): boolean {
  const { kind } = tensor.dtype;
  return (kind === 'float' || kind === 'complex') && survey(tensor, 0n).nan > 0;
}

/** Takes two passes over the stored elements and copies none but the block in hand. */
export function statisticsOf(tensor: Tensor): Statistics {
  const exact = exactRange(tensor);
  // Doubles cannot tell neighbouring 64-bit integers apart, so these are measured from the end nearer to zero.
  const origin = !exact ? 0n : exact.min > 0n ? exact.min : exact.max < 0n ? exact.max : 0n;
  const { nan, positiveInfinite, negativeInfinite, finite, min, max, sum } = survey(tensor, origin);
  if (finite === 0) return { nan, positiveInfinite, negativeInfinite, spread: undefined };

  const isInteger = tensor.dtype.kind !== 'float' && tensor.dtype.kind !== 'complex';
  const bins = isInteger && max - min < MAX_INTEGER_BINS ? max - min + 1 : BINS;
  let [mean, deviation, histogram] = [min, 0, [finite]];
  if (min < max) {
    // A power of two that brings the values near 1, where squares neither overflow nor vanish.
    const scale = 2 ** -Math.max(-1000, Math.round(Math.log2(Math.max(-min, max))));
    const centre = Number.isFinite(sum) ? (sum * scale) / finite : (min * scale + max * scale) / 2;
    const totals = new Scatter(scale, centre, min * scale, max * scale, bins);
    forEachBlock(tensor, origin, (block, length, weight) => totals.add(block, length, weight));
    const drift = totals.offsets / finite;
    mean = Number.isFinite(sum) ? sum / finite : (centre + drift) / scale;
    deviation = Math.sqrt(Math.max(0, totals.squares / finite - drift * drift)) / scale;
    histogram = totals.counts;
  }
  const isHuddled = !Number.isSafeInteger(Number(origin)) && Number.isSafeInteger(max - min);
  const trueMean = isHuddled ? origin + BigInt(Math.round(mean)) : Number(origin) + mean;
  const spread = { min: exact?.min ?? min, max: exact?.max ?? max, mean: trueMean, deviation, histogram };
  return { nan, positiveInfinite, negativeInfinite, spread };
}

/** The first pass: the extremes and the sum of the finite elements, and a count of the others. */
class Validation {
  nan = 0;
  positiveInfinite = 0;
  negativeInfinite = 0;
  finite = 0;
  min = Number.POSITIVE_INFINITY;
  max = Number.NEGATIVE_INFINITY;
  sum = 0;

  add(block: Float64Array, length: number, weight: number): void {
    let min = +this.min;
    let max = +this.max;
    let sum = 0;
    let skipped = 0;
    for (let at = 0; at < length; at++) {
      const value = block[at]!;
      // One test passes nearly every element: NaN and the infinities fail it as a new extreme does.
      if (!(value >= min && value <= max)) {
        if (!Number.isFinite(value)) {
          if (value > 0) this.positiveInfinite += weight;
          else if (value < 0) this.negativeInfinite += weight;
          else this.nan += weight;
          skipped++;
          continue;
        }
        if (value < min) min = value;
        if (value > max) max = value;
      }
      sum += value;
    }
    this.min = min;
    this.max = max;
    this.sum += sum * weight;
    this.finite += (length - skipped) * weight;
  }
}

function survey(tensor: Tensor, origin: bigint): Validation {
  const found = new Validation();
  forEachBlock(tensor, origin, (block, length, weight) => found.add(block, length, weight));
  return found;
}

/** The second pass: how the finite elements lie around their mean, and among the bins. */
class Scatter {
  offsets = 0;
  squares = 0;
  readonly counts: number[];

  /** Elements are multiplied by `scale`, and the other arguments are in those units. */
  constructor(
    private readonly scale: number,
    private readonly centre: number,
    private readonly low: number,
    private readonly high: number,
    bins: number,
  ) {
    this.counts = new Array<number>(bins).fill(0);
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
    for (let at = 0; at < length; at++) {
      const value = block[at]! * scale;
      if (!Number.isFinite(value)) continue;
      const offset = value - centre;
      offsets += offset;
      squares += offset * offset;
      counts[((value - low) * binsPerUnit) | 0]!++;
    }
    this.offsets += offsets * weight;
    this.squares += squares * weight;
    // The maximum falls on the far edge of the last bin.
    for (let bin = 0; bin <= bins; bin++) this.counts[Math.min(bin, bins - 1)]! += counts[bin]! * weight;
    counts.fill(0);
  }
}

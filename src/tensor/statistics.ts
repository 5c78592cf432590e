import { isBig, storedElements } from './elements.ts';
import { elementCount, storedCount, type Tensor } from './tensor.ts';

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
  readonly mean: number;
  /** Over the whole population, as numpy's `std`. */
  readonly deviation: number;
  /** Counts in equal steps from `min` to `max`. A few neighbouring integers get one each. */
  readonly histogram: readonly number[];
}

const BINS = 10;
const MAX_INTEGER_BINS = 16;

/** Elements are widened to doubles a block at a time, so that one loop serves every dtype and stays in the cache. */
const BLOCK = 4096;
let doubles: Float64Array | undefined;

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
    const scatter = { scale, centre, low: min * scale, binsPerUnit: bins / (max * scale - min * scale) };
    const totals = { offsets: 0, squares: 0, counts: new Array<number>(bins).fill(0) };
    forEachBlock(tensor, origin, (block, length, weight) => scatterBlock(block, length, weight, scatter, totals));
    const drift = totals.offsets / finite;
    mean = Number.isFinite(sum) ? sum / finite : (centre + drift) / scale;
    deviation = Math.sqrt(Math.max(0, totals.squares / finite - drift * drift)) / scale;
    histogram = totals.counts;
  }
  const spread = { min: exact?.min ?? min, max: exact?.max ?? max, mean: Number(origin) + mean, deviation, histogram };
  return { nan, positiveInfinite, negativeInfinite, spread };
}

class Survey {
  nan = 0;
  positiveInfinite = 0;
  negativeInfinite = 0;
  finite = 0;
  min = Number.POSITIVE_INFINITY;
  max = Number.NEGATIVE_INFINITY;
  sum = 0;

  add(block: Float64Array, length: number, weight: number): void {
    let { min, max } = this;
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

function survey(tensor: Tensor, origin: bigint): Survey {
  const found = new Survey();
  forEachBlock(tensor, origin, (block, length, weight) => found.add(block, length, weight));
  return found;
}

const blockCounts = new Int32Array(MAX_INTEGER_BINS + 1);

function scatterBlock(
  block: Float64Array,
  length: number,
  weight: number,
  { scale, centre, low, binsPerUnit }: { scale: number; centre: number; low: number; binsPerUnit: number },
  totals: { offsets: number; squares: number; counts: number[] },
): void {
  const counts = blockCounts.fill(0);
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
  totals.offsets += offsets * weight;
  totals.squares += squares * weight;
  // The maximum falls on the far edge of the last bin.
  const last = totals.counts.length - 1;
  for (let bin = 0; bin <= last + 1; bin++) totals.counts[Math.min(bin, last)]! += counts[bin]! * weight;
}

/** Visits the elements as doubles, less `origin`. The repeats of the last come as one element with their number as its weight. */
function forEachBlock(
  tensor: Tensor,
  origin: bigint,
  visit: (block: Float64Array, length: number, weight: number) => void,
): void {
  doubles ??= new Float64Array(BLOCK);
  const stored = storedCount(tensor);
  for (let start = 0; start < stored; start += BLOCK) visit(doubles, widen(tensor, start, origin, doubles), 1);
  const repeats = elementCount(tensor.shape) - stored;
  if (repeats > 0) visit(doubles, widen(tensor, stored - 1, origin, doubles), repeats);
}

/** Fills `block` with the elements from `start` on, and returns how many there are. */
function widen(tensor: Tensor, start: number, origin: bigint, block: Float64Array): number {
  const values = storedElements(tensor, start, start + BLOCK);
  if (isBig(values)) {
    const halves = new Int32Array(values.buffer, values.byteOffset, 2 * values.length);
    const isSigned = tensor.dtype.kind === 'int';
    const [originHigh, originLow] = [Number(origin >> 32n), Number(origin & 0xffffffffn)];
    for (let at = 0; at < values.length; at++) {
      const high = isSigned ? halves[2 * at + 1]! : halves[2 * at + 1]! >>> 0;
      block[at] = (high - originHigh) * 2 ** 32 + ((halves[2 * at]! >>> 0) - originLow);
    }
  } else if (tensor.dtype.kind === 'complex') {
    for (let at = 0; 2 * at < values.length; at++) block[at] = magnitude(values[2 * at]!, values[2 * at + 1]!);
    return values.length / 2;
  } else block.set(values);
  return values.length;
}

function magnitude(real: number, imaginary: number): number {
  const square = real * real + imaginary * imaginary;
  if (Number.isNaN(square) || (square > 1e-300 && square < 1e300)) return Math.sqrt(square);
  const isFinitePair = Number.isFinite(real) && Number.isFinite(imaginary);
  return isFinitePair ? Math.min(Math.hypot(real, imaginary), Number.MAX_VALUE) : Number.POSITIVE_INFINITY;
}

/** The extremes of a tensor of 64-bit integers, and undefined for any other. */
function exactRange(tensor: Tensor): { min: bigint; max: bigint } | undefined {
  const { storage } = tensor.dtype;
  if (tensor.data.length === 0 || (storage !== BigInt64Array && storage !== BigUint64Array)) return undefined;
  const extremes = new storage(2).fill(storedElements(tensor, 0, 1)[0] as never) as BigInt64Array;
  for (let start = 0; start < storedCount(tensor); start += BLOCK) {
    extend(extremes, storedElements(tensor, start, start + BLOCK) as BigInt64Array);
  }
  return { min: extremes[0]!, max: extremes[1]! };
}

/** The extremes stay in a typed array, where V8 compares them without making a BigInt of each element. */
function extend(extremes: BigInt64Array, values: BigInt64Array): void {
  for (let at = 0; at < values.length; at++) {
    if (values[at]! < extremes[0]!) extremes[0] = values[at]!;
    else if (values[at]! > extremes[1]!) extremes[1] = values[at]!;
  }
}

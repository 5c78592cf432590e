// Elements are widened to doubles a block at a time, so that one loop serves every dtype and stays in the cache.
import type { Elements, NumberArray } from './dtype.ts';
import { decodeElements, elementReader, isBig } from './elements.ts';
import { elementCount, storedCount, type Tensor } from './tensor.ts';

const BLOCK = 2048;
const WIDEST_ELEMENT = 16;
/** So few elements are read one by one in less time than a view of them takes to make. */
const FEW = 16;

// These are reused, as allocating them costs more than reading a block does.
const aligned = new Uint8Array(BLOCK * WIDEST_ELEMENT);
const singles = new Float32Array(BLOCK);
const doubles = new Float64Array(BLOCK);

/** The first `length` entries of `block` each stand for `weight` elements. It is good until any other is made. */
type BlockVisitor = (block: Float64Array, length: number, weight: number) => void;

/**
 * Visits a numeric tensor in order: 64-bit integers less `origin`, and complex numbers as their magnitude.
 * The repeats of the last stored element come as one entry, with their number as its weight.
 */
export function forEachBlock(tensor: Tensor, origin: bigint, visit: BlockVisitor): void {
  const stored = storedCount(tensor);
  for (let start = 0; start < stored; start += BLOCK) visit(doubles, widen(tensor, start, origin), 1);
  const repeats = elementCount(tensor.shape) - stored;
  if (repeats > 0) visit(doubles, widen(tensor, stored - 1, origin), repeats);
}

/** The extremes of tensors of 64-bit integers. Undefined if they have no elements. */
export function exactRange(tensors: Iterable<Tensor>): { min: bigint; max: bigint } | undefined {
  let extremes: BigInt64Array | undefined;
  for (const tensor of tensors) {
    for (let start = 0; start < storedCount(tensor); start += BLOCK) {
      const values = blockAt(tensor, start) as BigInt64Array;
      extremes ??= (new tensor.dtype.storage(2) as BigInt64Array).fill(values[0]!);
      extend(extremes, values);
    }
  }
  return extremes && { min: extremes[0]!, max: extremes[1]! };
}

/** The extremes stay in a typed array, where V8 compares them without making a BigInt of each element. */
function extend(extremes: BigInt64Array, values: BigInt64Array): void {
  for (let at = 0; at < values.length; at++) {
    if (values[at]! < extremes[0]!) extremes[0] = values[at]!;
    else if (values[at]! > extremes[1]!) extremes[1] = values[at]!;
  }
}

function blockAt({ dtype, data }: Tensor, start: number): Elements {
  const bytes = data.subarray(start * dtype.byteSize, (start + BLOCK) * dtype.byteSize);
  if (bytes.byteOffset % dtype.storage.BYTES_PER_ELEMENT === 0) return decodeElements(dtype, bytes, singles);
  aligned.set(bytes);
  return decodeElements(dtype, aligned.subarray(0, bytes.length), singles);
}

/** Fills `doubles` with the elements from `start` on, and returns how many there are. */
function widen(tensor: Tensor, start: number, origin: bigint): number {
  const left = storedCount(tensor) - start;
  if (left <= FEW && origin === 0n && tensor.dtype.kind !== 'complex') {
    const read = elementReader(tensor);
    for (let at = 0; at < left; at++) doubles[at] = Number(read(start + at));
    return left;
  }
  const values = blockAt(tensor, start);
  if (isBig(values)) {
    const halves = new Int32Array(values.buffer, values.byteOffset, 2 * values.length);
    joinHalves(halves, tensor.dtype.kind === 'int', Number(origin >> 32n), Number(origin & 0xffffffffn), doubles);
  } else if (tensor.dtype.kind === 'complex') {
    magnitudes(values, doubles);
    return values.length / 2;
  } else doubles.set(values);
  return values.length;
}

function joinHalves(
  halves: Int32Array,
  isSigned: boolean,
  lessHigh: number,
  lessLow: number,
  into: Float64Array,
): void {
  // Flipping the top bit turns an unsigned half into a signed one that is 2^31 less, which converts more quickly.
  const flip = isSigned ? 0 : -(2 ** 31);
  const highOffset = +(lessHigh + flip);
  const lowOffset = +(lessLow - 2 ** 31);
  for (let at = 0, count = halves.length >> 1; at < count; at++) {
    into[at] = ((halves[2 * at + 1]! ^ flip) - highOffset) * 2 ** 32 + ((halves[2 * at]! ^ -(2 ** 31)) - lowOffset);
  }
}

function magnitudes(parts: NumberArray, into: Float64Array): void {
  for (let at = 0; at < parts.length; at += 2) into[at >> 1] = magnitude(parts[at]!, parts[at + 1]!);
}

/** `Math.hypot` is slow, so it is kept for squares that overflow or vanish. */
function magnitude(real: number, imaginary: number): number {
  const square = real * real + imaginary * imaginary;
  if (!(square <= 1e-300 || square >= 1e300)) return Math.sqrt(square);
  const isFinitePair = Number.isFinite(real) && Number.isFinite(imaginary);
  return isFinitePair ? Math.min(Math.hypot(real, imaginary), Number.MAX_VALUE) : Number.POSITIVE_INFINITY;
}

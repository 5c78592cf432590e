import { type ItemSignature, parseSignature } from '../../rpc/signature.ts';
import type { DType } from '../../tensor/core/dtype.ts';
import { fromElements, lanesOf } from '../../tensor/core/elements.ts';
import { contentOf, elementCount, fromContent, type Tensor, type TensorSpec } from '../../tensor/core/tensor.ts';
import { GOLDEN, Random } from './random.ts';
import { type CorePosition, endless, type Source } from './source.ts';

/** A tensor with more elements is cut from a pool instead of being drawn afresh. */
const MAX_DRAWN_ELEMENTS = 64;

/** A pool is drawn this many elements at a time. */
const BLOCK_ELEMENTS = 512;

/** Places where a window may start, and so the steps before a core repeats one. */
const WINDOW_BITS = 20;
const WINDOWS = 2 ** WINDOW_BITS;

const scratch = new Float64Array(2 * BLOCK_ELEMENTS);

/** Every element of item k is k, cast to the tensor's dtype. */
export function stepSource(signature: ItemSignature): Source {
  return endless(signature, (step) =>
    signature.specs.map(({ dtype, shape }) => {
      const constant = fromElements(dtype, shape, dtype.kind === 'complex' ? [step, 0] : [step]);
      return fromContent(dtype, shape, contentOf(constant));
    }),
  );
}

export const TRAINING = parseSignature('step:int64[],loss:float32[],accuracy:float32[],weights:float32[3,4]');

/** A model that learns: each core sees its own batches, and all share the weights that they are closing in on. */
export function trainingSource({ seed, worker, core }: CorePosition): Source {
  return endless(TRAINING, (step) => {
    const noise = new Random(seed, worker, core, step);
    const model = new Random(seed);
    const unlearnt = 1 / (1 + 0.6 * step);
    const loss = 0.05 + 2.25 * unlearnt * (1 + 0.02 * noise.bell());
    const accuracy = 0.99 - 0.88 * unlearnt * (1 + 0.02 * noise.bell());
    const weights = Array.from({ length: elementCount(TRAINING.specs[3]!.shape) }, () => {
      return model.bell() * (1 - unlearnt) + 0.1 * unlearnt * noise.bell();
    });
    const values = [[step], [rounded(loss, 4)], [rounded(accuracy, 4)], weights.map((weight) => rounded(weight, 3))];
    return TRAINING.specs.map(({ dtype, shape }, index) => fromElements(dtype, shape, values[index]!));
  });
}

/** Few digits, because the demo is there to be read. */
function rounded(value: number, digits: number): number {
  return Number(value.toFixed(digits));
}

/** Makes the random sources of one cluster, which share its pools. */
export class RandomSources {
  private readonly pools = new Map<DType, Uint8Array>();

  of(signature: ItemSignature, place: CorePosition): Source {
    const { seed, worker, core } = place;
    return endless(signature, (step) =>
      signature.specs.map((spec, index) =>
        elementCount(spec.shape) > MAX_DRAWN_ELEMENTS
          ? this.window(spec, place, step, index)
          : draw(spec, new Random(seed, worker, core, step, index)),
      ),
    );
  }

  /** Costs nothing but the view, whatever its size. */
  private window(
    { dtype, shape }: TensorSpec,
    { seed, worker, core }: CorePosition,
    step: number,
    index: number,
  ): Tensor {
    // Each tensor of each core starts far from the others, and an odd stride then visits every start once.
    const first = Math.imul(core + 67 * (worker + 1031 * index), GOLDEN) >>> (32 - WINDOW_BITS);
    const start = Math.imul(first + step, GOLDEN) & (WINDOWS - 1);
    const count = elementCount(shape);
    const pool = this.pool(dtype, seed, count + WINDOWS);
    return fromContent(dtype, shape, pool.subarray(start * dtype.byteSize, (start + count) * dtype.byteSize));
  }

  /** A longer pool begins with the shorter one, so no value depends on which tensor was asked for first. */
  private pool(dtype: DType, seed: number, count: number): Uint8Array {
    const known = this.pools.get(dtype);
    if (known && known.length >= count * dtype.byteSize) return known;
    const blocks = Math.ceil(count / BLOCK_ELEMENTS);
    const blockBytes = BLOCK_ELEMENTS * dtype.byteSize;
    const pool = Buffer.allocUnsafeSlow(blocks * blockBytes);
    const random = new Random(seed, dtype.id);
    const block = { dtype, shape: [BLOCK_ELEMENTS] };
    for (let index = 0; index < blocks; index++) pool.set(draw(block, random).data, index * blockBytes);
    this.pools.set(dtype, pool);
    return pool;
  }
}

/** Floats are bell-shaped around 0. Integers cover their dtype's range, up to 32 bits. */
function draw({ dtype, shape }: TensorSpec, random: Random): Tensor {
  const count = elementCount(shape) * lanesOf(dtype);
  if (dtype.kind === 'float' || dtype.kind === 'complex') {
    for (let index = 0; index < count; index++) scratch[index] = random.bell();
  } else {
    const span = dtype.kind === 'bool' ? 2 : 2 ** Math.min(32, dtype.bits);
    const least = dtype.kind === 'int' ? -span / 2 : 0;
    for (let index = 0; index < count; index++) scratch[index] = least + Math.floor((random.bits() / 2 ** 32) * span);
  }
  // The surplus of the scratch list is cut.
  return fromElements(dtype, shape, scratch);
}

import { parseSignature } from '../../rpc/signature.ts';
import { fromElements } from '../../tensor/core/elements.ts';
import { elementCount } from '../../tensor/core/tensor.ts';
import { Random } from './random.ts';
import { endless, type Place, type Source } from './source.ts';

export const TRAINING = parseSignature('step:int64[],loss:float32[],accuracy:float32[],weights:float32[3,4]');

/** A model that learns: each core sees its own batches, and all share the weights that they are closing in on. */
export function trainingSource({ seed, worker, core }: Place): Source {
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

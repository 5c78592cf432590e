import type { Input } from '../../input/source.ts';
import { readTensors as readFound } from '../../input/tensors.ts';
import type { Tensor } from '../../tensor/core/tensor.ts';
import { notice } from '../io/notice.ts';

export async function* readTensors(source: Input): AsyncGenerator<Tensor> {
  for await (const { tensor } of readFound([source], { notify: notice })) yield tensor;
}

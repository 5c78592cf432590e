import type { Tensor } from '../../../../tensor/core/tensor.ts';
import { onlyValueOf } from '../compute/kit/values.ts';
import { rangeOf } from './cursors.ts';
import { TYPE_PREFIX } from './datasets.ts';
import { Variant } from './variant.ts';

/** As TensorFlow gives it: -1 for a dataset without end, and -2 when only running it would tell. */
export function cardinalityOf(dataset: Tensor): number {
  const count = countOf(dataset);
  return Number.isNaN(count) ? -2 : count === Infinity ? -1 : count;
}

/** NaN when it is not known. */
function countOf(dataset: Tensor): number {
  const { typeName, tensors } = Variant.from(dataset, TYPE_PREFIX, 'a dataset');
  const input = (position = 0) => countOf(tensors[position]!);
  const number = (position: number) => onlyValueOf(tensors.at(position)!, 'A count');
  const bound = (position: number) => (number(position) < 0 ? Infinity : number(position));
  const batches = (size: number) => (number(-1) ? Math.floor : Math.ceil)(input() / size);
  switch (typeName.slice(TYPE_PREFIX.length).replace(/^Parallel|Dataset(V\d)?$/g, '')) {
    case 'Tensor':
      return 1;
    case 'TensorSlice':
      return tensors[0]!.shape[0]!;
    case 'Range':
      return rangeOf(tensors.slice(0, 3)).count;
    case 'Map':
    case 'Cache':
    case 'Shuffle':
      return input();
    case 'Repeat':
    case 'ShuffleAndRepeat':
      return input() === 0 || number(-1) === 0 ? 0 : number(-1) < 0 ? Infinity : input() * number(-1);
    case 'Take':
      return Math.min(input(), bound(1));
    case 'Skip':
      return Math.max(0, input() - bound(1));
    case 'Shard':
      return Math.max(0, Math.ceil((input() - number(2)) / number(1)));
    case 'Batch':
    case 'PaddedBatch':
      return batches(number(1));
    case 'MapAndBatch':
      return batches(number(-3));
    case 'Zip':
      return Math.min(...tensors.map(countOf));
    case 'Concatenate':
      return input() + input(1);
    default:
      return Number.NaN;
  }
}

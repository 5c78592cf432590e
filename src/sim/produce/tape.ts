import { TfwireError } from '../../base/error.ts';
import { plural } from '../../base/text.ts';
import { formatSpec, sameSpec } from '../../tensor/core/spec.ts';
import { contentOf, fromContent, type Tensor } from '../../tensor/core/tensor.ts';
import { MAX_CORES, MAX_WORKERS } from '../limits.ts';
import { checkItem, type Place, type RecordedItem } from './source.ts';

/** A replay is checked whole before anything starts, and is then held in memory. */
const MAX_REPLAY_BYTES = 2 ** 30;
const MAX_REPLAY_TENSORS = 2 ** 21;

type Item = readonly Tensor[];

export interface Recording {
  /** The size of the cluster that was drained, as far as its items show. 0 when they do not say where they were. */
  readonly workers: number;
  readonly cores: number;
  itemsOf(place: Place): readonly RecordedItem[];
}

/** Puts the tensors of a replay in order. Items that say which core they came from go back to it, and others to all. */
export class Tape {
  private readonly loose: Tensor[] = [];
  /** By `worker * MAX_CORES + device`, and then by seq. */
  private readonly drained = new Map<number, Map<number, Item>>();
  private bytes = 0;
  private tensors = 0;

  /** Call it before reading that many bytes. */
  charge(bytes: number): void {
    this.bytes += bytes;
    if (this.bytes > MAX_REPLAY_BYTES) throw new TfwireError('input', 'a replay is limited to 1 GiB');
  }

  addLoose(tensor: Tensor): void {
    this.count([tensor]);
    this.loose.push(tensor);
  }

  addDrained(worker: number, device: number, seq: number, item: Item): void {
    if (worker >= MAX_WORKERS || device >= MAX_CORES) {
      throw new TfwireError('input', `no cluster has a worker ${worker} with a core ${device}`);
    }
    this.count(item);
    const key = worker * MAX_CORES + device;
    const items = this.drained.get(key) ?? new Map<number, Item>();
    const earlier = items.get(seq);
    // A drain that follows a killed one may repeat items, which are then the same.
    if (earlier && !sameItem(earlier, item)) {
      throw new TfwireError('input', `worker ${worker}, device ${device} has two different items with seq ${seq}`, {
        hint: 'replay the drains of different runs from different files',
      });
    }
    this.drained.set(key, items.set(seq, item));
  }

  finish(unstack: boolean, tupleSize: number | undefined): Recording {
    const shaped = (items: Item[]) =>
      (unstack ? items.flatMap((item) => this.unstacked(item)) : items).map((tensors) => ({ tensors }));
    if (this.tensors === 0) throw new TfwireError('input', 'there is nothing in it to replay');
    if (this.drained.size === 0) {
      const items = shaped(tuplesOf(this.loose, tupleSize ?? 1));
      return { workers: 0, cores: 0, itemsOf: () => items };
    }
    if (this.loose.length > 0) throw new TfwireError('input', "it holds both a drain's files and other .npy files");
    if (tupleSize !== undefined) throw new TfwireError('input', 'tuple_size is not for a drain that keeps its tuples');
    const inOrder = (items: Map<number, Item>) => [...items].sort(([a], [b]) => a - b).map(([, item]) => item);
    const byCore = new Map([...this.drained].map(([key, items]) => [key, shaped(inOrder(items))]));
    const most = (of: (key: number) => number) => [...byCore.keys()].reduce((max, key) => Math.max(max, of(key)), 0);
    return {
      workers: most((key) => Math.floor(key / MAX_CORES)) + 1,
      cores: most((key) => key % MAX_CORES) + 1,
      itemsOf: ({ worker, core }) => byCore.get(worker * MAX_CORES + core) ?? [],
    };
  }

  private count(item: Item, times = 1): void {
    checkItem(item);
    this.tensors += item.length * times;
    if (this.tensors > MAX_REPLAY_TENSORS) {
      throw new TfwireError('input', `a replay is limited to ${plural(MAX_REPLAY_TENSORS, 'tensor')}`);
    }
  }

  private unstacked(item: Item): Item[] {
    const [length] = item[0]!.shape;
    if (length === undefined || item.some(({ shape }) => shape[0] !== length)) {
      throw new TfwireError('input', `${item.map(formatSpec).join(',')} has no common first axis to unstack`);
    }
    this.count(item, length);
    const contents = item.map(contentOf);
    return Array.from({ length }, (_, row) =>
      item.map(({ dtype, shape }, index) => {
        const size = contents[index]!.length / length;
        return fromContent(dtype, shape.slice(1), contents[index]!.subarray(row * size, (row + 1) * size));
      }),
    );
  }
}

function tuplesOf(tensors: readonly Tensor[], size: number): Item[] {
  if (tensors.length % size !== 0) {
    throw new TfwireError('input', `its ${plural(tensors.length, 'tensor')} cannot make whole tuples of ${size}`);
  }
  const items = Array.from({ length: tensors.length / size }, (_, at) => tensors.slice(at * size, (at + 1) * size));
  for (const item of items) checkItem(item);
  return items;
}

function sameItem(a: Item, b: Item): boolean {
  const same = (x: Tensor, y: Tensor) => sameSpec(x, y) && Buffer.compare(contentOf(x), contentOf(y)) === 0;
  return a.length === b.length && a.every((tensor, index) => same(tensor, b[index]!));
}

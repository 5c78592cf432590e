import { statSync } from 'node:fs';
import { onFile, TfwireError } from '../../base/error.ts';
import { plural } from '../../base/text.ts';
import { type FoundTensor, tensorBatches } from '../../input/tensors.ts';
import { checkNames, defaultName, formatSpecs } from '../../rpc/signature.ts';
import { sameSpec } from '../../tensor/core/spec.ts';
import { contentOf, fromContent, type Tensor, type TensorSpec } from '../../tensor/core/tensor.ts';
import { MAX_CORES, MAX_WORKERS } from '../limits.ts';
import { type CorePosition, checkItem, type RecordedItem } from './source.ts';

/** A replay is checked whole before anything starts, and is then held in memory. */
const MAX_REPLAY_BYTES = 2 ** 30;
const MAX_REPLAY_TENSORS = 2 ** 21;

export interface RecordingOptions {
  path: string;
  unstack?: boolean;
  tupleSize?: number | undefined;
}

export interface Recording {
  /** The size of the cluster that was drained, as far as its items show. 0 when they do not say where they were. */
  readonly workers: number;
  readonly cores: number;
  itemsOf(place: CorePosition): readonly RecordedItem[];
}

/** Reads the tensors at `path`, in any form. Items that say which core they came from go back to it, and others to all. */
export async function readRecording({ path, unstack = false, tupleSize }: RecordingOptions): Promise<Recording> {
  const builder = new RecordingBuilder();
  const file = onFile('read', path, () => statSync(path, { throwIfNoEntry: false }));
  if (file?.isFile()) asInput(path, () => checkSize(file.size));
  let tuple: FoundTensor[] = [];
  const endTuple = () => {
    if (tuple.length > 0) asInput(tuple[0]!.place, () => builder.add(tuple));
    tuple = [];
  };
  for await (const batch of tensorBatches([path])) {
    for (const found of batch) {
      if (!continuesTuple(tuple.at(-1), found)) endTuple();
      tuple.push(found);
    }
  }
  endTuple();
  return asInput(path, () => builder.finish(unstack, tupleSize));
}

function continuesTuple({ item: last }: Partial<FoundTensor> = {}, { item }: FoundTensor): boolean {
  if (!last || !item) return false;
  return item.worker === last.worker && item.device === last.device && item.seq === last.seq && item.index > last.index;
}

class RecordingBuilder {
  /** Tensors that do not say where they were. */
  private readonly loose: Tensor[] = [];
  /** By `worker * MAX_CORES + device`, and then by seq. */
  private readonly drained = new Map<number, Map<number, RecordedItem>>();
  private names: readonly string[] = [];
  private bytes = 0;
  private tensors = 0;

  /** `tuple` is the tensors of one drained item, or one tensor from anywhere else. */
  add(tuple: readonly FoundTensor[]): void {
    this.count(tuple.map(({ spec }) => spec));
    const tensors = tuple.map(({ tensor }) => tensor);
    for (const { data } of tensors) this.bytes += data.length;
    checkSize(this.bytes);
    const { item: source } = tuple[0]!;
    if (!source) {
      this.loose.push(...tensors);
      return;
    }
    const { worker, device, seq } = source;
    if (worker >= MAX_WORKERS || device >= MAX_CORES) {
      throw new TfwireError('input', `no cluster has a worker ${worker} with a core ${device}`);
    }
    const key = worker * MAX_CORES + device;
    const items = this.drained.get(key) ?? new Map<number, RecordedItem>();
    const earlier = items.get(seq);
    // A drain that follows a killed one may repeat items, which are then the same.
    if (earlier && !sameTensors(earlier.tensors, tensors)) {
      throw new TfwireError('input', `worker ${worker}, device ${device} has two different items with seq ${seq}`, {
        hint: 'replay the drains of different runs from different files',
      });
    }
    this.drained.set(key, items.set(seq, { tensors, names: this.namesOf(tuple) }));
  }

  finish(unstack: boolean, tupleSize: number | undefined): Recording {
    const shaped = (items: RecordedItem[]) => (unstack ? items.flatMap((item) => this.unstacked(item)) : items);
    if (this.tensors === 0) throw new TfwireError('input', 'there is nothing in it to replay');
    if (this.drained.size === 0) {
      const items = shaped(tuplesOf(this.loose, tupleSize ?? 1));
      return { workers: 0, cores: 0, itemsOf: () => items };
    }
    if (this.loose.length > 0) throw new TfwireError('input', "it holds both a drain's items and other tensors");
    if (tupleSize !== undefined) throw new TfwireError('input', 'tuple_size is not for a drain that keeps its tuples');
    const inOrder = (items: Map<number, RecordedItem>) => [...items].sort(([a], [b]) => a - b).map(([, item]) => item);
    const byCore = new Map([...this.drained].map(([key, items]) => [key, shaped(inOrder(items))]));
    const most = (of: (key: number) => number) => [...byCore.keys()].reduce((max, key) => Math.max(max, of(key)), 0);
    return {
      workers: most((key) => Math.floor(key / MAX_CORES)) + 1,
      cores: most((key) => key % MAX_CORES) + 1,
      itemsOf: ({ worker, core }) => byCore.get(worker * MAX_CORES + core) ?? [],
    };
  }

  /** Items in a row that have the same names share one list. */
  private namesOf(tuple: readonly FoundTensor[]): readonly string[] | undefined {
    if (tuple.every(({ item }) => item?.name === undefined)) return undefined;
    const names = tuple.map(({ item }, index) => item?.name ?? defaultName(index));
    const isNew = names.length !== this.names.length || names.some((name, index) => name !== this.names[index]);
    if (isNew) this.names = checkNames(names);
    return this.names;
  }

  private count(specs: readonly TensorSpec[], times = 1): void {
    checkItem(specs);
    this.tensors += specs.length * times;
    if (this.tensors > MAX_REPLAY_TENSORS) {
      throw new TfwireError('input', `a replay is limited to ${plural(MAX_REPLAY_TENSORS, 'tensor')}`);
    }
  }

  private unstacked({ tensors, names }: RecordedItem): RecordedItem[] {
    const [length] = tensors[0]!.shape;
    if (length === undefined || tensors.some(({ shape }) => shape[0] !== length)) {
      throw new TfwireError('input', `${formatSpecs(tensors)} has no common first axis to unstack`);
    }
    this.count(tensors, length);
    const contents = tensors.map(contentOf);
    return Array.from({ length }, (_, row) => ({
      names,
      tensors: tensors.map(({ dtype, shape }, index) => {
        const size = contents[index]!.length / length;
        return fromContent(dtype, shape.slice(1), contents[index]!.subarray(row * size, (row + 1) * size));
      }),
    }));
  }
}

function checkSize(bytes: number): void {
  if (bytes > MAX_REPLAY_BYTES) throw new TfwireError('input', 'a replay is limited to 1 GiB');
}

function tuplesOf(tensors: readonly Tensor[], size: number): RecordedItem[] {
  if (tensors.length % size !== 0) {
    throw new TfwireError('input', `its ${plural(tensors.length, 'tensor')} cannot make whole tuples of ${size}`);
  }
  const tuples = Array.from({ length: tensors.length / size }, (_, at) => tensors.slice(at * size, (at + 1) * size));
  for (const tuple of tuples) checkItem(tuple);
  return tuples.map((tuple) => ({ tensors: tuple }));
}

function sameTensors(a: readonly Tensor[], b: readonly Tensor[]): boolean {
  const same = (x: Tensor, y: Tensor) => sameSpec(x, y) && Buffer.compare(contentOf(x), contentOf(y)) === 0;
  return a.length === b.length && a.every((tensor, index) => same(tensor, b[index]!));
}

/** Whatever is wrong inside a file is bad input, though the same thing in a flag would be bad usage. */
function asInput<T>(place: string, read: () => T): T {
  try {
    return read();
  } catch (error) {
    if (!(error instanceof TfwireError)) throw error;
    throw new TfwireError('input', `${place}: ${error.message}`, { hint: error.hint, cause: error });
  }
}

import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { fileError, messageOf, TfwireError } from '../../common/error.ts';
import { plural } from '../../common/text.ts';
import { decodeNpyArrays, isNpy } from '../../tensor/npy-read.ts';
import { tensorFromJson } from '../../tensor/read-json.ts';
import { formatSpec } from '../../tensor/spec.ts';
import { contentOf, fromContent, type Tensor } from '../../tensor/tensor.ts';
import { decodeTensor } from '../../tensor/tensor-proto.ts';
import { detectLayout, readRecords } from '../../wire/frames/read.ts';
import { sourceOf } from '../../wire/frames/source.ts';
import { MAX_CORES, MAX_WORKERS } from '../limits.ts';
import { checkItem, type Place } from './source.ts';

/** A replay is checked whole before anything starts, and is then held in memory. */
export const MAX_REPLAY_BYTES = 2 ** 30;
export const MAX_REPLAY_TENSORS = 2 ** 22;

/** How `outfeed drain --format npy` names its files. */
const DRAINED_NPY = /^worker(\d+)-device(\d+)-seq(\d+)(?:-\d+)?\.npy$/;

type Item = readonly Tensor[];

export interface ReplayOptions {
  path: string;
  unstack?: boolean;
  tupleSize?: number | undefined;
}

export interface Recording {
  /** The size of the cluster that was drained, as far as its items show. 0 when they do not say where they were. */
  readonly workers: number;
  readonly cores: number;
  itemsOf(place: Place): readonly Item[];
}

/** Items that say which core they came from go back to that core. Any others go to every core. */
export async function readRecording({ path, unstack = false, tupleSize }: ReplayOptions): Promise<Recording> {
  const tape = new Tape();
  const isDirectory = reading(path, () => statSync(path)).isDirectory();
  if (isDirectory) readDirectory(path, tape);
  else await readFile(path, tape);
  return asInput(path, () => tape.finish(unstack, tupleSize));
}

/** Collects what the readers find. */
class Tape {
  private readonly loose: Tensor[] = [];
  /** By `worker * MAX_CORES + device`, and then by seq. */
  private readonly drained = new Map<number, Map<number, Item>>();
  private bytes = 0;
  private tensors = 0;

  read(path: string): Buffer {
    this.charge(path, reading(path, () => statSync(path)).size);
    return reading(path, () => readFileSync(path));
  }

  charge(path: string, bytes: number): void {
    this.bytes += bytes;
    if (this.bytes > MAX_REPLAY_BYTES) throw new TfwireError('input', `${path}: a replay is limited to 1 GiB`);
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
    const shaped = (items: Item[]) => (unstack ? items.flatMap((item) => this.unstacked(item)) : items);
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

function readDirectory(directory: string, tape: Tape): void {
  const names = reading(directory, () => readdirSync(directory)).filter((name) => /^[^.].*\.npy$/i.test(name));
  const tuples = new Map<string, Tensor[]>();
  // Numbers in names count as numbers, so that step10 follows step9.
  for (const name of names.sort(new Intl.Collator('en', { numeric: true }).compare)) {
    const path = join(directory, name);
    const bytes = tape.read(path);
    asInput(path, () => {
      const key = DRAINED_NPY.exec(name)?.slice(1).map(Number).join();
      for (const tensor of decodeNpyArrays(bytes)) {
        if (key === undefined) tape.addLoose(tensor);
        else tuples.set(key, [...(tuples.get(key) ?? []), tensor]);
      }
    });
  }
  for (const [key, item] of tuples) {
    const [worker, device, seq] = key.split(',').map(Number);
    asInput(directory, () => tape.addDrained(worker!, device!, seq!, item));
  }
}

async function readFile(path: string, tape: Tape): Promise<void> {
  const bytes = tape.read(path);
  if (isNpy(bytes)) {
    return asInput(path, () => {
      for (const tensor of decodeNpyArrays(bytes)) tape.addLoose(tensor);
    });
  }
  const source = sourceOf(bytes);
  const layout = detectLayout(source, 'auto');
  if (layout.framing !== 'tfrecord') return readJsonLines(path, bytes, tape);
  try {
    for await (const batch of readRecords(source, layout)) {
      for (const record of batch) {
        if (layout.compression) tape.charge('decompressed', record.bytes.length);
        asInput(`record ${record.number}`, () => tape.addLoose(decodeTensor(record.bytes)));
      }
    }
  } catch (error) {
    throw error instanceof TfwireError ? error.at(path) : error;
  }
}

function readJsonLines(path: string, bytes: Buffer, tape: Tape): void {
  const decoder = new TextDecoder();
  for (let start = 0, number = 1; start < bytes.length; number++) {
    const end = bytes.indexOf('\n', start) + 1 || bytes.length;
    const line = decoder.decode(bytes.subarray(start, end));
    start = end;
    if (line.trim() !== '') asInput(`${path}, line ${number}`, () => readJsonItem(line, tape));
  }
}

function readJsonItem(line: string, tape: Tape): void {
  const hint = 'a replay reads .npy, TFRecord, or the lines that `tfwire outfeed drain --format json` writes';
  let json: Record<string, unknown> | null;
  try {
    json = JSON.parse(line);
  } catch (error) {
    throw new TfwireError('input', `not a line of JSON: ${messageOf(error)}`, { hint });
  }
  const [worker, device, seq] = ['worker', 'device', 'seq'].map((key) => {
    const value = json?.[key];
    if (typeof value === 'number' && Number.isSafeInteger(value) && value >= 0) return value;
    throw new TfwireError('input', `the item has no "${key}" that is a whole number from 0`, { hint });
  });
  if (!Array.isArray(json?.tensors)) throw new TfwireError('input', 'the item has no "tensors" list', { hint });
  tape.addDrained(worker!, device!, seq!, json.tensors.map(tensorFromJson));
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
  const same = (x: Tensor, y: Tensor) =>
    formatSpec(x) === formatSpec(y) && Buffer.compare(contentOf(x), contentOf(y)) === 0;
  return a.length === b.length && a.every((tensor, index) => same(tensor, b[index]!));
}

function reading<T>(path: string, step: () => T): T {
  try {
    return step();
  } catch (error) {
    throw fileError('read', path, error);
  }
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

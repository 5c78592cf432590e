import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { sourceOf } from '../../base/byte-source.ts';
import { messageOf, onFile, TfwireError } from '../../base/error.ts';
import { detectLayout, readRecords } from '../../input/frames/read.ts';
import type { Tensor } from '../../tensor/core/tensor.ts';
import { tensorFromJson } from '../../tensor/formats/json/read-json.ts';
import { decodeNpyArrays, isNpy } from '../../tensor/formats/npy/npy-read.ts';
import { decodeTensor } from '../../tensor/formats/tensor-proto/tensor-proto.ts';
import { type Recording, Tape } from './tape.ts';

/** How `outfeed drain --format npy` names its files. */
const DRAINED_NPY = /^worker(\d+)-device(\d+)-seq(\d+)(?:-\d+)?\.npy$/;

export interface ReplayOptions {
  path: string;
  unstack?: boolean;
  tupleSize?: number | undefined;
}

/** Reads a .npy file, a directory of them, or a drain's JSON lines or TFRecord, telling them by their content. */
export async function readRecording({ path, unstack = false, tupleSize }: ReplayOptions): Promise<Recording> {
  const tape = new Tape();
  const isDirectory = onFile('read', path, () => statSync(path)).isDirectory();
  if (isDirectory) readDirectory(path, tape);
  else await readFile(path, tape);
  return asInput(path, () => tape.finish(unstack, tupleSize));
}

function readDirectory(directory: string, tape: Tape): void {
  const names = onFile('read', directory, () => readdirSync(directory)).filter((name) => /^[^.].*\.npy$/i.test(name));
  const tuples = new Map<string, Tensor[]>();
  // Numbers in names count as numbers, so that step10 follows step9.
  for (const name of names.sort(new Intl.Collator('en', { numeric: true }).compare)) {
    const path = join(directory, name);
    const bytes = readWhole(path, tape);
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
  const bytes = readWhole(path, tape);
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
        if (layout.compression) tape.charge(record.bytes.length);
        asInput(`record ${record.number}`, () => tape.addLoose(decodeTensor(record.bytes)));
      }
    }
  } catch (error) {
    throw error instanceof TfwireError ? error.at(path) : error;
  }
}

function readJsonLines(path: string, bytes: Buffer, tape: Tape): void {
  for (let start = 0, number = 1; start < bytes.length; number++) {
    const end = bytes.indexOf('\n', start) + 1 || bytes.length;
    asInput(`${path}, line ${number}`, () => readJsonLine(bytes.subarray(start, end), tape));
    start = end;
  }
}

function readJsonLine(bytes: Buffer, tape: Tape): void {
  const hint = 'a replay reads .npy, TFRecord, or the lines that `tfwire outfeed drain --format json` writes';
  let json: Record<string, unknown> | null;
  try {
    // Trimming also takes off a byte-order mark.
    const line = bytes.toString().trim();
    if (line === '') return;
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

function readWhole(path: string, tape: Tape): Buffer {
  const { size } = onFile('read', path, () => statSync(path));
  asInput(path, () => tape.charge(size));
  return onFile('read', path, () => readFileSync(path));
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

// The tensors in JSON: that of `tensor show`, of a drain, and of `decode --tensors values`.
import { TfwireError, within } from '../../base/error.ts';
import { itemPath } from '../../proto/path/syntax.ts';
import { formatMessage } from '../../proto/print/printer.ts';
import { builtInType } from '../../schema/type-source.ts';
import { type JsonObject, parseObject, splitObjects } from '../../tensor/formats/json/json-stream.ts';
import { tensorFromJson } from '../../tensor/formats/json/read-json.ts';
import { encodeTensor } from '../../tensor/formats/tensor-proto/tensor-proto.ts';
import type { Input } from '../source.ts';
import { type FoundTensor, found, type TensorSearch } from './found.ts';

export function* tensorsInJson(input: Input, search: TensorSearch): Generator<Iterable<FoundTensor>> {
  function* read(objects: readonly JsonObject[]): Generator<FoundTensor> {
    for (const object of objects) {
      const place = `${input.name}: line ${object.line}`;
      yield* within(place, () => tensorsInObject(parseObject(object), place, search));
    }
  }
  try {
    for (const objects of splitObjects(input.chunks())) yield read(objects);
  } catch (error) {
    throw error instanceof TfwireError && error.kind === 'input' ? error.at(input.name) : error;
  }
}

function tensorsInObject(json: Record<string, unknown>, place: string, search: TensorSearch): FoundTensor[] {
  if ('seq' in json || (Array.isArray(json.tensors) && 'worker' in json)) return drainedTensors(json, place, search);
  return search.wants('') ? [found('', tensorFromJson(json), place)] : [];
}

/** What `decode --tensors values` prints, as plain ProtoJSON, so that its tensors are found and named as in any message. */
export function asProtoJson(input: Input): Input {
  const convert = (object: JsonObject): string => {
    if (!object.text.includes('"values"')) return object.text;
    const json = parseObject(object);
    return JSON.stringify(json, (_, value: unknown) => (isTensorJson(value) ? tensorProtoJson(value) : value));
  };
  function* chunks(): Generator<Buffer> {
    for (const objects of splitObjects(input.chunks())) {
      const lines = objects.map((object) => within(`line ${object.line}`, () => convert(object)));
      yield Buffer.from(`${lines.map((line) => line.replace(/^[\s,[]+/, '')).join('\n')}\n`);
    }
  }
  return chunkedInput(input.name, chunks());
}

function isTensorJson(value: unknown): boolean {
  return typeof value === 'object' && value !== null && 'values' in value && 'dtype' in value && 'shape' in value;
}

function tensorProtoJson(json: unknown): unknown {
  const type = builtInType('tensorflow.TensorProto');
  return JSON.parse(formatMessage(type, encodeTensor(tensorFromJson(json)), { format: 'json' }));
}

/** An input whose bytes are made as they are asked for. */
function chunkedInput(name: string, rest: Generator<Buffer>): Input {
  let head: Buffer = Buffer.alloc(0);
  const peek = (count: number) => {
    const parts = [head];
    for (let length = head.length; length < count; length += parts.at(-1)!.length) {
      const next = rest.next();
      if (next.done) break;
      parts.push(next.value);
    }
    if (parts.length > 1) head = Buffer.concat(parts);
    return head;
  };
  function* chunks(): Generator<Buffer> {
    if (head.length > 0) yield head;
    yield* rest;
  }
  return { name, peek, chunks, readAll: () => peek(Number.POSITIVE_INFINITY) };
}

function drainedTensors(json: Record<string, unknown>, place: string, search: TensorSearch): FoundTensor[] {
  const [worker, device, seq] = ['worker', 'device', 'seq'].map((key) => {
    const value = json[key] ?? 0;
    if (typeof value === 'number' && Number.isSafeInteger(value) && value >= 0) return value;
    throw new TfwireError('input', `the item's "${key}" is not a whole number from 0`);
  }) as [number, number, number];
  if (!Array.isArray(json.tensors)) throw new TfwireError('input', 'the item has no "tensors" list');
  const names: unknown[] = Array.isArray(json.names) ? json.names : [];
  return json.tensors.flatMap((tensor, index) => {
    const given = names[index];
    const item = { worker, device, seq, index, name: typeof given === 'string' && given !== '' ? given : undefined };
    const name = item.name ?? tupleName(index);
    return search.wants(name) ? [found(name, tensorFromJson(tensor), place, { item })] : [];
  });
}

/** A drained tensor with no name goes by its path in the item's JSON. */
export function tupleName(index: number): string {
  return itemPath('tensors', index);
}

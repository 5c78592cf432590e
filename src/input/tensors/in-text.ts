// The tensors in text that gives their values: our JSON, what Python and C++ print, lists and tables.
import { TfwireError, within } from '../../base/error.ts';
import { MAX_NESTING } from '../../base/limits.ts';
import { fitsType } from '../../proto/binary/check.ts';
import { fieldPath, itemPath } from '../../proto/path/syntax.ts';
import { builtInType } from '../../schema/type-source.ts';
import { elementsOf } from '../../tensor/core/elements.ts';
import { elementCount, type Tensor } from '../../tensor/core/tensor.ts';
import {
  type JsonObject,
  MAX_TENSOR_TEXT_BYTES,
  parseObject,
  splitObjects,
  strictUtf8,
  tensorTextTooLarge,
  withoutComments,
} from '../../tensor/formats/json/json-stream.ts';
import { tensorFromJson } from '../../tensor/formats/json/read-json.ts';
import { findPrintedTensors, firstPrintedHolds } from '../../tensor/formats/printed/find-printed.ts';
import { readValuesText, tensorFromText } from '../../tensor/formats/printed/parse-values.ts';
import { opensAsTable } from '../../tensor/formats/printed/table.ts';
import { tensorIn } from '../../tensor/formats/tensor-proto/tensor-proto.ts';
import type { Input } from '../source.ts';
import { type FoundTensor, found, type TensorSearch } from './found.ts';

const OPENING_BYTES = 64 * 1024;
/** A number in decimal. One with a leading zero is more likely a byte in hex. */
const NUMBER = String.raw`(?:[-+]?(?:(?:0|[1-9]\d*)(?:\.\d*)?|\.\d+)(?:e[-+]?\d+)?j?|[-+]?(?:nan|inf|infinity)|true|false)(?![\w.])`;
const LIST_OF_NUMBERS = new RegExp(
  String.raw`^\s*(?:[[(]\s*)+(?:${NUMBER}|\]|\.\.\.|(?:np|numpy)\.(?:true|false)_)`,
  'i',
);
const NOT_A_NUMBER = new RegExp(String.raw`(?:^|\s)(?!${NUMBER}|\s|$)`, 'i');
/** A time or a process id in brackets, with words after it. */
const LOG_PREFIX = /^\s*[[(][^[\]()\n]*[\])][ :]*(?:[\w"']|\[[A-Za-z]+\])/;
const LIST_OF_STRINGS = /^\s*(?:[[(]\s*)+(?:b?['"]|\{\s*"base64")/;
/** A list of numpy's scalars or arrays, or of plain values, is one tensor, as numpy.array would make it. */
const LIST_OF_ARRAYS = /^\s*(?:\[\s*)+(?:(?:np|numpy|jnp)\.|[aA]rray\(|b?['"]|[-+\d.]+\s*,)/;
const JSON_OPENING = /^\s*(?:\[\s*)?\{\s*"/;
const TENSOR_KEYS = /"shape"\s*:\s*\[[\d\s,]*\]|"seq"\s*:|^[\s[]*\{\s*"(?:values"|dtype"\s*:\s*"(?!DT_))/;

/**
 * `numbers` are surely values. `strings`, such as `tf.Tensor(b'...')` or `["..."]`, may as well be serialized messages.
 * Undefined is anything else, such as pasted bytes or text format.
 */
export type TextKind = 'json' | 'numbers' | 'strings' | undefined;

export function kindOfText(input: Input): TextKind {
  let head = input.peek(1);
  // The lines of a live drain must show as they come, so no more is waited for than the first object.
  const isEnough = () => head.length >= OPENING_BYTES || (head[0] === 0x7b && /\}\r?\n/.test(head.toString('latin1')));
  for (let seen = 0; seen < head.length && !isEnough(); head = input.peek(seen + 1)) seen = head.length;
  const opening = withoutComments(head.toString('utf8', 0, OPENING_BYTES));
  if (JSON_OPENING.test(opening) && TENSOR_KEYS.test(opening)) return 'json';
  const printed = firstPrintedHolds(opening);
  if (printed) return printed;
  if (LIST_OF_NUMBERS.test(opening) && !LOG_PREFIX.test(opening)) return 'numbers';
  if (LIST_OF_STRINGS.test(opening)) return 'strings';
  // The last word may have been cut in two.
  const whole = head.length >= OPENING_BYTES ? opening.replace(/\s\S{0,40}$/, '') : opening;
  if (/^\s*0\d/.test(whole) || whole.trim() === '') return undefined;
  return opensAsTable(whole) || !NOT_A_NUMBER.test(whole) ? 'numbers' : undefined;
}

/** Reads values that are no JSON objects, with the dtype and shape that `search` asks for. */
export function* tensorsInValues(input: Input, search: TensorSearch): Generator<FoundTensor> {
  const { name: place } = input;
  const bytes = (input.size ?? 0) > MAX_TENSOR_TEXT_BYTES ? undefined : input.readAll();
  if (!bytes || bytes.length > MAX_TENSOR_TEXT_BYTES) throw tensorTextTooLarge().at(place);
  try {
    const text = strictUtf8(bytes);
    const opening = withoutComments(text.slice(0, OPENING_BYTES));
    const isOneList = LIST_OF_ARRAYS.test(opening);
    if (!isOneList && firstPrintedHolds(opening)) {
      for (const { name, tensor } of findPrintedTensors(text, search)) {
        mentionBytes(tensor, search);
        if (search.wants(name)) yield found(name, tensor, place);
      }
      return;
    }
    const written = readValuesText(text, search);
    const tensor = tensorFromText(written, search);
    mentionBytes(tensor, search);
    const isUntyped = !search.dtype && !written.isNumpy && written.dtypes.every((dtype) => dtype === undefined);
    if (search.wants('')) yield found('', tensor, place, { isUntyped });
  } catch (error) {
    throw error instanceof TfwireError ? error.at(place) : error;
  }
}

/** Programs also print a serialized tensor as a list of its bytes. */
function mentionBytes(tensor: Tensor, { notify, preferValues }: TensorSearch): void {
  const { dtype, shape } = tensor;
  if (preferValues || shape.length !== 1 || elementCount(shape) < 2 || !/^u?int$/.test(dtype.kind)) return;
  const numbers = Array.from<number | bigint, number>(elementsOf(tensor), Number);
  if (numbers.some((number) => number < -128 || number > 255)) return;
  const bytes = Uint8Array.from(numbers);
  if (fitsType(builtInType('tensorflow.TensorProto'), bytes) && tensorIn(bytes)) {
    notify?.('these numbers are also the bytes of a TensorProto; --from decimal reads them as that');
  }
}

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
  if ('values' in json || 'dtype' in json) return search.wants('') ? [found('', tensorFromJson(json), place)] : [];
  // What `decode --tensors values` prints: a message in ProtoJSON, with tensors anywhere in it.
  const step = 'step' in json || 'wallTime' in json ? Number(json.step ?? 0) : undefined;
  const tensors: FoundTensor[] = [];
  const visit = (value: unknown, path: string, label: string | undefined, depth: number): void => {
    if (typeof value !== 'object' || value === null || depth > 2 * MAX_NESTING) return;
    const object = value as Record<string, unknown>;
    if ('values' in object && 'dtype' in object) {
      if (search.wants(label ?? path)) tensors.push(found(label ?? path, tensorFromJson(object), place, { step }));
      return;
    }
    const own = [object.tag, object.name].find((name) => typeof name === 'string');
    for (const [key, inner] of Object.entries(object)) {
      const innerPath = Array.isArray(value) ? itemPath(path, Number(key)) : fieldPath(path, key);
      visit(inner, innerPath, Array.isArray(value) ? undefined : (own ?? label), depth + 1);
    }
  };
  visit(json, '', undefined, 0);
  return tensors;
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

import { messageOf, TfwireError, within } from '../../../base/error.ts';
import type { Tensor } from '../../core/tensor.ts';
import { textOf } from '../printed/parse-values.ts';
import { tensorFromJson } from './read-json.ts';

/**
 * The tensors in a run of JSON objects, each a tensor or a drained item. An object starts at the start of a line,
 * which holds for one object a line and for indented JSON alike.
 */
export function* tensorsInJson(bytes: Buffer, firstLine = 1): Generator<Tensor> {
  for (let start = 0, end = 0, line = firstLine; start < bytes.length; start = end) {
    end = bytes.indexOf('\n{', start) + 1 || bytes.length;
    const text = textOf(bytes.subarray(start, end));
    if (text.trim() !== '') yield* within(`line ${line}`, () => tensorsOf(text));
    for (let at = text.indexOf('\n'); at >= 0; at = text.indexOf('\n', at + 1)) line++;
  }
}

function tensorsOf(text: string): Tensor[] {
  let json: { tensors?: unknown } | null;
  try {
    json = JSON.parse(text);
  } catch (cause) {
    throw new TfwireError('input', `not JSON: ${messageOf(cause)}`, { cause });
  }
  return Array.isArray(json?.tensors) ? json.tensors.map(tensorFromJson) : [tensorFromJson(json)];
}

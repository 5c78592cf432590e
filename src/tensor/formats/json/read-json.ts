import { TfwireError } from '../../../base/error.ts';
import { dtypeByName } from '../../core/dtype.ts';
import { fitValues, WrittenComplex, type WrittenValue } from '../../core/fit.ts';
import { formatShape, parseShape, sameShape, shapeProblem } from '../../core/spec.ts';
import { elementCount, type Tensor, type TensorSpec } from '../../core/tensor.ts';
import { NestedList } from '../printed/nested-list.ts';

const FORM = 'a tensor in JSON is {"dtype":"float32","shape":[2],"values":[1.5,2]}';

/** Reads what `writeTensorJson` writes, once `JSON.parse` has been through it. */
export function tensorFromJson(json: unknown): Tensor {
  const { dtype: name, shape, values } = (json ?? {}) as Record<string, unknown>;
  const lacks = (what: string) => new TfwireError('input', `the tensor has no ${what}`, { hint: FORM });
  if (typeof name !== 'string') throw lacks('"dtype" name');
  if (!Array.isArray(shape) || !shape.every(Number.isInteger)) throw lacks('"shape" list of whole numbers');
  if (values === undefined) throw lacks('"values"');
  const problem = shapeProblem(shape);
  if (problem) throw new TfwireError('input', problem);

  const spec = { dtype: dtypeInData(name), shape: shape as number[] };
  const list = new NestedList();
  addJson(values, list);
  const asPairs = spec.dtype.kind === 'complex' && elementCount(shape) > 0;
  // Lists cannot show the axes that follow an empty one.
  const wanted = asPairs ? [...shape, 2] : shape.slice(0, shape.indexOf(0) + 1 || undefined);
  if (!sameShape(list.shape, wanted)) {
    const shapes = `${formatShape(list.shape)}, but "shape" calls for ${formatShape(wanted)}`;
    throw new TfwireError('input', `"values" is nested as ${shapes}`);
  }
  return asPairs ? fitPairs(spec, list.values) : fitValues(spec, list.values.length, (index) => list.values[index]!);
}

/** A dtype that the data names, so that a wrong one is bad input rather than bad usage. */
export const dtypeInData = asInput(dtypeByName);
export const shapeInData = asInput(parseShape);

function asInput<T>(parse: (text: string) => T): (text: string) => T {
  return (text) => {
    try {
      return parse(text);
    } catch (error) {
      throw error instanceof TfwireError ? new TfwireError('input', error.message, { hint: error.hint }) : error;
    }
  };
}

/** A complex tensor from its real and imaginary parts in turn. */
export function fitPairs(spec: TensorSpec, parts: readonly WrittenValue[]): Tensor {
  const partAt = (index: number) => {
    const part = parts[index];
    return typeof part === 'number' || typeof part === 'bigint' || /^(NaN|-?Infinity)$/.test(String(part))
      ? Number(part)
      : undefined;
  };
  return fitValues(spec, parts.length / 2, (index) => {
    const [real, imaginary] = [partAt(2 * index), partAt(2 * index + 1)];
    if (real !== undefined && imaginary !== undefined) return new WrittenComplex(real, imaginary);
    return `[${parts[2 * index]}, ${parts[2 * index + 1]}]`;
  });
}

export function bytesFromBase64(text: string): Uint8Array {
  const bytes = Buffer.from(text, 'base64');
  // Node skips what it cannot read.
  if (bytes.toString('base64').replace(/=*$/, '') === text.replace(/={1,2}$/, '')) return bytes;
  throw new TfwireError('input', `${JSON.stringify(text.slice(0, 40))} is not base64`);
}

function addJson(json: unknown, list: NestedList): void {
  if (Array.isArray(json)) {
    list.open();
    for (const entry of json) addJson(entry, list);
    list.close();
  } else if (typeof json === 'number' && !Number.isFinite(json)) {
    throw new TfwireError('input', '"values" holds a number too large for any dtype');
  } else if (typeof json === 'number' || typeof json === 'string' || typeof json === 'boolean') {
    list.add(json);
  } else if (typeof json === 'object' && json !== null && 'base64' in json && typeof json.base64 === 'string') {
    list.add(bytesFromBase64(json.base64));
  } else {
    throw new TfwireError('input', `"values" holds ${json === null ? 'null' : 'an object'}, which is not an element`);
  }
}

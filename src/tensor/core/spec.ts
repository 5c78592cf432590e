import { TfwireError } from '../../base/error.ts';
import { dtypeByName } from './dtype.ts';
import type { TensorSpec } from './tensor.ts';

/** TensorFlow's own ceiling on dimensions. */
export const MAX_RANK = 254;

export const SIZE_PAST_LIMIT = 'the shape has a dimension past the limit of 2^53 - 1';

export function formatShape(shape: readonly number[]): string {
  return `[${shape.join(',')}]`;
}

/** `float32[2,3]`. */
export function formatSpec({ dtype, shape }: TensorSpec): string {
  return dtype.name + formatShape(shape);
}

export function sameShape(a: readonly number[], b: readonly number[]): boolean {
  return a.length === b.length && a.every((size, axis) => size === b[axis]);
}

export function sameSpec(a: TensorSpec, b: TensorSpec): boolean {
  return a.dtype === b.dtype && sameShape(a.shape, b.shape);
}

/** Why no tensor can have this shape, or undefined when one can. */
export function shapeProblem(shape: readonly number[]): string | undefined {
  if (shape.length > MAX_RANK) return `the shape has ${shape.length} dimensions, and the limit is ${MAX_RANK}`;
  let count = 1;
  for (const size of shape) {
    if (size < 0) return `shape ${formatShape(shape)} has a dimension of unknown size, which a tensor cannot have`;
    if (!Number.isSafeInteger(size)) return SIZE_PAST_LIMIT;
    count *= size;
    if (count >= 2 ** 63) return `shape ${formatShape(shape)} has more than TensorFlow's limit of 2^63 - 1 elements`;
  }
  return undefined;
}

/** Reads `2,3`, `[2,3]`, `(2, 3)` or `2x3`. A scalar is `[]`, `()` or nothing. */
export function parseShape(text: string): number[] {
  const inner = text
    .trim()
    .replace(/^\[(.*)\]$|^\((.*)\)$/s, '$1$2')
    .trim();
  const sizes = inner === '' ? [] : inner.replace(/,$/, '').split(/[,x]/);
  if (!sizes.every((size) => /^\d+$/.test(size.trim()))) {
    throw new TfwireError('usage', `"${text}" is not a shape`, {
      hint: 'give the size of every dimension, as in 2,3, or [] for a scalar',
    });
  }
  const shape = sizes.map(Number);
  const problem = shapeProblem(shape);
  if (problem) throw new TfwireError('usage', problem);
  return shape;
}

/** Reads one shape, or several in brackets: `[],[4]` or `[[],[4]]`. */
export function parseShapes(text: string): number[][] {
  const list = /^\[\s*(\[.*\])\s*\]$/s.exec(text.trim())?.[1] ?? text;
  return list.split(/(?<=\])\s*[,;]\s*(?=\[)/).map(parseShape);
}

/** Reads `float32[2,3]`, or a tuple such as `float32[],int64[4]`. A dtype alone is a scalar. */
export function parseSpecs(text: string): TensorSpec[] {
  return text.split(/,(?![^[]*\])/).map((part) => {
    const [, name, shape = ''] = /^([\w.]+)\s*(\[.*\])?$/s.exec(part.trim()) ?? [];
    if (name === undefined) {
      throw new TfwireError('usage', `"${text}" is not a dtype and shape`, {
        hint: 'write float32[2,3], or float32[],int64[4] for a tuple',
      });
    }
    return { dtype: dtypeByName(name), shape: parseShape(shape) };
  });
}

/** Whether it is one element that is not complex, as a point of a curve is. */
export function isScalar({ dtype, shape }: TensorSpec): boolean {
  return dtype.kind !== 'complex' && shape.every((size) => size === 1);
}

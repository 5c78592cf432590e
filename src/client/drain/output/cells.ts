// A tensor in one cell of a row, for the table, CSV and the recap.

import { stripVTControlCharacters } from 'node:util';
import { spell } from '../../../base/out.ts';
import type { Palette } from '../../../base/palette.ts';
import { formatCount } from '../../../base/text.ts';
import { displayWidth } from '../../../base/unicode.ts';
import { defaultName } from '../../../rpc/signature.ts';
import type { DType } from '../../../tensor/core/dtype.ts';
import { elementReader } from '../../../tensor/core/elements.ts';
import { isScalar } from '../../../tensor/core/spec.ts';
import type { Statistics } from '../../../tensor/core/statistics.ts';
import type { Tensor } from '../../../tensor/core/tensor.ts';
import { writeClose, writeExact } from '../../../tensor/display/figures.ts';
import type { DrainedItem } from '../delivery.ts';

/** The significant digits of a scalar that people read. */
export const SCALAR_DIGITS = 6;

/** A name for each tensor of `item`, whether or not it was given one. */
export function namesOf({ tensors, names, missing = [] }: DrainedItem): readonly string[] {
  return names ?? tensors.map((_, index) => defaultName(missing.length + index));
}

/** The place of the tensor that counts an item's training steps, or -1. */
export function stepIndexOf({ tensors, names }: DrainedItem): number {
  return tensors.findIndex((tensor, index) => {
    const isInteger = tensor.dtype.kind === 'int' || tensor.dtype.kind === 'uint';
    return isInteger && isScalar(tensor) && /^(global_)?step$/i.test(names?.[index] ?? '');
  });
}

/** Exact, or to `digits` significant digits if it is a float. */
export function numberText(dtype: DType, value: number | bigint, digits?: number): string {
  if (dtype.kind === 'bool') return String(Boolean(value));
  const isRounded = digits !== undefined && dtype.kind !== 'int' && dtype.kind !== 'uint' && Number.isFinite(value);
  return spell((out) => (isRounded ? writeClose(out, dtype, value as number, digits) : writeExact(out, dtype, value)));
}

/** The value of a tensor with one element, which may be complex. */
export function loneValueText(tensor: Tensor, digits?: number): string {
  const read = elementReader(tensor);
  const real = numberText(tensor.dtype, read(0), digits);
  if (tensor.dtype.kind !== 'complex') return real;
  const imaginary = numberText(tensor.dtype, read(0, 1), digits);
  return `${real}${imaginary.startsWith('-') ? '' : '+'}${imaginary}j`;
}

/** Such as `2 NaN` and `1 -inf`. */
export function notFiniteCounts({ nan, positiveInfinite, negativeInfinite }: Statistics): string[] {
  const counts = { NaN: nan, '+inf': positiveInfinite, '-inf': negativeInfinite };
  return Object.entries(counts).flatMap(([name, count]) => (count > 0 ? [`${formatCount(count)} ${name}`] : []));
}

export function paintNumber(text: string, palette: Palette): string {
  return /NaN|inf/.test(text) ? palette.bad(text) : palette.number(text);
}

/** The columns that coloured or wide text takes in a terminal. */
export function widthOfText(text: string): number {
  const plain = text.includes('\x1b') ? stripVTControlCharacters(text) : text;
  // Our own bars and marks are one column each, which spares most rows the general measure.
  return displayWidth(plain.replace(/[▁-█×↑↓]/g, '.'));
}

export function padEnd(text: string, width: number): string {
  return text + ' '.repeat(Math.max(0, width - widthOfText(text)));
}

export function padStart(text: string, width: number): string {
  return ' '.repeat(Math.max(0, width - widthOfText(text))) + text;
}

import { formatShape } from '../../../../tensor/core/spec.ts';
import { stridesOf, type Tensor } from '../../../../tensor/core/tensor.ts';
import { invalid } from '../../errors.ts';
import { attr } from '../attrs.ts';
import type { View } from './kit/strides.ts';
import { listOf, type Shape, validShape } from './kit/values.ts';

export const SLICE_MASKS = {
  begin_mask: attr.smallInt(0),
  end_mask: attr.smallInt(0),
  ellipsis_mask: attr.smallInt(0),
  new_axis_mask: attr.smallInt(0),
  shrink_axis_mask: attr.smallInt(0),
};

type Masks = Record<keyof typeof SLICE_MASKS, number>;

/** A part of a tensor: its shape, and where its elements are in the whole. */
export interface Selection {
  readonly shape: Shape;
  readonly view: View;
}

/** What a Python subscript such as `[1, ..., None, ::-2]` selects. Bit n of each mask is about the subscript's item n. */
export function selectStrided(whole: Shape, begin: Tensor, end: Tensor, strides: Tensor, masks: Masks): Selection {
  const [begins, ends, steps] = [listOf(begin, 'begin'), listOf(end, 'end'), listOf(strides, 'strides')];
  if (begins.length !== steps.length || ends.length !== steps.length || steps.length >= 32) {
    throw invalid(
      `Expected begin, end, and strides of one size below 32, but got ${begins.length}, ${ends.length} and ${steps.length}`,
    );
  }
  if (masks.ellipsis_mask & (masks.ellipsis_mask - 1)) throw invalid('Multiple ellipses in slice spec not allowed');
  const has = (mask: keyof Masks, item: number) => ((masks[mask] >> item) & 1) === 1;
  const kinds = steps.map((_, item) =>
    has('ellipsis_mask', item) ? 'ellipsis' : has('new_axis_mask', item) ? 'new axis' : 'axis',
  );
  if (!kinds.includes('ellipsis')) kinds.push('ellipsis');
  const skipped = whole.length - kinds.filter((kind) => kind === 'axis').length;
  if (skipped < 0)
    throw invalid(`Index out of range: a tensor of shape ${formatShape(whole)} has only ${whole.length} dims`);

  const wholeStrides = stridesOf(whole);
  const shape: number[] = [];
  const view = { offset: 0, strides: [] as number[] };
  const keep = (size: number, stride: number) => {
    shape.push(size);
    view.strides.push(stride);
  };
  let axis = 0;
  for (const [item, kind] of kinds.entries()) {
    if (kind === 'new axis') keep(1, 0);
    if (kind === 'ellipsis') for (let n = 0; n < skipped; n++, axis++) keep(whole[axis]!, wholeStrides[axis]!);
    if (kind !== 'axis') continue;
    const [size, stride, step] = [whole[axis]!, wholeStrides[axis]!, steps[item]!];
    const fromFront = (index: number) => (index < 0 ? index + size : index);
    if (step === 0) throw invalid(`strides[${axis}] must be non-zero`);
    if (has('shrink_axis_mask', item)) {
      const index = fromFront(begins[item]!);
      if (step < 0) throw invalid('only stride 1 allowed on non-range indexing.');
      if (index < 0 || index >= size) throw invalid(`slice index ${begins[item]} of dimension ${axis} out of bounds.`);
      view.offset += index * stride;
    } else {
      const [lowest, highest] = step > 0 ? [0, size] : [-1, size - 1];
      const clamp = (index: number) => Math.max(lowest, Math.min(highest, fromFront(index)));
      const first = has('begin_mask', item) ? (step > 0 ? lowest : highest) : clamp(begins[item]!);
      const stop = has('end_mask', item) ? (step > 0 ? highest : lowest) : clamp(ends[item]!);
      view.offset += first * stride;
      keep(Math.max(0, Math.ceil((stop - first) / step)), step * stride);
    }
    axis++;
  }
  return { shape: validShape(shape), view };
}

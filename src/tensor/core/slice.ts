import { TfwireError } from '../../base/error.ts';
import { plural } from '../../base/text.ts';
import { type AxisSelection, gather } from './gather.ts';
import { formatSpec } from './spec.ts';
import { stridesOf, type Tensor } from './tensor.ts';

interface Range {
  readonly start: number | undefined;
  readonly stop: number | undefined;
  readonly step: number;
}

/** For each axis an index or a range. `...` stands for all the axes that are not mentioned. */
export type Slice = readonly (number | Range | '...')[];

const WHOLE: Range = { start: undefined, stop: undefined, step: 1 };

/** Reads numpy's basic indexing: `0,:4`, `[::2, -1]`, `...,0`. */
export function parseSlice(text: string): Slice {
  const refuse = (reason: string) =>
    new TfwireError('usage', `"${text}" is not a slice: ${reason}`, {
      hint: 'give an index or start:stop:step for each axis, as in 0,:4 or ...,-1',
    });
  const inner = text.trim().replace(/^\[(.*)\]$/s, '$1');
  const slice = inner
    .replace(/,\s*$/, '')
    .split(',')
    .map((part) => {
      if (part.trim() === '...') return '...';
      const bounds = part.split(':').map((bound) => bound.trim());
      if (part.trim() === '' || bounds.length > 3 || !bounds.every((bound) => /^([-+]?\d{1,30})?$/.test(bound))) {
        throw refuse(`"${part.trim()}" is neither an index nor a range`);
      }
      const [start, stop, step = 1] = bounds.map((bound) => (bound === '' ? undefined : Number(bound)));
      if (step === 0) throw refuse('a step cannot be 0');
      return bounds.length === 1 ? start! : { start, stop, step };
    });
  if (slice.indexOf('...') !== slice.lastIndexOf('...')) throw refuse('it has more than one ...');
  return slice;
}

/** What numpy's `tensor[slice]` gives. */
export function sliceTensor(tensor: Tensor, slice: Slice): Tensor {
  const { shape } = tensor;
  const given = slice.filter((part) => part !== '...');
  if (given.length > shape.length) {
    const has = `${formatSpec(tensor)} has ${plural(shape.length, 'axis', 'axes')}`;
    throw new TfwireError('usage', `the slice names ${plural(given.length, 'axis', 'axes')}, but ${has}`);
  }
  const gap = slice.includes('...') ? slice.indexOf('...') : given.length;
  const parts = given.toSpliced(gap, 0, ...new Array<Range>(shape.length - given.length).fill(WHOLE));
  const strides = stridesOf(shape);
  const axes = parts.map((part, axis): AxisSelection => {
    const size = shape[axis]!;
    if (typeof part !== 'number') return { ...clamp(part, size), stride: strides[axis]! };
    if (part >= size || part < -size) {
      const place = `axis ${axis} of ${formatSpec(tensor)}`;
      const hint = size > 0 ? `that axis runs from 0 to ${size - 1}` : undefined;
      throw new TfwireError('usage', `index ${part} is outside ${place}`, { hint });
    }
    return { start: part < 0 ? part + size : part, step: 1, count: 1, stride: strides[axis]! };
  });
  const kept = axes.filter((_, axis) => typeof parts[axis] !== 'number').map(({ count }) => count);
  return gather(tensor, axes, kept);
}

/** As in Python, a negative bound counts from the end, and one outside the axis is moved to its edge. */
function clamp({ start, stop, step }: Range, size: number): Omit<AxisSelection, 'stride'> {
  const [lowest, highest] = step > 0 ? [0, size] : [-1, size - 1];
  const place = (bound: number | undefined, otherwise: number) =>
    bound === undefined ? otherwise : Math.min(highest, Math.max(lowest, bound < 0 ? bound + size : bound));
  const first = place(start, step > 0 ? lowest : highest);
  const end = place(stop, step > 0 ? highest : lowest);
  return { start: first, step, count: Math.max(0, Math.ceil((end - first) / step)) };
}

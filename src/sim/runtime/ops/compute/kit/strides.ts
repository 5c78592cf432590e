import { formatShape } from '../../../../../tensor/core/spec.ts';
import { stridesOf } from '../../../../../tensor/core/tensor.ts';
import { invalid } from '../../../errors.ts';
import type { Shape } from './values.ts';

/** Where the elements of some shape are in an array. A stride of 0 repeats an element, and a negative one runs back. */
export interface View {
  readonly offset: number;
  readonly strides: readonly number[];
}

/** Handles `count` elements of a result and two operands, each from its own start and with its own step. */
export type Run = (count: number, at: number, step: number, i: number, iStep: number, j: number, jStep: number) => void;

/** All of a tensor, in row-major order. */
export function wholeView(shape: Shape): View {
  return { offset: 0, strides: stridesOf(shape) };
}

/** A tensor of `shape`, seen as one of a shape of `rank` axes that it broadcasts to. */
export function broadcastView(shape: Shape, rank: number): View {
  const strides = new Array<number>(rank).fill(0);
  for (let back = 1, stride = 1; back <= shape.length; back++) {
    const size = shape[shape.length - back]!;
    if (size !== 1) strides[rank - back] = stride;
    stride *= size;
  }
  return { offset: 0, strides };
}

/** Undefined when the two do not broadcast. */
export function findBroadcastShape(x: Shape, y: Shape): Shape | undefined {
  const [longer, shorter] = x.length >= y.length ? [x, y] : [y, x];
  const shape = longer.slice();
  for (let from = 0, axis = longer.length - shorter.length; from < shorter.length; from++, axis++) {
    if (shape[axis] === 1) shape[axis] = shorter[from]!;
    else if (shorter[from] !== 1 && shorter[from] !== shape[axis]) return undefined;
  }
  return shape;
}

export function broadcastShape(x: Shape, y: Shape): Shape {
  const shape = findBroadcastShape(x, y);
  if (!shape) throw invalid(`Incompatible shapes: ${formatShape(x)} vs. ${formatShape(y)}`);
  return shape;
}

/** Covers `shape` in row-major order, in runs as long as all three views allow. */
export function forEachRun(shape: Shape, out: View, x: View, y: View, run: Run): void {
  if (shape.includes(0)) return;
  // Innermost first. An axis that carries on where the one inside it ends, in every view, is joined to it.
  const axes: { size: number; out: number; x: number; y: number }[] = [];
  for (let axis = shape.length - 1; axis >= 0; axis--) {
    const next = { size: shape[axis]!, out: out.strides[axis]!, x: x.strides[axis]!, y: y.strides[axis]! };
    if (next.size === 1) continue;
    const inner = axes[axes.length - 1];
    if (
      inner &&
      next.out === inner.out * inner.size &&
      next.x === inner.x * inner.size &&
      next.y === inner.y * inner.size
    ) {
      inner.size *= next.size;
    } else {
      axes.push(next);
    }
  }
  if (axes.length === 0) axes.push({ size: 1, out: 1, x: 1, y: 1 });
  const walk = (depth: number, at: number, i: number, j: number): void => {
    const axis = axes[depth]!;
    if (depth === 0) run(axis.size, at, axis.out, i, axis.x, j, axis.y);
    else for (let n = 0; n < axis.size; n++) walk(depth - 1, at + n * axis.out, i + n * axis.x, j + n * axis.y);
  };
  walk(axes.length - 1, out.offset, x.offset, y.offset);
}

/** Covers `shape`, which `x` and `y` broadcast to. */
export function forEachBroadcastRun(shape: Shape, x: Shape, y: Shape, run: Run): void {
  forEachRun(shape, wholeView(shape), broadcastView(x, shape.length), broadcastView(y, shape.length), run);
}

/** A run that visits one element at a time. */
export function eachElement(visit: (at: number, i: number, j: number) => void): Run {
  return (count, at, step, i, iStep, j, jStep) => {
    for (; count > 0; count--, at += step, i += iStep, j += jStep) visit(at, i, j);
  };
}

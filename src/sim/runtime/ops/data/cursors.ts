import type { DType } from '../../../../tensor/core/dtype.ts';
import { elementReader, fromElements } from '../../../../tensor/core/elements.ts';
import type { Tensor } from '../../../../tensor/core/tensor.ts';
import type { GraphFunction } from '../../graph/functions.ts';
import { onlyValueOf } from '../compute/kit/values.ts';
import type { Invocation } from '../op.ts';
import { nextRound, type Routine } from '../routine.ts';
import { rowOf, stackRows } from './rows.ts';

/** One element of a dataset: a tensor for each component. */
export type Element = readonly Tensor[];

/** A pass over a dataset. Each call gives the next element, or undefined from the end on. `site` is the op that asks. */
export type Cursor = (site: Invocation<unknown>) => Routine<Element | undefined>;

/** Gives `elementAt` for 0, 1 and so on up to `count`. */
export function indexed(count: number, elementAt: (index: number) => Element): Cursor {
  let index = 0;
  return function* ({ env }) {
    yield nextRound(env);
    return index < count ? elementAt(index++) : undefined;
  };
}

export function slices(components: readonly Tensor[]): Cursor {
  return indexed(components[0]!.shape[0]!, (index) => components.map((component) => rowOf(component, index)));
}

export function range(bounds: readonly Tensor[], dtype: DType): Cursor {
  const [start, stop, step] = bounds.map((bound) => BigInt(elementReader(bound)(0))) as [bigint, bigint, bigint];
  const count = (stop - start + step - (step > 0 ? 1n : -1n)) / step;
  return indexed(Number(count), (index) => [fromElements(dtype, [], [start + BigInt(index) * step])]);
}

export function map(input: Cursor, fn: GraphFunction, captured: readonly Tensor[]): Cursor {
  return function* (site) {
    const element = yield* input(site);
    return element && (yield site.env.callFunction(fn, [...element, ...captured], site));
  };
}

export function filter(
  input: Cursor,
  keeps: (element: Element, site: Invocation<unknown>) => Routine<boolean> | boolean,
): Cursor {
  return function* (site) {
    for (;;) {
      const element = yield* input(site);
      if (!element) return undefined;
      const verdict = keeps(element, site);
      if (typeof verdict === 'boolean' ? verdict : yield* verdict) return element;
    }
  };
}

export function filterByFunction(input: Cursor, predicate: GraphFunction, captured: readonly Tensor[]): Cursor {
  return filter(input, function* (element, site) {
    const [verdict] = yield site.env.callFunction(predicate, [...element, ...captured], site);
    return verdict !== undefined && onlyValueOf(verdict, 'The result of the predicate') !== 0;
  });
}

export function filterByIndex(input: Cursor, keeps: (index: number) => boolean): Cursor {
  let index = 0;
  return filter(input, () => keeps(index++));
}

/** A negative count repeats for ever, unless the input is empty. */
export function repeat(open: () => Cursor, count: number): Cursor {
  let passes = 0;
  let pass: Cursor | undefined;
  return function* (site) {
    const element = pass && (yield* pass(site));
    if (element || passes === count) return element;
    passes++;
    pass = open();
    return yield* pass(site);
  };
}

/** A negative count takes everything. */
export function take(input: Cursor, count: number): Cursor {
  let taken = 0;
  return function* (site) {
    if (taken === count) return undefined;
    taken++;
    return yield* input(site);
  };
}

export function batch(input: Cursor, size: number, dropsRemainder: boolean): Cursor {
  // Kept between calls, so that one which is cancelled part way loses nothing.
  let gathered: Element[] = [];
  return function* (site) {
    while (gathered.length < size) {
      const element = yield* input(site);
      if (!element) break;
      gathered.push(element);
    }
    const elements = gathered;
    gathered = [];
    if (elements.length < (dropsRemainder ? size : 1)) return undefined;
    const stack = (component: number) =>
      stackRows(
        elements.map((element) => element[component]!),
        site.env.allowance,
      );
    return elements[0]!.map((_, component) => stack(component));
  };
}

export function zip(inputs: readonly Cursor[]): Cursor {
  return function* (site) {
    const components: Tensor[] = [];
    for (const input of inputs) {
      const element = yield* input(site);
      if (!element) return undefined;
      components.push(...element);
    }
    return components;
  };
}

/** Gives a random element of a buffer that it keeps full. `draw` gives a number from 0 up to 1. */
export function shuffle(input: Cursor, bufferSize: number, draw: () => number): Cursor {
  const buffer: Element[] = [];
  return function* (site) {
    while (buffer.length < bufferSize) {
      const element = yield* input(site);
      if (!element) break;
      buffer.push(element);
    }
    const index = Math.floor(draw() * buffer.length);
    const chosen = buffer[index];
    const last = buffer.pop();
    if (index < buffer.length) buffer[index] = last!;
    return chosen;
  };
}

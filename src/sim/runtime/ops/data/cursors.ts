import type { DType } from '../../../../tensor/core/dtype.ts';
import { elementReader, fromElements } from '../../../../tensor/core/elements.ts';
import type { Tensor } from '../../../../tensor/core/tensor.ts';
import { invalid } from '../../errors.ts';
import type { GraphFunction } from '../../graph/functions.ts';
import { onlyValueOf } from '../compute/kit/values.ts';
import type { Invocation } from '../op.ts';
import { nextRound, type Routine } from '../routine.ts';
import { rowOf, stackRows } from './rows.ts';

/** One element of a dataset: a tensor for each component. */
export type Element = readonly Tensor[];

/** A pass over a dataset. Each call gives the next element, or undefined from the end on. `site` is the op that asks. */
export type DatasetCursor = (site: Invocation<unknown>) => Routine<Element | undefined>;

/** Gives `elementAt` for 0, 1 and so on up to `count`. */
export function indexed(count: number, elementAt: (index: number) => Element): DatasetCursor {
  let index = 0;
  return function* ({ env }) {
    yield nextRound(env);
    return index < count ? elementAt(index++) : undefined;
  };
}

export function checkSliceable(components: Element): Element {
  if (components.some(({ shape }) => shape.length === 0))
    throw invalid('All components must be at least 1-dimensional');
  if (components.every(({ shape }) => shape[0] === components[0]!.shape[0])) return components;
  throw invalid('All components must have the same size in the 0th dimension');
}

export function slices(components: Element): DatasetCursor {
  return indexed(checkSliceable(components)[0]!.shape[0]!, (index) =>
    components.map((component) => rowOf(component, index)),
  );
}

export function rangeOf(bounds: readonly Tensor[]): { start: bigint; step: bigint; count: number } {
  const [start, stop, step] = bounds.map((bound) => BigInt(elementReader(bound)(0))) as [bigint, bigint, bigint];
  return { start, step, count: Math.max(0, Number((stop - start + step - (step > 0 ? 1n : -1n)) / step)) };
}

export function range(bounds: readonly Tensor[], dtype: DType): DatasetCursor {
  const { start, step, count } = rangeOf(bounds);
  return indexed(count, (index) => [fromElements(dtype, [], [start + BigInt(index) * step])]);
}

export function map(input: DatasetCursor, fn: GraphFunction, captured: readonly Tensor[]): DatasetCursor {
  return function* (site) {
    const element = yield* input(site);
    return element && (yield site.env.callFunction(fn, [...element, ...captured], site));
  };
}

function filter(
  input: DatasetCursor,
  keeps: (element: Element, site: Invocation<unknown>) => Routine<boolean> | boolean,
): DatasetCursor {
  return function* (site) {
    for (;;) {
      const element = yield* input(site);
      if (!element) return undefined;
      const verdict = keeps(element, site);
      if (typeof verdict === 'boolean' ? verdict : yield* verdict) return element;
    }
  };
}

function* accepts(predicate: GraphFunction, inputs: Element, site: Invocation<unknown>): Routine<boolean> {
  const [verdict] = yield site.env.callFunction(predicate, inputs, site);
  return verdict !== undefined && onlyValueOf(verdict, 'The result of the predicate') !== 0;
}

export function filterByFunction(
  input: DatasetCursor,
  predicate: GraphFunction,
  captured: readonly Tensor[],
): DatasetCursor {
  return filter(input, (element, site) => accepts(predicate, [...element, ...captured], site));
}

export function takeWhile(input: DatasetCursor, predicate: GraphFunction, captured: readonly Tensor[]): DatasetCursor {
  let hasEnded = false;
  return function* (site) {
    const element = hasEnded ? undefined : yield* input(site);
    hasEnded = !element || !(yield* accepts(predicate, [...element, ...captured], site));
    return hasEnded ? undefined : element;
  };
}

/** Opens a pass for each element of `input`, `cycle` of them at a time, and takes `block` elements from each in turn. */
export function interleave(
  input: DatasetCursor,
  open: (element: Element) => DatasetCursor,
  cycle = 1,
  block = 1,
): DatasetCursor {
  const passes = new Map<number, DatasetCursor>();
  let [turn, taken, isInputSpent] = [0, 0, false];
  const endTurn = () => {
    [turn, taken] = [(turn + 1) % cycle, 0];
  };
  return function* (site) {
    while (!isInputSpent || passes.size > 0) {
      yield nextRound(site.env);
      if (!passes.has(turn) && !isInputSpent) {
        const source = yield* input(site);
        if (source) passes.set(turn, open(source));
        else isInputSpent = true;
      }
      const pass = passes.get(turn);
      const element = pass && (yield* pass(site));
      if (!element) passes.delete(turn);
      if (!element || ++taken === block) endTurn();
      if (element) return element;
    }
    return undefined;
  };
}

/** Has the elements once a pass has reached the end. */
export interface Cache {
  elements?: readonly Element[];
}

export function cached(open: () => DatasetCursor, cache: Cache): DatasetCursor {
  const { elements } = cache;
  if (elements) return indexed(elements.length, (index) => elements[index]!);
  const [input, seen]: [DatasetCursor, Element[]] = [open(), []];
  return function* (site) {
    const element = yield* input(site);
    if (element) seen.push(element);
    else cache.elements ??= seen;
    return element;
  };
}

export function filterByIndex(input: DatasetCursor, keeps: (index: number) => boolean): DatasetCursor {
  let index = 0;
  return filter(input, () => keeps(index++));
}

/** A negative count repeats for ever, unless the input is empty. */
export function repeat(open: () => DatasetCursor, count: number): DatasetCursor {
  let passes = 0;
  let pass: DatasetCursor | undefined;
  return function* (site) {
    const element = pass && (yield* pass(site));
    if (element || passes === count) return element;
    passes++;
    pass = open();
    return yield* pass(site);
  };
}

/** A negative count takes everything. */
export function take(input: DatasetCursor, count: number): DatasetCursor {
  let taken = 0;
  return function* (site) {
    if (taken === count) return undefined;
    taken++;
    return yield* input(site);
  };
}

/** `pad` gives the rows of one component of a batch the same shape. */
export function batch(
  input: DatasetCursor,
  size: number,
  dropsRemainder: boolean,
  pad: (rows: Element, component: number) => Element = (rows) => rows,
): DatasetCursor {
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
        pad(
          elements.map((element) => element[component]!),
          component,
        ),
        site.env.allowance,
      );
    return elements[0]!.map((_, component) => stack(component));
  };
}

export function zip(inputs: readonly DatasetCursor[]): DatasetCursor {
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
export function shuffle(input: DatasetCursor, bufferSize: number, draw: () => number): DatasetCursor {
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

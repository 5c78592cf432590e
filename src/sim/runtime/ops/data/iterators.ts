import { randomUUID } from 'node:crypto';
import { Code, RpcError } from '../../../../rpc/status.ts';
import { type DType, dtypeByName } from '../../../../tensor/core/dtype.ts';
import { formatSpec } from '../../../../tensor/core/spec.ts';
import { bytesAt, fromStrings, type Tensor } from '../../../../tensor/core/tensor.ts';
import { invalid } from '../../errors.ts';
import { ANONYMOUS, DEFAULT_CONTAINER, findResource, resourceOf } from '../../state/resource.ts';
import { resourceHandle } from '../../state/resources.ts';
import { attr } from '../attrs.ts';
import { INT64 } from '../compute/kit/dtypes.ts';
import { boolScalar, constant } from '../compute/kit/values.ts';
import { defineOp, type Invocation, type Op, type Outputs } from '../op.ts';
import { perform, type Routine } from '../routine.ts';
import { cardinalityOf } from './cardinality.ts';
import type { DatasetCursor, Element } from './cursors.ts';
import { ELEMENT_ATTRS } from './dataset-kinds.ts';
import { readDataset } from './datasets.ts';
import { Variant } from './variant.ts';

const OPTIONAL = 'tfwire.Optional';
const ON_ITERATOR = {
  stateful: true,
  runs: 'resource',
  inputs: { iterator: 'resource' },
  attrs: ELEMENT_ATTRS,
} as const;
const NEW_ITERATOR = { stateful: true, runs: 'here', outputs: { handle: 'resource' } } as const;

/** It exists from the first MakeIterator on its handle. */
class DatasetIterator {
  /** Settles when the latest read that had to wait has ended. */
  private busy: Promise<unknown> | undefined;

  constructor(private readonly cursor: DatasetCursor) {}

  /** Reads take turns, since a cursor that waits part way through an element cannot start another. */
  read(site: Invocation<unknown>, toOutputs: (element: Element | undefined) => readonly Tensor[]): Outputs {
    const start = () => perform(this.next(site, toOutputs));
    const outputs = this.busy ? this.busy.then(start) : start();
    if (outputs instanceof Promise) {
      const free = () => {
        if (this.busy === ended) this.busy = undefined;
      };
      const ended = outputs.then(free, free);
      this.busy = ended;
    }
    return outputs;
  }

  private *next(
    site: Invocation<unknown>,
    toOutputs: (element: Element | undefined) => readonly Tensor[],
  ): Routine<readonly Tensor[]> {
    return toOutputs(yield* this.cursor(site));
  }
}

function iteratorOf({ inputs, env }: Invocation<unknown>): DatasetIterator {
  const iterator = env.resources.get(resourceOf(inputs[0]!), DatasetIterator);
  if (iterator) return iterator;
  throw new RpcError(
    Code.FAILED_PRECONDITION,
    'GetNext() failed because the iterator has not been initialized. Ensure that you have run the initializer ' +
      'operation for this iterator before getting the next element.',
  );
}

/** Without a shared name, an iterator belongs to one node of one session. */
function handleOf({ attrs, device, state }: Invocation<{ shared_name: string; container: string }>): Tensor {
  if (attrs.shared_name) return resourceHandle(device, attrs.container || DEFAULT_CONTAINER, attrs.shared_name);
  return resourceHandle(
    device,
    ANONYMOUS,
    state.get(() => randomUUID()),
  );
}

function checked(element: Element, dtypes: readonly DType[]): Element {
  if (element.length === dtypes.length && element.every(({ dtype }, index) => dtype === dtypes[index])) return element;
  throw invalid(
    `Expected an element of (${dtypes.map(({ name }) => name).join(', ')}), but got (${element.map(formatSpec).join(', ')}).`,
  );
}

const getNext = (summary: string) =>
  defineOp({
    summary,
    ...ON_ITERATOR,
    outputs: { components: 'output_types' },
    run: (site) =>
      iteratorOf(site).read(site, (element) => {
        if (!element) throw new RpcError(Code.OUT_OF_RANGE, 'End of sequence');
        return checked(element, site.attrs.output_types);
      }),
  });

function* initialize(site: Invocation<{ dataset_factory: string }>, handle: Tensor): Routine<readonly Tensor[]> {
  const { attrs, device, env } = site;
  const dataset = yield env.callFunction(env.library.get(attrs.dataset_factory), [], site);
  yield env.runOp('MakeIterator', [...dataset, handle], {}, device);
  return [handle];
}

function* reduce(site: Invocation<{ f: string; Tstate: readonly DType[] }>): Routine<readonly Tensor[]> {
  const { inputs, attrs, env } = site;
  const cursor = readDataset(inputs[0]!, env.library)();
  const fn = env.library.get(attrs.f);
  const captured = inputs.slice(1 + attrs.Tstate.length);
  let state: readonly Tensor[] = inputs.slice(1, 1 + attrs.Tstate.length);
  for (let element = yield* cursor(site); element; element = yield* cursor(site)) {
    state = yield env.callFunction(fn, [...state, ...element, ...captured], site);
  }
  return state;
}

const valueIn = (optional: Tensor) => Variant.from(optional, OPTIONAL, 'an optional').tensors;

export const ITERATOR_OPS: Record<string, Op> = {
  IteratorV2: defineOp({
    summary: 'Gives a handle to an iterator',
    ...NEW_ITERATOR,
    attrs: { shared_name: attr.string(), container: attr.string(), ...ELEMENT_ATTRS },
    run: (site) => [handleOf(site)],
  }),

  AnonymousIteratorV3: defineOp({
    summary: 'Gives a handle to a new iterator, which lasts as long as the handle',
    ...NEW_ITERATOR,
    attrs: ELEMENT_ATTRS,
    run({ device, env }) {
      const handle = resourceHandle(device, ANONYMOUS, randomUUID());
      // The request holds it too, so that it ends with a function that does not return it.
      env.resources.countHandle(handle, 1);
      env.control.atEnd(() => env.resources.countHandle(handle, -1));
      return [handle];
    },
  }),

  OneShotIterator: defineOp({
    summary: 'Gives a handle to an iterator over the dataset that a function makes',
    ...NEW_ITERATOR,
    attrs: { dataset_factory: attr.func(), ...ELEMENT_ATTRS, container: attr.string(''), shared_name: attr.string('') },
    run(site) {
      const once = site.state.get((): { outputs?: Outputs | undefined } => ({}));
      if (once.outputs) return once.outputs;
      once.outputs = perform(initialize(site, resourceHandle(site.device, ANONYMOUS, randomUUID())));
      if (once.outputs instanceof Promise) once.outputs.catch(() => (once.outputs = undefined));
      return once.outputs;
    },
  }),

  MakeIterator: defineOp({
    summary: 'Sets an iterator to the start of a dataset',
    stateful: true,
    runs: 'resource',
    inputs: { dataset: 'variant', iterator: 'resource' },
    run({ inputs, env }) {
      env.resources.set(resourceOf(inputs[1]!), new DatasetIterator(readDataset(inputs[0]!, env.library)()));
      return [];
    },
  }),

  IteratorGetNext: getNext("Gives an iterator's next element"),
  IteratorGetNextSync: getNext('As IteratorGetNext'),

  IteratorGetNextAsOptional: defineOp({
    summary: "Gives an iterator's next element as an optional, which is empty at the end",
    ...ON_ITERATOR,
    outputs: { optional: 'variant' },
    run: (site) => iteratorOf(site).read(site, (element) => [new Variant(OPTIONAL, element ?? [])]),
  }),

  IteratorToStringHandle: defineOp({
    summary: "Gives an iterator's handle as a string, which a step can be fed",
    stateful: true,
    runs: 'here',
    inputs: { resource_handle: 'resource' },
    outputs: { string_handle: 'string' },
    run: ({ inputs }) => [{ ...inputs[0]!, dtype: dtypeByName('string') }],
  }),

  IteratorFromStringHandleV2: defineOp({
    summary: 'Undoes IteratorToStringHandle',
    stateful: true,
    runs: 'here',
    inputs: { string_handle: 'string' },
    outputs: { resource_handle: 'resource' },
    attrs: { output_types: attr.types(0, []), output_shapes: attr.shapes([]) },
    run({ inputs }) {
      const text = inputs[0]!;
      const handle = text.shape.length === 0 && fromStrings([], [bytesAt(text, 0)], dtypeByName('resource'));
      if (!handle || !findResource(handle)) throw invalid('Could not parse string_handle as a valid ResourceHandle');
      return [handle];
    },
  }),

  ReduceDataset: defineOp({
    summary: "Folds a function over a dataset's elements",
    stateful: true,
    runs: 'here',
    inputs: { input_dataset: 'variant', initial_state: 'Tstate', other_arguments: 'Targuments' },
    outputs: { components: 'output_types' },
    attrs: {
      f: attr.func(),
      Tstate: attr.types(1),
      Targuments: attr.types(0),
      ...ELEMENT_ATTRS,
      use_inter_op_parallelism: attr.bool(true),
      metadata: attr.string(''),
    },
    run: (site) => perform(reduce(site)),
  }),

  DatasetCardinality: defineOp({
    summary: 'Gives the number of elements in a dataset, where that is known without running it',
    runs: 'here',
    inputs: { input_dataset: 'variant' },
    outputs: { cardinality: 'int64' },
    attrs: { cardinality_options: attr.string('') },
    run: ({ inputs }) => [constant(INT64, cardinalityOf(inputs[0]!))],
  }),

  OptionalFromValue: defineOp({
    summary: 'Gives an optional that holds its inputs',
    runs: 'here',
    inputs: { components: 'Toutput_types' },
    outputs: { optional: 'variant' },
    attrs: { Toutput_types: attr.types(1) },
    run: ({ inputs }) => [new Variant(OPTIONAL, inputs)],
  }),

  OptionalNone: defineOp({
    summary: 'Gives an empty optional',
    runs: 'here',
    outputs: { optional: 'variant' },
    run: () => [new Variant(OPTIONAL, [])],
  }),

  OptionalHasValue: defineOp({
    summary: 'Says whether an optional holds anything',
    runs: 'here',
    inputs: { optional: 'variant' },
    outputs: { has_value: 'bool' },
    run: ({ inputs }) => [boolScalar(valueIn(inputs[0]!).length > 0)],
  }),

  OptionalGetValue: defineOp({
    summary: 'Gives what an optional holds',
    runs: 'here',
    inputs: { optional: 'variant' },
    outputs: { components: 'output_types' },
    attrs: ELEMENT_ATTRS,
    run({ inputs, attrs }) {
      const value = valueIn(inputs[0]!);
      if (value.length === 0) throw invalid('The given optional does not have a value.');
      return checked(value, attrs.output_types);
    },
  }),
};

import { codec } from '../../../../schema/codec.ts';
import { dtypeByName } from '../../../../tensor/core/dtype.ts';
import { fromElements } from '../../../../tensor/core/elements.ts';
import type { Tensor } from '../../../../tensor/core/tensor.ts';
import { Random } from '../../../produce/random.ts';
import { invalid } from '../../errors.ts';
import type { FunctionLibrary, GraphFunction } from '../../graph/functions.ts';
import { resourceHandle } from '../../state/resources.ts';
import { type Attr, attr } from '../attrs.ts';
import { onlyValueOf } from '../compute/kit/values.ts';
import { defineOp, type Invocation, type Op } from '../op.ts';
import * as cursors from './cursors.ts';
import { Variant } from './variant.ts';

// A dataset is a variant that records the op which made it: its name, its inputs and the functions that it calls.

const TYPE_PREFIX = 'tfwire.Dataset.';
const LIBRARY = codec('tensorflow.FunctionDefLibrary');

export const ELEMENT_ATTRS = { output_types: attr.types(1), output_shapes: attr.shapes() };
const USUAL_ATTRS = { ...ELEMENT_ATTRS, metadata: attr.string('') };
const COMPONENT_ATTRS = { Toutput_types: attr.types(1), output_shapes: attr.shapes(), metadata: attr.string('') };
const MAP_ATTRS = {
  f: attr.func(),
  Targuments: attr.types(0),
  ...USUAL_ATTRS,
  use_inter_op_parallelism: attr.bool(true),
  preserve_cardinality: attr.bool(false),
};
const SHUFFLE_INPUTS = { input_dataset: 'variant', buffer_size: 'int64', seed: 'int64', seed2: 'int64' };
const SHUFFLE_ATTRS = { reshuffle_each_iteration: attr.bool(true), ...USUAL_ATTRS };
const COUNTED = { inputs: { input_dataset: 'variant', count: 'int64' }, attrs: USUAL_ATTRS };

/** Starts a pass. */
type Dataset = () => cursors.Cursor;

/** What a dataset op recorded, read back. */
interface Recorded {
  readonly tensors: readonly Tensor[];
  /** The dataset in the tensor at `position`. */
  input(position?: number): cursors.Cursor;
  number(position: number): number;
  fn(): GraphFunction;
}

interface DatasetKind {
  readonly summary: string;
  readonly stateful?: boolean;
  readonly inputs: Readonly<Record<string, string>>;
  readonly attrs: Readonly<Record<string, Attr<unknown>>>;
  /** Checks the op's inputs, and gives the tensors to record. The default is the inputs as they are. */
  record?(site: Invocation<Record<string, unknown>>): readonly Tensor[];
  /** Absent when the op changes nothing that a reader can see, and so gives its first input. */
  open?(recorded: Recorded): cursors.Cursor;
}

function atLeast(minimum: number, position: number, problem: string): NonNullable<DatasetKind['record']> {
  return ({ inputs }) => {
    if (onlyValueOf(inputs[position]!, 'The count') < minimum) throw invalid(problem);
    return inputs;
  };
}

/** Passes made so far over each shuffled dataset, which is known by the tensors that it recorded. */
const shuffledPasses = new WeakMap<readonly Tensor[], number>();

const SHUFFLE: Omit<DatasetKind, 'inputs'> = {
  summary: 'Shuffles through a buffer',
  attrs: SHUFFLE_ATTRS,
  record({ inputs, attrs, device, state, env }) {
    const [size = 0, ...seeds] = inputs.slice(1, 4).map((input) => onlyValueOf(input, 'A size or seed'));
    if (size < 1 && size !== -2) throw invalid('buffer_size must be greater than zero or UNKNOWN_CARDINALITY');
    const keys = seeds.some(Boolean) ? seeds : [env.seed, device.taskIndex, state.get(() => ({ runs: 0 })).runs++];
    const numbers = [size < 0 ? Number.POSITIVE_INFINITY : size, Number(attrs.reshuffle_each_iteration), ...keys];
    return [inputs[0]!, ...numbers.map((number) => fromElements(dtypeByName('float64'), [], [number]))];
  },
  open({ tensors, input, number }) {
    const pass = shuffledPasses.get(tensors) ?? 0;
    shuffledPasses.set(tensors, pass + number(2));
    const random = new Random(pass, ...tensors.slice(3).map((_, position) => number(3 + position)));
    return cursors.shuffle(input(), number(1), () => random.bits() / 2 ** 32);
  },
};

const KINDS: Readonly<Record<string, DatasetKind>> = {
  TensorDataset: {
    summary: 'Has one element',
    stateful: true,
    inputs: { components: 'Toutput_types' },
    attrs: COMPONENT_ATTRS,
    open: ({ tensors }) => cursors.indexed(1, () => tensors),
  },
  TensorSliceDataset: {
    summary: 'Has the slices of tensors along their first axis',
    stateful: true,
    inputs: { components: 'Toutput_types' },
    attrs: { ...COMPONENT_ATTRS, is_files: attr.bool(false), replicate_on_split: attr.bool(false) },
    record({ inputs }) {
      if (inputs.some(({ shape }) => shape.length === 0))
        throw invalid('All components must be at least 1-dimensional');
      if (inputs.every(({ shape }) => shape[0] === inputs[0]!.shape[0])) return inputs;
      throw invalid('All components must have the same size in the 0th dimension');
    },
    open: ({ tensors }) => cursors.slices(tensors),
  },
  RangeDataset: {
    summary: 'Counts',
    stateful: true,
    inputs: { start: 'int64', stop: 'int64', step: 'int64' },
    attrs: { ...USUAL_ATTRS, replicate_on_split: attr.bool(false) },
    record({ inputs, attrs }) {
      const [, , step] = inputs.map((input) => onlyValueOf(input, 'A bound'));
      if (step === 0) throw invalid('step must be a non-zero integer.');
      const [dtype] = attrs.output_types as Tensor['dtype'][];
      if (!dtype?.byteSize) throw invalid('A range must be of numbers.');
      // An empty tensor records the dtype.
      return [...inputs, fromElements(dtype, [0], [])];
    },
    open: ({ tensors }) => cursors.range(tensors.slice(0, 3), tensors[3]!.dtype),
  },
  MapDataset: {
    summary: 'Calls a function on each element',
    inputs: { input_dataset: 'variant', other_arguments: 'Targuments' },
    attrs: { ...MAP_ATTRS, force_synchronous: attr.bool(false) },
    open: ({ tensors, input, fn }) => cursors.map(input(), fn(), tensors.slice(1)),
  },
  ParallelMapDatasetV2: {
    summary: 'As MapDataset',
    inputs: { input_dataset: 'variant', other_arguments: 'Targuments', num_parallel_calls: 'int64' },
    attrs: { ...MAP_ATTRS, deterministic: attr.string('default'), use_unbounded_threadpool: attr.bool(false) },
    open: ({ tensors, input, fn }) => cursors.map(input(), fn(), tensors.slice(1, -1)),
  },
  FilterDataset: {
    summary: 'Keeps the elements that a function accepts',
    inputs: { input_dataset: 'variant', other_arguments: 'Targuments' },
    attrs: { predicate: attr.func(), Targuments: attr.types(0), ...USUAL_ATTRS },
    open: ({ tensors, input, fn }) => cursors.filterByFunction(input(), fn(), tensors.slice(1)),
  },
  RepeatDataset: { summary: 'Repeats', ...COUNTED, open: ({ input, number }) => cursors.repeat(input, number(1)) },
  TakeDataset: {
    summary: 'Keeps the first elements',
    ...COUNTED,
    open: ({ input, number }) => cursors.take(input(), number(1)),
  },
  SkipDataset: {
    summary: 'Drops the first elements',
    ...COUNTED,
    open({ input, number }) {
      const count = number(1);
      return count < 0 ? cursors.take(input(), 0) : cursors.filterByIndex(input(), (index) => index >= count);
    },
  },
  ShardDataset: {
    summary: 'Keeps every nth element',
    inputs: { input_dataset: 'variant', num_shards: 'int64', index: 'int64' },
    attrs: { require_non_empty: attr.bool(false), ...USUAL_ATTRS },
    record({ inputs }) {
      const [count, index] = [onlyValueOf(inputs[1]!, 'num_shards'), onlyValueOf(inputs[2]!, 'index')];
      if (index >= 0 && index < count) return inputs;
      throw invalid(`Index must be between 0 and ${count - 1} (currently index = ${index}).`);
    },
    open({ input, number }) {
      const [count, own] = [number(1), number(2)];
      return cursors.filterByIndex(input(), (index) => index % count === own);
    },
  },
  BatchDatasetV2: {
    summary: 'Stacks consecutive elements',
    inputs: { input_dataset: 'variant', batch_size: 'int64', drop_remainder: 'bool' },
    attrs: { parallel_copy: attr.bool(false), ...USUAL_ATTRS },
    record: atLeast(1, 1, 'Batch size must be greater than zero.'),
    open: ({ input, number }) => cursors.batch(input(), number(1), number(2) !== 0),
  },
  ZipDataset: {
    summary: 'Joins the elements of several datasets',
    inputs: { input_datasets: 'N*variant' },
    attrs: { N: attr.count(1), ...USUAL_ATTRS },
    open: ({ tensors, input }) => cursors.zip(tensors.map((_, position) => input(position))),
  },
  ShuffleDataset: { ...SHUFFLE, inputs: SHUFFLE_INPUTS },
  ShuffleDatasetV3: { ...SHUFFLE, stateful: true, inputs: { ...SHUFFLE_INPUTS, seed_generator: 'resource' } },
  PrefetchDataset: {
    summary: 'Gives its input: elements are made when they are asked for',
    inputs: { input_dataset: 'variant', buffer_size: 'int64' },
    attrs: {
      ...USUAL_ATTRS,
      slack_period: attr.smallInt(0),
      legacy_autotune: attr.bool(true),
      buffer_size_min: attr.smallInt(0),
    },
  },
  OptionsDataset: {
    summary: 'Gives its input: the options tune speed',
    inputs: { input_dataset: 'variant' },
    attrs: { serialized_options: attr.string(), ...USUAL_ATTRS },
  },
};

function datasetOp(name: string, { record = ({ inputs }) => inputs, open, ...definition }: DatasetKind): Op {
  return defineOp<Record<string, unknown>>({
    ...definition,
    runs: 'here',
    outputs: { handle: 'variant' },
    run(site) {
      if (!open) return site.inputs.slice(0, 1);
      const called = (site.attrs.f ?? site.attrs.predicate) as string | undefined;
      const functions = called === undefined ? [] : site.env.library.get(called).withCallees();
      return [new Variant(TYPE_PREFIX + name, record(site), LIBRARY.encode({ function: functions }))];
    },
  });
}

/** Its functions come with it, so it outlives their removal from `library`. */
export function readDataset(tensor: Tensor, library: FunctionLibrary): Dataset {
  const { typeName, tensors, metadata } = Variant.from(tensor, TYPE_PREFIX, 'a dataset');
  const open = KINDS[typeName.slice(TYPE_PREFIX.length)]?.open;
  if (!open) throw invalid(`There is no dataset of type '${typeName}'.`);
  const functions = LIBRARY.decode(metadata);
  const own = library.nested(functions);
  const inputs: Dataset[] = [];
  const recorded: Recorded = {
    tensors,
    input(position = 0) {
      inputs[position] ??= readDataset(tensors[position]!, library);
      return inputs[position]();
    },
    number: (position) => onlyValueOf(tensors[position]!, 'A count'),
    fn: () => own.get(functions.function[0]?.signature?.name ?? ''),
  };
  return () => open(recorded);
}

export const DATASET_OPS: Record<string, Op> = {
  ...Object.fromEntries(Object.entries(KINDS).map(([name, kind]) => [name, datasetOp(name, kind)])),

  DummySeedGenerator: defineOp({
    summary: 'Gives the handle that ShuffleDatasetV3 takes and does not use',
    stateful: true,
    runs: 'here',
    outputs: { handle: 'resource' },
    run: ({ device }) => [resourceHandle(device, '', 'SeedGenerator')],
  }),
};

import { Code, RpcError } from '../../../../rpc/status.ts';
import { dtypeByName } from '../../../../tensor/core/dtype.ts';
import { fromElements } from '../../../../tensor/core/elements.ts';
import type { Tensor } from '../../../../tensor/core/tensor.ts';
import { Random } from '../../../produce/random.ts';
import { invalid } from '../../errors.ts';
import type { GraphFunction } from '../../graph/functions.ts';
import { type Attr, attr } from '../attrs.ts';
import { listOf, onlyValueOf, textOf } from '../compute/kit/values.ts';
import type { Invocation } from '../op.ts';
import * as cursors from './cursors.ts';
import { padRows } from './rows.ts';

const AUTOTUNE = -1;
/** TensorFlow's choice depends on the machine's cores. */
const TUNED_CYCLE = 2;

export const ELEMENT_ATTRS = { output_types: attr.types(1), output_shapes: attr.shapes() };
const USUAL_ATTRS = { ...ELEMENT_ATTRS, metadata: attr.string('') };
const COMPONENT_ATTRS = { Toutput_types: attr.types(1), output_shapes: attr.shapes(), metadata: attr.string('') };
const CALLING = { input_dataset: 'variant', other_arguments: 'Targuments' };
const CALL_ATTRS = { f: attr.func(), Targuments: attr.types(0), ...USUAL_ATTRS };
const PREDICATE = { inputs: CALLING, attrs: { predicate: attr.func(), Targuments: attr.types(0), ...USUAL_ATTRS } };
const MAP_ATTRS = {
  ...CALL_ATTRS,
  use_inter_op_parallelism: attr.bool(true),
  preserve_cardinality: attr.bool(false),
};
const SHUFFLE_INPUTS = { input_dataset: 'variant', buffer_size: 'int64', seed: 'int64', seed2: 'int64' };
const SHUFFLE_ATTRS = { reshuffle_each_iteration: attr.bool(true), ...USUAL_ATTRS };
const COUNTED = { inputs: { input_dataset: 'variant', count: 'int64' }, attrs: USUAL_ATTRS };

/** What a dataset op recorded, read back. */
export interface Recorded {
  readonly tensors: readonly Tensor[];
  /** A pass over the dataset in the tensor at `position`. */
  input(position?: number): cursors.DatasetCursor;
  /** A negative position counts from the end. */
  number(position: number): number;
  fn(): GraphFunction;
  /** A pass over a dataset that the function has made. */
  nested(dataset: Tensor): cursors.DatasetCursor;
}

export interface DatasetKind {
  readonly summary: string;
  readonly stateful?: boolean;
  readonly inputs: Readonly<Record<string, string>>;
  readonly attrs: Readonly<Record<string, Attr<unknown>>>;
  /** Checks the op's inputs, and gives the tensors to record. The default is the inputs as they are. */
  record?(site: Invocation<Record<string, unknown>>): readonly Tensor[];
  /** Absent when the op changes nothing that a reader can see, and so gives its first input. */
  open?(recorded: Recorded): cursors.DatasetCursor;
}

function checkBatchSize(position: number): NonNullable<DatasetKind['record']> {
  return ({ inputs }) => {
    if (onlyValueOf(inputs.at(position)!, 'batch_size') < 1) throw invalid('Batch size must be greater than zero.');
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

/** What each cached dataset has kept, by the tensors that it recorded. */
const caches = new WeakMap<readonly Tensor[], cursors.Cache>();

const CACHE: Omit<DatasetKind, 'inputs'> = {
  summary: 'Keeps the elements of the first whole pass, in memory',
  attrs: USUAL_ATTRS,
  record({ inputs }) {
    if (textOf(inputs[1]!, 'filename') === '') return inputs.slice(0, 1);
    throw new RpcError(Code.UNIMPLEMENTED, 'The simulator has no file datasets. Call cache() without a file name.');
  },
  open({ tensors, input }) {
    if (!caches.has(tensors)) caches.set(tensors, {});
    return cursors.cached(input, caches.get(tensors)!);
  },
};

/** `tuning` names the inputs after the cycle and block lengths, which change only its speed. */
function interleaving(attrs: DatasetKind['attrs'], ...tuning: string[]): DatasetKind {
  const names = ['cycle_length', 'block_length', ...tuning];
  return {
    summary: 'Takes turns among the datasets that a function makes of the elements',
    inputs: { ...CALLING, ...Object.fromEntries(names.map((name) => [name, 'int64'])) },
    attrs,
    open({ tensors, input, fn, number, nested }) {
      const [cycle, block] = [number(-names.length), number(1 - names.length)];
      if ((cycle < 1 && cycle !== AUTOTUNE) || block < 1) throw invalid('cycle_length and block_length must be > 0');
      const datasets = cursors.map(input(), fn(), tensors.slice(1, -names.length));
      return cursors.interleave(datasets, ([each]) => nested(each!), cycle === AUTOTUNE ? TUNED_CYCLE : cycle, block);
    },
  };
}

/** Each dataset op, by name. */
export const KINDS: Readonly<Record<string, DatasetKind>> = {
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
    record: ({ inputs }) => cursors.checkSliceable(inputs),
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
    inputs: CALLING,
    attrs: { ...MAP_ATTRS, force_synchronous: attr.bool(false) },
    open: ({ tensors, input, fn }) => cursors.map(input(), fn(), tensors.slice(1)),
  },
  ParallelMapDatasetV2: {
    summary: 'As MapDataset',
    inputs: { ...CALLING, num_parallel_calls: 'int64' },
    attrs: { ...MAP_ATTRS, deterministic: attr.string('default'), use_unbounded_threadpool: attr.bool(false) },
    open: ({ tensors, input, fn }) => cursors.map(input(), fn(), tensors.slice(1, -1)),
  },
  FilterDataset: {
    summary: 'Keeps the elements that a function accepts',
    ...PREDICATE,
    open: ({ tensors, input, fn }) => cursors.filterByFunction(input(), fn(), tensors.slice(1)),
  },
  TakeWhileDataset: {
    summary: 'Ends at the first element that a function refuses',
    ...PREDICATE,
    open: ({ tensors, input, fn }) => cursors.takeWhile(input(), fn(), tensors.slice(1)),
  },
  FlatMapDataset: {
    summary: 'Joins the datasets that a function makes of the elements',
    inputs: CALLING,
    attrs: CALL_ATTRS,
    open: ({ tensors, input, fn, nested }) =>
      cursors.interleave(cursors.map(input(), fn(), tensors.slice(1)), ([each]) => nested(each!)),
  },
  InterleaveDataset: interleaving(CALL_ATTRS),
  ParallelInterleaveDatasetV4: interleaving(
    { ...CALL_ATTRS, deterministic: attr.string('default') },
    'buffer_output_elements',
    'prefetch_input_elements',
    'num_parallel_calls',
  ),
  UnbatchDataset: {
    summary: 'Has the slices of each element',
    inputs: { input_dataset: 'variant' },
    attrs: USUAL_ATTRS,
    open: ({ input }) => cursors.interleave(input(), cursors.slices),
  },
  ConcatenateDataset: {
    summary: 'Has the elements of one dataset and then of another',
    inputs: { input_dataset: 'variant', another_dataset: 'variant' },
    attrs: USUAL_ATTRS,
    open: ({ tensors, nested }) =>
      cursors.interleave(
        cursors.indexed(2, (at) => [tensors[at]!]),
        ([each]) => nested(each!),
      ),
  },
  CacheDataset: { ...CACHE, inputs: { input_dataset: 'variant', filename: 'string' } },
  CacheDatasetV2: {
    ...CACHE,
    stateful: true,
    inputs: { input_dataset: 'variant', filename: 'string', cache: 'resource' },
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
    record: checkBatchSize(1),
    open: ({ input, number }) => cursors.batch(input(), number(1), number(2) !== 0),
  },
  ParallelBatchDataset: {
    summary: 'As BatchDatasetV2',
    inputs: { input_dataset: 'variant', batch_size: 'int64', num_parallel_calls: 'int64', drop_remainder: 'bool' },
    attrs: { parallel_copy: attr.bool(false), ...USUAL_ATTRS, deterministic: attr.string('default') },
    record: checkBatchSize(1),
    open: ({ input, number }) => cursors.batch(input(), number(1), number(3) !== 0),
  },
  MapAndBatchDataset: {
    summary: 'MapDataset and then BatchDatasetV2',
    inputs: { ...CALLING, batch_size: 'int64', num_parallel_calls: 'int64', drop_remainder: 'bool' },
    attrs: { ...CALL_ATTRS, preserve_cardinality: attr.bool(false) },
    record: checkBatchSize(-3),
    open: ({ tensors, input, fn, number }) =>
      cursors.batch(cursors.map(input(), fn(), tensors.slice(1, -3)), number(-3), number(-1) !== 0),
  },
  PaddedBatchDatasetV2: {
    summary: 'Pads consecutive elements to one shape, and stacks them',
    inputs: {
      input_dataset: 'variant',
      batch_size: 'int64',
      padded_shapes: 'N*int64',
      padding_values: 'Toutput_types',
      drop_remainder: 'bool',
    },
    attrs: { parallel_copy: attr.bool(false), ...COMPONENT_ATTRS, N: attr.count(1) },
    record: checkBatchSize(1),
    open({ tensors, input, number }) {
      const count = (tensors.length - 3) / 2;
      const pad = (rows: readonly Tensor[], at: number) =>
        padRows(rows, listOf(tensors[2 + at]!, 'A padded shape'), tensors[2 + count + at]!);
      return cursors.batch(input(), number(1), number(-1) !== 0, pad);
    },
  },
  ZipDataset: {
    summary: 'Joins the elements of several datasets',
    inputs: { input_datasets: 'N*variant' },
    attrs: { N: attr.count(1), ...USUAL_ATTRS },
    open: ({ tensors, input }) => cursors.zip(tensors.map((_, position) => input(position))),
  },
  ShuffleDataset: { ...SHUFFLE, inputs: SHUFFLE_INPUTS },
  ShuffleDatasetV3: { ...SHUFFLE, stateful: true, inputs: { ...SHUFFLE_INPUTS, seed_generator: 'resource' } },
  ShuffleAndRepeatDataset: {
    ...SHUFFLE,
    inputs: { ...SHUFFLE_INPUTS, count: 'int64' },
    record: (site) => [...SHUFFLE.record!(site), site.inputs[4]!],
    open: (recorded) => cursors.repeat(() => SHUFFLE.open!(recorded), recorded.number(-1)),
  },
  RewriteDataset: {
    summary: 'Gives its input: a rewrite tunes how it is distributed',
    inputs: { input_dataset: 'variant', rewrite_name: 'string' },
    attrs: ELEMENT_ATTRS,
  },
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

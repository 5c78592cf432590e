import { codec } from '../../../../schema/codec.ts';
import { fromStrings, type Tensor } from '../../../../tensor/core/tensor.ts';
import { invalid } from '../../errors.ts';
import type { FunctionLibrary } from '../../graph/functions.ts';
import { resourceHandle } from '../../state/resources.ts';
import { onlyValueOf } from '../compute/kit/values.ts';
import { defineOp, type Op } from '../op.ts';
import type * as cursors from './cursors.ts';
import { type DatasetKind, KINDS, type Recorded } from './dataset-kinds.ts';
import { Variant } from './variant.ts';

// A dataset is a variant that records the op which made it: its name, its inputs and the functions that it calls.

export const TYPE_PREFIX = 'tfwire.Dataset.';
const LIBRARY = codec('tensorflow.FunctionDefLibrary');

/** Starts a pass. */
type Dataset = () => cursors.DatasetCursor;

function datasetOp(name: string, { record = ({ inputs }) => inputs, open, ...definition }: DatasetKind): Op {
  return defineOp<Record<string, unknown>>({
    ...definition,
    runs: 'here',
    outputs: { handle: 'variant' },
    run(site) {
      if (!open) return site.inputs.slice(0, 1);
      const called = (site.attrs.f ?? site.attrs.predicate) as string | undefined;
      const functions = called === undefined ? [] : site.env.library.get(called).withCallees();
      return [new Variant(TYPE_PREFIX + name, [...record(site)], LIBRARY.encode({ function: functions }))];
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
    number: (position) => onlyValueOf(tensors.at(position)!, 'A count'),
    nested: (dataset) => readDataset(dataset, library)(),
    fn: () => own.get(functions.function[0]?.signature?.name ?? ''),
  };
  return () => open(recorded);
}

function unusedHandle(taker: string): Op {
  return defineOp({
    summary: `Gives the handle that ${taker} takes and does not use`,
    stateful: true,
    runs: 'here',
    outputs: { handle: 'resource' },
    run: ({ device }) => [resourceHandle(device, '', taker)],
  });
}

export const DATASET_OPS: Record<string, Op> = {
  ...Object.fromEntries(Object.entries(KINDS).map(([name, kind]) => [name, datasetOp(name, kind)])),

  DummySeedGenerator: unusedHandle('ShuffleDatasetV3'),
  DummyMemoryCache: unusedHandle('CacheDatasetV2'),

  GetOptions: defineOp({
    summary: 'Gives the default options, since a dataset here keeps none',
    runs: 'here',
    inputs: { input_dataset: 'variant' },
    outputs: { serialized_options: 'string' },
    run: () => [fromStrings([], [])],
  }),
};

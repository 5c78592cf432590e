import { TfwireError } from '../../base/error.ts';
import { formatCount } from '../../base/text.ts';
import { type ItemSignature, signatureBytes } from '../../rpc/signature.ts';
import type { Tensor, TensorSpec } from '../../tensor/core/tensor.ts';

/** Well inside protobuf's 2 GiB, since an item travels in one message. */
const MAX_ITEM_BYTES = 2 ** 30;
export const MAX_TUPLE_SIZE = 1024;

/** The items of one core. Any of them can be made at any time, and always comes out the same. */
export interface Source {
  /** How many there are, or Infinity. */
  readonly length: number;
  /** The signature at `step`, and how many items from there on are known to share it. */
  runAt(step: number): ItemSignature & { readonly count: number };
  item(step: number): readonly Tensor[];
}

/** Which core of which cluster an item is for. */
export interface CorePosition {
  readonly seed: number;
  readonly worker: number;
  readonly core: number;
}

/** A source without end, whose items all have one signature. */
export function endless(signature: ItemSignature, item: Source['item']): Source {
  const run = { ...signature, count: Number.POSITIVE_INFINITY };
  return { length: Number.POSITIVE_INFINITY, runAt: () => run, item };
}

export interface RecordedItem {
  readonly tensors: readonly Tensor[];
  readonly names?: readonly string[] | undefined;
}

export function listed(items: readonly RecordedItem[]): Source {
  return {
    length: items.length,
    runAt: (step) => ({ specs: items[step]!.tensors, names: items[step]!.names, count: 1 }),
    item: (step) => items[step]!.tensors,
  };
}

/** Refuses an item that could not pass through an outfeed. */
export function checkItem(specs: readonly TensorSpec[]): void {
  const foreign = specs.find(({ dtype }) => !dtype.onTpu);
  if (foreign) {
    throw new TfwireError('usage', `an outfeed cannot carry ${foreign.dtype.name}, which a TPU does not hold`);
  }
  if (specs.length === 0 || specs.length > MAX_TUPLE_SIZE) {
    throw new TfwireError('usage', `an item has from 1 to ${MAX_TUPLE_SIZE} tensors, not ${specs.length}`);
  }
  const bytes = signatureBytes(specs);
  if (bytes > MAX_ITEM_BYTES) {
    throw new TfwireError('usage', `an item of ${formatCount(bytes)} bytes is past the limit of 1 GiB`);
  }
}

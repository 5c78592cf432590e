import type { TensorParts } from '../../tensor/core/statistics.ts';
import type { Tensor, TensorSpec } from '../../tensor/core/tensor.ts';
import type { ValueOptions } from '../../tensor/formats/printed/parse-values.ts';
import type { MessageOptions } from '../messages.ts';

/** Which item of which outfeed a drained tensor was part of. */
export interface DrainedPlace {
  readonly worker: number;
  readonly device: number;
  readonly seq: number;
  /** Its place in the item's tuple. */
  readonly index: number;
  /** Set only if the drain named it. */
  readonly name?: string | undefined;
}

export interface FoundTensor {
  /** Its tag, node name, checkpoint key, feature or map key, or outfeed name; else its field path; else empty. */
  readonly name: string;
  /** Known without reading the elements. */
  readonly spec: TensorSpec;
  /** That of a checkpoint, or a large array, is read from its file only when this is asked for. */
  readonly tensor: Tensor;
  /** For a large array in a file: its elements a part at a time, in the order stored, which spares reading it whole. */
  readonly parts?: TensorParts | undefined;
  /** How an error refers to it: the input's name, and the record or line in a stream. */
  readonly place: string;
  /** Of its Event. */
  readonly step?: number | undefined;
  /** The number of its message, from 1, in a stream of any other type than Event. */
  readonly record?: number | undefined;
  /** The directory of its event file, from the log directory on, when there are several such. */
  readonly run?: string | undefined;
  readonly item?: DrainedPlace | undefined;
  /** Whether it was written as numbers with no dtype, so that each of its digits was meant. */
  readonly isUntyped?: boolean | undefined;
}

export interface TensorOptions extends ValueOptions, Pick<MessageOptions, 'from' | 'framing' | 'type' | 'schema'> {
  /** Takes only the tensors of this name. */
  readonly name?: string | undefined;
  /** Reads text that could be values or pasted bytes, such as `"abc"`, as values. */
  readonly preferValues?: boolean | undefined;
  /** Always takes the constants of the graph in an event file. Otherwise they are taken only if nothing else is found. */
  readonly withGraphs?: boolean | undefined;
}

/** What the readers of each form are given. */
export interface TensorSearch extends TensorOptions {
  /** Whether a tensor of this name is wanted. One that is not need not be read. */
  wants(name: string): boolean;
  /** Is given the constants of an event file's graph, which are no part of the run's series and may share their names. */
  onGraph?(constants: Iterable<FoundTensor>): void;
}

/** Each batch comes as soon as its bytes have, and the tensors before a damaged one come before its error. */
export type TensorBatches = AsyncIterable<Iterable<FoundTensor>> | Iterable<Iterable<FoundTensor>>;

/** A tensor that has been read. */
export function found(name: string, tensor: Tensor, place: string, rest?: Partial<FoundTensor>): FoundTensor {
  return { name, spec: tensor, tensor, place, ...rest };
}

/** A tensor that is read when it is first asked for. */
export function lazily(known: Omit<FoundTensor, 'tensor'>, read: () => Tensor): FoundTensor {
  let tensor: Tensor | undefined;
  return {
    ...known,
    get tensor() {
      tensor ??= read();
      return tensor;
    },
  };
}

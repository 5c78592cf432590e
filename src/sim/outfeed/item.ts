import type { ItemSignature } from '../../rpc/signature.ts';
import type { Tensor } from '../../tensor/core/tensor.ts';
import type { CoreQueue } from './core-queue.ts';

/** Items with one signature, made only when read, so that a full queue costs no memory. */
export interface ItemRun extends ItemSignature {
  readonly count: number;
  /** Gives the same tensors each time: an item that a drain hands back is read again. */
  item(index: number): readonly Tensor[];
  /** Called once for each item, when it has left for good. */
  delivered?(): void;
}

/** One tensor, or one tuple of them, in a core's outfeed. */
export class Item {
  /** Of the tensors that are still to be read. The run has the signature of the whole tuple. */
  signature: ItemSignature;
  /** How many drains were sent this item and never said whether they wrote it. */
  unconfirmedSends = 0;

  constructor(
    readonly queue: CoreQueue,
    readonly seq: number,
    readonly run: ItemRun,
    private readonly index: number,
  ) {
    this.signature = run;
  }

  /** The whole tuple, however much of it has been read. */
  allTensors(): readonly Tensor[] {
    return this.queue.poison.apply(this.seq, this.run.item(this.index));
  }

  /** The tensors that are still to be read. */
  tensors(): readonly Tensor[] {
    const { skipped } = this.signature;
    return skipped ? this.allTensors().slice(skipped) : this.allTensors();
  }

  /** Marks the next `count` tensors as read. */
  skip(count: number): void {
    const { specs, names, skipped = 0 } = this.signature;
    this.signature = { specs: specs.slice(count), names, skipped: skipped + count };
  }
}

import { fromElements } from '../../tensor/core/elements.ts';
import { contentOf, elementCount, fromContent, type Tensor, type TensorSpec } from '../../tensor/core/tensor.ts';

interface Stretch {
  readonly from: number;
  to: number;
  readonly tensor: number | undefined;
}

/** The stretches of one core's items that carry a NaN. */
export class Poison {
  private stretches: Stretch[] = [];

  /** Covers items `from` up to `to`. Without `tensor`, the first that can hold a NaN gets it. */
  add(from: number, to: number, tensor: number | undefined): void {
    this.stretches.push({ from, to, tensor });
  }

  /** Ends at `seq` whatever has begun by then. */
  endAt(seq: number): void {
    for (const stretch of this.stretches) if (stretch.from <= seq) stretch.to = Math.min(stretch.to, seq);
    this.stretches = this.stretches.filter(({ from, to }) => from < to);
  }

  covers(seq: number): boolean {
    return this.stretches.some(({ from, to }) => seq >= from && seq < to);
  }

  apply(seq: number, item: readonly Tensor[]): readonly Tensor[] {
    let tensors = item;
    for (const { from, to, tensor } of this.stretches) {
      const place = seq >= from && seq < to ? nanPlaceOf(tensors, tensor) : undefined;
      if (place !== undefined) tensors = tensors.with(place, withNan(tensors[place]!));
    }
    return tensors;
  }
}

/** The place in the tuple that gets the NaN, or undefined when none can. */
export function nanPlaceOf(specs: readonly TensorSpec[], wanted: number | undefined): number | undefined {
  const found = specs.findIndex(({ dtype, shape }, index) => {
    const holdsNan = (dtype.kind === 'float' || dtype.kind === 'complex') && elementCount(shape) > 0;
    return holdsNan && (wanted ?? index) === index;
  });
  return found < 0 ? undefined : found;
}

function withNan(tensor: Tensor): Tensor {
  const content = Buffer.from(contentOf(tensor));
  content.set(fromElements(tensor.dtype, [], [Number.NaN, Number.NaN]).data);
  return fromContent(tensor.dtype, tensor.shape, content);
}

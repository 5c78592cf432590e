import { TfwireError } from '../../base/error.ts';
import { formatSpec, sameSpec, shapeProblem } from './spec.ts';
import type { Tensor, TensorSpec } from './tensor.ts';
import { byteLengthOf, checkExpandable, contentOf, stringsOf } from './tensor.ts';

/** Joins tensors of one dtype and shape along a new first axis. It keeps their elements, not the messages they came in. */
export class Stack {
  private spec: TensorSpec | undefined;
  private count = 0;
  private data = Buffer.alloc(0);
  private length = 0;
  /** Where each string ends in `data`. */
  private readonly ends: number[] = [];

  add(tensor: Tensor): void {
    const { dtype, shape } = tensor;
    this.spec ??= { dtype, shape };
    if (!sameSpec(this.spec, tensor)) {
      const specs = `${formatSpec(tensor)} on ${formatSpec(this.spec)}`;
      throw new TfwireError('input', `cannot stack ${specs}: they must have one dtype and shape`);
    }
    checkExpandable({ dtype, shape: [++this.count, ...shape] }, this.length + byteLengthOf(tensor));
    if (!tensor.ends) this.append(contentOf(tensor));
    else for (const string of stringsOf(tensor)) this.ends.push(this.append(string));
  }

  /** There must have been a tensor. */
  finish(): Tensor {
    const { dtype, shape: each } = this.spec!;
    const shape = [this.count, ...each];
    const problem = shapeProblem(shape);
    if (problem) throw new TfwireError('input', problem);
    const ends = dtype.byteSize === 0 ? Uint32Array.from(this.ends) : undefined;
    return { dtype, shape, data: this.data.subarray(0, this.length), ends };
  }

  private append(bytes: Uint8Array): number {
    if (this.length + bytes.length > this.data.length) {
      const larger = Buffer.allocUnsafeSlow(Math.max(this.length + bytes.length, Math.min(2 ** 31, 2 * this.length)));
      this.data.copy(larger, 0, 0, this.length);
      this.data = larger;
    }
    this.data.set(bytes, this.length);
    this.length += bytes.length;
    return this.length;
  }
}

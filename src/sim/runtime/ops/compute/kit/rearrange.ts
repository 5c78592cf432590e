import type { DType } from '../../../../../tensor/core/dtype.ts';
import { contentOf, elementCount, fromStrings, stridesOf, type Tensor } from '../../../../../tensor/core/tensor.ts';
import type { Operation } from './elementwise.ts';
import { aroundAxis, foldRows } from './reduce.ts';
import { broadcastShape, broadcastView, forEachRun, type View, wholeView } from './strides.ts';
import { bytesOf, checkSize, checkTextBytes, newArray, type Shape, toTensor, validShape, valuesOf } from './values.ts';

/** Elements as something to copy, whatever they mean: whole strings, or words that are part or all of a number. */
type Cells = Uint8Array | Uint16Array | Int32Array | Uint8Array[];

function wordOf({ byteSize }: DType): Uint8ArrayConstructor | Uint16ArrayConstructor | Int32ArrayConstructor {
  return byteSize === 1 ? Uint8Array : byteSize === 2 ? Uint16Array : Int32Array;
}

export function cellsOf(tensor: Tensor): Cells {
  if (tensor.ends) return bytesOf(tensor);
  checkSize(tensor.dtype, tensor.shape);
  const word = wordOf(tensor.dtype);
  const content = contentOf(tensor);
  const { buffer, byteOffset, length } =
    content.byteOffset % word.BYTES_PER_ELEMENT === 0 ? content : new Uint8Array(content);
  return new word(buffer as ArrayBuffer, byteOffset, length / word.BYTES_PER_ELEMENT);
}

/** From about this many cells, one call of `set` is quicker than a loop. */
const BULK_COPY_CELLS = 64;

/** Makes a tensor of any dtype from elements of others. It starts as zeros or empty strings. */
export class TensorBuilder {
  private readonly cells: Cells;
  private readonly cellsPerElement: number;

  constructor(
    private readonly dtype: DType,
    readonly shape: Shape,
  ) {
    checkSize(dtype, validShape(shape));
    this.cellsPerElement = Math.max(1, dtype.byteSize / 4);
    const length = elementCount(shape) * this.cellsPerElement;
    this.cells =
      dtype.byteSize === 0 ? new Array(length).fill(new Uint8Array()) : newArray<Cells>(wordOf(dtype), length);
  }

  /** Starts as `tensor`, broadcast to `shape`. */
  static from(tensor: Tensor, shape = tensor.shape): TensorBuilder {
    const builder = new TensorBuilder(tensor.dtype, shape);
    return builder.place(shape, wholeView(shape), tensor, broadcastView(tensor.shape, shape.length));
  }

  /** Copies a block of the given shape, from a view of `source` to a view of this tensor. */
  place(block: Shape, to: View, source: Tensor, from = wholeView(block)): this {
    const cells = cellsOf(source);
    forEachRun(block, to, from, from, (count, at, step, i, iStep) => this.copy(cells, count, at, i, step, iStep));
    return this;
  }

  /** `shape` may arrange the same elements in another way. */
  finish(shape = this.shape): Tensor {
    const { dtype, cells } = this;
    if (Array.isArray(cells)) {
      checkTextBytes(cells.reduce((total, { length }) => total + length, 0));
      return fromStrings(shape, cells, dtype);
    }
    return { dtype, shape, data: new Uint8Array(cells.buffer, cells.byteOffset, cells.byteLength), ends: undefined };
  }

  /** Copies `count` elements. Positions and steps count elements too. */
  copy(source: Cells, count: number, to: number, from: number, toStep = 1, fromStep = 1): void {
    const { cells, cellsPerElement: width } = this;
    if (toStep === 1 && fromStep === 1 && count * width >= BULK_COPY_CELLS && !Array.isArray(cells)) {
      cells.set((source as typeof cells).subarray(from * width, (from + count) * width), to * width);
      return;
    }
    for (let cell = 0; cell < width; cell++) {
      for (let n = 0; n < count; n++)
        cells[(to + n * toStep) * width + cell] = source[(from + n * fromStep) * width + cell]!;
    }
  }
}

/** The elements that a view of `tensor` reaches, as a tensor of `shape`. */
export function takeView(tensor: Tensor, block: Shape, view: View, shape = block): Tensor {
  return new TensorBuilder(tensor.dtype, block).place(block, wholeView(block), tensor, view).finish(shape);
}

/** The view of a block whose first element is at `begin`. */
export function viewFrom(shape: Shape, begin: readonly number[]): View {
  const strides = stridesOf(shape);
  return { offset: begin.reduce((offset, start, axis) => offset + start * strides[axis]!, 0), strides };
}

export function broadcastTo(tensor: Tensor, shape: Shape): Tensor {
  return TensorBuilder.from(tensor, shape).finish();
}

export function broadcastBoth(x: Tensor, y: Tensor): [Tensor, Tensor] {
  const shape = broadcastShape(x.shape, y.shape);
  return [broadcastTo(x, shape), broadcastTo(y, shape)];
}

export function transpose(tensor: Tensor, order: readonly number[]): Tensor {
  if (order.every((axis, at) => axis === at)) return tensor;
  const strides = stridesOf(tensor.shape);
  const shape = order.map((axis) => tensor.shape[axis]!);
  return takeView(tensor, shape, { offset: 0, strides: order.map((axis) => strides[axis]!) });
}

/** The shapes of `parts` are equal but along `axis`. */
export function concatenate(parts: readonly Tensor[], axis: number): Tensor {
  const { dtype, shape: first } = parts[0]!;
  const shape = first.with(
    axis,
    parts.reduce((total, part) => total + part.shape[axis]!, 0),
  );
  const builder = new TensorBuilder(dtype, shape);
  const strides = stridesOf(shape);
  let offset = 0;
  for (const part of parts) {
    builder.place(part.shape, { offset, strides }, part);
    offset += part.shape[axis]! * strides[axis]!;
  }
  return builder.finish();
}

/** `sizes` add up to the length of `axis`. */
export function split(tensor: Tensor, axis: number, sizes: readonly number[]): Tensor[] {
  const [outer, length, inner] = aroundAxis(tensor.shape, axis);
  const cells = cellsOf(tensor);
  let start = 0;
  return sizes.map((size) => {
    const builder = new TensorBuilder(tensor.dtype, tensor.shape.with(axis, size));
    for (let row = 0; row < outer; row++)
      builder.copy(cells, size * inner, row * size * inner, (row * length + start) * inner);
    start += size;
    return builder.finish();
  });
}

/** A tensor of `shape` made of equal slices of `tensor`. `rows` number them, as if its leading axes were one. -1 gives zeros. */
export function takeRows(tensor: Tensor, rows: readonly number[], shape: Shape): Tensor {
  const builder = new TensorBuilder(tensor.dtype, shape);
  const cells = cellsOf(tensor);
  const size = elementCount(shape) / rows.length;
  for (let at = 0; at < rows.length; at++) if (rows[at]! >= 0) builder.copy(cells, size, at * size, rows[at]! * size);
  return builder.finish();
}

/** The reverse of `takeRows`. Where a row is named twice, the later slice stays. -1 drops a slice. */
export function putRows(builder: TensorBuilder, rows: readonly number[], slices: Tensor): TensorBuilder {
  const cells = cellsOf(slices);
  const size = elementCount(slices.shape) / rows.length;
  for (let at = 0; at < rows.length; at++) if (rows[at]! >= 0) builder.copy(cells, size, rows[at]! * size, at * size);
  return builder;
}

/** Each of `rows` is combined with its slice of `updates`, or without an operation replaced by it. */
export interface Scatter {
  readonly rows: readonly number[];
  readonly updates: Tensor;
  readonly operation?: Operation | undefined;
}

export function scatter(target: Tensor, { rows, updates, operation }: Scatter): Tensor {
  if (!operation) return putRows(TensorBuilder.from(target), rows, updates).finish();
  const values = valuesOf(target).slice();
  foldRows(operation, values, updates, rows);
  return toTensor(target.dtype, target.shape, values);
}

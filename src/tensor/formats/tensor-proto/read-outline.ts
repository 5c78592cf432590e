// The fields of a serialized TensorProto other than its lists.
import { type Cursor, Wire } from '../../../base/cursor.ts';
import { forEachField } from '../../../base/each-field.ts';
import { PastLimit } from '../../core/tensor.ts';

const DTYPE = (1 << 3) | Wire.Varint;
const SHAPE = (2 << 3) | Wire.Length;
const CONTENT = (4 << 3) | Wire.Length;
const SHAPE_DIM = (2 << 3) | Wire.Length;
const DIM_SIZE = (1 << 3) | Wire.Varint;

const MAX_SHAPE_BYTES = 2 ** 20;
const NO_CONTENT = new Uint8Array();

interface Outline {
  /** The number of the dtype. */
  readonly id: number;
  readonly sizes: number[];
  readonly content: Uint8Array;
}

/** As in any parser, the last value of a field counts, and shapes given twice are joined. */
export function readOutline(cursor: Cursor): Outline {
  const { bytes } = cursor;
  const outline = { id: 0, sizes: [] as number[], content: NO_CONTENT as Uint8Array };
  let shapeBytes = 0;

  const numberAt = (start: number): number => {
    cursor.pos = start;
    return cursor.varint();
  };
  const addDimension = (dimTag: number, from: number, to: number): void => {
    if (dimTag !== SHAPE_DIM) return;
    let size = 0;
    forEachField(cursor, from, to, (tag, start) => {
      // A small integer where one will do, which gives every shape one representation in V8.
      if (tag === DIM_SIZE) size = numberAt(start) >= 0 && cursor.high === 0 ? cursor.low : cursor.int64();
    });
    outline.sizes.push(size);
  };

  forEachField(cursor, 0, bytes.length, (tag, start, end) => {
    if (tag === DTYPE) outline.id = numberAt(start);
    else if (tag === CONTENT) outline.content = bytes.subarray(start, end);
    else if (tag === SHAPE) {
      shapeBytes += end - start;
      if (shapeBytes > MAX_SHAPE_BYTES) throw new PastLimit('the serialized shape is past the limit of 1 MiB');
      forEachField(cursor, start, end, addDimension);
    }
  });
  return outline;
}

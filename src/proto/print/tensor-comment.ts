// What `pretty` says about a tensor: only what its fields do not already show.
import { TfwireError } from '../../base/error.ts';
import type { Out } from '../../base/out.ts';
import type { Palette } from '../../base/palette.ts';
import { printable } from '../../base/text.ts';
import { elementReader } from '../../tensor/core/elements.ts';
import { bytesAt, elementCount, fromStrings, PastLimit, storedCount, type Tensor } from '../../tensor/core/tensor.ts';
import { drawHistogram } from '../../tensor/display/histogram.ts';
import { writeSpec, writeSummary } from '../../tensor/display/summary.ts';
import { writeValues } from '../../tensor/display/values.ts';
import { decodeTensor } from '../../tensor/formats/tensor-proto/tensor-proto.ts';
import type { Level } from './level.ts';

const COLUMNS = 80;
const NARROWEST = 40;
/** So few values can all be read, and statistics would only say them again. */
const FEW_VALUES = 64;
/** Of more values than this, only those at the ends of each axis are shown. */
const MAX_SHOWN_VALUES = 100;
/** A vector this short goes on the line of its dtype. */
const SHORT_VECTOR = 4;
/** Strings that take more room than this in all are only summarised, and a longer one is cut short. */
const MAX_STRINGS_BYTES = 4096;
const MAX_STRING_BYTES = 48;

/** The lists whose numbers are the elements themselves, and not their bits or their parts. */
const LEGIBLE_LISTS = new Set([
  'floatVal',
  'doubleVal',
  'intVal',
  'int64Val',
  'uint32Val',
  'uint64Val',
  'boolVal',
  'stringVal',
]);

const NEWLINE = 0x0a;
const SPACE = 0x20;

export interface TensorReading {
  readonly tensor: Tensor;
  readonly size: number;
  /** Whether the message's own list spells out every element. */
  readonly isLegible: boolean;
}

/** The tensor in a sound TensorProto, or why there is none to show. */
export function readForComment(bytes: Uint8Array): TensorReading | string {
  try {
    let listed = -1;
    const tensor = decodeTensor(bytes, (length) => {
      listed = length;
    });
    const size = elementCount(tensor.shape);
    return { tensor, size, isLegible: listed === size && LEGIBLE_LISTS.has(tensor.dtype.list) };
  } catch (error) {
    if (!(error instanceof TfwireError)) throw error;
    return `${error instanceof PastLimit ? 'too large to show' : 'not a valid tensor'}: ${printable(error.message)}`;
  }
}

/** Writes the lines of comment that open a tensor whose fields are indented by `indent`. */
export function commentOnTensor(
  out: Out,
  { tensor, size, isLegible }: TensorReading,
  level: Level,
  palette: Palette,
  indent: number,
): void {
  const { dtype, shape, ends } = tensor;
  const margin = level.commentMargin;
  const options = { palette, margin, lineWidth: widthAt(indent), threshold: MAX_SHOWN_VALUES };
  const canShow = size > 1 && !dtype.message && (ends?.at(-1) ?? 0) <= MAX_STRINGS_BYTES;
  const showsValues = canShow && (!isLegible || shape.length > 1 || size > FEW_VALUES);
  out.put(margin);
  out.byte(SPACE);
  if (size <= FEW_VALUES && (showsValues || isLegible)) writeSpec(tensor, out, palette);
  else writeSummary(tensor, out, options);
  if (showsValues) {
    if (shape.length === 1 && size <= SHORT_VECTOR) out.byte(SPACE);
    else {
      out.byte(NEWLINE);
      out.put(margin);
    }
    out.byte(SPACE);
    writeValues(ends ? withShortStrings(tensor) : tensor, out, options);
  }
  out.byte(NEWLINE);
}

/** The tensor, if it is like those in which TensorFlow 2 logs a histogram: each bucket starts where the last one ends. */
export function asBuckets(tensor: Tensor): Tensor | undefined {
  const { dtype, shape } = tensor;
  if (dtype.kind !== 'float' || shape.length !== 2 || shape[1] !== 3 || storedCount(tensor) < 3 * shape[0]!)
    return undefined;
  const read = elementReader(tensor);
  for (let row = 1; row < shape[0]!; row++) if (read(3 * row) !== read(3 * row - 2)) return undefined;
  return tensor;
}

/** The lines that draw a tensor of buckets, or undefined if it is none. */
export function histogramLines(buckets: Tensor, palette: Palette, indent: number): string[] | undefined {
  return drawHistogram(buckets, { palette, width: widthAt(indent) });
}

function widthAt(indent: number): number {
  return Math.max(NARROWEST, COLUMNS - indent - '# '.length);
}

function withShortStrings(tensor: Tensor): Tensor {
  if (tensor.data.length <= MAX_STRING_BYTES) return tensor;
  const strings = Array.from({ length: storedCount(tensor) }, (_, index) => {
    const bytes = bytesAt(tensor, index);
    return bytes.length > MAX_STRING_BYTES
      ? Buffer.concat([bytes.subarray(0, MAX_STRING_BYTES), Buffer.from('...')])
      : bytes;
  });
  return fromStrings(tensor.shape, strings);
}

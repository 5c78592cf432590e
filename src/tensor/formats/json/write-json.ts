import { isUtf8 } from 'node:buffer';
import type { Sink } from '../../../base/bytes.ts';
import { wordAt } from '../../../base/cursor.ts';
import { writeWhole } from '../../../base/digits.ts';
import { buffered, type Out, PackedText } from '../../../base/out.ts';
import { printableJson } from '../../../base/text.ts';
import { type ElementReader, elementReader } from '../../core/elements.ts';
import { writeFloat32, writeFloat32Bits, writeInteger } from '../../core/float-text.ts';
import { byteLengthOf, bytesAt, checkExpandable, elementCount, type Tensor } from '../../core/tensor.ts';

/** A multiple of 3, so that pieces of base64 join up. */
const CHUNK_BYTES = 3 * 2 ** 14;

const OPEN = 0x5b;
const CLOSE = 0x5d;
const COMMA = 0x2c;
const QUOTE = 0x22;
const CLOSE_OBJECT = 0x7d;
/** In the bits of a float32. */
const NEGATIVE_ZERO = 1 << 31;
const NOT_FINITE = 0xff << 23;
const VALUES_KEY = new PackedText('],"values":');
/** By the number of the dtype. */
const openings: (PackedText | undefined)[] = [];

/** Writes `{"dtype":"float32","shape":[2],"values":[1.5,2]}`, with no newline after it. */
export function writeTensorJson(tensor: Tensor, sink: Sink): void {
  const { shape } = tensor;
  // An empty tensor still has a list for each place before its first empty axis.
  const emptyAxis = shape.indexOf(0);
  checkExpandable(tensor, emptyAxis < 0 ? byteLengthOf(tensor) : 3 * elementCount(shape.slice(0, emptyAxis)));
  buffered(sink, (out) => writeObject(tensor, out));
}

function writeObject(tensor: Tensor, out: Out): void {
  const { dtype, shape } = tensor;
  openings[dtype.id] ??= new PackedText(`{"dtype":"${dtype.name}","shape":[`);
  out.put(openings[dtype.id]!);
  for (let axis = 0; axis < shape.length; axis++) {
    out.reserve(0);
    if (axis > 0) out.byte(COMMA);
    writeWhole(out, shape[axis]!);
  }
  out.put(VALUES_KEY);
  const read = tensor.ends ? undefined : elementReader(tensor);
  if (shape.length === 0) writeRow(tensor, read, 0, 1, out);
  else writeList(tensor, read, 0, 0, out);
  out.reserve(0);
  out.byte(CLOSE_OBJECT);
}

/** `position` counts the lists of this axis, in row-major order. */
function writeList(tensor: Tensor, read: ElementReader | undefined, axis: number, position: number, out: Out): void {
  const size = tensor.shape[axis]!;
  out.reserve(0);
  out.byte(OPEN);
  if (axis === tensor.shape.length - 1) writeRow(tensor, read, position * size, size, out);
  else {
    for (let at = 0; at < size; at++) {
      if (at > 0) out.byte(COMMA);
      writeList(tensor, read, axis + 1, position * size + at, out);
    }
  }
  out.reserve(0);
  out.byte(CLOSE);
}

function writeRow(tensor: Tensor, read: ElementReader | undefined, first: number, count: number, out: Out): void {
  const { kind, byteSize, storage } = tensor.dtype;
  const isDouble = storage === Float64Array;
  const { data } = tensor;
  const storedFloat32s = kind === 'float' && byteSize === 4 ? data.length >> 2 : 0;
  for (let index = first; index < first + count; index++) {
    out.reserve(0);
    if (index > first) out.byte(COMMA);
    // The commonest element goes from its bits to its digits, with no double made on the way.
    const bits = index < storedFloat32s ? wordAt(data, 4 * index) : NEGATIVE_ZERO;
    if (bits !== NEGATIVE_ZERO && (bits & NOT_FINITE) !== NOT_FINITE) writeFloat32Bits(out, bits);
    else if (!read) writeString(tensor, index, out);
    else if (kind === 'float') writeFloat(read(index) as number, isDouble, out);
    else if (kind === 'bool') out.text(read(index) ? 'true' : 'false');
    else if (kind === 'complex') {
      out.byte(OPEN);
      writeFloat(read(index, 0) as number, isDouble, out);
      out.byte(COMMA);
      writeFloat(read(index, 1) as number, isDouble, out);
      out.byte(CLOSE);
    } else {
      if (byteSize === 8) out.byte(QUOTE);
      writeInteger(out, read(index));
      if (byteSize === 8) out.byte(QUOTE);
    }
  }
}

function writeFloat(value: number, isDouble: boolean, out: Out): void {
  if (!Number.isFinite(value)) out.text(`"${value}"`);
  // Python would read -0 as an integer, and lose its sign.
  else if (value === 0 && 1 / value < 0) out.text('-0.0');
  else if (isDouble) out.text(String(value));
  else writeFloat32(out, value);
}

function writeString(tensor: Tensor, index: number, out: Out): void {
  const { buffer, byteOffset, length } = bytesAt(tensor, index);
  const bytes = Buffer.from(buffer, byteOffset, length);
  const isText = tensor.dtype.kind === 'string' && isUtf8(bytes);
  out.text(isText ? '"' : '{"base64":"');
  for (let start = 0, end = 0; start < length; start = end) {
    end = Math.min(length, start + CHUNK_BYTES);
    // A piece of text must not end inside a character.
    while (isText && end < length && bytes[end]! >> 6 === 0b10) end--;
    const piece = bytes.toString(isText ? 'utf8' : 'base64', start, end);
    out.write(isText ? printableJson(piece).slice(1, -1) : piece);
  }
  out.text(isText ? '"' : '"}');
}

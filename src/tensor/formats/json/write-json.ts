import { isUtf8 } from 'node:buffer';
import { buffered, type Out } from '../../../base/out.ts';
import type { Sink } from '../../../base/sink.ts';
import { printableJson } from '../../../base/text.ts';
import { elementReader } from '../../core/elements.ts';
import { writeFloat32 } from '../../core/float-text.ts';
import { byteLengthOf, bytesAt, checkExpandable, elementCount, stridesOf, type Tensor } from '../../core/tensor.ts';

/** A multiple of 3, so that pieces of base64 join up. */
const CHUNK_BYTES = 3 * 2 ** 14;

const [OPEN, CLOSE, COMMA] = [0x5b, 0x5d, 0x2c];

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
  const writeElement = tensor.ends ? (index: number) => writeString(tensor, index, out) : numberWriter(tensor, out);
  const strides = stridesOf(shape);

  function writeList(axis: number, offset: number): void {
    const size = shape[axis]!;
    const isRow = axis === shape.length - 1;
    out.byte(OPEN);
    for (let at = 0; at < size; at++) {
      out.reserve(0);
      if (at > 0) out.byte(COMMA);
      if (isRow) writeElement(offset + at);
      else writeList(axis + 1, offset + at * strides[axis]!);
    }
    out.reserve(0);
    out.byte(CLOSE);
  }

  out.text(`{"dtype":"${dtype.name}","shape":[${shape.join(',')}],"values":`);
  if (shape.length === 0) writeElement(0);
  else writeList(0, 0);
  out.text('}');
}

function numberWriter(tensor: Tensor, out: Out): (index: number) => void {
  const { kind, byteSize, storage } = tensor.dtype;
  const read = elementReader(tensor);
  if (kind === 'bool') return (index) => out.text(read(index) ? 'true' : 'false');
  if (kind === 'int' || kind === 'uint') {
    return (index) => out.text(byteSize === 8 ? `"${read(index)}"` : String(read(index)));
  }
  const isDouble = storage === Float64Array;
  const writeFloat = (value: number) => {
    if (!Number.isFinite(value)) out.text(`"${value}"`);
    // Python would read -0 as an integer, and lose its sign.
    else if (Object.is(value, -0)) out.text('-0.0');
    else if (isDouble) out.text(String(value));
    else writeFloat32(out, value);
  };
  if (kind === 'float') return (index) => writeFloat(read(index) as number);
  return (index) => {
    out.byte(OPEN);
    writeFloat(read(index, 0) as number);
    out.byte(COMMA);
    writeFloat(read(index, 1) as number);
    out.byte(CLOSE);
  };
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

import { isUtf8 } from 'node:buffer';
import type { Sink } from '../common/sink.ts';
import { printable } from '../common/text.ts';
import { elementReader } from './elements.ts';
import { MAX_FLOAT32_TEXT, writeFloat32 } from './float-text.ts';
import { byteLengthOf, bytesAt, checkExpandable, elementCount, stridesOf, type Tensor } from './tensor.ts';

/** A multiple of 3, so that pieces of base64 join up. */
const CHUNK_BYTES = 3 * 2 ** 14;

const [OPEN, CLOSE, COMMA] = [0x5b, 0x5d, 0x2c];

/** Gathers small pieces of output. One serves every tensor, as a sink is finished with its bytes on return. */
class Chunk {
  private readonly bytes = Buffer.allocUnsafeSlow(CHUNK_BYTES);
  private length = 0;
  private sink!: Sink;

  start(sink: Sink): this {
    this.sink = sink;
    this.length = 0;
    return this;
  }

  byte(code: number): void {
    if (this.length === CHUNK_BYTES) this.flush();
    this.bytes[this.length++] = code;
  }

  ascii(text: string): void {
    for (let at = 0; at < text.length; at++) this.byte(text.charCodeAt(at));
  }

  text(text: string): void {
    if (this.length + 3 * text.length > CHUNK_BYTES) this.flush();
    if (3 * text.length > CHUNK_BYTES) this.sink.write(text);
    else this.length += this.bytes.write(text, this.length);
  }

  float32(value: number): void {
    if (this.length + MAX_FLOAT32_TEXT > CHUNK_BYTES) this.flush();
    this.length = writeFloat32(value, this.bytes, this.length);
  }

  flush(): void {
    this.sink.write(this.bytes.subarray(0, this.length));
    this.length = 0;
  }
}

let shared: Chunk | undefined;

/** Writes `{"dtype":"float32","shape":[2],"values":[1.5,2]}`, with no newline after it. */
export function writeTensorJson(tensor: Tensor, sink: Sink): void {
  const { dtype, shape } = tensor;
  // An empty tensor still has a list for each place before its first empty axis.
  const emptyAxis = shape.indexOf(0);
  checkExpandable(tensor, emptyAxis < 0 ? byteLengthOf(tensor) : 3 * elementCount(shape.slice(0, emptyAxis)));
  shared ??= new Chunk();
  const out = shared.start(sink);
  const writeElement = tensor.ends ? (index: number) => writeString(tensor, index, out) : numberWriter(tensor, out);
  const strides = stridesOf(shape);

  function writeList(axis: number, offset: number): void {
    const size = shape[axis]!;
    const isRow = axis === shape.length - 1;
    out.byte(OPEN);
    for (let at = 0; at < size; at++) {
      if (at > 0) out.byte(COMMA);
      if (isRow) writeElement(offset + at);
      else writeList(axis + 1, offset + at * strides[axis]!);
    }
    out.byte(CLOSE);
  }

  out.ascii(`{"dtype":"${dtype.name}","shape":[${shape.join(',')}],"values":`);
  if (shape.length === 0) writeElement(0);
  else writeList(0, 0);
  out.ascii('}');
  out.flush();
}

function numberWriter(tensor: Tensor, out: Chunk): (index: number) => void {
  const { kind, byteSize, storage } = tensor.dtype;
  const read = elementReader(tensor);
  if (kind === 'bool') return (index) => out.ascii(read(index) ? 'true' : 'false');
  if (kind === 'int' || kind === 'uint') {
    return (index) => out.ascii(byteSize === 8 ? `"${read(index)}"` : String(read(index)));
  }
  const isDouble = storage === Float64Array;
  const writeFloat = (value: number) => {
    if (!Number.isFinite(value)) out.ascii(`"${value}"`);
    // Python would read -0 as an integer, and lose its sign.
    else if (Object.is(value, -0)) out.ascii('-0.0');
    else if (isDouble) out.ascii(String(value));
    else out.float32(value);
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

function writeString(tensor: Tensor, index: number, out: Chunk): void {
  const { buffer, byteOffset, length } = bytesAt(tensor, index);
  const bytes = Buffer.from(buffer, byteOffset, length);
  const isText = tensor.dtype.kind === 'string' && isUtf8(bytes);
  out.ascii(isText ? '"' : '{"base64":"');
  for (let start = 0, end = 0; start < length; start = end) {
    end = Math.min(length, start + CHUNK_BYTES);
    // A piece of text must not end inside a character.
    while (isText && end < length && bytes[end]! >> 6 === 0b10) end--;
    const piece = bytes.toString(isText ? 'utf8' : 'base64', start, end);
    out.text(isText ? printable(JSON.stringify(piece).slice(1, -1)) : piece);
  }
  out.ascii(isText ? '"' : '"}');
}

// protobufjs reads a repeated field into one JavaScript array, which takes many times the field's size and cannot
// pass about 100 million entries. So a large TensorProto is cut into small ones before protobufjs sees it.
import protobuf from 'protobufjs/light.js';
import { checkExpandable, elementCount, type Tensor, type TensorSpec } from './tensor.ts';

export const PIECE_BYTES = 64 * 1024;

const LENGTH_DELIMITED = 2;

/** One top-level field of a message. */
export interface Field {
  readonly number: number;
  readonly start: number;
  readonly end: number;
  /** Where the bytes after its length begin, if it is length-delimited. */
  readonly payloadStart: number | undefined;
}

/** Throws protobufjs's own error on damaged input. */
export function forEachField(bytes: Uint8Array, visit: (field: Field) => void): void {
  const reader = protobuf.Reader.create(bytes);
  while (reader.pos < reader.len) {
    const start = reader.pos;
    const tag = reader.tag();
    let payloadStart: number | undefined;
    if ((tag & 7) === LENGTH_DELIMITED && tag >= 8) {
      const length = reader.size();
      payloadStart = reader.pos;
      reader.skip(length);
    } else reader.skipType(tag & 7, 0, tag >>> 3);
    visit({ number: tag >>> 3, start, end: reader.pos, payloadStart });
  }
}

interface ListVisitor {
  /** A small message that holds the next entries of the list and nothing else. */
  piece(message: Uint8Array): void;
  /** The next entries, when they are packed floats or doubles and so need no decoding. */
  fixed(entries: Uint8Array): void;
}

/** Visits the entries of one repeated field of `bytes`, in order. */
export function cutList(bytes: Uint8Array, list: protobuf.Field, visitor: ListVisitor): void {
  const width = list.type === 'float' ? 4 : list.type === 'double' ? 8 : 0;
  let [from, to] = [0, 0];
  const flush = (next: number) => {
    if (to > from) visitor.piece(bytes.subarray(from, to));
    from = to = next;
  };
  forEachField(bytes, ({ number, start, end, payloadStart }) => {
    if (number !== list.id) return;
    if (start !== to || to - from > PIECE_BYTES) flush(start);
    to = end;
    if (payloadStart === undefined || list.type === 'bytes' || end - start <= PIECE_BYTES) return;
    to = start;
    flush(end);
    const packed = bytes.subarray(payloadStart, end);
    if (width > 0 && packed.length % width !== 0) throw new RangeError(`${list.protoName} ends inside a number`);
    if (width > 0) visitor.fixed(packed);
    else cutVarints(packed, list.id, visitor);
  });
  flush(0);
}

function cutVarints(packed: Uint8Array, number: number, visitor: ListVisitor): void {
  for (let start = 0, end = 0; start < packed.length; start = end) {
    end = Math.min(packed.length, start + PIECE_BYTES);
    while (end < packed.length && packed[end - 1]! >= 0x80) end++;
    const message = protobuf.Writer.create().uint32((number << 3) | LENGTH_DELIMITED);
    visitor.piece(message.bytes(packed.subarray(start, end)).finish());
  }
}

/** A tensor that stores the elements of `parts` in turn, as far as its shape has room for whole ones. */
export function joinParts({ dtype, shape }: TensorSpec, parts: readonly Tensor[]): Tensor {
  const total = parts.reduce((sum, { data }) => sum + data.length, 0);
  checkExpandable({ dtype, shape }, total);
  const data = parts.length === 1 ? parts[0]!.data : Buffer.concat(parts.map((part) => part.data));
  if (dtype.byteSize > 0) {
    const count = Math.min(elementCount(shape), Math.floor(total / dtype.byteSize));
    return { dtype, shape, data: data.subarray(0, count * dtype.byteSize), ends: undefined };
  }
  const all = new Uint32Array(parts.reduce((sum, { ends }) => sum + ends!.length, 0));
  let [index, offset] = [0, 0];
  for (const part of parts) {
    for (const end of part.ends!) all[index++] = offset + end;
    offset += part.data.length;
  }
  const ends = all.subarray(0, elementCount(shape));
  return { dtype, shape, data: data.subarray(0, ends.at(-1) ?? 0), ends };
}

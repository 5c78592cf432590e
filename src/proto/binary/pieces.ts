import protobuf from 'protobufjs/light.js';
import { Cursor, Wire } from '../../base/cursor.ts';
import { forEachField } from '../../base/each-field.ts';
import type { Field } from '../../schema/message-type.ts';

/** One field as it lies in a message. */
export interface Piece {
  readonly number: number;
  readonly wire: Wire;
  /** Without the tag, the length or a group's end. */
  readonly value: Uint8Array;
}

/** The fields of a message that is known to be sound, in the order they were written. */
export function splitFields(bytes: Uint8Array): Piece[] {
  const pieces: Piece[] = [];
  let tagStart = 0;
  forEachField(new Cursor(bytes), 0, bytes.length, (tag, start, end) => {
    const wire = tag & 7;
    const endTagBytes = wire === Wire.StartGroup ? start - tagStart : 0;
    pieces.push({ number: tag >>> 3, wire, value: bytes.subarray(start, end - endTagBytes) });
    tagStart = end;
  });
  return pieces;
}

export function joinFields(pieces: readonly Piece[]): Uint8Array {
  const writer = protobuf.Writer.create();
  for (const { number, wire, value } of pieces) {
    writer.uint32(number * 8 + wire);
    if (wire === Wire.Length) writer.bytes(value);
    else writer.raw(value);
    if (wire === Wire.StartGroup) writer.uint32(number * 8 + Wire.EndGroup);
  }
  return writer.finish();
}

/** The values of a list of numbers one by one, whether or not they were packed. */
export function unpack(pieces: readonly Piece[], { number, wire }: Field): Piece[] {
  return pieces.flatMap((piece) => {
    if (piece.wire === wire) return piece;
    const items: Piece[] = [];
    for (const reader = protobuf.Reader.create(piece.value); reader.pos < reader.len; ) {
      items.push({ number, wire, value: piece.value.subarray(reader.pos, reader.skipType(wire).pos) });
    }
    return items;
  });
}

import protobuf from 'protobufjs/light.js';
import type { Codec, Init } from '../schema/codec.ts';

/** A bytes field this long is not copied until the message is framed. */
const BORROW_BYTES = 4096;

/** Bytes that go in at `at` in the writer's own buffer, in place of `replaces` bytes there. */
interface Insert {
  readonly at: number;
  readonly replaces: number;
  readonly bytes: Uint8Array;
}

/**
 * A writer that leaves long payloads where they are. protobufjs's own copies a tensor when it writes it, again when its
 * buffer grows, and once more for the length prefix of every message around it.
 */
class BorrowingWriter extends protobuf.BufferWriter {
  readonly inserts: Insert[] = [];
  inserted = 0;
  private readonly insertedAtFork: number[] = [];

  override bytes(value: Uint8Array | string): protobuf.Writer {
    if (typeof value === 'string' || value.length < BORROW_BYTES) return super.bytes(value);
    this.uint32(value.length);
    return this.insert({ at: this.pos, replaces: 0, bytes: value });
  }

  override fork(): protobuf.Writer {
    this.insertedAtFork.push(this.inserted);
    return super.fork();
  }

  override ldelim(): protobuf.Writer {
    const insertedInside = this.inserted - this.insertedAtFork.pop()!;
    if (insertedInside === 0) return super.ldelim();
    // `fork` set one byte aside for the length, and noted where.
    const at = this.states!.pop()!;
    const length = protobuf.Writer.create().uint32(this.pos - at - 1 + insertedInside);
    return this.insert({ at, replaces: 1, bytes: length.finish(true) });
  }

  private insert(insert: Insert): this {
    this.inserts.push(insert);
    this.inserted += insert.bytes.length - insert.replaces;
    return this;
  }
}

export interface Serialized extends Buffer {
  /** What grpc-js copied a large message into, once it has. */
  frame?: Uint8Array;
}

/**
 * A message for grpc-js to send. Its framing uses only the length and `copy` of what a serializer returns, so a large
 * tensor is copied once, straight into the frame. The result is no Buffer for any other purpose.
 */
export function serialize<T>({ type }: Codec<T>, message: Init<T>): Serialized {
  const writer = new BorrowingWriter();
  type.reflection!.encode(message as object, writer);
  const own = writer.buf.subarray(0, writer.pos) as Buffer;
  if (writer.inserts.length === 0) return own;

  const parts: Uint8Array[] = [];
  let from = 0;
  for (const { at, replaces, bytes } of writer.inserts.sort((a, b) => a.at - b.at)) {
    parts.push(own.subarray(from, at), bytes);
    from = at + replaces;
  }
  parts.push(own.subarray(from));
  const length = own.length + writer.inserted;
  const copy = (target: Uint8Array, start: number): number => {
    serialized.frame = target;
    let end = start;
    for (const part of parts) {
      target.set(part, end);
      end += part.length;
    }
    return length;
  };
  const serialized = { length, byteLength: length, copy } as Serialized;
  return serialized;
}

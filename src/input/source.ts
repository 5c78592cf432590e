// Where input comes from: a file, standard input, or memory.
import { closeSync, fstatSync, openSync, type Stats, statSync } from 'node:fs';
import { type ByteSource, bufferView, sourceOf } from '../base/bytes.ts';
import { readSome } from '../base/descriptor.ts';
import { onFile, TfwireError } from '../base/error.ts';
import { MAX_MESSAGE_BYTES } from '../base/limits.ts';
import type { Compression } from './frames/compression.ts';

export const CHUNK_BYTES = 256 * 1024;

/** Tells the user something that is no result and no error, such as which form the input was read in. */
export type Notify = (message: string) => void;

export interface Input extends ByteSource {
  /** How errors refer to it. For a file, its path. */
  readonly name: string;
  /** Whether it was given as a string, which is read as raw bytes only as a last resort. */
  readonly isString?: boolean;
  /** What it was taken out of. */
  readonly compression?: Compression;
  /** Releases a file that was not read to its end. */
  close?(): void;
}

export function inputOf(name: string, data: Uint8Array | string): Input {
  const isString = typeof data === 'string';
  const bytes = isString ? Buffer.from(data) : bufferView(data);
  return { name, size: bytes.length, isString, ...sourceOf(bytes) };
}

/** Fails at once if there is no such file, but is open only while it is being read. */
export function fileInput(path: string): Input {
  const stats = onFile('read', path, () => statSync(path));
  let fd: number | undefined;
  const read = (into: Buffer) => {
    fd ??= openSync(path, 'r');
    return readSome(fd, into);
  };
  const close = () => {
    if (fd !== undefined) closeSync(fd);
    fd = undefined;
  };
  return bufferedInput(path, stats, { read, close });
}

export function standardInput(alreadyRead?: Buffer): Input {
  return bufferedInput('stdin', fstatSync(0), { read: (into) => readSome(0, into), close() {} }, alreadyRead);
}

interface Reader {
  /** Blocks until some bytes are read. Returns 0 at the end. */
  read(into: Buffer): number;
  close(): void;
}

function bufferedInput(name: string, stats: Stats, reader: Reader, alreadyRead: Buffer = Buffer.alloc(0)): Input {
  const size = stats.isFile() ? stats.size : undefined;
  let head = alreadyRead;
  let free = Buffer.alloc(0);
  let ended = false;

  function close(): void {
    ended = true;
    reader.close();
  }

  function read(into: Buffer): number {
    const length = ended ? 0 : onFile('read', name, () => reader.read(into));
    if (length === 0) close();
    return length;
  }

  function nextChunk(): Buffer | undefined {
    if (free.length === 0 && !ended) free = Buffer.allocUnsafe(CHUNK_BYTES);
    const chunk = free.subarray(0, read(free));
    free = free.subarray(chunk.length);
    return ended ? undefined : chunk;
  }

  function peek(count: number): Buffer {
    const parts = head.length > 0 ? [head] : [];
    for (let total = head.length; total < count; ) {
      const chunk = nextChunk();
      if (!chunk) break;
      total += chunk.length;
      checkSize(name, total);
      parts.push(chunk);
    }
    head = parts.length === 1 ? parts[0]! : Buffer.concat(parts);
    return head;
  }

  function* chunks(): Generator<Buffer> {
    try {
      if (head.length > 0) yield head;
      for (let chunk = nextChunk(); chunk; chunk = nextChunk()) yield chunk;
    } finally {
      close();
    }
  }

  function readAll(): Buffer {
    if (size !== undefined && size > head.length) {
      // A file's size is known, so it can go straight into one buffer and is never held twice.
      checkSize(name, size);
      const whole = Buffer.allocUnsafe(size);
      let length = head.copy(whole);
      while (length < size && !ended) length += read(whole.subarray(length));
      head = whole.subarray(0, length);
    }
    return peek(Number.POSITIVE_INFINITY);
  }

  function readInto(target: Buffer): number {
    const length = head.copy(target);
    head = head.subarray(length);
    return length > 0 || target.length === 0 ? length : read(target);
  }

  return { name, size, peek, chunks, readAll, readInto, close };
}

function checkSize(name: string, bytes: number): void {
  if (bytes > MAX_MESSAGE_BYTES) throw new TfwireError('input', `${name} is larger than the limit of 2 GiB`);
}

/** The same memory as `bytes`, or a part of it, with Buffer's methods. */
export function bufferView(bytes: Uint8Array, start = 0, end = bytes.length): Buffer {
  return Buffer.from(bytes.buffer, bytes.byteOffset + start, end - start);
}

/** Somewhere to write. `write` has finished with `data` when it returns, so the caller may reuse the buffer. */
export interface Sink {
  write(data: Uint8Array | string): void;
}

/** Bytes that may still be arriving. After any number of peeks, they can be read once, by any one method. */
export interface ByteSource {
  /** The opening bytes, without using them up: at least `count` of them unless the input is shorter. */
  peek(count: number): Buffer;
  /** Fresh buffers, each as soon as it has arrived. */
  chunks(): Iterable<Buffer>;
  readAll(): Buffer;
  /** Known for a regular file and for memory. */
  readonly size?: number | undefined;
  /** Puts the next bytes into `target` with no copy in between, and returns their count, which is 0 at the end. */
  readInto?(target: Buffer): number;
}

export function sourceOf(bytes: Buffer): ByteSource {
  return { peek: () => bytes, chunks: () => [bytes], readAll: () => bytes };
}

/** Below this a buffer is not worth the trouble, and may be part of a pool that others use. */
const LARGE_BUFFER_BYTES = 256 * 1024;

let closedPort: import('node:worker_threads').MessagePort | undefined;

/**
 * Gives back at once the memory that `bytes` is a view of, after which every view of it is empty. The collector lets
 * over 100 MB of such buffers pile up. Sending one to a closed port frees it; `ArrayBuffer.transfer` needs Node 21.
 */
export function freeBuffer({ buffer }: Uint8Array): void {
  if (buffer.byteLength < LARGE_BUFFER_BYTES) return;
  if (!closedPort) {
    closedPort = new (require('node:worker_threads') as typeof import('node:worker_threads')).MessageChannel().port1;
    closedPort.close();
  }
  closedPort.postMessage(null, [buffer as ArrayBuffer]);
}

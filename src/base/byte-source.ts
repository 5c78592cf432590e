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

/** Bytes that may still be arriving. After any number of peeks, they can be read once, by either method. */
export interface ByteSource {
  /** The opening bytes, without using them up: at least `count` of them unless the input is shorter. */
  peek(count: number): Buffer;
  /** Fresh buffers, each as soon as it has arrived. */
  chunks(): Iterable<Buffer>;
  readAll(): Buffer;
}

export function sourceOf(bytes: Buffer): ByteSource {
  return { peek: () => bytes, chunks: () => [bytes], readAll: () => bytes };
}

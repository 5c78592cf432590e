/** Somewhere to write. `write` has finished with `data` when it returns, so the caller may reuse the buffer. */
export interface Sink {
  write(data: Uint8Array | string): void;
}

import type { Writable } from 'node:stream';

/** How far a write got. Without an error, falling short means that the drain was stopped. */
export interface WriteResult {
  bytes: number;
  error?: unknown;
}

/** Where a drain's bytes go. Unlike a plain stream it knows exactly how many have left, even after a failure. */
export interface Destination {
  readonly name: string;
  /** Items are written together up to this size. */
  readonly groupBytes: number;
  /** Called before a run of writes. Throws if they would not be safe. */
  begin?(): void | Promise<void>;
  write(bytes: Uint8Array, signal: AbortSignal): WriteResult | Promise<WriteResult>;
  /** Takes back the last bytes written, where that is possible: they are part of an item. */
  takeBack?(bytes: number): void;
  /** Called after whole items have been written, and before the worker is told. */
  commit?(): void | Promise<void>;
  close?(): void;
}

/** Writes through the stream, which a spinner watches in order to keep its line below the output. */
export function terminalDestination(stream: Writable): Destination {
  // Each write's callback gets the error too.
  stream.on('error', () => {});
  return {
    name: 'the terminal',
    groupBytes: 16 * 1024,
    write: (data) =>
      new Promise((resolve) => {
        stream.write(data, (error) => resolve(error ? { bytes: 0, error } : { bytes: data.length }));
      }),
  };
}

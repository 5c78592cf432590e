/** How far a write got. Without an error, falling short means that the drain was stopped. */
export interface Progress {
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
  write(bytes: Uint8Array, signal: AbortSignal): Progress | Promise<Progress>;
  /** Takes back the last bytes written, where that is possible: they are part of an item. */
  takeBack?(bytes: number): void;
  /** Called after whole items have been written, and before the worker is told. */
  commit?(): void | Promise<void>;
  close?(): void | Promise<void>;
}

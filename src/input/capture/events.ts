// What every reader of a capture or a recording reports, whatever the file's format.

/** One end of a connection. Which of the two is the client may not be known when a capture begins late. */
export type Side = 0 | 1;

export interface Endpoints {
  /** `host:port` of each side, where the input gives it. */
  readonly addresses: [string | undefined, string | undefined];
  client: Side | undefined;
  /** Set when the input holds only what one side sent. */
  isOneWay: boolean;
}

export interface StreamStart {
  readonly peers: Endpoints;
  /** Such as `/tensorflow.WorkerService/GetStatus`. Undefined when the headers that give it were not captured. */
  readonly path: string | undefined;
  /** Whether the stream may have carried messages before the first that is reported. */
  readonly isJoinedLate: boolean;
  /** In a recording, the simulated worker that served the call, or that made it if `isOutgoing`. */
  readonly worker?: number | undefined;
  readonly isOutgoing?: boolean;
  readonly timeoutMs?: number | undefined;
}

/** Why a message cannot be decoded, in words that follow "the request was". */
export type Loss =
  | 'not captured'
  | 'cut by a gap'
  | 'cut by the snap length'
  | 'cut short'
  | 'truncated by the logger'
  | 'compressed in an unknown way';

export interface CapturedMessage {
  /** Undefined unless the whole message is there. */
  readonly bytes: Buffer | undefined;
  /** As its sender declared it, or 0 if that was lost too. */
  readonly size: number;
  readonly loss?: Loss;
}

/** Hears of one gRPC stream. A unary call is a stream with one message each way. */
export interface StreamListener {
  message(from: Side, message: CapturedMessage): void;
  /** Messages may be missing. */
  gap(): void;
  halfClose(): void;
  /** The server has sent its status. `code` is undefined when that cannot be read. */
  trailers(code: number | undefined, message: string): void;
  /** The stream was reset, or its connection closed. */
  abort(by: Side): void;
  /** The input says no more about it. */
  abandon(): void;
}

export interface CaptureListener {
  /** The time of the events that follow, in milliseconds since 1970. Raw HTTP/2 has none. */
  timeMs: number | undefined;
  /** The time of a capture's first packet. Connections wait for missing packets, so the first event may be later. */
  startMs: number | undefined;
  stream(start: StreamStart): StreamListener;
  /** All the input so far has been reported, and reading more may block. `isLive` if it was captured just now. */
  caughtUp(isLive: boolean): void;
  /** Something was lost or damaged, so calls may be missing or incomplete. */
  problem(text: string): void;
  /** A connection uses TLS. */
  encrypted(connection: string): void;
  /** A connection carries something other than HTTP/2. */
  otherTraffic(): void;
}

/** Reads one format. `push` and `checkWhole` throw at damage, and `end` is called in any case. */
export interface CaptureReader {
  push(chunk: Buffer): void;
  checkWhole(): void;
  end(): void;
}

export function otherSide(side: Side): Side {
  return side === 0 ? 1 : 0;
}

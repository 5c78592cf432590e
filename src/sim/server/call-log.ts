import { decodeCall, failureInBody, isMethod, splitPath } from '../../calls/call.ts';
import { History } from '../../calls/history.ts';
import type { Method } from '../../rpc/services.ts';
import { Code, type RpcError } from '../../rpc/status.ts';
import type { Codec, Init } from '../../schema/codec.ts';
import type { LoggedCall, LoggedCalls } from '../../schema/generated/messages.ts';
import type { Clock } from '../worker/clock.ts';
import { methodNamed } from './call-filter.ts';
import type { Recorder } from './recorder.ts';

/** For the whole cluster. */
export const MAX_LOG_BYTES = 16 * 1024 * 1024;

/** A message of this size or more is kept without its long payloads. */
const MAX_LOGGED_MESSAGE_BYTES = 256 * 1024;
const MAX_PAYLOAD_BYTES = 1024;
const MAX_LIST_LENGTH = 100;

/** What an entry costs beyond its messages and its error. */
const ENTRY_BYTES = 512;

const MAX_REFUSED = 20;
/** A client chooses these names, so their number and length need a bound. */
const MAX_NAMES = 4096;
const MAX_NAME_LENGTH = 500;

export const NO_OPS: ReadonlySet<string> = new Set();
const NO_BYTES = Buffer.alloc(0);

/** What the log needs of a serialized message. A large response is not a real Buffer. */
export type WireBytes = Pick<Buffer, 'length' | 'copy'>;

export interface RefusedCall {
  readonly timeMs: number;
  readonly worker: number;
  readonly method: string;
  readonly ops: ReadonlySet<string>;
  readonly status: number;
  readonly error: string;
}

export interface LogQuery {
  readonly method?: string;
  readonly op?: string;
  /** Only this many of the newest, or all for 0. */
  readonly count?: number;
}

export interface LogEntry {
  readonly worker: number;
  readonly path: string;
  readonly timeMs: number;
  readonly ops: ReadonlySet<string>;
  /** Either message may be shorter than it was on the wire, having been abridged. */
  readonly request: Uint8Array;
  readonly requestBytes: number;
  readonly abridged: boolean;
  response: Uint8Array | undefined;
  responseBytes: number;
  status: number;
  error: string;
  durationMs: number | undefined;
  /** Its share of the log's budget, or 0 once it has been dropped. */
  cost: number;
  next: LogEntry | undefined;
}

/** The newest calls that clients made to TensorFlow's services, or to services that a worker does not have. */
export class CallLog {
  /** The latest calls that failed, oldest first, without those that their callers gave up on. */
  readonly refused: RefusedCall[] = [];
  /** The paths of the methods that were called and are not simulated. A reset does not clear it. */
  readonly unservedMethods = new Set<string>();
  /** Hears of each op the first time that a call which runs it succeeds on a worker. */
  onOpRun: ((worker: number, op: string) => void) | undefined;
  private readonly opsByWorker = new Map<number, Set<string>>();
  private readonly droppedByWorker = new Map<number, number>();
  private oldest: LogEntry | undefined;
  private newest: LogEntry | undefined;
  private bytes = 0;

  constructor(
    private readonly clock: Clock,
    readonly recorder?: Recorder | undefined,
  ) {}

  /** The ops of the calls that have succeeded on a worker since it was last reset. */
  opsRunBy(worker: number): ReadonlySet<string> {
    return this.opsByWorker.get(worker) ?? NO_OPS;
  }

  /** `request` is undefined when `bytes` could not be decoded. */
  add(worker: number, method: Method, bytes: WireBytes, request: unknown, ops: ReadonlySet<string>): LogEntry {
    const kept = request === undefined ? NO_BYTES : copyToKeep(method.request, bytes, request);
    return this.append(worker, method.path, ops, kept, bytes.length, kept.length !== bytes.length);
  }

  /** A call to a method that no service has. It is refused before its request is read. */
  addUnknown(worker: number, path: string, error: RpcError): void {
    const name = path.slice(0, MAX_NAME_LENGTH);
    this.addUnserved(name);
    this.end(this.append(worker, name, NO_OPS, NO_BYTES, 0, true), error);
  }

  addUnserved(path: string): void {
    if (this.unservedMethods.size < MAX_NAMES) this.unservedMethods.add(path);
  }

  answer(entry: LogEntry, method: Method, bytes: WireBytes, response: unknown): void {
    entry.response = copyToKeep(method.response, bytes, response);
    entry.responseBytes = bytes.length;
    if (entry.cost > 0) this.charge(entry, entry.response.length);
    this.end(entry, failureInBody(response));
  }

  end(entry: LogEntry, failure: { readonly code: number; readonly message: string } | undefined): void {
    entry.durationMs = this.clock.now() - entry.timeMs;
    const { worker, ops } = entry;
    if (!failure) {
      for (const op of ops) this.addOpRun(worker, op);
      return;
    }
    const { code: status, message: error } = failure;
    entry.status = status;
    entry.error = error;
    if (entry.cost > 0) this.charge(entry, error.length);
    if (status === Code.CANCELLED) return;
    if (this.refused.length === MAX_REFUSED) this.refused.shift();
    this.refused.push({ timeMs: this.clock.now(), worker, method: splitPath(entry.path).method, ops, status, error });
  }

  /** Throws for a method that no worker has and no client has called. An op may have any name. */
  find(workers: ReadonlySet<number>, { method, op, count = 0 }: LogQuery): Init<LoggedCalls> {
    const wasCalled = (name: string) => [...this.unservedMethods].some((path) => isMethod(splitPath(path), name));
    // A full path is taken as it is, so that a script can ask whether a service that we lack was called.
    const wanted = !method || method.includes('/') || wasCalled(method) ? method : methodNamed(method).name;
    const history = new History();
    const calls: Init<LoggedCall>[] = [];
    for (const entry of this.entries()) {
      if (!workers.has(entry.worker)) continue;
      const { path, ops, cost, next, ...fields } = entry;
      const name = splitPath(path);
      const request = { bytes: entry.request, size: entry.requestBytes };
      const response = { bytes: entry.response, size: entry.responseBytes };
      const context = history.follow(entry.worker, decodeCall({ ...name, request, response }));
      if ((wanted && !isMethod(name, wanted)) || (op && !ops.has(op))) continue;
      const responseAbridged = (entry.response?.length ?? 0) !== entry.responseBytes;
      calls.push({ ...fields, ...name, ...context, ops: [...ops], responseAbridged });
    }
    const dropped = [...workers].reduce((sum, worker) => sum + (this.droppedByWorker.get(worker) ?? 0), 0);
    return { calls: calls.slice(-count), dropped };
  }

  forget(workers: ReadonlySet<number>): void {
    const entries = this.entries();
    this.oldest = this.newest = undefined;
    for (const entry of entries) {
      if (workers.has(entry.worker)) this.drop(entry);
      else this.link(entry);
    }
    for (const worker of workers) {
      this.droppedByWorker.delete(worker);
      this.opsByWorker.delete(worker);
    }
    this.refused.push(...this.refused.splice(0).filter(({ worker }) => !workers.has(worker)));
  }

  private addOpRun(worker: number, op: string): void {
    const ops = this.opsByWorker.get(worker) ?? new Set();
    if (ops.has(op) || ops.size >= MAX_NAMES) return;
    this.opsByWorker.set(worker, ops.add(op));
    this.onOpRun?.(worker, op);
  }

  private append(
    worker: number,
    path: string,
    ops: ReadonlySet<string>,
    request: Uint8Array,
    requestBytes: number,
    abridged: boolean,
  ): LogEntry {
    const entry: LogEntry = {
      worker,
      path,
      timeMs: this.clock.now(),
      ops,
      request,
      requestBytes,
      abridged,
      response: undefined,
      responseBytes: 0,
      status: Code.OK,
      error: '',
      durationMs: undefined,
      cost: 0,
      next: undefined,
    };
    this.link(entry);
    this.charge(entry, ENTRY_BYTES + request.length);
    return entry;
  }

  private entries(): LogEntry[] {
    const entries: LogEntry[] = [];
    for (let entry = this.oldest; entry; entry = entry.next) entries.push(entry);
    return entries;
  }

  private link(entry: LogEntry): void {
    entry.next = undefined;
    if (this.newest) this.newest.next = entry;
    this.oldest ??= entry;
    this.newest = entry;
  }

  private charge(entry: LogEntry, bytes: number): void {
    entry.cost += bytes;
    this.bytes += bytes;
    while (this.bytes > MAX_LOG_BYTES) {
      const dropped = this.oldest!;
      this.oldest = dropped.next;
      this.drop(dropped);
      this.droppedByWorker.set(dropped.worker, (this.droppedByWorker.get(dropped.worker) ?? 0) + 1);
    }
  }

  /** A call that is still waiting holds its entry, and through `next` would keep all the later ones in memory. */
  private drop(entry: LogEntry): void {
    this.bytes -= entry.cost;
    entry.cost = 0;
    entry.next = undefined;
  }
}

/** A view would keep the larger buffer that it is part of in memory. */
export function copyOf(bytes: WireBytes): Buffer {
  const copy = Buffer.allocUnsafe(bytes.length);
  bytes.copy(copy, 0);
  return copy;
}

function copyToKeep(codec: Codec<unknown>, bytes: WireBytes, message: unknown): Uint8Array {
  if (bytes.length < MAX_LOGGED_MESSAGE_BYTES) return copyOf(bytes);
  const abridged = codec.encode(withoutPayloads(message) as object);
  return abridged.length < MAX_LOGGED_MESSAGE_BYTES ? Buffer.from(abridged) : NO_BYTES;
}

/** A copy of a decoded message with long bytes fields replaced by a note, and long lists cut short. */
function withoutPayloads(value: unknown): unknown {
  if (value instanceof Uint8Array)
    return value.length > MAX_PAYLOAD_BYTES ? Buffer.from(`<${value.length} bytes left out>`) : value;
  if (Array.isArray(value)) return value.slice(0, MAX_LIST_LENGTH).map(withoutPayloads);
  if (typeof value !== 'object' || value === null) return value;
  return Object.fromEntries(Object.entries(value).map(([key, field]) => [key, withoutPayloads(field)]));
}

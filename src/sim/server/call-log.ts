import type { Method } from '../../rpc/services.ts';
import { Code } from '../../rpc/status.ts';
import type { Init } from '../../schema/codec.ts';
import type { EnqueueRequest, LoggedCall, LoggedCalls } from '../../schema/generated/messages.ts';
import type { Clock } from '../worker/clock.ts';
import { type CallFilter, TENSORFLOW_CALLS } from './call-filter.ts';
import { SentHeartbeats } from './sent-heartbeats.ts';
import type { Outcome } from './served-call.ts';

/** For the whole cluster. */
export const MAX_LOG_BYTES = 16 * 1024 * 1024;

/** A larger request is kept without its long payloads. */
const MAX_LOGGED_REQUEST_BYTES = 256 * 1024;
const MAX_PAYLOAD_BYTES = 1024;
const MAX_LIST_LENGTH = 100;

/** What an entry costs beyond its request and its error. */
const ENTRY_BYTES = 512;

interface Entry {
  readonly worker: number;
  readonly method: Method;
  readonly timeMs: number;
  readonly request: Uint8Array;
  readonly requestBytes: number;
  readonly abridged: boolean;
  outcome?: { readonly status: number; readonly error: string; readonly durationMs: number };
  /** What it is charged, or 0 once it has been let go. */
  cost: number;
  next?: Entry | undefined;
}

/** The newest calls that clients made to TensorFlow's services, as the bytes that came. */
export class CallLog {
  private oldest: Entry | undefined;
  private newest: Entry | undefined;
  private bytes = 0;
  private readonly droppedByWorker = new Map<number, number>();

  constructor(private readonly clock: Clock) {}

  /** `request` is undefined when `bytes` could not be decoded. */
  record(worker: number, method: Method, bytes: Uint8Array, request: unknown): Outcome | undefined {
    if (!TENSORFLOW_CALLS(method)) return undefined;
    const kept = keptOf(method, bytes, request);
    const entry: Entry = {
      worker,
      method,
      timeMs: this.clock.now(),
      // A copy, since a view would pin the larger buffer that it is part of.
      request: new Uint8Array(kept),
      requestBytes: bytes.length,
      abridged: kept !== bytes,
      cost: 0,
    };
    this.append(entry);
    this.charge(entry, ENTRY_BYTES + kept.length);
    return (error) => {
      const durationMs = this.clock.now() - entry.timeMs;
      entry.outcome = { status: error?.code ?? Code.OK, error: error?.message ?? '', durationMs };
      if (error && entry.cost > 0) this.charge(entry, error.message.length);
    };
  }

  /** The newest `count` calls that fit, or all of them for 0. */
  read(workers: ReadonlySet<number>, filter: CallFilter, count: number): Init<LoggedCalls> {
    const sent = new SentHeartbeats();
    const calls = this.entries()
      .filter(({ worker }) => workers.has(worker))
      .flatMap((entry) => {
        const { worker, method, abridged } = entry;
        const request = method.request.decode(entry.request);
        const isEnqueue = method.request.type.shortName === 'EnqueueRequest';
        const heartbeats = isEnqueue && !abridged ? sent.in(worker, request as EnqueueRequest) : [];
        return filter.matches({ method, request }) ? [{ ...describe(entry), heartbeats }] : [];
      })
      .slice(-count);
    return { calls, dropped: [...workers].reduce((sum, worker) => sum + (this.droppedByWorker.get(worker) ?? 0), 0) };
  }

  forget(workers: ReadonlySet<number>): void {
    const entries = this.entries();
    this.oldest = this.newest = undefined;
    for (const entry of entries) {
      if (workers.has(entry.worker)) this.letGo(entry);
      else this.append(entry);
    }
    for (const worker of workers) this.droppedByWorker.delete(worker);
  }

  private entries(): Entry[] {
    const entries: Entry[] = [];
    for (let entry = this.oldest; entry; entry = entry.next) entries.push(entry);
    return entries;
  }

  private append(entry: Entry): void {
    entry.next = undefined;
    if (this.newest) this.newest.next = entry;
    this.oldest ??= entry;
    this.newest = entry;
  }

  private charge(entry: Entry, bytes: number): void {
    entry.cost += bytes;
    this.bytes += bytes;
    while (this.bytes > MAX_LOG_BYTES) {
      const dropped = this.oldest!;
      this.oldest = dropped.next;
      this.letGo(dropped);
      this.droppedByWorker.set(dropped.worker, (this.droppedByWorker.get(dropped.worker) ?? 0) + 1);
    }
  }

  /** A call that is still waiting holds its entry, which must not hold all the later ones. */
  private letGo(entry: Entry): void {
    this.bytes -= entry.cost;
    entry.cost = 0;
    entry.next = undefined;
  }
}

function describe({ worker, method, timeMs, request, requestBytes, abridged, outcome }: Entry): Init<LoggedCall> {
  return { worker, timeMs, service: method.service, method: method.name, request, requestBytes, abridged, ...outcome };
}

function keptOf(method: Method, bytes: Uint8Array, request: unknown): Uint8Array {
  if (request === undefined) return new Uint8Array();
  if (bytes.length <= MAX_LOGGED_REQUEST_BYTES) return bytes;
  const abridged = method.request.encode(withoutPayloads(request) as object);
  return abridged.length <= MAX_LOGGED_REQUEST_BYTES ? abridged : new Uint8Array();
}

/** A copy of a decoded message with long bytes fields replaced by a note, and long lists cut short. */
function withoutPayloads(value: unknown): unknown {
  if (value instanceof Uint8Array)
    return value.length > MAX_PAYLOAD_BYTES ? Buffer.from(`<${value.length} bytes left out>`) : value;
  if (Array.isArray(value)) return value.slice(0, MAX_LIST_LENGTH).map(withoutPayloads);
  if (typeof value !== 'object' || value === null) return value;
  return Object.fromEntries(Object.entries(value).map(([key, field]) => [key, withoutPayloads(field)]));
}

// gRPC's binary log, framed as grpc-go frames it: a 4-byte big-endian length before each entry.
import { BoundedMap } from '../../base/bounded-map.ts';
import { bufferView } from '../../base/bytes.ts';
import { messageOf, TfwireError } from '../../base/error.ts';
import { MAX_MESSAGE_BYTES } from '../../base/limits.ts';
import { plural } from '../../base/text.ts';
import { codec, type Init } from '../../schema/codec.ts';
import {
  type Address,
  Address_Type,
  GrpcLogEntry_EventType as Event,
  type GrpcLogEntry,
  GrpcLogEntry_Logger as Logger,
} from '../../schema/generated/messages.ts';
import { Blocks } from './blocks.ts';
import type { CaptureListener, CaptureReader, Endpoints, StreamListener } from './events.ts';
import { MAX_OPEN_CALLS, tooMany } from './limits.ts';

/** Metadata keys in a recording of ours: the worker that served a call, and the worker that made one. */
export const WORKER_KEY = 'tfwire-worker';
export const CALLER_KEY = 'tfwire-caller';

const ENTRY = codec('grpc.binarylog.v1.GrpcLogEntry');
const LENGTH_BYTES = 4;
const CLIENT = 0;
const SERVER = 1;

export function framedEntry(entry: Init<GrpcLogEntry>): Buffer {
  const bytes = ENTRY.encode(entry);
  const length = Buffer.allocUnsafe(LENGTH_BYTES);
  length.writeUInt32BE(bytes.length);
  return Buffer.concat([length, bytes]);
}

/** The format has no magic number, but an entry opens with a timestamp, or failing that a call id. */
export function opensBinaryLog(head: Buffer): boolean {
  if (head.length < 7 || head[0]! > 0x7f || head.readUInt32BE(0) < 4) return false;
  return (head[4] === 0x0a && head[5]! <= 17 && (head[5] === 0 || head[6] === 0x08)) || head[4] === 0x10;
}

interface OpenCall {
  readonly listener: StreamListener;
  readonly peers: Endpoints;
  entries: number;
  lastEntry: number;
}

export class BinaryLogReader implements CaptureReader {
  private readonly open = new Map<string, OpenCall>();
  /** An entry can follow the end of its call, when two threads race. */
  private readonly ended = new BoundedMap<string, true>(4096);
  private readonly blocks = new Blocks('entry', LENGTH_BYTES, MAX_MESSAGE_BYTES, {
    sizeAt: (bytes, at) => LENGTH_BYTES + bytes.readUInt32BE(at),
    take: (bytes, at, end) => this.take(decodeEntry(bytes.subarray(at + LENGTH_BYTES, end))),
  });

  constructor(private readonly listener: CaptureListener) {}

  push(chunk: Buffer): void {
    this.blocks.push(chunk);
    this.listener.caughtUp(false);
  }

  checkWhole(): void {
    this.blocks.checkWhole();
  }

  end(): void {
    for (const { listener } of this.open.values()) listener.abandon();
  }

  private take(entry: GrpcLogEntry): void {
    const { type, callId, message, trailer, peer } = entry;
    this.listener.timeMs = inMilliseconds(entry.timestamp);
    // A process that calls itself logs both ends.
    const key = `${entry.logger} ${callId.high} ${callId.low}`;
    if (type === Event.EVENT_TYPE_CLIENT_HEADER) {
      this.open.get(key)?.listener.abandon();
      this.open.delete(key);
    }
    const isEnd = type === Event.EVENT_TYPE_SERVER_TRAILER || type === Event.EVENT_TYPE_CANCEL;
    const mayBegin = type === Event.EVENT_TYPE_CLIENT_HEADER || (message !== null && !this.ended.has(key));
    const call = this.open.get(key) ?? (mayBegin ? this.begin(key, entry) : undefined);
    if (!call) return;
    if (peer) call.peers.addresses[entry.logger === Logger.LOGGER_CLIENT ? SERVER : CLIENT] = formatPeer(peer);
    this.checkSequence(call, entry, isEnd);

    const { listener } = call;
    if (message) {
      const { length: size, data } = message;
      const isWhole = !entry.payloadTruncated && data.length >= size;
      listener.message(
        type === Event.EVENT_TYPE_CLIENT_MESSAGE ? CLIENT : SERVER,
        isWhole
          ? { bytes: size > 65_536 ? bufferView(data) : Buffer.from(data), size: data.length }
          : { bytes: undefined, size, loss: 'truncated by the logger' },
      );
      if (!isWhole) this.listener.problem('the logger truncated a message');
    } else if (type === Event.EVENT_TYPE_CLIENT_HALF_CLOSE) listener.halfClose();
    else if (type === Event.EVENT_TYPE_CANCEL) listener.abort(CLIENT);
    else if (isEnd) listener.trailers(trailer?.statusCode, trailer?.statusMessage ?? '');
    if (!isEnd) return;
    this.open.delete(key);
    this.ended.set(key, true);
  }

  private begin(key: string, { clientHeader: header }: GrpcLogEntry): OpenCall {
    if (this.open.size >= MAX_OPEN_CALLS) throw tooMany('calls', MAX_OPEN_CALLS);
    const numberAt = (name: string) => {
      const value = header?.metadata?.entry.find((each) => each.key === name)?.value;
      const text = value && Buffer.from(value).toString();
      return text && /^\d{1,6}$/.test(text) ? Number(text) : undefined;
    };
    const caller = numberAt(CALLER_KEY);
    const peers: Endpoints = {
      addresses: [undefined, header?.authority || undefined],
      client: CLIENT,
      isOneWay: false,
    };
    const listener = this.listener.stream({
      peers,
      path: header?.methodName || undefined,
      isJoinedLate: !header,
      worker: caller ?? numberAt(WORKER_KEY),
      isOutgoing: caller !== undefined,
      timeoutMs: inMilliseconds(header?.timeout),
    });
    const call = { listener, peers, entries: 0, lastEntry: 0 };
    this.open.set(key, call);
    return call;
  }

  /** grpc-go numbers entries before it takes the file's lock, so two neighbours may be swapped with nothing missing. */
  private checkSequence(call: OpenCall, { sequenceIdWithinCall, callId }: GrpcLogEntry, isEnd: boolean): void {
    const number = sequenceIdWithinCall.toNumber();
    if (call.entries === 0) call.entries = Math.max(0, number - 1);
    call.entries++;
    call.lastEntry = Math.max(call.lastEntry, number);
    const missing = call.lastEntry - call.entries;
    if (missing <= (isEnd ? 0 : 1)) return;
    this.listener.problem(`a gap: call ${callId} lacks ${plural(missing, 'entry', 'entries')}`);
    call.listener.gap();
    call.entries = call.lastEntry;
  }
}

function decodeEntry(bytes: Buffer): GrpcLogEntry {
  try {
    return ENTRY.decode(bytes);
  } catch (cause) {
    throw new TfwireError('input', `it is not a GrpcLogEntry: ${messageOf(cause)}`, { cause });
  }
}

function inMilliseconds(time: GrpcLogEntry['timestamp'] | undefined): number | undefined {
  return time ? time.seconds.toNumber() * 1000 + time.nanos / 1e6 : undefined;
}

function formatPeer({ type, address, ipPort }: Address): string {
  if (type === Address_Type.TYPE_UNIX) return `unix:${address}`;
  return type === Address_Type.TYPE_IPV6 ? `[${address}]:${ipPort}` : `${address}:${ipPort}`;
}

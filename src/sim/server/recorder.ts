import { closeSync, openSync } from 'node:fs';
import { writeFully } from '../../base/descriptor.ts';
import { fileError, onFile, type TfwireError } from '../../base/error.ts';
import { CALLER_KEY, framedEntry, WORKER_KEY } from '../../input/capture/binary-log.ts';
import { parseAddress } from '../../rpc/address.ts';
import { Code, type RpcError } from '../../rpc/status.ts';
import type { Init } from '../../schema/codec.ts';
import {
  Address_Type,
  GrpcLogEntry_EventType as Event,
  type GrpcLogEntry,
  GrpcLogEntry_Logger as Logger,
} from '../../schema/generated/messages.ts';
import type { Clock } from '../worker/clock.ts';

export interface CallStart {
  readonly worker: number;
  readonly path: string;
  /** Set when the worker makes the call, and does not serve it. */
  readonly outgoing?: boolean;
  readonly server: string;
  readonly client?: string;
  readonly timeoutMs?: number | undefined;
}

/** Writes calls to a file as gRPC's binary log. Nothing is buffered, so the file is whole however the process ends. */
export class Recorder {
  private fd: number | undefined;
  private failure: TfwireError | undefined;
  private calls = 0;

  /** Replaces the file. Throws if it cannot be written. */
  constructor(
    private readonly path: string,
    private readonly clock: Clock,
  ) {
    this.fd = onFile('write', path, () => openSync(path, 'w'));
  }

  begin({ worker, path, outgoing, server, client = '', timeoutMs }: CallStart): CallRecorder {
    const callId = ++this.calls;
    const logger = outgoing ? Logger.LOGGER_CLIENT : Logger.LOGGER_SERVER;
    let entries = 0;
    const write = (entry: Init<GrpcLogEntry>) =>
      this.write({ timestamp: inSeconds(this.clock.now()), callId, sequenceIdWithinCall: ++entries, logger, ...entry });
    const peer = parseAddress(client);
    write({
      type: Event.EVENT_TYPE_CLIENT_HEADER,
      clientHeader: {
        metadata: { entry: [{ key: outgoing ? CALLER_KEY : WORKER_KEY, value: Buffer.from(String(worker)) }] },
        methodName: path,
        authority: server,
        timeout: timeoutMs === undefined ? undefined : inSeconds(timeoutMs),
      },
      peer: peer && { type: Address_Type.TYPE_IPV4, address: peer.host, ipPort: peer.port },
    });
    return new CallRecorder(write);
  }

  /** Throws if a write failed, since the recording then lacks calls. */
  close(): void {
    if (this.fd !== undefined) closeSync(this.fd);
    this.fd = undefined;
    if (this.failure) throw this.failure;
  }

  /** A full disk ends the recording, and does not fail the call. */
  private write(entry: Init<GrpcLogEntry>): void {
    if (this.fd === undefined || this.failure) return;
    try {
      writeFully(this.fd, framedEntry(entry));
    } catch (error) {
      this.failure = fileError('write', this.path, error);
    }
  }
}

export class CallRecorder {
  private hasResponded = false;

  constructor(private readonly write: (entry: Init<GrpcLogEntry>) => void) {}

  request(data: Uint8Array): void {
    this.write({ type: Event.EVENT_TYPE_CLIENT_MESSAGE, message: { length: data.length, data } });
  }

  halfClose(): void {
    this.write({ type: Event.EVENT_TYPE_CLIENT_HALF_CLOSE });
  }

  response(data: Uint8Array): void {
    if (!this.hasResponded) this.write({ type: Event.EVENT_TYPE_SERVER_HEADER, serverHeader: {} });
    this.hasResponded = true;
    this.write({ type: Event.EVENT_TYPE_SERVER_MESSAGE, message: { length: data.length, data } });
  }

  cancel(): void {
    this.write({ type: Event.EVENT_TYPE_CANCEL });
  }

  end(error: RpcError | undefined): void {
    const trailer = { statusCode: error?.code ?? Code.OK, statusMessage: error?.message };
    this.write({ type: Event.EVENT_TYPE_SERVER_TRAILER, trailer });
  }
}

function inSeconds(ms: number): { seconds: number; nanos: number } {
  return { seconds: Math.floor(ms / 1000), nanos: Math.floor((ms % 1000) * 1e6) };
}

import { Client, type ClientDuplexStream, connectivityState, credentials, type ServiceError } from '@grpc/grpc-js';
import { bufferView } from '../base/bytes.ts';
import { MAX_TIMER_MS } from '../base/duration.ts';
import type { Init } from '../schema/codec.ts';
import { type Address, formatAddress, isLoopback, loopbackTarget } from './address.ts';
import { CHANNEL_OPTIONS } from './channel-options.ts';
import type { Method } from './services.ts';
import { Code, RpcError, WORKER_TRAILER } from './status.ts';

/** Leaves room for the deadline to be rounded up on the wire. */
const MAX_DEADLINE_MS = MAX_TIMER_MS - 60_000;

export interface CallOptions {
  /** Absent or 0 waits for ever. */
  timeoutMs?: number | undefined;
  signal?: AbortSignal | undefined;
}

/** A typed connection to one loopback server. It connects on the first call. */
export class Channel {
  private readonly client: Client;

  constructor(address: Address) {
    if (!isLoopback(address)) {
      throw new RpcError(Code.PERMISSION_DENIED, `${formatAddress(address)} is not a loopback address`);
    }
    this.client = new Client(loopbackTarget(address), credentials.createInsecure(), CHANNEL_OPTIONS);
  }

  get isConnected(): boolean {
    return this.client.getChannel().getConnectivityState(false) === connectivityState.READY;
  }

  /** Connects, unless it is connected already. Resolves to false if that fails or the channel is closed. */
  async connects(): Promise<boolean> {
    const channel = this.client.getChannel();
    for (;;) {
      const state = channel.getConnectivityState(true);
      if (state !== connectivityState.IDLE && state !== connectivityState.CONNECTING)
        return state === connectivityState.READY;
      await new Promise((resolve) => channel.watchConnectivityState(state, Number.POSITIVE_INFINITY, resolve));
    }
  }

  /** Rejects with RpcError. */
  call<Request, Response>(
    method: Method<Request, Response>,
    request: Init<Request>,
    { timeoutMs, signal }: CallOptions = {},
  ): Promise<Response> {
    return new Promise((resolve, reject) => {
      const cancel = () => call.cancel();
      const call = this.client.makeUnaryRequest(
        method.path,
        (message: Init<Request>) => bufferView(method.request.encode(message)),
        method.response.decode,
        request,
        // A grpc-js server keeps a deadline in 32 bits, so a longer one would expire at once.
        timeoutMs && timeoutMs < MAX_DEADLINE_MS ? { deadline: Date.now() + timeoutMs } : {},
        (error, response) => {
          signal?.removeEventListener('abort', cancel);
          if (error) reject(toRpcError(error));
          else resolve(response as Response);
        },
      );
      if (signal?.aborted) cancel();
      else signal?.addEventListener('abort', cancel);
    });
  }

  stream<Request, Response>(method: Method<Request, Response>): ClientDuplexStream<Init<Request>, Response> {
    return this.client.makeBidiStreamRequest(
      method.path,
      (message: Init<Request>) => bufferView(method.request.encode(message)),
      method.response.decode,
    );
  }

  close(): void {
    this.client.close();
  }
}

const CONNECTION_PROBLEMS = {
  'no-listener': 'nothing is listening there',
  'not-grpc': 'it does not speak gRPC',
  'no-descriptors': 'too many open files',
  // The request was not read, or not acted on.
  ending: 'the worker has ended',
  dropped: 'the connection dropped',
} as const;

/** A call that got no answer from a living server. */
export class ConnectionError extends RpcError {
  constructor(readonly problem: keyof typeof CONNECTION_PROBLEMS) {
    super(Code.UNAVAILABLE, CONNECTION_PROBLEMS[problem]);
  }
}

/** grpc-js tells its own failures apart only in their text. This is the one place that reads it, and none gets past. */
export function toRpcError({ code, details, metadata }: ServiceError): RpcError {
  const [worker] = metadata.get(WORKER_TRAILER);
  if (worker === 'ended') return new ConnectionError('ending');
  // Any other server that fails a call at once sends its headers with the status.
  if (worker !== undefined || metadata.get('content-type').length > 0) return new RpcError(code, details);
  if (code === Code.DEADLINE_EXCEEDED) return new RpcError(code, 'The deadline passed.');
  if (code === Code.UNAVAILABLE || /^(Call cancelled|Received RST_STREAM|Write (error|failed))/.test(details)) {
    if (details.includes('ECONNREFUSED')) return new ConnectionError('no-listener');
    if (details.includes('Protocol error')) return new ConnectionError('not-grpc');
    if (details.includes('EMFILE')) return new ConnectionError('no-descriptors');
    return new ConnectionError(details === 'Stream refused by server' ? 'ending' : 'dropped');
  }
  return new RpcError(code, details);
}

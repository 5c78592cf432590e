import { Client, type ClientDuplexStream, credentials, type ServiceError } from '@grpc/grpc-js';
import { bufferView } from '../base/bytes.ts';
import type { Init } from '../schema/codec.ts';
import { type Address, formatAddress, isLoopback, loopbackTarget } from './address.ts';
import { CHANNEL_OPTIONS } from './channel-options.ts';
import type { Method } from './services.ts';
import { Code, RpcError } from './status.ts';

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
        timeoutMs ? { deadline: Date.now() + timeoutMs } : {},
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

export function toRpcError(error: ServiceError): RpcError {
  return new RpcError(error.code, error.details);
}

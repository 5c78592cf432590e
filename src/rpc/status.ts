import type { Metadata } from '@grpc/grpc-js';
import { messageOf, TfwireError } from '../base/error.ts';
import { enumName } from '../schema/codec.ts';
import { Code } from '../schema/generated/messages.ts';

/** TensorFlow's status codes, which have gRPC's names and numbers. */
export { Code };

/** gRPC's C++ clients refuse trailers past 8 KiB, and percent-encoding can triple a message. */
const MAX_STATUS_BYTES = 2000;

/** A simulator puts this trailer on every error, which tells its statuses from those that grpc-js makes up. */
export const WORKER_TRAILER = 'tfwire-worker';

/** A call that failed, or should fail, with a gRPC status. */
export class RpcError extends Error {
  constructor(
    readonly code: number,
    message: string,
  ) {
    super(fitted(message));
  }

  /** The trailers, which a grpc-js server reads from the error that it is given. */
  get metadata(): Metadata {
    const trailers = new (require('@grpc/grpc-js') as typeof import('@grpc/grpc-js')).Metadata();
    trailers.set(WORKER_TRAILER, this instanceof WorkerEnded ? 'ended' : 'serving');
    return trailers;
  }
}

/** How a worker that has ended turns away the calls that still reach it. */
export class WorkerEnded extends RpcError {
  constructor() {
    super(Code.UNAVAILABLE, 'Connection dropped: the worker has ended.');
  }
}

/** Tensor code refuses bad data with TfwireError. Any other kind of error is a bug of ours. */
export function toStatus(error: unknown): RpcError {
  if (error instanceof RpcError) return error;
  if (!(error instanceof TfwireError))
    return new RpcError(Code.INTERNAL, `A bug in the tfwire simulator: ${messageOf(error)}`);
  return new RpcError(Code.INVALID_ARGUMENT, error.hint ? `${error.message}; ${error.hint}` : error.message);
}

/** Messages quote names of any length. The trip through UTF-8 also mends a lone surrogate, on which grpc-js would throw. */
function fitted(message: string): string {
  const bytes = Buffer.from(message.slice(0, MAX_STATUS_BYTES + 1));
  return bytes.toString('utf8', 0, MAX_STATUS_BYTES) + (bytes.length > MAX_STATUS_BYTES ? '...' : '');
}

export function codeName(code: number): string {
  return enumName(Code, code);
}

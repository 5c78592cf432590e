import { TfwireError } from '../../common/error.ts';
import { Code, RpcError } from '../../rpc/status.ts';

const MAX_MESSAGE_BYTES = 2000;

/** Messages quote names of any length from the request, and are kept to explain later errors, so they are cut short. */
export function failure(code: number, message: string): RpcError {
  const fits = Buffer.byteLength(message) <= MAX_MESSAGE_BYTES;
  return new RpcError(code, fits ? message : `${Buffer.from(message).toString('utf8', 0, MAX_MESSAGE_BYTES)}...`);
}

export function invalid(message: string): RpcError {
  return failure(Code.INVALID_ARGUMENT, message);
}

/** `limit` completes "The simulator allows ...". */
export function exhausted(limit: string, advice?: string): RpcError {
  return failure(Code.RESOURCE_EXHAUSTED, `The simulator allows ${limit}.${advice ? ` ${advice}` : ''}`);
}

/** Tensor code refuses bad data with TfwireError. Any other kind of error is a bug of ours. */
export function toStatus(error: unknown): RpcError {
  if (error instanceof RpcError) return error;
  return error instanceof TfwireError ? invalid(error.message) : failure(Code.INTERNAL, String(error));
}

/** RunGraph and RunStep can ask for their errors in the response, under the gRPC status OK. */
export async function withErrorInBody<Response>(
  wanted: boolean,
  work: () => Promise<Response>,
): Promise<Response | { statusCode: number; statusErrorMessage: string }> {
  try {
    return await work();
  } catch (error) {
    if (!wanted) throw error;
    const { code, message } = toStatus(error);
    return { statusCode: code, statusErrorMessage: message };
  }
}

import { Code, RpcError, toStatus } from '../../rpc/status.ts';

export function invalid(message: string): RpcError {
  return new RpcError(Code.INVALID_ARGUMENT, message);
}

/** `limit` completes "The simulator allows ...". */
export function exhausted(limit: string, advice?: string): RpcError {
  return new RpcError(Code.RESOURCE_EXHAUSTED, `The simulator allows ${limit}.${advice ? ` ${advice}` : ''}`);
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

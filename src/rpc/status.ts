import { enumName } from '../schema/codec.ts';
import { Code } from '../schema/generated/messages.ts';

/** TensorFlow's status codes, which have gRPC's names and numbers. */
export { Code };

/** A call that failed, or should fail, with a gRPC status. */
export class RpcError extends Error {
  constructor(
    readonly code: number,
    message: string,
  ) {
    super(message);
  }
}

export function codeName(code: number): string {
  return enumName(Code, code);
}

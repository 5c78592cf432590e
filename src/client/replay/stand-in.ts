import { promisify } from 'node:util';
import { type handleUnaryCall, Server, ServerCredentials } from '@grpc/grpc-js';
import { bufferView } from '../../base/bytes.ts';
import { decodeCall, TENSORFLOW_SERVICES } from '../../calls/call.ts';
import { CHANNEL_OPTIONS } from '../../rpc/channel-options.ts';
import { methodsOf } from '../../rpc/services.ts';
import { Code, RpcError } from '../../rpc/status.ts';
import type { RecordedCall } from './script.ts';

export interface StandIn {
  readonly address: string;
  close(): void;
}

/**
 * Takes the place of every task in a recording that is not a worker, such as the client's own server, from which workers
 * fetch a function's arguments. It gives the recorded answers, and fails any other call at once.
 */
export async function startStandIn(callbacks: readonly RecordedCall[]): Promise<StandIn> {
  const keyOf = ({ call, decoded }: { call: { method: string }; decoded: RecordedCall['decoded'] }) =>
    decoded?.method === 'RecvTensor' ? `${decoded.request?.stepId} ${decoded.request?.rendezvousKey}` : call.method;
  const answers = new Map<string, RecordedCall[]>();
  // Newest first, so that each is taken from the end.
  for (const each of callbacks.toReversed()) {
    const list = answers.get(keyOf(each)) ?? [];
    list.push(each);
    answers.set(keyOf(each), list);
  }

  const server = new Server(CHANNEL_OPTIONS);
  const asIs = (bytes: Buffer) => bytes;
  for (const { service, name: method, path } of TENSORFLOW_SERVICES.flatMap(methodsOf)) {
    const serve: handleUnaryCall<Buffer, Buffer> = ({ request: bytes }, respond) => {
      const call = { service, method, request: { bytes, size: bytes.length }, response: undefined };
      const recorded = answers.get(keyOf({ call, decoded: decodeCall(call) }))?.pop()?.call;
      const { response, status = 'PENDING', error = '' } = recorded ?? {};
      const missing = `This task is not part of the replay, and the recording has no answer from it to this ${method}.`;
      if (response?.bytes) respond(null, bufferView(response.bytes));
      else if (!recorded || response) respond(new RpcError(Code.FAILED_PRECONDITION, missing));
      // A call that the worker gave up on was never answered, and it will give up again.
      else if (status !== 'PENDING' && status !== 'CANCELLED') {
        respond(new RpcError(Code[status as keyof typeof Code] ?? Code.UNKNOWN, error));
      }
    };
    server.register(path, serve, asIs, asIs, 'unary');
  }
  const port = await promisify(server.bindAsync.bind(server))('127.0.0.1:0', ServerCredentials.createInsecure());
  return { address: `127.0.0.1:${port}`, close: () => server.forceShutdown() };
}

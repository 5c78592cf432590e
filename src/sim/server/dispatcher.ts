import type { EventEmitter } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import type { handleBidiStreamingCall, handleUnaryCall } from '@grpc/grpc-js';
import { messageOf } from '../../base/error.ts';
import { serialize } from '../../rpc/serialize.ts';
import type { CallContext, Method, StreamHandler, UnaryHandler } from '../../rpc/services.ts';
import { Code, RpcError, WorkerEnded } from '../../rpc/status.ts';
import { NO_OPS } from './call-log.ts';
import { MessageStream } from './message-stream.ts';
import { ServedCall } from './served-call.ts';
import type { Incoming, WorkerLog } from './worker-log.ts';

/** Early versions of Node 20 cut a connection that is told to close, though the caller has yet to read its answer. */
const ANSWER_READ_MS = 50;

export type AnyHandler = UnaryHandler<unknown, unknown> | StreamHandler<unknown, unknown>;

/** A unary call, or one request on a stream. */
export interface Arrival {
  readonly method: Method;
  readonly request: unknown;
  /** Every op that the request would run, those in functions and graphs too. */
  readonly ops: ReadonlySet<string>;
  readonly call: CallContext & Pick<ServedCall, 'fail'>;
}

/** What a worker does with every request before its handler sees it. */
export interface Traffic {
  readonly log: WorkerLog;
  opsOf?(method: Method, request: unknown): ReadonlySet<string>;
  /** Applies faults: may wait, and may throw RpcError. */
  admit?(arrival: Arrival): void | Promise<void>;
  /** Resolves once the worker as a whole does not hang. */
  unfrozen?(): Promise<void>;
}

/** Adapts our handlers to grpc-js. Whatever a request or a handler does ends in a status, never in an exception. */
export class Dispatcher {
  private readonly inProgress = new Set<ServedCall>();
  /** For each call that may ask the simulator to end this worker, the closing of its stream. */
  private readonly exempt = new Set<Promise<unknown>>();
  private closed = false;

  constructor(private readonly traffic: Traffic | undefined) {}

  serverOf(
    method: Method,
    handler: AnyHandler = (_: unknown, call: CallContext) => {
      (call as ServedCall).observer?.unserved();
      throw new RpcError(Code.UNIMPLEMENTED, `The tfwire simulator does not serve ${method.name}.`);
    },
  ): handleUnaryCall<Buffer, Buffer> | handleBidiStreamingCall<Buffer, Buffer> {
    return method.streaming
      ? this.streamServer(method, handler as StreamHandler<unknown, unknown>)
      : this.unaryServer(method, handler as UnaryHandler<unknown, unknown>);
  }

  /** Fails the calls in progress at once, and resolves when those that outlive the worker have had their answers. */
  async close(): Promise<void> {
    this.closed = true;
    for (const call of [...this.inProgress]) call.fail(new WorkerEnded());
    if (this.exempt.size > 0) await Promise.all(this.exempt).then(() => sleep(ANSWER_READ_MS));
  }

  private unaryServer(method: Method, handler: UnaryHandler<unknown, unknown>): handleUnaryCall<Buffer, Buffer> {
    return async (incoming, respond) => {
      let response: Buffer | undefined;
      const call = this.begin(method, incoming, (error) => respond(error ?? null, response));
      incoming.on('cancelled', () => call.ended || call.cancel(cancellation(incoming.getDeadline())));
      if (outlivesWorker(method)) this.exemptUntilClosed(incoming);
      const request = await this.receive(method, incoming.request, call);
      if (call.ended) return;
      try {
        const answer = await handler(request, call);
        if (call.ended) return;
        response = serialize(method.response, answer as object);
        call.observer?.response(response, answer);
        call.succeed();
      } catch (error) {
        call.fail(error);
      }
    };
  }

  private streamServer(
    method: Method,
    handler: StreamHandler<unknown, unknown>,
  ): handleBidiStreamingCall<Buffer, Buffer> {
    return async (stream) => {
      const messages = new MessageStream(stream);
      const call = this.begin(method, stream, (error) => messages.finish(error));
      stream.on('cancelled', () => call.ended || call.cancel(cancellation(stream.getDeadline())));
      try {
        for await (const response of handler(this.requestsOf(method, messages, call), call)) {
          if (call.ended) return;
          const bytes = serialize(method.response, response as object);
          call.observer?.response(bytes, response);
          await messages.send(bytes);
        }
        call.succeed();
      } catch (error) {
        call.fail(error);
      }
    };
  }

  /** Never throws, since a handler may be reading ahead with nobody to catch: the call's signal tells of failure. */
  private async *requestsOf(method: Method, messages: MessageStream, call: ServedCall): AsyncGenerator<unknown> {
    for (let bytes = await messages.receive(); bytes; bytes = await messages.receive()) {
      const request = await this.receive(method, bytes, call);
      if (call.ended) return;
      yield request;
    }
    if (!call.ended) call.observer?.halfClose();
  }

  /** The decoded request, once faults have let it by. It means nothing if the call has ended by then. */
  private async receive(method: Method, bytes: Buffer, call: ServedCall): Promise<unknown> {
    if (call.ended) return undefined;
    let request: unknown;
    let ops = NO_OPS;
    try {
      try {
        request = decode(method, bytes);
        ops = this.traffic?.opsOf?.(method, request) ?? NO_OPS;
      } finally {
        call.observer?.request(bytes, request, ops);
      }
      await this.traffic?.admit?.({ method, request, ops, call });
    } catch (error) {
      call.fail(error);
    }
    return request;
  }

  /** grpc-js says "cancelled" whenever a stream closes, after an answer too. */
  private exemptUntilClosed(incoming: EventEmitter): void {
    const closed: Promise<unknown> = new Promise((resolve) => incoming.once('cancelled', resolve)).then(() =>
      this.exempt.delete(closed),
    );
    this.exempt.add(closed);
  }

  private begin(method: Method, incoming: Incoming, sendStatus: (error: RpcError | undefined) => void): ServedCall {
    const call = new ServedCall(this.traffic?.log.begin(method, incoming), (error) => {
      this.inProgress.delete(call);
      sendStatus(error);
    });
    if (this.closed) call.fail(new WorkerEnded());
    else if (!outlivesWorker(method)) this.inProgress.add(call);
    return call;
  }
}

/** A call that asks the simulator to end this worker must still get its answer. */
function outlivesWorker({ service }: Method): boolean {
  return service === 'tfwire.Simulator';
}

function decode(method: Method, bytes: Buffer): unknown {
  try {
    return method.request.decode(bytes);
  } catch (error) {
    // INTERNAL is gRPC's own status for a message that does not parse.
    throw new RpcError(
      Code.INTERNAL,
      `The request is not a valid ${method.request.type.shortName}: ${messageOf(error)}`,
    );
  }
}

function cancellation(deadline: Date | number): RpcError {
  // The caller's timer started first, so its cancellation can arrive a little before our own deadline.
  return Date.now() >= Number(deadline) - 50
    ? new RpcError(Code.DEADLINE_EXCEEDED, 'The deadline passed.')
    : new RpcError(Code.CANCELLED, 'The caller cancelled the call or went away.');
}

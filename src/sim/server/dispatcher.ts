import type { handleBidiStreamingCall, handleUnaryCall, ServerDuplexStream } from '@grpc/grpc-js';
import { messageOf } from '../../common/error.ts';
import type { Call, Method, StreamHandler, UnaryHandler } from '../../rpc/services.ts';
import { Code, RpcError } from '../../rpc/status.ts';
import { type Outcome, ServedCall } from './served-call.ts';

/** Responses that a stream may have waiting for a slow reader before its handler waits too. */
const UNSENT_BYTES = 2 * 1024 * 1024;
const BYTES_PER_MESSAGE = 4096;

export type AnyHandler = UnaryHandler<unknown, unknown> | StreamHandler<unknown, unknown>;

/** A unary call, or one request on a stream. */
export interface Arrival {
  readonly method: Method;
  readonly request: unknown;
  readonly call: Call;
}

/** What a worker does with every request before its handler sees it. */
export interface Traffic {
  /** Logs a request, which is undefined when `bytes` could not be decoded. */
  record(method: Method, bytes: Buffer, request: unknown): Outcome | undefined;
  /** Applies faults: may wait, and may throw RpcError. */
  admit(arrival: Arrival): void | Promise<void>;
  /** Resolves once the worker as a whole does not hang. */
  unfrozen(): Promise<void>;
}

/** Adapts our handlers to grpc-js. Whatever a request or a handler does ends in a status, never in an exception. */
export class Dispatcher {
  private readonly inProgress = new Set<ServedCall>();
  private closed = false;

  constructor(private readonly traffic: Traffic | undefined) {}

  serverOf(
    method: Method,
    handler: AnyHandler = () => {
      throw new RpcError(Code.UNIMPLEMENTED, `The tfwire simulator does not serve ${method.name}.`);
    },
  ): handleUnaryCall<Buffer, Buffer> | handleBidiStreamingCall<Buffer, Buffer> {
    return method.streaming
      ? this.streamServer(method, handler as StreamHandler<unknown, unknown>)
      : this.unaryServer(method, handler as UnaryHandler<unknown, unknown>);
  }

  close(): void {
    this.closed = true;
    for (const call of [...this.inProgress]) call.fail(workerEnded());
  }

  private unaryServer(method: Method, handler: UnaryHandler<unknown, unknown>): handleUnaryCall<Buffer, Buffer> {
    return async (incoming, respond) => {
      let response: Buffer | undefined;
      const call = this.begin(method, (error) => respond(error ?? null, response));
      incoming.on('cancelled', () => call.ended || call.fail(cancellation(incoming.getDeadline())));
      const request = await this.receive(method, incoming.request, call);
      if (call.ended) return;
      try {
        response = encode(method, await handler(request, call));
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
      const outbox = new Outbox(stream);
      const call = this.begin(method, (error) => outbox.finish(error));
      stream.on('cancelled', () => call.ended || call.fail(cancellation(stream.getDeadline())));
      try {
        for await (const response of handler(this.requestsOf(method, stream, call), call)) {
          if (call.ended) return;
          outbox.send(encode(method, response));
          call.answered();
          if (outbox.full) await outbox.room();
        }
        call.succeed();
      } catch (error) {
        call.fail(error);
      }
    };
  }

  /** Never throws, since a handler may be reading ahead with nobody to catch: the call's signal tells of failure. */
  private async *requestsOf(
    method: Method,
    stream: ServerDuplexStream<Buffer, Buffer>,
    call: ServedCall,
  ): AsyncGenerator<unknown> {
    try {
      // Destroying the stream would drop the responses that it has yet to send.
      for await (const bytes of stream.iterator({ destroyOnReturn: false })) {
        const request = await this.receive(method, bytes, call);
        if (call.ended) return;
        yield request;
      }
    } catch (error) {
      call.fail(error);
    }
  }

  /** The decoded request, once faults have let it by. It means nothing if the call has ended by then. */
  private async receive(method: Method, bytes: Buffer, call: ServedCall): Promise<unknown> {
    if (call.ended) return undefined;
    let request: unknown;
    try {
      try {
        request = decode(method, bytes);
      } finally {
        const outcome = this.traffic?.record(method, bytes, request);
        if (outcome) call.asked(outcome);
      }
      await this.traffic?.admit({ method, request, call });
    } catch (error) {
      call.fail(error);
    }
    return request;
  }

  private begin(method: Method, sendStatus: Outcome): ServedCall {
    const call = new ServedCall((error) => {
      this.inProgress.delete(call);
      sendStatus(error);
    });
    if (this.closed) call.fail(workerEnded());
    // A call that asks the simulator to end this worker must still get its answer.
    else if (method.service !== 'tfwire.Simulator') this.inProgress.add(call);
    return call;
  }
}

/** Back-pressure by size. The stream's own counts 16 messages, which may be gigabytes. */
class Outbox {
  private unsent = 0;
  private wake: (() => void) | undefined;

  constructor(private readonly stream: ServerDuplexStream<Buffer, Buffer>) {}

  get full(): boolean {
    return this.unsent > UNSENT_BYTES;
  }

  send(bytes: Buffer): void {
    const cost = bytes.length + BYTES_PER_MESSAGE;
    this.unsent += cost;
    this.stream.write(bytes, () => {
      this.unsent -= cost;
      if (!this.full) this.wake?.();
    });
  }

  room(): Promise<void> {
    return new Promise((resolve) => {
      this.wake = resolve;
    });
  }

  /** The status follows what has been sent. An error event is how grpc-js takes one. */
  finish(error: RpcError | undefined): void {
    if (error) this.stream.emit('error', error);
    else this.stream.end();
    this.wake?.();
  }
}

function decode(method: Method, bytes: Buffer): unknown {
  try {
    return method.request.decode(bytes);
  } catch (error) {
    // INTERNAL is gRPC's own status for a message that does not parse.
    throw new RpcError(Code.INTERNAL, `The request is not a valid ${method.request.type.name}: ${messageOf(error)}`);
  }
}

function encode(method: Method, response: unknown): Buffer {
  const bytes = method.response.encode(response as object);
  return Buffer.from(bytes.buffer, bytes.byteOffset, bytes.byteLength);
}

function cancellation(deadline: Date | number): RpcError {
  // The caller's timer started first, so its cancellation can arrive a little before our own deadline.
  return Date.now() >= Number(deadline) - 50
    ? new RpcError(Code.DEADLINE_EXCEEDED, 'The deadline passed.')
    : new RpcError(Code.CANCELLED, 'The caller cancelled the call or went away.');
}

function workerEnded(): RpcError {
  return new RpcError(Code.UNAVAILABLE, 'Connection dropped: the worker has ended.');
}

import type { ClientDuplexStream, ServiceError } from '@grpc/grpc-js';
import { ConnectionError, toRpcError } from '../../rpc/channel.ts';
import type { Method } from '../../rpc/services.ts';
import { Code, RpcError } from '../../rpc/status.ts';
import type { Init } from '../../schema/codec.ts';
import type { WorkerClient } from '../worker.ts';

/** After the process has been suspended, timers fire before the answers that arrived meanwhile are read. */
const LAST_LOOK_MS = 20;

/** A two-way stream read one answer at a time. Answers that came before a failure are still given out. */
export class AnswerStream<Request, Response> {
  private readonly answers: Response[] = [];
  private failure: RpcError | undefined;
  private wake: (() => void) | undefined;

  private constructor(
    private readonly worker: WorkerClient,
    private readonly name: string,
    private readonly stream: ClientDuplexStream<Init<Request>, Response>,
    onFailure: () => void,
  ) {
    stream.on('data', (answer: Response) => {
      this.answers.push(answer);
      this.wake?.();
    });
    stream.on('error', (error: ServiceError) => {
      if (!this.failure) onFailure();
      this.fail(toRpcError(error));
    });
    // 'end' comes just before 'error' when a stream fails.
    stream.on('end', () => setImmediate(() => this.fail(new ConnectionError('dropped'))));
  }

  static async open<Request, Response>(
    worker: WorkerClient,
    method: Method<Request, Response>,
    onFailure: () => void = () => {},
  ): Promise<AnswerStream<Request, Response>> {
    return new AnswerStream(worker, method.name, await worker.stream(method), onFailure);
  }

  send(request: Init<Request>): void {
    if (!this.failure) this.stream.write(request);
  }

  /** The next answer, or undefined if none comes in time. A timeout of 0 waits for ever. */
  async poll(timeoutMs: number, signal: AbortSignal): Promise<Response | undefined> {
    await this.arrival(timeoutMs, signal);
    await this.arrival(LAST_LOOK_MS, signal);
    signal.throwIfAborted();
    if (this.answers.length === 0 && this.failure) throw this.worker.explain(this.failure, this.name);
    return this.answers.shift();
  }

  async next(signal: AbortSignal): Promise<Response> {
    const answer = await this.poll(this.worker.options.timeoutMs, signal);
    if (answer === undefined) throw this.worker.explain(new RpcError(Code.DEADLINE_EXCEEDED, ''), this.name);
    return answer;
  }

  cancel(): void {
    this.fail(new RpcError(Code.CANCELLED, 'we cancelled the stream'));
    this.stream.cancel();
  }

  private fail(failure: RpcError): void {
    this.failure ??= failure;
    this.wake?.();
  }

  private arrival(timeoutMs: number, signal: AbortSignal): Promise<void> | undefined {
    if (this.answers.length > 0 || this.failure || signal.aborted) return undefined;
    return new Promise((resolve) => {
      const wake = () => {
        clearTimeout(timer);
        signal.removeEventListener('abort', wake);
        resolve();
      };
      const timer = timeoutMs > 0 ? setTimeout(wake, timeoutMs) : undefined;
      signal.addEventListener('abort', wake);
      this.wake = wake;
    });
  }
}

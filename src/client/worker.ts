import { setTimeout as sleep } from 'node:timers/promises';
import type { ClientDuplexStream, ServiceError } from '@grpc/grpc-js';
import { formatDuration, MAX_TIMER_MS } from '../base/duration.ts';
import { TfwireError } from '../base/error.ts';
import { following } from '../base/signals.ts';
import { type Address, formatAddress, isLoopback } from '../rpc/address.ts';
import { Channel, ConnectionError, toRpcError } from '../rpc/channel.ts';
import { SIMULATOR_PRODUCT } from '../rpc/identity.ts';
import { type Method, methodOf } from '../rpc/services.ts';
import { Code, codeName, RpcError } from '../rpc/status.ts';
import type { Init } from '../schema/codec.ts';
import type { Identity } from '../schema/generated/messages.ts';

/** The pauses between tries of a call that is safe to repeat. */
export const RETRY_DELAYS_MS: readonly number[] = [25, 75, 200, 400];

const START_HINT = 'start workers with `tfwire sim start` and use the addresses it prints, or give --sim';

export interface WorkerOptions {
  /** 0 waits for ever. */
  timeoutMs: number;
  /** Cancels every call that has no signal of its own. */
  signal?: AbortSignal | undefined;
}

export interface WorkerCallOptions extends Partial<WorkerOptions> {
  /** Set when sending the request twice does no harm. Only such calls are retried. */
  repeatable?: boolean;
}

/** A connection that sends nothing but Identify until the other end has shown itself to be a simulator. */
export class WorkerClient {
  readonly address: string;
  /** False from a timeout or a lost connection until the next answer. */
  responsive = true;
  /** Whether it has ever identified itself. */
  wasReached = false;
  readonly options: WorkerOptions;
  private readonly canceller: AbortController;
  private channel: Channel | undefined;
  private identity: Promise<Identity> | undefined;

  constructor(
    /** The position in the target list. */
    readonly index: number,
    private readonly endpoint: Address,
    { timeoutMs, signal }: WorkerOptions,
  ) {
    this.canceller = following(signal);
    // No timer can run for longer, and one that is asked to fires at once.
    this.options = { timeoutMs: timeoutMs > MAX_TIMER_MS ? 0 : timeoutMs, signal: this.canceller.signal };
    this.address = formatAddress(endpoint);
  }

  get label(): string {
    return `worker ${this.index} (${this.address})`;
  }

  identify(options: WorkerCallOptions = {}): Promise<Identity> {
    return this.attempt({ repeatable: true, ...options }, 'Identify', () => this.verified(options));
  }

  /** Rejects with a TfwireError that names the worker, and has the RpcError as its cause. */
  call<Request, Response>(
    method: Method<Request, Response>,
    request: Init<Request>,
    options: WorkerCallOptions = {},
  ): Promise<Response> {
    return this.attempt(options, method.name, async () => {
      await this.verified(options);
      return this.send(method, request, options);
    });
  }

  async stream<Request, Response>(
    method: Method<Request, Response>,
    options: WorkerCallOptions = {},
  ): Promise<ClientDuplexStream<Init<Request>, Response>> {
    await this.identify(options);
    const channel = this.connection();
    return channel.stream(method).on('error', (error: ServiceError) => this.noteFailure(channel, toRpcError(error)));
  }

  /** Makes every call that has no signal of its own, now or later, reject with `reason`. */
  cancel(reason: Error): void {
    this.canceller.abort(reason);
  }

  /** Makes the next call ask again who is there: after a pause, the port may belong to something else. */
  forgetIdentity(): void {
    this.identity = undefined;
  }

  /** The error to report for a failed call to this worker. */
  explain(error: RpcError, call: string, timeoutMs = this.options.timeoutMs): TfwireError {
    this.responsive = !(error instanceof ConnectionError) && error.code !== Code.DEADLINE_EXCEEDED;
    if (error instanceof ConnectionError) return this.explainLoss(error);
    if (error.code === Code.DEADLINE_EXCEEDED) {
      const after = timeoutMs ? ` within ${formatDuration(timeoutMs)}` : '';
      return new TfwireError('timeout', `${this.label} timed out: no answer to ${call}${after}`, {
        hint: 'it hangs or is slow, and `tfwire sim status` shows which; --timeout sets how long to wait',
        cause: error,
      });
    }
    const answer = `${call}: ${codeName(error.code)}: ${error.message}`;
    if (error.code !== Code.UNAVAILABLE) {
      return new TfwireError('refused', `${this.label} refused ${answer}`, { cause: error });
    }
    return new TfwireError('unreachable', `${this.label} is up, but refused ${answer}`, {
      hint: '`tfwire sim status` shows the faults in force',
      cause: error,
    });
  }

  get isConnected(): boolean {
    return this.channel?.isConnected ?? false;
  }

  close(): void {
    this.channel?.close();
    this.channel = undefined;
    this.identity = undefined;
  }

  private explainLoss(cause: ConnectionError): TfwireError {
    if (cause.problem === 'not-grpc' && !this.wasReached) return this.notSimulator(cause.message);
    const isGone = this.wasReached && cause.problem !== 'no-descriptors';
    let hint = isGone ? '`tfwire sim status` shows how it ended' : START_HINT;
    if (cause.problem === 'no-descriptors') hint = 'each worker takes one; raise the limit with `ulimit -n`';
    const message = `${this.label} is ${isGone ? 'gone' : 'unreachable'}: ${cause.message}`;
    return new TfwireError('unreachable', message, { hint, cause });
  }

  private async attempt<T>(options: WorkerCallOptions, call: string, work: () => Promise<T>): Promise<T> {
    const { signal, timeoutMs } = { ...this.options, ...options };
    for (let tries = 0; ; tries++) {
      try {
        const answer = await work();
        this.responsive = true;
        return answer;
      } catch (error) {
        signal?.throwIfAborted();
        if (!(error instanceof RpcError)) throw error;
        const explained = this.explain(error, call, timeoutMs);
        const nobodyThere = !this.wasReached && error instanceof ConnectionError && error.problem === 'no-listener';
        const delayMs = RETRY_DELAYS_MS[tries];
        if (!options.repeatable || explained.kind !== 'unreachable' || nobodyThere || !delayMs) throw explained;
        await sleep(delayMs);
      }
    }
  }

  private send<Request, Response>(
    method: Method<Request, Response>,
    request: Init<Request>,
    options: WorkerCallOptions,
  ): Promise<Response> {
    const channel = this.connection();
    return channel.call(method, request, { ...this.options, ...options }).catch((error: RpcError) => {
      this.noteFailure(channel, error);
      throw error;
    });
  }

  /** A fresh channel connects at once, where the old one would wait out its back-off. */
  private noteFailure(channel: Channel, error: RpcError): void {
    if (channel === this.channel && error instanceof ConnectionError) this.close();
  }

  private connection(): Channel {
    if (!isLoopback(this.endpoint)) throw this.notSimulator('simulators listen only on loopback addresses');
    this.channel ??= new Channel(this.endpoint);
    return this.channel;
  }

  private verified(options: WorkerCallOptions): Promise<Identity> {
    this.identity ??= this.askIdentity(options).catch((error: unknown) => {
      this.identity = undefined;
      throw error;
    });
    return this.identity;
  }

  private async askIdentity(options: WorkerCallOptions): Promise<Identity> {
    const identify = methodOf('tfwire.WorkerControl', 'Identify');
    const identity = await this.send(identify, {}, options).catch((error: RpcError) => {
      if (error.code === Code.UNAVAILABLE || error.code === Code.DEADLINE_EXCEEDED) throw error;
      throw this.notSimulator(`it answered ${codeName(error.code)} when asked to identify itself`);
    });
    if (identity.product !== SIMULATOR_PRODUCT) throw this.notSimulator('it identified itself as something else');
    this.wasReached = true;
    return identity;
  }

  private notSimulator(reason: string): TfwireError {
    return new TfwireError('unreachable', `${this.label} is not a tfwire simulator: ${reason}`, {
      hint: `tfwire never drives a real worker; ${START_HINT}`,
    });
  }
}

/** Whether a call failed at a worker that was ending, without having had any effect. */
export function wasNeverServed(error: unknown): boolean {
  return error instanceof TfwireError && error.cause instanceof ConnectionError && error.cause.problem === 'ending';
}

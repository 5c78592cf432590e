import { setMaxListeners } from 'node:events';
import { setImmediate } from 'node:timers/promises';
import { formatCount } from '../../../base/text.ts';
import type { CallContext } from '../../../rpc/services.ts';
import { Code, RpcError } from '../../../rpc/status.ts';
import { exhausted } from '../errors.ts';
import { MAX_WAITING_NODES } from '../limits.ts';
import { Allowance } from '../state/memory.ts';
import type { CompiledGraph } from './compile.ts';
import type { GraphRun } from './runner.ts';

/** How long a request computes before it lets the worker answer other calls. */
const SLICE_MS = 10;

/** Reading the clock costs as much as a small op does. */
const NODES_PER_CLOCK_READING = 32;
const LARGE_TENSOR_BYTES = 16_384;

/** What all the ops of one request share: its cancellation, its share of the thread and its allowance. */
export class RequestControl {
  readonly allowance = new Allowance();
  /** The latest run of each graph, which the next may reuse. */
  readonly latestRuns = new Map<CompiledGraph, GraphRun>();
  /** Why the request has to end. No further node starts. */
  failure: RpcError | undefined = undefined;

  private controller: AbortController | undefined = undefined;
  private readonly cleanups: (() => void)[] = [];
  private waiting = 0;
  private sliceEndsMs = performance.now() + SLICE_MS;
  private untilClockReading = NODES_PER_CLOCK_READING;
  private paused: Promise<void> | undefined = undefined;

  constructor(
    readonly call: CallContext,
    private readonly sessionClosed: AbortSignal,
  ) {}

  /** Aborted with `failure`. Most requests never wait, so it is made, and the call watched, only on demand. */
  get signal(): AbortSignal {
    return (this.controller ?? this.watchCall()).signal;
  }

  abort(reason: RpcError): void {
    this.failure ??= reason;
    this.controller?.abort(this.failure);
  }

  /** Counts a tensor that an op has computed. A large one may have taken long, so the clock is read before the next op. */
  charge(bytes: number): void {
    this.allowance.spendBytes(bytes);
    if (bytes > LARGE_TENSOR_BYTES) this.untilClockReading = 0;
  }

  isDueToPause(): boolean {
    if (--this.untilClockReading > 0) return false;
    if (performance.now() >= this.sliceEndsMs) return true;
    this.untilClockReading = NODES_PER_CLOCK_READING;
    return false;
  }

  /** If the request has used up its slice, resolves once other calls have had their turn. */
  pause(): Promise<void> | undefined {
    if (performance.now() < this.sliceEndsMs) return undefined;
    if (!this.controller) this.watchCall();
    this.paused ??= setImmediate().then(() => {
      this.paused = undefined;
      this.sliceEndsMs = performance.now() + SLICE_MS;
    });
    return this.paused;
  }

  /** Counts a node as waiting until `result` settles. */
  async waitFor<T>(result: Promise<T>): Promise<T> {
    if (++this.waiting > MAX_WAITING_NODES) {
      // The request is about to be aborted, and this wait with it.
      result.catch(() => {});
      throw exhausted(`${formatCount(MAX_WAITING_NODES)} nodes of one request to wait at once`);
    }
    const value = await result;
    this.waiting--;
    return value;
  }

  atEnd(cleanup: () => void): void {
    this.cleanups.push(cleanup);
  }

  end(): void {
    for (const cleanup of this.cleanups) cleanup();
  }

  private watchCall(): AbortController {
    this.controller = new AbortController();
    setMaxListeners(0, this.controller.signal);
    if (this.failure) {
      this.controller.abort(this.failure);
      return this.controller;
    }
    for (const cause of [this.call.signal, this.sessionClosed]) {
      const stop = () =>
        this.abort(
          cause.reason instanceof RpcError ? cause.reason : new RpcError(Code.CANCELLED, 'The call was cancelled.'),
        );
      if (cause.aborted) stop();
      cause.addEventListener('abort', stop);
      this.atEnd(() => cause.removeEventListener('abort', stop));
    }
    return this.controller;
  }
}

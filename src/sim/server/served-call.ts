import { setMaxListeners } from 'node:events';
import type { Call } from '../../rpc/services.ts';
import { type RpcError, toStatus } from '../../rpc/status.ts';

/** Takes the outcome of one request: undefined for success. */
export type Outcome = (error: RpcError | undefined) => void;

/** One call, from its first request to its status. It ends once, however many things go wrong with it. */
export class ServedCall implements Call {
  private controller: AbortController | undefined;
  private over = false;
  private failure: RpcError | undefined;
  /** For the requests that have no answer yet, oldest first. */
  private readonly outcomes: Outcome[] = [];

  /** `onEnd` sends the status. */
  constructor(private readonly onEnd: Outcome) {}

  get ended(): boolean {
    return this.over;
  }

  /** Made on demand, since most calls never wait. */
  get signal(): AbortSignal {
    if (!this.controller) {
      this.controller = new AbortController();
      setMaxListeners(0, this.controller.signal);
      if (this.failure) this.controller.abort(this.failure);
    }
    return this.controller.signal;
  }

  asked(outcome: Outcome): void {
    this.outcomes.push(outcome);
  }

  answered(): void {
    this.outcomes.shift()?.(undefined);
  }

  succeed(): void {
    this.end(undefined);
  }

  fail(error: unknown): void {
    if (!this.over) this.end(toStatus(error));
  }

  private end(failure: RpcError | undefined): void {
    if (this.over) return;
    this.over = true;
    this.failure = failure;
    for (const outcome of this.outcomes.splice(0)) outcome(failure);
    this.onEnd(failure);
    if (failure) this.controller?.abort(failure);
  }
}

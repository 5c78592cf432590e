import { setMaxListeners } from 'node:events';
import type { CallContext } from '../../rpc/services.ts';
import { type RpcError, toStatus } from '../../rpc/status.ts';
import type { CallObserver } from './worker-log.ts';

/** One call, from its first request to its status. It ends once, however many things go wrong with it. */
export class ServedCall implements CallContext {
  private controller: AbortController | undefined;
  private over = false;
  private failure: RpcError | undefined;

  constructor(
    readonly observer: CallObserver | undefined,
    private readonly sendStatus: (error: RpcError | undefined) => void,
  ) {}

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

  succeed(): void {
    this.end(undefined);
  }

  fail(error: unknown): void {
    if (!this.over) this.end(toStatus(error));
  }

  /** The caller has gone, or its deadline has passed. */
  cancel(reason: RpcError): void {
    this.end(reason, true);
  }

  private end(failure: RpcError | undefined, byCaller = false): void {
    if (this.over) return;
    this.over = true;
    this.failure = failure;
    this.observer?.end(failure, byCaller);
    this.sendStatus(failure);
    if (failure) this.controller?.abort(failure);
  }
}

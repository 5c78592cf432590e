import { Code, RpcError } from '../../rpc/status.ts';
import type { CoreQueue } from './core-queue.ts';

/**
 * Tries `attempt` now and after each change to `queues`, until it gives a value or throws.
 * An attempt takes effect in the same tick as its check, so two waiters never get the same item.
 */
export function whenPossible<T>(
  queues: readonly CoreQueue[],
  signal: AbortSignal,
  attempt: () => T | undefined,
): Promise<T> {
  return new Promise((resolve, reject) => {
    const stops = queues.map((queue) => queue.onChange(retry));
    signal.addEventListener('abort', retry);
    retry();

    function retry(): void {
      try {
        if (signal.aborted) throw new RpcError(Code.CANCELLED, 'The wait for the outfeed was cancelled.');
        const result = attempt();
        if (result === undefined) return;
        resolve(result);
      } catch (error) {
        reject(error);
      }
      for (const stop of stops) stop();
      signal.removeEventListener('abort', retry);
    }
  });
}

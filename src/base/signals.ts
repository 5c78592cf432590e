import { setMaxListeners } from 'node:events';

/** A controller that is also aborted when `signal` is. `AbortSignal.any` needs Node 20.3. */
export function following(signal: AbortSignal | undefined): AbortController {
  const controller = new AbortController();
  setMaxListeners(0, controller.signal);
  if (signal?.aborted) controller.abort(signal.reason);
  else signal?.addEventListener('abort', () => controller.abort(signal.reason));
  return controller;
}

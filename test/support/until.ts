import { setTimeout as sleep } from 'node:timers/promises';

/** Waits until `check` gives something true, and returns that. */
export async function until(check, timeoutMs = 20_000) {
  const deadline = Date.now() + timeoutMs;
  for (;;) {
    const result = await check();
    if (result) return result;
    if (Date.now() > deadline) throw new Error(`still waiting for ${check}`);
    await sleep(5);
  }
}

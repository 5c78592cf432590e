import { setImmediate } from 'node:timers/promises';
import { CoreQueue } from '../../../src/sim/outfeed/core-queue.ts';
import { Feeder } from '../../../src/sim/produce/feeder.ts';
import { stepSource } from '../../../src/sim/produce/generated.ts';
import { parseSpecs } from '../../../src/tensor/core/spec.ts';

/** A feeder of float32 scalars that has not been started. */
export function feederOn(clock, settings = {}) {
  const source = stepSource({ specs: parseSpecs('float32[]') });
  const feed = { source, steps: 100, paceMs: 0, depth: 10, keepOpen: false, ...settings };
  return new Feeder(new CoreQueue(0, feed.depth), feed, clock);
}

/** Takes items for good, and lets the queue's listeners run. */
export async function take({ queue }, count) {
  for (let left = count; left > 0; left--) queue.deliver(queue.take());
  await setImmediate();
}

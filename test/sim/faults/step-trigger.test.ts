import { expect, test, vi } from 'vitest';
import { READER_AWAY_MS, StepTrigger } from '../../../src/sim/faults/step-trigger.ts';
import { fakeClock } from '../../support/clock.ts';
import { feederOn, take } from '../produce/cores.ts';

/** Two cores held at step 3. `firesWithin` moves the clock on, and says whether the trigger has fired. */
function held({ needsReaders = true, steps = [100, 100] } = {}) {
  const clock = fakeClock();
  const feeders = steps.map((count) => feederOn(clock, { steps: count }));
  const fire = vi.fn();
  const trigger = new StepTrigger(feeders, 3, needsReaders, clock, fire);
  for (const feeder of feeders) feeder.start();
  const firesWithin = async (ms) => {
    await take(feeders[0], 0);
    clock.advance(ms);
    return fire.mock.calls.length === 1;
  };
  return { feeders, trigger, firesWithin };
}

test('it holds production, and never fires without a reader', async () => {
  const { feeders, trigger, firesWithin } = held();
  expect(await firesWithin(1e9)).toBe(false);
  expect(feeders.map(({ queue }) => queue.produced)).toEqual([3, 3]);
  trigger.release();
  expect(feeders.map(({ queue }) => queue.produced)).toEqual([10, 10]);
});

test('it waits for every core that has a reader, and for items that are out on lease', async () => {
  const { feeders, firesWithin } = held();
  for (const { queue } of feeders) queue.addReader();
  await take(feeders[0], 3);
  await take(feeders[1], 2);
  const leased = feeders[1].queue.take();
  expect(await firesWithin(1e9)).toBe(false);
  feeders[1].queue.deliver(leased);
  expect(await firesWithin(0)).toBe(true);
});

test('it does not wait for a core that nobody reads', async () => {
  const { feeders, firesWithin } = held();
  feeders[1].queue.addReader();
  await take(feeders[1], 3);
  expect(await firesWithin(0)).toBe(true);
});

test('a reader that is seen only while it waits has time to fetch its last value', async () => {
  const { feeders, firesWithin } = held();
  await take(feeders[0], 3);
  expect(await firesWithin(READER_AWAY_MS - 1)).toBe(false);
  feeders[0].queue.addReader();
  expect(await firesWithin(0)).toBe(true);
});

test('a fault that cuts nobody off fires as the last item is taken', async () => {
  const { feeders, firesWithin } = held({ needsReaders: false });
  await take(feeders[0], 3);
  expect(await firesWithin(0)).toBe(true);
});

test('a core that is still being read puts it off, and one that was abandoned does not for long', async () => {
  const { feeders, firesWithin } = held();
  await take(feeders[1], 1);
  await take(feeders[0], 3);
  feeders[0].queue.addReader();
  expect(await firesWithin(READER_AWAY_MS - 1)).toBe(false);
  await take(feeders[1], 1);
  expect(await firesWithin(READER_AWAY_MS - 1)).toBe(false);
  expect(await firesWithin(1)).toBe(true);
});

test('a core that ends before the step cannot set it off alone', async () => {
  const { feeders, firesWithin } = held({ steps: [2, 100] });
  feeders[0].queue.addReader();
  await take(feeders[0], 2);
  expect(await firesWithin(1e9)).toBe(false);
  feeders[1].queue.addReader();
  await take(feeders[1], 3);
  expect(await firesWithin(0)).toBe(true);
});

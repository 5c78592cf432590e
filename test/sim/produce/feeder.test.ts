import { expect, test } from 'vitest';
import { fakeClock } from '../../support/clock.ts';
import { feederOn, take } from './cores.ts';

function started(settings) {
  const clock = fakeClock();
  const feeder = feederOn(clock, settings);
  feeder.start();
  return { clock, feeder, queue: feeder.queue };
}

test('a producer stays one queue ahead of its reader, and ends after its last step', async () => {
  const { feeder, queue } = started({ steps: 25 });
  expect(queue.produced).toBe(10);
  await take(feeder, 10);
  expect([queue.produced, queue.ended]).toEqual([20, false]);
  await take(feeder, 7);
  expect([queue.produced, queue.ended]).toEqual([25, true]);
});

test('no item is made until it is read', () => {
  const source = { runAt: () => ({ specs: [], count: 1e9 }), item: () => expect.unreachable() };
  expect(started({ source }).queue.queued).toBe(10);
});

test('keep_open leaves the outfeed open', () => {
  expect(started({ steps: 2, keepOpen: true }).queue).toMatchObject({ produced: 2, ended: false });
});

test('a pace spaces items out, and time lost to a slow reader is not made up', async () => {
  const { clock, feeder, queue } = started({ paceMs: 100, depth: 4 });
  expect(queue.produced).toBe(1);
  clock.advance(250);
  expect(queue.produced).toBe(3);
  clock.advance(60_000);
  expect([queue.produced, clock.pending]).toEqual([4, 0]);
  await take(feeder, 4);
  expect(queue.produced).toBe(5);
  clock.advance(100);
  expect(queue.produced).toBe(6);
});

test('a hold at the last step keeps back the end too', () => {
  const feeder = feederOn(fakeClock(), { steps: 3 });
  const release = feeder.holdAt(3);
  feeder.start();
  expect(feeder.queue).toMatchObject({ produced: 3, ended: false });
  release();
  expect(feeder.queue.ended).toBe(true);
});

import { Readable } from 'node:stream';
import fc from 'fast-check';
import Long from 'long';
import { expect, test } from 'vitest';
import { CoreQueue } from '../../../src/sim/outfeed/core-queue.ts';
import { Lease } from '../../../src/sim/outfeed/lease.ts';
import { Outfeed } from '../../../src/sim/outfeed/outfeed.ts';
import { dtypeByName } from '../../../src/tensor/core/dtype.ts';
import { fromElements } from '../../../src/tensor/core/elements.ts';

const scalar = (value) => [fromElements(dtypeByName('int32'), [], [value])];
const SPECS = scalar(0);
const caller = { signal: new AbortController().signal };

function manualOutfeed(depth) {
  const timers = new Set();
  const clock = { now: () => 0, after: (_, action) => timers.add(action) && (() => timers.delete(action)) };
  const fire = () => [...timers].map((action) => timers.delete(action) && action());
  return { outfeed: new Outfeed({ cores: 1, depth: () => depth, clock }), fire };
}

test('leases that take turns in any order write every item exactly once', () => {
  const step = fc.tuple(fc.nat(2), fc.constantFrom('grant', 'write', 'settle'), fc.integer({ min: 1, max: 9 }));
  fc.assert(
    fc.property(fc.array(step, { maxLength: 60 }), (steps) => {
      const queue = new CoreQueue(0, 100);
      queue.append({ count: 40, specs: SPECS, item: scalar });
      const start = () => ({ lease: new Lease([{ queue }]), held: [], count: 0 });
      const drains = [start(), start(), start()];
      const written = [];
      const ending = [...[0, 1, 2].map((who) => [who, 'settle']), [0, 'grant', 40], [0, 'write', 40]];
      for (const [who, action, amount] of [...steps, ...ending]) {
        const drain = drains[who];
        if (action === 'grant') drain.held.push(...(drain.lease.grant(amount, 1e6)?.seqs ?? []));
        if (action === 'settle') drains[who] = drain.lease.release() ?? start();
        if (action !== 'write') continue;
        const batch = drain.held.splice(0, amount);
        expect(batch.map(() => drain.lease.fetch(0, 1)[0].seq)).toEqual(batch);
        written.push(...batch);
        drain.count += batch.length;
        drain.lease.acknowledge(drain.count);
      }
      expect(written.sort((a, b) => a - b)).toEqual([...Array(40).keys()]);
      expect([queue.queued, queue.leased]).toEqual([0, 0]);
    }),
    { seed: 7 },
  );
});

test('a receipt that comes after the items were put back still removes them', () => {
  const queue = new CoreQueue(0, 10);
  queue.append({ count: 5, specs: SPECS, item: scalar });
  const lease = new Lease([{ queue }]);
  lease.fetch(0, lease.grant(4, 1e6).seqs.length);
  lease.release();
  lease.acknowledge(3);
  expect([queue.nextSeq, queue.queued, queue.delivered]).toEqual([3, 2, 3]);
});

test('a cancelled dequeue takes nothing', async () => {
  const { outfeed } = manualOutfeed(4);
  const cancel = new AbortController();
  const abandoned = outfeed.dequeue(0, SPECS, { signal: cancel.signal });
  cancel.abort();
  await expect(abandoned).rejects.toMatchObject({ code: 1 });
  outfeed.enqueue(0, scalar(8), caller);
  expect(await outfeed.dequeue(0, SPECS, caller)).toEqual(scalar(8));
});

test('an enqueue waits at a full queue, and is RESOURCE_EXHAUSTED if nothing reads', async () => {
  const { outfeed, fire } = manualOutfeed(1);
  outfeed.enqueue(0, scalar(1), caller);
  const waiting = outfeed.enqueue(0, scalar(2), caller);
  expect(outfeed.dequeue(0, SPECS, caller)).toEqual(scalar(1));
  await waiting;
  const unread = outfeed.enqueue(0, scalar(3), caller);
  fire();
  await expect(unread).rejects.toMatchObject({ code: 8 });
  expect(outfeed.dequeue(0, SPECS, caller)).toEqual(scalar(2));
});

test('a lease holds at most 16,384 unwritten items', () => {
  const queue = new CoreQueue(0, 20_000);
  queue.append({ count: 20_000, specs: SPECS, item: scalar });
  const lease = new Lease([{ queue }]);
  expect(lease.grant(16_384, 1e9).seqs).toHaveLength(16_384);
  expect(() => lease.grant(1, 1e9)).toThrow(expect.objectContaining({ code: 8 }));
});

test('a worker serves at most 256 drains at once', async () => {
  const { outfeed } = manualOutfeed(1);
  const open = (id) => {
    const request = { terms: { id: Long.fromInt(id), cores: [] }, written: Long.ZERO, wantItems: 1 };
    return outfeed.controlHandlers.Lease(Readable.from([request]), { signal: new AbortController().signal }).next();
  };
  const outcomes = await Promise.allSettled(Array.from({ length: 257 }, (_, index) => open(index + 1)));
  expect(outcomes.flatMap(({ reason }) => reason?.code ?? [])).toEqual([8]);
});

test('an item past 1 GiB, which no drain could take, is refused', () => {
  const huge = fromElements(dtypeByName('uint8'), [2 ** 30 + 1], [1]);
  expect(() => manualOutfeed(1).outfeed.enqueue(0, [huge], caller)).toThrow('limited to 1 GiB');
});

const valuesOf = (tensors) => tensors.map(({ data }) => data[0]);
const scalars = (count) => Array(count).fill(SPECS[0]);

test('dequeues of any size read the tensors of items of any size in order, through a queue of depth 1', async () => {
  const sizes = fc.array(fc.integer({ min: 1, max: 4 }), { minLength: 1, maxLength: 8 });
  const property = fc.asyncProperty(sizes, sizes, async (itemSizes, readSizes) => {
    const { outfeed } = manualOutfeed(1);
    const total = itemSizes.reduce((sum, size) => sum + size);
    let next = 0;
    const writing = (async () => {
      for (const size of itemSizes)
        await outfeed.enqueue(
          0,
          scalars(size).flatMap(() => scalar(next++)),
          caller,
        );
    })();
    const read = [];
    for (let turn = 0; read.length < total; turn++) {
      const size = Math.min(readSizes[turn % readSizes.length], total - read.length);
      read.push(...valuesOf(await outfeed.dequeue(0, scalars(size), caller)));
    }
    await writing;
    expect([read, outfeed.queues[0].delivered]).toEqual([[...Array(total).keys()], itemSizes.length]);
  });
  await fc.assert(property, { seed: 7 });
});

test('a tuple dequeue that is cancelled or meets the wrong tensor half way takes nothing', async () => {
  const { outfeed } = manualOutfeed(4);
  outfeed.enqueue(0, scalar(1), caller);
  const cancel = new AbortController();
  const abandoned = outfeed.dequeue(0, scalars(2), { signal: cancel.signal });
  cancel.abort();
  await expect(abandoned).rejects.toMatchObject({ code: 1 });
  outfeed.enqueue(0, [fromElements(dtypeByName('float32'), [], [2])], caller);
  expect(() => outfeed.dequeue(0, scalars(2), caller)).toThrow('asks for int32[],int32[]');
  expect(valuesOf(outfeed.dequeue(0, scalars(1), caller))).toEqual([1]);
});

test.each([
  [true, [9], 1],
  [false, [0], 3],
])('a program replaces queued items only if they give way (%s)', async (givesWay, first, produced) => {
  const { outfeed } = manualOutfeed(4);
  const [queue] = outfeed.queues;
  queue.givesWay = givesWay;
  queue.append({ count: 2, specs: SPECS, item: scalar });
  expect(queue.next.seq).toBe(0);
  outfeed.claim();
  const early = outfeed.dequeue(0, SPECS, caller);
  outfeed.enqueue(0, scalar(9), caller);
  expect([valuesOf(await early), queue.produced]).toEqual([first, produced]);
});

test("a shutdown ends a program's outfeed, and after a reset its leftovers are not the next program's", () => {
  const { outfeed } = manualOutfeed(4);
  const [queue] = outfeed.queues;
  queue.givesWay = true;
  outfeed.claim();
  outfeed.enqueue(0, scalar(1), caller);
  outfeed.shutDown();
  expect(queue.ended).toBe(true);
  outfeed.reset();
  outfeed.enqueue(0, scalar(2), caller);
  expect([queue.queued, valuesOf(outfeed.dequeue(0, SPECS, caller))]).toEqual([2, [2]]);
});

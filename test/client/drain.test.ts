// The drain's guarantees, against workers in this process over loopback gRPC.
import { describe, expect, test } from 'vitest';
import { drainItems } from '../../src/client/drain/items.ts';
import { runInline } from '../../src/client/operations.ts';
import { withSession } from '../../src/client/session.ts';
import { dtypeByName } from '../../src/tensor/core/dtype.ts';
import { elementsOf } from '../../src/tensor/core/elements.ts';
import { counting, range, workersHere } from '../support/workers-here.ts';

const ascending = (a, b) => a - b;
const valuesOf = ({ tensors }) => tensors.map((tensor) => [...elementsOf(tensor)]);

/** Runs OutfeedDequeueTuple for int32 scalars, as TensorFlow would. */
function dequeueScalars(worker, count) {
  return withSession(worker, undefined, async (session) => {
    const attrs = {
      dtypes: { list: { type: Array(count).fill(3) } },
      shapes: { list: { shape: Array(count).fill({}) } },
    };
    const tensors = await runInline(session, { name: 'OutfeedDequeueTuple', device: session.device('TPU'), attrs });
    return valuesOf({ tensors }).flat();
  });
}

/** A drain that has been given its first item and asks for no more, so that it holds the rest of its lease. */
async function pausedDrain(workers) {
  const drain = drainItems(workers);
  const written = [(await drain.next()).value.seq];
  return async () => {
    try {
      for await (const { seq } of drain) written.push(seq);
    } catch (error) {
      if (error.kind !== 'unreachable') throw error;
    }
    return written;
  };
}

describe('the next drain goes on from the next item', () => {
  test('after a count, which is over all cores and workers', async () => {
    const { items } = await counting('int32[]', 50, { workers: 2, cores: 2 });
    const first = await items({ count: 7 });
    const all = [...first, ...(await items())];
    expect(first).toHaveLength(7);
    for (const core of range(0, 4)) {
      expect(
        all
          .filter(({ worker, device }) => worker * 2 + device === core)
          .flatMap(valuesOf)
          .flat(),
      ).toEqual(range(0, 50));
    }
  });

  test('after a break out of the loop', async () => {
    const { workers, rest } = await counting('int32[]', 100);
    for await (const { seq } of drainItems(workers)) if (seq === 20) break;
    expect(await rest()).toEqual(range(21, 100));
  });

  test.each([
    [{ dtypes: [dtypeByName('int64')] }, 'refused', 'asks for int64[2], but the next item on TPU:0 is int32[2]'],
    [{ shapes: [[3]] }, 'refused', 'asks for int32[3], but the next item on TPU:0 is int32[2]'],
    [{ shapes: [[4, 2]] }, 'refused', 'asks for int32[4,2], but'],
    [{ names: ['a', 'b'] }, 'usage', '2 names cannot name the 1 tensor of the next item'],
  ])('after asking for the wrong thing (%#)', async (request, kind, words) => {
    const { rest } = await counting('int32[2]', 4);
    await expect(rest(request)).rejects.toMatchObject({ kind, message: expect.stringContaining(words) });
    expect(await rest({ dtypes: [dtypeByName('int32')], shapes: [[2]] })).toEqual(range(0, 4));
  });

  test('after a timeout', async () => {
    const { push, end, rest } = await counting('none');
    await push(['1']);
    await expect(rest({ timeoutMs: 300 })).rejects.toMatchObject({ kind: 'timeout' });
    await push(['2']);
    await end();
    expect(await rest()).toEqual([1]);
  });
});

test.each([
  ['outfeed { tensors: "none" }', 'the worker answers, and its outfeed is open but idle'],
  ['fault { stall {} }', 'the worker answers, but its outfeed is stalled'],
  ['fault { at_call { method: "Lease" count: 1 } hang {} }', 'no answer to any call: the worker hangs'],
])('a timeout under %s says why', async (scenario, words) => {
  // On a busy machine an earlier call may be the one to time out, so a longer timeout is then tried.
  let said = '';
  for (let timeoutMs = 100; timeoutMs < 10_000 && !said.includes(words); timeoutMs *= 4) {
    said = await (await workersHere({ scenario })).rest({ timeoutMs }).then(expect.unreachable, String);
  }
  expect(said).toContain(words);
});

test('a timeout too long for a timer waits instead of expiring at once', async () => {
  const { rest } = await counting('int32[]', 2, { pace: 30 });
  expect(await rest({ timeoutMs: 30 * 86_400_000 })).toEqual([0, 1]);
});

test('tensors that the caller keeps stay whole, and a shape may have the most axes there are', async () => {
  const large = await (await counting('uint8[300000]', 3)).items();
  expect(large.map(({ tensors: [{ data }] }) => [data.length, data.at(-1)])).toEqual(
    range(0, 3).map((k) => [300_000, k]),
  );
  const deep = await (await counting(`int32[${Array(254).fill(1)}]`, 3)).items();
  expect(deep.map((item) => [item.tensors[0].shape.length, ...valuesOf(item)])).toEqual(
    range(0, 3).map((k) => [254, [k]]),
  );
});

test('now takes what is queued from an outfeed that is still open, whatever the shapes', async () => {
  const { push, items } = await counting('none', 0, { cores: 2 });
  expect(await items({ now: true })).toEqual([]);
  await push(['[1,2]', 'true', ['7', '[]']], { device: 1 });
  expect((await items({ now: true })).map((item) => [item.device, ...valuesOf(item)])).toEqual([
    [1, [1, 2]],
    [1, [1]],
    [1, [7], []],
  ]);
});

test('now ends beside drains that never do', async () => {
  const { connect, rest } = await counting('int32[]', 1e9, { cores: 2, depth: 64 });
  let isOver = false;
  const busy = [0, 1].map(async (device) => {
    for await (const _ of drainItems(connect(), { devices: [device] })) if (isOver) break;
  });
  expect((await rest({ now: true })).length).toBeLessThanOrEqual(128);
  isOver = true;
  await Promise.all(busy);
});

test('drains that share a core never get the same item, and each has its share in order', async () => {
  const { rest } = await counting('int32[]', 20_000);
  const shares = await Promise.all([rest(), rest(), rest()]);
  expect(shares).toEqual(shares.map((share) => share.toSorted(ascending)));
  expect(shares.flat().sort(ascending)).toEqual(range(0, 20_000));
});

test('a drain that meets a half-read tuple gets the rest of it, under the right names', async () => {
  const { workers, items } = await counting('a:int32[],b:int32[],c:int32[]', 3);
  expect(await dequeueScalars(workers[0], 1)).toEqual([0]);
  expect(await dequeueScalars(workers[0], 3)).toEqual([0, 0, 1]);
  expect(
    (await items({ names: ['x', 'y', 'z'] })).map((item) => [item.seq, item.missing, item.names, valuesOf(item)]),
  ).toEqual([
    [1, ['x'], ['y', 'z'], [[1], [1]]],
    [2, undefined, ['x', 'y', 'z'], [[2], [2], [2]]],
  ]);
});

test('a fault at a step counts enqueued items, and the job may have any name', async () => {
  const { push, inject, connect } = await counting('none', 0, { job: 'tpu_worker' });
  await push(['1', '2', '3', '4']);
  await inject('crash', { atStep: 3 });
  const seen = [];
  const drain = async () => {
    for await (const { seq } of drainItems(connect())) seen.push(seq);
  };
  await expect(drain()).rejects.toThrow('is gone');
  expect(seen).toEqual([0, 1, 2]);
});

describe('at an awkward moment', () => {
  test.each([
    ['a long restart', 'restart { downtime: "1200ms" }'],
    [
      'a restart after which the worker is slow',
      'restart {} } fault { TRIGGER hang { method: "Lease" duration: "1200ms" }',
    ],
  ])('a drain keeps the items that it is writing through %s', async (_, faults) => {
    const scenario = `fault { TRIGGER ${faults} }`.replaceAll(
      'TRIGGER',
      'at_call { method: "DescribeOutfeed" count: 1 }',
    );
    const { connect, cores, rest } = await counting('int32[]', 200, { scenario });
    const finish = await pausedDrain(connect());
    for (let isUp = false; !isUp; ) isUp = await cores().then(Boolean, () => false);
    await expect(rest({ timeoutMs: 1400 })).rejects.toMatchObject({ kind: 'timeout' });
    expect([...(await finish()), ...(await rest())]).toEqual(range(0, 200));
  });

  test('a restart just as a drain begins is reported as one', async () => {
    const scenario = 'fault { at_call { method: "DescribeOutfeed" count: 1 } restart {} }';
    await expect((await workersHere({ scenario })).rest({ now: true })).rejects.toThrow('restarted during the drain');
  });

  test.each([1, 2, 3, 4])('a drain goes on when request %i of its lease fails', async (count) => {
    const scenario = `fault { at_call { method: "Lease" count: ${count} } fail { method: "Lease" } }`;
    expect(await (await counting('int32[]', 20, { scenario })).rest()).toEqual(range(0, 20));
  });

  test('a drain that has its count leaves no session on a worker that hangs, and does not wait for it', async () => {
    const { inject, rest, sessions } = await counting('int32[]', 10, { workers: 2 });
    await inject('hang', { method: 'CreateContext', worker: 1 });
    expect(await rest({ count: 1, timeoutMs: 0 })).toEqual([0]);
    expect([await sessions(0), await sessions(1)]).toEqual([[], []]);
  });
});

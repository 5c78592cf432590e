import { expect, test } from 'vitest';
import * as m from './messages.ts';
import { openSession, startWorkers } from './workers.ts';

const T = { T: m.type(m.DT_FLOAT) };
const FLOAT = { dtype: m.type(m.DT_FLOAT), shape: m.shape() };
const REPLICAS = [0, 1, 2, 3];
const replicated = (name, op, input, attr) => m.node(name, op, input, { ...attr, _tpu_replicate: m.text('cluster') });
const onHostOf = (replica, name, op, input) =>
  m.node(`${name}${replica}`, op, input, { ...FLOAT, device_ordinal: { i: replica % 2 } }, m.cpu(replica >> 1));
const each = (name) => REPLICAS.map((replica) => `${name}${replica}`);

/** Each replica adds its own input to `v`, and enqueues the sum of all the infeeds. */
const GRAPH = [
  m.node('initialize', 'ConfigureDistributedTPU', [], {}, '/device:TPU_SYSTEM:0'),
  m.node('x', 'Placeholder', [], { dtype: FLOAT.dtype }),
  m.node('v', 'VarHandleOp', [], { ...FLOAT, shared_name: m.text('v') }),
  m.node('set', 'AssignVariableOp', ['v', 'x'], FLOAT),
  m.node('get', 'ReadVariableOp', ['v'], FLOAT),
  m.constant('everyone', m.int32s(REPLICAS, [1, 4])),
  ...REPLICAS.flatMap((replica) => [
    m.constant(`c${replica}`, m.floats([replica + 1], [])),
    onHostOf(replica, 'feed', 'InfeedEnqueue', [`c${replica}`]),
    onHostOf(replica, 'read', 'OutfeedDequeue', []),
  ]),
  m.node('input', 'TPUReplicatedInput', each('c'), { ...T, N: { i: 4 } }),
  replicated('metadata', 'TPUReplicateMetadata', [], { num_replicas: { i: 4 } }),
  replicated('add', 'AssignAddVariableOp', ['v', 'input', '^metadata'], FLOAT),
  replicated('fed', 'InfeedDequeue', ['^add'], FLOAT),
  replicated('sum', 'CrossReplicaSum', ['fed', 'everyone'], T),
  replicated('put', 'OutfeedEnqueue', ['sum'], FLOAT),
  replicated('own', 'ReadVariableOp', ['v', '^put'], FLOAT),
  m.node('output', 'TPUReplicatedOutput', ['own'], { ...T, num_replicas: { i: 4 } }),
];

test("replicas work on copies of a variable and meet in a sum, and replica 0's copy is kept", async () => {
  const session = await openSession((await startWorkers(2)).worker, GRAPH);
  await session.run({ x: 100, target: ['set'] });
  await expect(session.run({ fetch: ['output'] })).rejects.toThrow(/^FAILED_PRECONDITION.*not been initialized/s);
  await session.run({ target: ['initialize'] });
  const running = session.run({ fetch: each('output:') });
  expect(await session.run({ target: each('feed'), fetch: each('read') })).toEqual([10, 10, 10, 10]);
  expect(await running).toEqual([101, 102, 103, 104]);
  expect(await session.run({ fetch: ['get'] })).toEqual([101]);
});

test('a dead worker fails the step for all, and no variable changes', async () => {
  const { worker, cluster } = await startWorkers(2);
  const session = await openSession(worker, GRAPH);
  await session.run({ x: 100, target: ['set', 'initialize'] });
  const running = session.run({ fetch: ['output'] }).catch(String);
  await session.run({ target: ['feed2', 'feed3'] });
  cluster.workers[1].stop();
  expect(await running).toContain('UNAVAILABLE');
  await expect(session.run({ fetch: ['output'] })).rejects.toThrow('UNAVAILABLE');
  expect(await session.run({ fetch: ['get'] })).toEqual([100]);
});

test('initializing empties the infeeds', async () => {
  const session = await openSession((await startWorkers(2)).worker, [
    ...GRAPH,
    m.node('again', 'InfeedEnqueue', ['x'], FLOAT, m.tpu(1, 1)),
    m.node('take', 'InfeedDequeue', [], FLOAT, m.tpu(1, 1)),
  ]);
  await session.run({ target: ['feed3'] });
  await session.run({ target: ['initialize'] });
  expect(await session.run({ x: 9, target: ['again'], fetch: ['take'] })).toEqual([9]);
});

test("shutting down ends every core's outfeed, once any core has enqueued", async () => {
  const { worker, cluster } = await startWorkers(2);
  const session = await openSession(worker, [
    ...GRAPH,
    m.node('alone', 'OutfeedEnqueue', ['x'], FLOAT, m.tpu(1, 1)),
    m.node('stop', 'ShutdownDistributedTPU'),
  ]);
  const ended = () => cluster.workers.flatMap(({ outfeed }) => outfeed.queues.map((queue) => queue.ended));
  for (const target of ['initialize', 'stop', 'initialize']) await session.run({ target: [target] });
  await session.run({ x: 1, target: ['alone'] });
  expect(ended()).toEqual([false, false, false, false]);
  await session.run({ target: ['stop'] });
  expect(ended()).toEqual([true, true, true, true]);
});

import { expect, test } from 'vitest';
import * as m from './messages.ts';
import { openSession as openSessionWith, startWorkers } from './workers.ts';

const FLOAT = { dtype: m.type(m.DT_FLOAT), shape: m.shape(1) };
const GRAPH = [
  m.node('x', 'Placeholder', [], FLOAT),
  m.node('v', 'VarHandleOp', [], m.variableAttrs('v'), '/job:worker/task:1'),
  m.node('assign', 'AssignVariableOp', ['v', 'x'], FLOAT),
  m.node('read', 'ReadVariableOp', ['v'], FLOAT),
  m.node('put', 'OutfeedEnqueue', ['x'], FLOAT, '/task:1/device:TPU:1'),
  m.node('take', 'OutfeedDequeue', [], { ...FLOAT, device_ordinal: { i: 1 } }, m.cpu(1)),
  m.node('sum', 'AddV2', ['take', 'x'], { T: m.type(m.DT_FLOAT) }),
  m.node('nowhere', 'Identity', ['take'], { T: m.type(m.DT_FLOAT) }, '/job:worker/task:7'),
  m.node('lacking', 'Conv2D', ['x']),
];

const openSession = (master, config) => openSessionWith(master, GRAPH, config);

const sessionCounts = (workers) =>
  Promise.all(workers.map(async ({ call }) => (await call('ListSessions')).sessions.length));

test('a step runs each node on its own worker, and closing leaves nothing on any', async () => {
  const { workers } = await startWorkers(2);
  const session = await openSession(workers[0]);
  expect(await session.run({ x: 3, fetch: ['sum:0', 'x', 'take'], target: ['put'] })).toEqual([6, 3, 3]);
  const names = (await session.call('ListDevices')).localDevice.map(({ name }) => name);
  expect(names).toEqual(workers.flatMap(({ devices }) => devices.map(({ name }) => name)));
  expect(await sessionCounts(workers)).toEqual([1, 1]);
  await session.call('CloseSession');
  expect(await sessionCounts(workers)).toEqual([0, 0]);
  await expect(session.run({})).rejects.toThrow(/^ABORTED: Session \w+ is not found. It was closed./);
});

test('variables on another worker are shared, isolated and reset', async () => {
  const { workers } = await startWorkers(2);
  await (await openSession(workers[0])).run({ x: 5, target: ['assign'] });
  const read = async (master, config) => (await openSession(master, config)).run({ fetch: ['read'] });
  expect(await read(workers[1])).toEqual([5]);
  await expect(read(workers[0], { isolateSessionState: true })).rejects.toThrow('FAILED_PRECONDITION');
  await workers[0].call('Reset');
  await expect(read(workers[0])).rejects.toThrow('FAILED_PRECONDITION');
});

test('a wrong step is refused, and the session goes on', async () => {
  const session = await openSession((await startWorkers(2)).worker);
  await expect(session.run({ fetch: ['zz:0'] })).rejects.toThrow('NOT_FOUND: FetchOutputs node zz:0: not found');
  await expect(session.run({ fetch: ['x:1'] })).rejects.toThrow('INVALID_ARGUMENT');
  await expect(session.run({ fetch: ['x'] })).rejects.toThrow("You must feed a value for placeholder tensor 'x'");
  await expect(session.run({ x: 1, fetch: ['lacking'] })).rejects.toThrow(/^NOT_FOUND.*'Conv2D'/);
  await expect(session.run({ feed: [{ name: 'zz', tensor: m.floats([1]) }], fetch: ['x'] })).rejects.toThrow(
    'NOT_FOUND',
  );
  await expect(session.run({ x: 1 })).rejects.toThrow('at least one target');
  expect((await session.call('RunStep', { target: ['zz'], storeErrorsInResponseBody: true })).statusCode).toBe(5);
  expect(await session.run({ x: 1, fetch: ['x'], requestId: 7 })).toEqual([1]);
  await expect(session.run({ x: 1, fetch: ['x'], requestId: 7 })).rejects.toThrow('received twice');
});

test('a step with a node that has no device is refused before it takes an item', async () => {
  const session = await openSession((await startWorkers(2)).worker);
  for (const x of [1, 2]) await session.run({ x, target: ['put'] });
  await expect(session.run({ fetch: ['nowhere'] })).rejects.toThrow('Could not satisfy device specification');
  expect(await session.run({ fetch: ['take'] })).toEqual([1]);
});

test('a graph grows by versions, and a refused extension adds nothing', async () => {
  const session = await openSession((await startWorkers(2)).worker);
  const extend = (currentGraphVersion, ...node) =>
    session.call('ExtendSession', { currentGraphVersion, graphDef: { node } });
  const seven = m.constant('seven', m.floats([7]));
  await expect(extend(1, seven)).rejects.toThrow('ABORTED: Current version is 0 but caller expected 1.');
  await expect(extend(0, seven, GRAPH[0])).rejects.toThrow("Node 'x' is not unique");
  expect(String((await extend(0, seven)).newGraphVersion)).toBe('1');
  expect(await session.run({ fetch: ['seven'] })).toEqual([7]);
});

test('a callable runs until it is released', async () => {
  const session = await openSession((await startWorkers(2)).worker);
  const { handle } = await session.call('MakeCallable', { options: { feed: ['x'], fetch: ['sum'], target: ['put'] } });
  const run = (...feed) => session.call('RunCallable', { handle, feed });
  expect(m.numbersOf((await run(m.floats([4]))).fetch[0])).toEqual([8]);
  await expect(run()).rejects.toThrow('Expected 1 feed tensors, but got 0');
  await session.call('ReleaseCallable', { handle });
  await expect(run(m.floats([4]))).rejects.toThrow('after handle was released');
});

test("a step ends at the session's timeout, and its dequeue on another worker takes nothing", async () => {
  const { worker, clock } = await startWorkers(2);
  const session = await openSession(worker, { operationTimeoutInMs: 1000 });
  const blocked = session.run({ fetch: ['take'] }).catch(String);
  await session.run({ x: 0, target: ['assign'] });
  clock.advance(1000);
  expect(await blocked).toContain('DEADLINE_EXCEEDED');
  await session.run({ fetch: ['read'] });
  expect(await session.run({ x: 2, fetch: ['take'], target: ['put'] })).toEqual([2]);
});

test('device_filters and a cluster_def choose the devices', async () => {
  const { workers } = await startWorkers(3);
  const cpus = async (config) =>
    (await (await openSession(workers[1], config)).call('ListDevices')).localDevice
      .map(({ name }) => name)
      .filter((name) => name.includes('CPU'));
  expect(await cpus({ deviceFilters: ['/job:worker/task:2'] })).toEqual([m.cpu(1), m.cpu(2)]);
  const clusterDef = m.clusterOf({ ps: [workers[0].address], chief: [workers[1].address] });
  expect(await cpus({ clusterDef })).toEqual([m.cpu(0, 'chief'), m.cpu(0, 'ps')]);
  await expect(openSession(workers[2], { clusterDef })).rejects.toThrow('does not include the target');
  const { localDevice, remoteDevice } = await workers[0].call('ListDevices');
  expect([localDevice.length, remoteDevice.length]).toEqual([4, 8]);
});

test("a restarted master's next session clears its old ones from the other workers", async () => {
  const { workers, restart } = await startWorkers(2);
  await openSession(workers[0]);
  await openSession(await restart(0));
  expect(await sessionCounts([workers[1]])).toEqual([1]);
});

test('a master waits for a worker that is down, until its deadline or the worker is back', async () => {
  const { worker, cluster, notices, restart } = await startWorkers(2);
  const session = await openSession(worker);
  const blocked = session.run({ fetch: ['take'] }).catch(String);
  await session.run({ x: 0, target: ['assign'] });
  cluster.workers[1].stop();
  expect(await blocked).toMatch(
    /UNAVAILABLE.*GRPC error information from remote target \/job:worker\/replica:0\/task:1/s,
  );
  await expect(worker.call('CreateSession', {}, { timeoutMs: 50 })).rejects.toThrow('DEADLINE_EXCEEDED');

  const [opening, step] = [openSession(worker), session.run({ fetch: ['read'] }).catch(String)];
  await expect.poll(() => notices.join()).toContain('waiting for /job:worker/replica:0/task:1');
  await restart(1);
  expect(await step).toContain('ABORTED');
  expect(await (await opening).run({ x: 4, fetch: ['take'], target: ['put'] })).toEqual([4]);
});

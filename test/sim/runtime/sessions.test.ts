import { describe, expect, test } from 'vitest';
import * as m from './messages.ts';
import { openContext, startContext, startWorkers } from './workers.ts';

const inSession = (sessionHandle) => ({ sessionHandle, createWorkerSessionCalled: true });
const register = (worker, handle, node) => worker.call('RegisterGraph', { ...inSession(handle), graphDef: { node } });
const noOp = (device = m.cpu()) => [m.node('n', 'NoOp', [], {}, device)];
const handlesOf = async (worker) => (await worker.call('ListSessions')).sessions.map(({ handle }) => handle);

test('a worker has a CPU and its TPUs, each with an incarnation of its own', async () => {
  const { devices } = (await startWorkers(2)).workers[1];
  expect(devices.map(({ name, deviceType }) => [name, deviceType])).toEqual([
    [m.cpu(1), 'CPU'],
    [m.tpu(0, 1), 'TPU'],
    [m.tpu(1, 1), 'TPU'],
    [`${m.task(1)}/device:TPU_SYSTEM:0`, 'TPU_SYSTEM'],
  ]);
  expect(new Set(devices.map(({ incarnation }) => String(incarnation))).size).toBe(4);
});

describe('CreateWorkerSession', () => {
  test('keeps the first session of a handle, and refuses an empty one', async () => {
    const { worker } = await startWorkers();
    await worker.call('CreateWorkerSession', { sessionHandle: 'a', isolateSessionState: true });
    await worker.call('CreateWorkerSession', { sessionHandle: 'a' });
    expect((await worker.call('ListSessions')).sessions).toMatchObject([
      { handle: 'a', isolated: true, task: m.task() },
    ]);
    await expect(worker.call('CreateWorkerSession')).rejects.toThrow('INVALID_ARGUMENT: Session must be non-empty.');
  });

  test('renames the devices after a server_def that has a cluster', async () => {
    const { worker } = await startWorkers();
    const serverDef = { cluster: m.clusterOf({ tpu: { 3: worker.address } }), jobName: 'tpu', taskIndex: 3 };
    await worker.call('CreateWorkerSession', { sessionHandle: 'a', serverDef });
    await register(worker, 'a', noOp(m.cpu(3, 'tpu')));
    await expect(register(worker, 'a', noOp())).rejects.toThrow(`INVALID_ARGUMENT: ${m.cpu()} unknown device.`);
    const stranger = { sessionHandle: 'b', serverDef: { ...serverDef, taskIndex: 4 } };
    await expect(worker.call('CreateWorkerSession', stranger)).rejects.toThrow(/^INTERNAL.*has no \/job:tpu.*task:4/);
  });

  test("drops a master's sessions when it comes back with another incarnation", async () => {
    const { worker } = await startWorkers();
    for (const [sessionHandle, masterTask, masterIncarnation] of [
      ['old', 'chief', 1],
      ['also old', 'chief', 1],
      ['other', 'evaluator', 1],
      ['unowned', '', 1],
      ['new', 'chief', 2],
    ]) {
      await worker.call('CreateWorkerSession', { sessionHandle, masterTask, masterIncarnation });
    }
    expect(await handlesOf(worker)).toEqual(['other', 'unowned', 'new']);
    await expect(register(worker, 'old', noOp())).rejects.toThrow('dropped when its master chief restarted');
  });
});

describe('variables', () => {
  const handle = m.op(1, 'VarHandleOp', [], m.variableAttrs('v'));
  const assign = m.op(-1, 'AssignVariableOp', [m.handle(1), m.floats([7])]);
  const read = m.op(-1, 'ReadVariableOp', [m.handle(1)], { dtype: m.type(m.DT_FLOAT) });
  const open = (worker, contextId, isolateSessionState) =>
    openContext(worker, { contextId, serverDef: { defaultSessionConfig: { isolateSessionState } } });

  test('that are shared outlive their session, until CleanupAll', async () => {
    const { worker } = await startWorkers();
    await (await open(worker, 1, false)).run(handle, assign);
    await worker.call('CloseContext', { contextId: 1 });
    const second = await open(worker, 2, false);
    expect(await second.values(handle, read)).toEqual([[7]]);
    await worker.call('CleanupAll', { container: ['another'] });
    expect(await second.values(read)).toEqual([[7]]);
    await worker.call('CleanupAll');
    await expect(second.run(read)).rejects.toThrow('FAILED_PRECONDITION: Could not find variable v.');
  });

  test.each([
    [true, false],
    [false, true],
    [true, true],
  ])('of a writer isolated: %s are hidden from a reader isolated: %s', async (writer, reader) => {
    const { worker } = await startWorkers();
    expect(await (await open(worker, 1, writer)).values(handle, assign, read)).toEqual([[7]]);
    await expect((await open(worker, 2, reader)).run(handle, read)).rejects.toThrow('FAILED_PRECONDITION');
  });
});

describe('a context', () => {
  test('adopts the session eager_ID, and closing either closes both', async () => {
    const { worker } = await startWorkers();
    for (const [method, request] of [
      ['CloseContext', { contextId: 1 }],
      ['DeleteWorkerSession', { sessionHandle: 'eager_1' }],
    ]) {
      await worker.call('CreateWorkerSession', { sessionHandle: 'eager_1', isolateSessionState: true });
      await (await openContext(worker)).run(m.sendTensor(1, m.floats([1])));
      expect((await worker.call('ListSessions')).sessions).toMatchObject([{ isolated: true, handles: 1 }]);
      await worker.call(method, request);
      expect(await handlesOf(worker)).toEqual([]);
      await expect(worker.call('KeepAlive', { contextId: 1 })).rejects.toThrow(
        /^ABORTED: Unable to find.*It was closed/,
      );
    }
  });

  test('expires when idle, but not while it is renewed or an op waits in it', async () => {
    const { worker, context, clock } = await startContext({ keepAliveSecs: 10 });
    clock.advance(9000);
    await worker.call('KeepAlive', { contextId: 1 });
    clock.advance(9000);
    const blocked = context.run(
      m.op(1, 'OutfeedDequeue', [], { dtype: m.type(1), shape: m.shape(1) }, { device: m.tpu(0) }),
    );
    await context.waitingOp(1);
    clock.advance(60_000);
    await context.run(m.op(-1, 'OutfeedEnqueue', [m.floats([1])]));
    await blocked;
    clock.advance(9999);
    expect(await handlesOf(worker)).toEqual(['eager_1']);
    clock.advance(1);
    await expect(context.run()).rejects.toThrow(/^ABORTED.*keep-alive of 10s expired/);
  });

  test('follows its view id', async () => {
    const { worker, context } = await startContext();
    await context.run(m.sendTensor(1, m.floats([1])));
    await expect(worker.call('UpdateContext', { contextId: 1, contextViewId: 2 })).rejects.toThrow('INVALID_ARGUMENT');
    await worker.call('UpdateContext', { contextId: 1, contextViewId: 1 });
    await worker.call('CloseContext', { contextId: 1, contextViewId: 0 });
    await expect(openContext(worker)).rejects.toThrow('already exists');
    expect(String((await worker.call('KeepAlive', { contextId: 1 })).contextViewId)).toBe('1');
    expect(await context.fetch(m.handle(1))).toEqual([1]);
    await openContext(worker, { contextViewId: 1 });
    await expect(context.fetch(m.handle(1))).rejects.toThrow('An earlier context with the same id was replaced.');
  });

  test('with clear_existing_contexts drops contexts and leaves sessions', async () => {
    const { worker, context } = await startContext();
    await worker.call('CreateWorkerSession', { sessionHandle: 'a' });
    await openContext(worker, { contextId: 2, clearExistingContexts: true });
    expect(await handlesOf(worker)).toEqual(['a', 'eager_2']);
    await expect(context.run()).rejects.toThrow('clear_existing_contexts');
  });
});

test('after a restart, errors tell what was lost from what never was', async () => {
  const { worker: before, restart } = await startContext();
  await before.call('CreateWorkerSession', { sessionHandle: 'a' });
  await restart(0);
  const worker = await restart(0);
  expect(String(worker.incarnation)).not.toBe(String(before.incarnation));
  await expect(register(worker, 'a', [])).rejects.toThrow(
    /^ABORTED: Session handle is not found: a\..*lost in a restart/,
  );
  await expect(register(worker, 'b', [])).rejects.toThrow('never made');
  await expect(worker.call('KeepAlive', { contextId: 1 })).rejects.toThrow('It was lost in a restart.');
  await expect((await openContext(worker)).fetch(m.handle(1))).rejects.toThrow('lost in a restart');
});

import { describe, expect, test } from 'vitest';
import { drainItems } from '../../src/client/drain/items.ts';
import { Session } from '../../src/client/session.ts';
import { codec } from '../../src/schema/codec.ts';
import { elementsOf } from '../../src/tensor/core/elements.ts';
import { jsonLines } from '../support/cli.ts';
import { until } from '../support/until.ts';
import { exitOf, range, workersHere } from '../support/workers-here.ts';

const WAIT_FOR_COORDINATOR = 2;

/** Two workers of two cores, with 8 items on each core whose values are their steps. */
async function cluster(faults = '') {
  const scenario = `workers: 2 outfeed { tensors: "int32[],float32[2]" steps: 8 fill: STEP } ${faults}`;
  const here = await workersHere({ scenario });

  /** `steps` and `nans` show what it has taken so far. */
  function startDrain({ worker, device, timeoutMs, ...request } = {}) {
    const items = [];
    const workers = here.connect(timeoutMs).filter(({ index }) => index === (worker ?? index));
    const take = async () => {
      const devices = device === undefined ? undefined : [device];
      for await (const item of drainItems(workers, { ...request, devices })) items.push(item);
    };
    const of = (...core) => items.filter((item) => item.worker === core[0] && item.device === core[1]);
    return {
      items,
      exit: exitOf(take()),
      steps: (...core) => of(...core).map(({ tensors }) => elementsOf(tensors[0])[0]),
      nans: (...core) =>
        of(...core).flatMap(({ seq, tensors }) => (Number.isNaN(elementsOf(tensors[1])[0]) ? [seq] : [])),
    };
  }

  return {
    ...here,
    startDrain,
    async drain(options) {
      const drain = startDrain(options);
      return { ...drain, status: await drain.exit };
    },
    injectByCommand: async (line) =>
      expect(await here.run(`sim inject ${line}`)).toMatchObject({ status: 0, stdout: '', stderr: '' }),
    status: async (worker = 1) => (await here.sim.status({ worker }))[0],
    states: () => Promise.all([0, 1].map(async (worker) => (await here.beat(worker)).state)),
  };
}

describe.concurrent('injected live', () => {
  test.each([
    ['preempt --grace 1h', 'RECEIVED_SHUTDOWN_SIGNAL', 'received a shutdown signal'],
    ['internal-error --message smoke', 'INTERNAL_ERROR', 'internal error: smoke'],
  ])('%s makes one worker lame, until it is cleared', async (fault, healthStatus, message) => {
    const { run, inject, injectByCommand, states } = await cluster();
    await injectByCommand(`${fault} --worker 1`);
    const { status, stdout } = await run('heartbeat --format json');
    const [first, second] = jsonLines(stdout);
    expect([status, first.state, second.response.healthStatus]).toEqual([7, 'ok', healthStatus]);
    expect(second.response.workerLog[0].logMessage.message).toBe(message);
    await inject('clear');
    expect(await states()).toEqual(['ok', 'ok']);
  });

  test('a preempted worker ends after its grace, unless it waits for its coordinator', async () => {
    const { sim, inject, beat, status } = await cluster();
    expect((await beat(0, { request: { shutdownMode: WAIT_FOR_COORDINATOR } })).state).toBe('ok');
    await inject('preempt', { grace: '10ms' });
    expect(await sim.wait({ worker: 1, state: 'ended' })).toMatchObject([{ exitCode: 143 }]);
    expect(await status(0)).toMatchObject({ state: 'preempted', exitCode: null });
  });

  test('crash closes the port, and restart opens it with a new incarnation and no sessions', async () => {
    const { sim, inject, injectByCommand, beat, openSession, status } = await cluster();
    const session = await openSession();
    const before = await status();
    await injectByCommand('crash --worker 1 --exit-code 9');
    expect((await beat(1)).problem).toMatchObject({
      kind: 'unreachable',
      message: expect.stringContaining('nothing is listening'),
    });
    expect(await status()).toMatchObject({ state: 'ended', exitCode: 9, cause: 'crashed' });
    await expect(inject('hang', { worker: 1 })).rejects.toMatchObject({
      kind: 'unreachable',
      message: expect.stringContaining('worker 1 has ended'),
    });
    await injectByCommand('restart --worker 1 --downtime 10ms');
    const [after] = await sim.wait({ worker: 1, state: 'running' });
    expect(after).toMatchObject({ exitCode: null, address: before.address, sessions: 0, restarts: 1 });
    expect([before.sessions, after.incarnation === before.incarnation]).toEqual([1, false]);
    expect([(await beat(0, { session })).state, (await beat(1, { session })).state]).toEqual(['ok', 'refused']);
  });

  test('hang times callers out and starves the watchdog, while the sim commands still work', async () => {
    const { sim, cluster: inside, inject, beat, status } = await cluster();
    await inject('hang');
    const waiting = beat(0);
    await until(async () => (await sim.calls({ worker: 0 })).some((call) => call.status === 'PENDING'));
    expect((await beat(1, { timeoutMs: 50 })).state).toBe('timeout');
    expect((await status()).faults).toEqual(['hang']);
    await inject('clear', { worker: 0 });
    expect((await waiting).state).toBe('ok');
    // No call gets through to arm the watchdog, and one armed before the hang could run out too soon.
    const { encode, decode } = codec('tensorflow.WorkerHeartbeatRequest');
    inside.workers[1].life.heartbeat(decode(encode({ watchdogConfig: { timeoutMs: 20 } })));
    expect(await sim.wait({ worker: 1, state: 'ended' })).toMatchObject([{ exitCode: 124 }]);
  });

  test('latency delays only the calls it names', async () => {
    const { sim, inject, injectByCommand, beat, openSession } = await cluster();
    await injectByCommand('latency --delay 1h --op WorkerHeartbeat --worker 1 --duration 1h');
    await inject('latency', { delay: 100, method: 'CreateWorkerSession', worker: 0 });
    await openSession();
    const log = await sim.calls({ method: 'CreateWorkerSession' });
    expect(log.map(({ status }) => status)).toEqual(['OK', 'OK']);
    expect(log.find(({ worker }) => worker === 0).durationMs).toBeGreaterThanOrEqual(95);
    expect((await beat(1, { timeoutMs: 100 })).state).toBe('timeout');
  });

  test('fail refuses that many calls with that status', async () => {
    const { workers, inject, injectByCommand, beat } = await cluster();
    await injectByCommand('fail --method CreateWorkerSession --status permission_denied --times 2 --message nope');
    const open = () => Session.open(workers[0], { sessionHandle: 'mine' });
    await expect(open()).rejects.toThrow('PERMISSION_DENIED: nope');
    expect([await exitOf(open()), await exitOf(open())]).toEqual([6, 0]);
    await inject('fail', { times: 1000 });
    expect((await beat(0)).state).toBe('unreachable');
  });

  test('stall leaves a healthy worker whose drain times out, and loses nothing', async () => {
    const { inject, states, drain } = await cluster();
    await inject('stall', { core: 1 });
    expect((await drain({ worker: 0, count: 8 })).steps(0, 0)).toEqual(range(0, 8));
    expect(await drain({ worker: 0, timeoutMs: 100 })).toMatchObject({ status: 5, items: [] });
    expect(await states()).toEqual(['ok', 'ok']);
    await inject('clear');
    const rest = await drain();
    expect([rest.status, rest.steps(0, 0), rest.steps(0, 1)]).toEqual([0, [], range(0, 8)]);
  });

  test('nan begins with the next item, even one that is queued', async () => {
    const { injectByCommand, drain } = await cluster();
    await drain({ worker: 0, device: 0, count: 3 });
    await injectByCommand('nan --items 2 --tensor 1 --core 0,1');
    const { nans } = await drain({ worker: 0 });
    expect([nans(0, 0), nans(0, 1)]).toEqual([
      [3, 4],
      [0, 1],
    ]);
  });

  test('a flag of another fault is bad usage', async () => {
    expect(await (await cluster()).run('sim inject crash --delay 1s')).toMatchObject({
      status: 2,
      stderr: expect.stringContaining('--delay is not a setting of crash'),
    });
  });

  test.each([
    ['fail', { status: 'UNAVALABLE' }, 'UNAVAILABLE'],
    ['fail', { method: 'GetStats' }, 'did you mean GetStatus?'],
    ['stall', { core: 5 }, 'there is no core 5'],
    ['nan', { tensor: 0 }, 'no floating-point tensor 0'],
  ])('%s %j is bad usage', async (fault, settings, words) => {
    const { kind, message, hint } = await (await cluster()).inject(fault, settings).catch((error) => error);
    expect([kind, `${message} ${hint}`]).toEqual(['usage', expect.stringContaining(words)]);
  });
});

describe.concurrent('at a step', () => {
  test.each([
    ['crash {}', 4],
    ['restart {}', 4],
    ['fail { status: DATA_LOSS }', 6],
    ['preempt { grace: "0" }', 4],
  ])('%s comes after exactly the items before it', async (fault, exit) => {
    const { status, steps } = await (await cluster(`fault { worker: 1 at_step: 5 ${fault} }`)).drain();
    expect([status, steps(0, 1), steps(1, 0), steps(1, 1)]).toEqual([exit, range(0, 8), range(0, 5), range(0, 5)]);
  });

  test.each(['hang {}', 'stall {}', 'latency { delay: "1h" }'])(
    '%s holds readers up after exactly the items before it',
    async (fault) => {
      const { startDrain, drain, status } = await cluster(`fault { worker: 1 at_step: 5 ${fault} }`);
      const { items, steps } = startDrain();
      await until(async () => items.length >= 26 && (await status()).faults.length > 0);
      expect(await drain({ worker: 1, timeoutMs: 100 })).toMatchObject({ status: 5, items: [] });
      expect([steps(0, 1), steps(1, 0), steps(1, 1)]).toEqual([range(0, 8), range(0, 5), range(0, 5)]);
    },
  );

  test.each(['preempt', 'internal_error'])('%s waits for the reader, not for the producer', async (fault) => {
    const { drain, states } = await cluster(`fault { at_step: 3 ${fault} {} }`);
    await drain({ worker: 1, device: 1, count: 2 });
    expect(await states()).toEqual(['ok', 'ok']);
    await drain({ worker: 1, device: 1, count: 1 });
    expect(await states()).toEqual(['ok', 'lame']);
  });

  test('a restart loses and repeats nothing, on a core that was read or one that was not', async () => {
    const { drain } = await cluster('fault { at_step: 2 restart {} } fault { at_step: 8 worker: 0 crash {} }');
    const first = await drain({ worker: 1, device: 0 });
    const second = await drain({ worker: 1 });
    expect([first.status, first.steps(1, 0)]).toEqual([4, [0, 1]]);
    expect([second.status, second.steps(1, 0), second.steps(1, 1)]).toEqual([0, range(2, 8), range(0, 8)]);
    await drain({ worker: 0 });
    const last = await drain({ worker: 0 });
    expect([last.status, last.steps(0, 0)]).toEqual([4, range(2, 8)]);
  });

  test('a stall with a duration ends by itself', async () => {
    const { status, steps } = await (await cluster('fault { at_step: 0 stall { duration: "50ms" } }')).drain();
    expect([status, steps(1, 1)]).toEqual([0, range(0, 8)]);
  });

  test('nan marks the same items however they are read, and clear ends it', async () => {
    const { drain } = await cluster('fault { at_step: 2 nan { core: 1 } } fault { at_step: 5 worker: 1 clear {} }');
    const now = await drain({ now: true, worker: 0 });
    expect([now.nans(0, 0), now.nans(0, 1)]).toEqual([[], range(2, 8)]);
    await drain({ worker: 1, device: 0 });
    expect((await drain()).nans(1, 1)).toEqual([2, 3, 4]);
  });
});

test.concurrent('a fault at a call count comes at that call, again after a reset', async () => {
  const { sim, beat } = await cluster(`
    fault { worker: 1 at_call { op: "WorkerHeartbeat" count: 2 } internal_error {} }
    fault { worker: 1 at_call { method: "CreateWorkerSession" count: 3 } crash {} }`);
  const state = async () => (await beat(1)).state;
  for (let round = 0; round < 2; round++) {
    expect([await state(), await state(), await state()]).toEqual(['ok', 'lame', 'unreachable']);
    await sim.reset();
  }
});

test.concurrent('faults at times can end every worker and bring one back, without ending the simulator', async () => {
  const { sim } = await cluster('fault { crash {} } fault { worker: 1 at_time: "300ms" restart { downtime: "50ms" } }');
  await sim.wait({ worker: 0, state: 'ended' });
  await sim.wait({ worker: 1, state: 'running' });
  expect(await sim.status()).toMatchObject([{ state: 'ended' }, { state: 'running', restarts: 1 }]);
});

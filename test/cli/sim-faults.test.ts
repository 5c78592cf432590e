import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { EXIT_STATUS } from '../../src/cli/exit.ts';
import { jsonLines, tempDir } from '../support/cli.ts';
import { clusterInProcess } from '../support/sim.ts';
import { until } from '../support/until.ts';

const range = (from, to) => Array.from({ length: to - from }, (_, index) => from + index);

/** Two workers of two cores, with 8 items on each core whose values are their steps. */
async function cluster(faults = '') {
  const scenario = join(tempDir(), 'scenario.txtpb');
  writeFileSync(scenario, `workers: 2 outfeed { tensors: "int32[],float32[2]" steps: 8 fill: STEP } ${faults}`);
  const { sim, run } = await clusterInProcess({ scenario });
  return {
    sim,
    run,
    exitOf: async (line) => (await run(line)).status,
    inject: async (line) =>
      expect(await run(`sim inject ${line}`)).toMatchObject({ status: 0, stdout: '', stderr: '' }),
    status: async (worker = 1) => (await sim.status({ worker }))[0],
    async drain(options) {
      const { items, kind } = await sim.drain(options).then(
        (items) => ({ items }),
        (error) => error,
      );
      const status = kind ? EXIT_STATUS[kind] : 0;
      const of = (worker, device) => items.filter((item) => item.worker === worker && item.device === device);
      const steps = (worker, device) => of(worker, device).map(({ tensors }) => tensors[0].values);
      const nans = (worker, device) =>
        of(worker, device).flatMap(({ seq, tensors }) => (tensors[1].values[0] === 'NaN' ? [seq] : []));
      return { status, steps, nans };
    },
  };
}

describe.concurrent('injected live', () => {
  test.each([
    ['preempt', 'RECEIVED_SHUTDOWN_SIGNAL', 'received a shutdown signal'],
    ['internal-error --message smoke', 'INTERNAL_ERROR', 'internal error: smoke'],
  ])('%s makes one worker lame, until it is cleared', async (fault, healthStatus, message) => {
    const { run, inject, exitOf } = await cluster();
    await inject(`${fault} --worker 1`);
    const { status, stdout } = await run('heartbeat --format json');
    const [first, second] = jsonLines(stdout);
    expect([status, first.state, second.response.healthStatus]).toEqual([7, 'ok', healthStatus]);
    expect(second.response.workerLog[0].logMessage.message).toBe(message);
    await inject('clear');
    expect(await exitOf('heartbeat')).toBe(0);
  });

  test('a preempted worker ends after its grace, unless it waits for its coordinator', async () => {
    const { sim, inject, exitOf, status } = await cluster();
    expect(await exitOf('heartbeat configure --worker 0 --mode WAIT_FOR_COORDINATOR')).toBe(0);
    await inject('preempt --grace 10ms');
    expect(await sim.wait({ worker: 1, state: 'ended' })).toMatchObject([{ exitCode: 143 }]);
    expect(await status(0)).toMatchObject({ state: 'preempted', exitCode: null });
  });

  test('crash closes the port, and restart opens it with a new incarnation and no sessions', async () => {
    const { run, inject, exitOf, status } = await cluster();
    const session = (await run('session open')).stdout.trim();
    const before = await status();
    await inject('crash --worker 1 --exit-code 9');
    expect(await run('heartbeat')).toMatchObject({
      status: 4,
      stderr: expect.stringContaining('nothing is listening'),
    });
    expect(await status()).toMatchObject({ state: 'ended', exitCode: 9, cause: 'crashed' });
    expect(await run('sim inject hang --worker 1')).toMatchObject({
      status: 4,
      stderr: expect.stringContaining('worker 1 has ended'),
    });
    await inject('restart --worker 1');
    const after = await status();
    expect(after).toMatchObject({
      state: 'running',
      exitCode: null,
      address: before.address,
      sessions: 0,
      restarts: 1,
    });
    expect([before.sessions, after.incarnation === before.incarnation]).toEqual([1, false]);
    expect(await exitOf(`heartbeat --session ${session} --worker 0`)).toBe(0);
    expect(await exitOf(`heartbeat --session ${session} --worker 1`)).toBe(6);
  });

  test('hang times callers out and starves the watchdog, while the sim commands still work', async () => {
    const { sim, run, inject, exitOf, status } = await cluster();
    await inject('hang');
    expect(await exitOf('heartbeat --timeout 1s --worker 1')).toBe(5);
    expect((await status()).faults).toEqual(['hang']);
    const waiting = run('heartbeat configure --worker 1 --mode DEFAULT --watchdog 3s');
    await until(async () => (await sim.calls()).some((call) => call.status === 'PENDING'));
    await inject('clear');
    expect((await waiting).status).toBe(0);
    await sim.inject('hang');
    expect(await sim.wait({ worker: 1, state: 'ended' })).toMatchObject([{ exitCode: 124 }]);
  });

  test('latency delays only the calls it names', async () => {
    const { run, inject, exitOf } = await cluster();
    await inject('latency --delay 1h --op WorkerHeartbeat --worker 1');
    await inject('latency --delay 300ms --method CreateWorkerSession --worker 0');
    expect(await exitOf('heartbeat --timeout 1s --worker 1')).toBe(5);
    expect(await exitOf('session open')).toBe(0);
    const log = jsonLines((await run('sim log --format json --method CreateWorkerSession')).stdout);
    expect(log.map(({ worker, durationMs }) => `${worker} ${durationMs >= 295}`).sort()).toEqual([
      '0 true',
      '1 false',
      '1 false',
    ]);
  });

  test('fail refuses that many calls with that status', async () => {
    const { run, inject, exitOf } = await cluster();
    await inject('fail --method CreateWorkerSession --status permission_denied --times 2 --message nope --worker 0');
    expect(await run('session open')).toMatchObject({
      status: 6,
      stderr: expect.stringContaining('PERMISSION_DENIED: nope'),
    });
    expect([await exitOf('session open'), await exitOf('session open')]).toEqual([6, 0]);
    await inject('fail --times 1000');
    expect(await exitOf('heartbeat')).toBe(4);
  });

  test('stall leaves a healthy worker whose drain times out, and loses nothing', async () => {
    const { inject, exitOf, drain } = await cluster();
    await inject('stall --core 1');
    const stalled = await drain({ timeout: '1s' });
    expect([stalled.status, stalled.steps(0, 0), stalled.steps(0, 1)]).toEqual([5, range(0, 8), []]);
    expect(await exitOf('heartbeat')).toBe(0);
    await inject('clear');
    const rest = await drain();
    expect([rest.status, rest.steps(0, 0), rest.steps(0, 1)]).toEqual([0, [], range(0, 8)]);
  });

  test('nan begins with the next item, even one that is queued', async () => {
    const { inject, drain, exitOf } = await cluster();
    await drain({ worker: 0, device: 0, count: 3 });
    await inject('nan --items 2');
    const { nans } = await drain({ worker: 0 });
    expect([nans(0, 0), nans(0, 1)]).toEqual([
      [3, 4],
      [0, 1],
    ]);
    await inject('nan');
    expect(await exitOf('outfeed drain --fail-on-nan')).toBe(1);
  });

  test.each([
    ['crash --delay 1s', '--delay is not a setting of crash'],
    ['fail --status UNAVALABLE', 'UNAVAILABLE'],
    ['fail --method GetStats', 'did you mean GetStatus?'],
    ['stall --core 5', 'there is no core 5'],
    ['nan --tensor 0', 'no floating-point tensor 0'],
  ])('%s is bad usage', async (line, words) => {
    const { run } = await cluster();
    expect(await run(`sim inject ${line}`)).toMatchObject({ status: 2, stderr: expect.stringContaining(words) });
  });
});

describe.concurrent('at a step', () => {
  test.each([
    ['crash {}', 4],
    ['restart {}', 4],
    ['hang {}', 5],
    ['stall {}', 5],
    ['latency { delay: "1h" }', 5],
    ['fail { status: DATA_LOSS }', 6],
    ['preempt { grace: "0" }', 4],
  ])('%s comes after exactly the items before it', async (fault, exit) => {
    const { drain } = await cluster(`fault { worker: 1 at_step: 5 ${fault} }`);
    const { status, steps } = await drain(exit === 5 ? { timeout: '1s' } : {});
    expect([status, steps(0, 1), steps(1, 0), steps(1, 1)]).toEqual([exit, range(0, 8), range(0, 5), range(0, 5)]);
  });

  test.each(['preempt', 'internal_error'])('%s waits for the reader, not for the producer', async (fault) => {
    const { drain, exitOf } = await cluster(`fault { at_step: 3 ${fault} {} }`);
    await drain({ worker: 1, device: 1, count: 2 });
    expect(await exitOf('heartbeat')).toBe(0);
    await drain({ worker: 1, device: 1, count: 1 });
    expect([await exitOf('heartbeat --worker 0'), await exitOf('heartbeat --worker 1')]).toEqual([0, 7]);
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

test('a fault at a call count comes at that call, again after a reset', async () => {
  const { exitOf, run } = await cluster(`
    fault { worker: 1 at_call { op: "WorkerHeartbeat" count: 2 } internal_error {} }
    fault { worker: 1 at_call { method: "CreateWorkerSession" count: 3 } crash {} }`);
  for (let round = 0; round < 2; round++) {
    expect([await exitOf('heartbeat'), await exitOf('heartbeat'), await exitOf('heartbeat')]).toEqual([0, 7, 4]);
    await run('sim reset');
  }
});

test('faults at times can end every worker and bring one back, without ending the simulator', async () => {
  const { run } = await cluster('fault { crash {} } fault { worker: 1 at_time: "300ms" restart { downtime: "50ms" } }');
  expect((await run('sim wait --state ended --worker 0')).status).toBe(0);
  expect((await run('sim wait --state running --worker 1')).status).toBe(0);
  const { stdout } = await run('sim status --format json');
  expect(jsonLines(stdout).map(({ state }) => state)).toEqual(['ended', 'running']);
});

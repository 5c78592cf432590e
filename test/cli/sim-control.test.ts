import { mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { withSimulators } from '../../src/client/control/simulator.ts';
import { readStatus } from '../../src/client/control/status.ts';
import { waitFor } from '../../src/client/control/wait.ts';
import { runInline } from '../../src/client/operations.ts';
import { withSession } from '../../src/client/session.ts';
import { jsonLines, tempDir, tfwire } from '../support/cli.ts';
import { startSim } from '../support/sim.ts';
import { until } from '../support/until.ts';
import { workersHere } from '../support/workers-here.ts';

const seqs = (items, worker) => items.filter((item) => item.worker === worker).map(({ seq }) => seq);

describe.concurrent('sim wait', () => {
  test('returns once every condition holds, and not before', async () => {
    const { sim, run, beat } = await workersHere({ workers: 2, cores: 1, steps: 6 });
    const waiting = run('sim wait --worker 1 --taken 4 --op WorkerHeartbeat --state preempted --format json');
    await sim.drain({ worker: 1, count: 3 });
    await beat(1);
    await sim.inject('preempt', { worker: 1, grace: '1h' });
    await sim.drain({ worker: 1, count: 1 });
    expect(jsonLines((await waiting).stdout)).toMatchObject([{ worker: 1, state: 'preempted', delivered: 4 }]);
  });

  test('outlasts the worker that it asked', async () => {
    const { sim, run, cluster } = await workersHere({ workers: 3 });
    const waiting = run('sim wait --state ended');
    await until(() => cluster.watchers.size > 0);
    for (const worker of [0, 1, 2]) await sim.inject('crash', { worker });
    expect(await waiting).toMatchObject({ status: 0, stdout: '', stderr: '' });
    expect(await sim.wait({ state: 'ended' })).toHaveLength(3);
  });

  test("stays with its cluster when another simulator takes an ended worker's port", async () => {
    const { sim, workers } = await workersHere({ workers: 2 });
    const found = await withSimulators({ chosen: workers, all: workers }, async (simulators) => {
      await sim.inject('crash', { worker: 0 });
      await until(() => !workers[0].isConnected);
      await workersHere({ port: Number(sim.targets[0].split(':')[1]) });
      return readStatus(simulators);
    });
    expect(found).toMatchObject([{ state: 'ended' }, { state: 'running' }]);
  });

  test('says so when the simulator ends first', async () => {
    const { sim, workers, cluster } = await workersHere();
    const waiting = withSimulators({ chosen: workers, all: workers }, (found) => waitFor(found, { taken: 1 }, 0));
    await until(() => cluster.watchers.size > 0);
    await Promise.all([sim.stop(), expect(waiting).rejects.toThrow('the simulator has ended')]);
  });

  test('exits with 5 and says what it saw, even if connecting takes longer than the wait', async () => {
    const { sim, run } = await workersHere({ workers: 3 });
    await sim.inject('crash', { worker: 2 });
    const { status, stderr } = await run('sim wait --state preempted --taken 1 --timeout 1ms');
    expect(status).toBe(5);
    expect(stderr).toContain('after 1ms waiting for workers 0-2 to be preempted and give out 1 item');
    expect(stderr).toContain('workers 0-1: running, 0 items taken\n  worker 2: ended with exit code 137: crashed');
  });

  test.each([
    [{}, 'nothing to wait for'],
    [{ state: 'lame' }, 'no state "lame"'],
    [{ op: 'WorkerHartbeat' }, 'did you mean WorkerHeartbeat?'],
  ])('refuses %j', async (condition, words) => {
    const { sim } = await workersHere();
    await expect(sim.wait(condition)).rejects.toMatchObject({ kind: 'usage', message: expect.stringContaining(words) });
  });
});

describe.concurrent('one cluster, many scenarios', () => {
  test('a fault injected at a step comes after exactly the items before it', async () => {
    const { sim, run } = await workersHere({ workers: 2, cores: 1, steps: 8 });
    await sim.drain({ worker: 1, count: 2 });
    await expect(sim.inject('crash', { worker: 1, atStep: 1 })).rejects.toMatchObject({
      kind: 'usage',
      message: expect.stringContaining('step 1 has passed'),
    });
    await sim.inject('crash', { worker: 1, atStep: 6 });
    expect((await run('sim inject restart --worker 1 --at-step 4')).status).toBe(0);
    const drain = async () => seqs((await sim.drain({ worker: 1 }).catch((error) => error)).items, 1);
    expect([await drain(), await drain()]).toEqual([
      [2, 3],
      [4, 5],
    ]);
  });

  test('reset begins another scenario, and a bad one changes nothing', async () => {
    const { sim, run } = await workersHere({ workers: 2 });
    expect((await run('sim reset --scenario lame-worker')).status).toBe(0);
    const bad = join(tempDir(), 'bad.txtpb');
    writeFileSync(bad, 'workers: 8\nfault { worker: 5 crash {} }');
    await expect(sim.reset({ scenario: bad })).rejects.toMatchObject({
      kind: 'input',
      message: expect.stringContaining('bad.txtpb: line 2, column 9: there is no worker 5'),
    });
    expect((await sim.reset()).map(({ state }) => state)).toEqual(['running', 'internal-error']);
  });

  test('a scenario sent to a running simulator replays only what is below its storage', async () => {
    const home = tempDir();
    mkdirSync(join(home, 'storage'));
    const item = '{"worker":0,"device":0,"seq":0,"tensors":[{"dtype":"int32","shape":[],"values":41}]}\n';
    for (const path of ['storage/in.jsonl', 'storage.jsonl']) writeFileSync(join(home, path), item);
    symlinkSync('../storage.jsonl', join(home, 'storage/link.jsonl'));
    const { sim } = await workersHere({ cores: 1, storage: join(home, 'storage') });
    const replay = (path) => {
      writeFileSync(join(home, 'replay.txtpb'), `outfeed { replay { path: "${path}" } }`);
      return sim.reset({ scenario: join(home, 'replay.txtpb') });
    };
    for (const path of ['storage.jsonl', 'storage/link.jsonl']) await expect(replay(path)).rejects.toThrow('--storage');
    await replay('storage/in.jsonl');
    expect(await sim.drain()).toEqual(jsonLines(item));
  });
});

describe.concurrent('the end of sim run', () => {
  const under = (flags, script) => tfwire(['sim', 'run', ...flags.split(' '), '--', 'sh', '-c', script]);

  test.each([
    ['--scenario silent-crash', 'true', 0, 'a fault never fired: crash at step 5 on worker 1'],
    ['--strict --scenario silent-crash', 'true', 1, 'a fault never fired'],
    ['--strict --scenario silent-crash', 'exit 9', 9, 'a fault never fired'],
  ])('%s -- %s exits with %i', async (flags, script, status, words) => {
    expect(await under(flags, script)).toMatchObject({ status, stderr: expect.stringContaining(words) });
  });

  test('a fault that has fired passes --strict, and TF_CONFIG is set only on request', async () => {
    const result = await under('--strict --scenario lame-worker', '! printenv TF_CONFIG');
    expect(result).toMatchObject({ status: 0, stderr: '' });
  });

  const runConv2D = ({ workers }) =>
    withSession(workers[0], undefined, (session) => runInline(session, { name: 'Conv2D' })).catch(() => {});

  test.each([
    ['flaky-rpc', (here) => here.openSession(), ['a fault never fired: fail calls that run WorkerHeartbeat']],
    ['flaky-rpc', (here) => here.beat(0), []],
    ['nan-loss', (here) => here.items({ count: 2 }), ['a fault never fired: NaN at step 7']],
    ['nan-loss', (here) => here.items(), []],
    ['training', runConv2D, ['could not serve the op Conv2D']],
  ])('%s leaves the gaps %$', async (scenario, rehearse, gaps) => {
    const here = await workersHere({ scenario });
    await rehearse(here);
    expect(here.cluster.gapsInRehearsal()).toEqual(gaps.map((gap) => expect.stringContaining(gap)));
  });
});

test.concurrent('--respawn brings back a worker that ended, but not one that was stopped', async () => {
  const { sim, run } = await workersHere({ workers: 2, respawn: 20 });
  await run('sim stop --worker 0');
  await sim.inject('crash', { worker: 1 });
  await sim.wait({ worker: 1, state: 'running' });
  expect(await sim.status()).toMatchObject([{ state: 'ended' }, { restarts: 1 }]);
});

test.concurrent.runIf(process.platform === 'linux')(
  'sim stop reaches a cluster whose workers are all down',
  async () => {
    const { run, done } = await startSim(['--workers', '2', '--respawn', '1h']);
    await run(['sim', 'inject', 'crash']);
    expect([(await run(['sim', 'stop'])).status, (await done).status]).toEqual([0, 0]);
  },
);

test.concurrent('sim top shows workers, curves and faults, and changes nothing', async () => {
  const outfeed = 'loss:float32[],weights:float32[4]';
  const { sim, run, beat, options } = await workersHere({ workers: 3, cores: 1, outfeed, fill: 'step', steps: 50 });
  await beat(0, { request: { watchdogConfig: { timeoutMs: 3_600_000 } } });
  await sim.drain({ worker: 0, count: 38 });
  await sim.inject('stall', { worker: 1 });
  await sim.inject('fail', { worker: 2, status: 'ABORTED', message: 'no\u001b[2J' });
  await beat(2);
  await sim.inject('fail', { worker: 2, status: 'DATA_LOSS', times: 12 });
  for (let times = 0; times < 12; times++) await beat(2);
  const observed = async () => [await sim.status(), await sim.calls()];
  const before = await observed();
  const { status, stdout } = await run('sim top');
  expect([status, await observed()]).toEqual([0, before]);
  expect(stdout).toMatch(/^0 +running +1h +0 +12 +38 /m);
  expect(stdout).toMatch(/^1 +running .* stalled/m);
  expect(stdout).toMatch(/^loss +37 +▁.*█$/m);
  expect(stdout).toContain('worker 2  refused CreateWorkerSession: ABORTED: no\\u001b[2J');
  expect(stdout).toMatch(/worker 2 \(\d+ times\) {2}refused CreateWorkerSession: DATA_LOSS/);
  expect(stdout).not.toContain('weights');
  expect(Math.max(...stdout.split('\n').map((line) => line.length))).toBeLessThanOrEqual(80);
  const narrow = await tfwire(['sim', 'top'], { env: { ...options.env, COLUMNS: '40' } });
  expect(narrow.stdout).toMatch(/^WORKER +STATE +TAKEN .*OUTFEED$/m);
});

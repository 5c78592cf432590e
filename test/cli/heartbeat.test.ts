import { expect, onTestFinished, test } from 'vitest';
import { Heart, PING } from '../../src/client/heartbeat.ts';
import { Session } from '../../src/client/session.ts';
import { codec } from '../../src/schema/codec.ts';
import { jsonLines, startTfwire } from '../support/cli.ts';
import { workersHere } from '../support/drain.ts';
import { until } from '../support/until.ts';

const REQUEST = codec('tensorflow.WorkerHeartbeatRequest');

async function cluster(workers, scenario) {
  const here = await workersHere({ workers, outfeed: 'none', scenario });
  const start = (line) => startTfwire(line.split(' '), here.options);
  const heartOf = (worker, session) => {
    const heart = new Heart(here.connect()[worker], session);
    onTestFinished(() => heart.release());
    return heart;
  };
  return { ...here, start, run: (line) => start(line).done, heartOf };
}

const states = ({ stdout }) => jsonLines(stdout).map(({ state }) => state);

test('JSON has the defaults written out, and no temporary session is left', async () => {
  const { target, run, sessions } = await cluster(1);
  const [beat] = jsonLines((await run('heartbeat --format json --timeout 30d')).stdout);
  expect(beat).toMatchObject({ worker: 0, address: target, state: 'ok', response: { healthStatus: 'OK' } });
  expect(Object.keys(beat.response)).toEqual(['healthStatus', 'workerLog', 'hostname']);
  expect(await sessions()).toEqual([]);
});

test('every worker has a line and is named, and the gravest decides the status', async () => {
  const { run, inject } = await cluster(5);
  const expected = ['ok', 'lame', 'refused', 'timeout', 'unreachable'];
  for (const [fault, settings, worker, status] of [
    ['internal-error', {}, 1, 7],
    ['fail', { status: 'ABORTED', times: 99 }, 2, 6],
    ['hang', {}, 3, 5],
    ['crash', {}, 4, 4],
  ]) {
    await inject(fault, { ...settings, worker });
    const result = await run('heartbeat ping --timeout 2s --format json');
    expect(result.status).toBe(status);
    expect(result.stderr).toContain(`worker ${worker} (`);
    expect(states(result).slice(0, worker + 1)).toEqual(expected.slice(0, worker + 1));
  }
});

test('shutdown succeeds, and the simulator ends with the code', async () => {
  const here = await cluster(1);
  const { status, stdout } = await here.run('heartbeat shutdown --exit-code 42');
  expect([status, stdout, await here.cluster.exitCode]).toEqual([0, expect.stringContaining('SHUTTING_DOWN'), 42]);
});

test('send takes a pasted request', async () => {
  const here = await cluster(1);
  // shutdown_mode 3, watchdog_config { timeout_ms: 1 }, exit_code { exit_code: 9 }
  const { status } = await here.run('heartbeat send -d 0803120208011a020809');
  expect([status, await here.cluster.exitCode]).toEqual([0, 9]);
});

test('watch keeps a watchdog fed while another worker hangs, and the worker ends once it stops', async () => {
  const { run, start, inject, cores } = await cluster(2);
  await inject('hang', { worker: 1 });
  const watch = start('heartbeat watch --interval 100ms --format json');
  await until(() => watch.output().stdout);
  await run('heartbeat configure --watchdog 1500ms --worker 0');
  const before = states(watch.output()).length;
  await until(() => states(watch.output()).length > before + 17);
  watch.child.kill('SIGTERM');
  const result = await watch.done;
  expect([result.status, ...new Set(states(result))]).toEqual([143, 'ok']);
  await until(() =>
    cores().then(
      () => false,
      ({ kind }) => kind === 'unreachable',
    ),
  );
});

test.each(['watch --interval 1ms', 'ping'])('a closed pipe keeps the verdict of %s', async (command) => {
  const { start } = await cluster(1, 'fault { internal_error {} }');
  const { child, done } = start(`heartbeat ${command}`);
  child.stdout.destroy();
  expect((await done).status).toBe(7);
});

test.each([
  ['CreateWorkerSession', 1],
  ['CreateContext', 1],
  ['Enqueue', 1],
  ['Enqueue', 3],
])('a watch carries on when a restart cuts off %s call %i', async (method, count) => {
  const here = await cluster(1, `fault { at_call { method: "${method}" count: ${count} } restart {} }`);
  const seen = [];
  await here.heartOf(0).watch(1, new AbortController().signal, ({ state }) => seen.push(state) < 5);
  expect([seen, here.cluster.workers[0].describe().restarts]).toEqual([Array(5).fill('ok'), 1]);
});

test('a named session that is lost under a ping is not replaced', async () => {
  const { workers, heartOf } = await cluster(1, 'fault { at_call { method: "Enqueue" count: 1 } restart {} }');
  await Session.open(workers[0], { sessionHandle: 'mine' });
  const { state, problem } = await heartOf(0, 'mine').beat(PING);
  expect([state, problem.message]).toEqual(['refused', expect.stringContaining('no session "mine"')]);
});

test('a ping is retried a few times and a shutdown never, and a worker that refuses is not said to be gone', async () => {
  const { inject, heartOf } = await cluster(1);
  const heart = heartOf(0);
  const failing = async (times, request) => {
    await inject('fail', { method: 'Enqueue', status: 'UNAVAILABLE', times });
    return heart.beat(request);
  };
  expect((await failing(2, PING)).state).toBe('ok');
  expect((await failing(1, REQUEST.encode({ shutdownMode: 3 }))).state).toBe('unreachable');
  expect((await failing(1000, PING)).problem.message).toMatch(
    /is up, but refused Enqueue: UNAVAILABLE: Injected failure 5/,
  );
  await inject('crash');
  expect((await heart.beat(PING)).problem.message).toMatch(/is gone: nothing is listening there$/);
});

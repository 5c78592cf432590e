import { expect, test } from 'vitest';
import { Heart, PING } from '../../src/client/heartbeat.ts';
import { Session } from '../../src/client/session.ts';
import { codec } from '../../src/schema/codec.ts';
import { jsonLines, startTfwire } from '../support/cli.ts';
import { until } from '../support/until.ts';
import { range, workersHere } from '../support/workers-here.ts';

const REQUEST = codec('tensorflow.WorkerHeartbeatRequest');

async function cluster(workers, scenario) {
  const here = await workersHere({ workers, outfeed: 'none', scenario });
  const start = (line) => startTfwire(line.split(' '), here.options);
  const heartOf = (worker, session) => new Heart(here.connect()[worker], session);
  return { ...here, start, heartOf };
}

const states = ({ stdout }) => jsonLines(stdout).map(({ state }) => state);

test.concurrent('JSON has the defaults written out, and no temporary session is left', async () => {
  const { target, run, sessions } = await cluster(1);
  const [beat] = jsonLines((await run('heartbeat --format json --timeout 30d')).stdout);
  expect(beat).toMatchObject({ worker: 0, address: target, state: 'ok', response: { healthStatus: 'OK' } });
  expect(Object.keys(beat.response)).toEqual(['healthStatus', 'workerLog', 'hostname']);
  expect(await sessions()).toEqual([]);
});

test.concurrent('every worker has a line and is named, and the gravest decides the status', async () => {
  const { run, inject } = await cluster(5);
  await inject('internal-error', { worker: 1 });
  await inject('fail', { worker: 2, status: 'ABORTED', times: 99 });
  await inject('fail', { worker: 3, status: 'DEADLINE_EXCEEDED', times: 99 });
  await inject('crash', { worker: 4 });
  const expected = ['ok', 'lame', 'refused', 'timeout', 'unreachable'];
  await Promise.all(
    [7, 6, 5, 4].map(async (status, index) => {
      const result = await run(`heartbeat ping --worker ${range(0, index + 2)} --format json`);
      expect([result.status, states(result)]).toEqual([status, expected.slice(0, index + 2)]);
      expect(result.stderr).toContain(`worker ${index + 1} (`);
    }),
  );
});

test.concurrent('shutdown succeeds, and the simulator ends with the code', async () => {
  const here = await cluster(1);
  const { status, stdout } = await here.run('heartbeat shutdown --exit-code 42');
  expect([status, stdout, await here.cluster.exitCode]).toEqual([0, expect.stringContaining('SHUTTING_DOWN'), 42]);
});

test.concurrent('send takes a pasted request', async () => {
  const here = await cluster(1);
  // shutdown_mode 3, watchdog_config { timeout_ms: 1 }, exit_code { exit_code: 9 }
  const { status } = await here.run('heartbeat send -d 0803120208011a020809');
  expect([status, await here.cluster.exitCode]).toEqual([0, 9]);
});

test.concurrent('watch keeps a watchdog fed while another worker hangs', async () => {
  const here = await cluster(2);
  await here.inject('hang', { worker: 1 });
  await here.beat(0, { request: { watchdogConfig: { timeoutMs: 3_600_000 } } });
  const watch = here.start('heartbeat watch --interval 20ms --timeout 0 --format json');
  const leftMs = () => here.cluster.workers[0].describe().watchdogLeftMs;
  let [renewals, before] = [0, leftMs()];
  await until(() => {
    const now = leftMs();
    renewals += Number(now > before);
    before = now;
    return renewals >= 5;
  });
  watch.child.kill('SIGTERM');
  const result = await watch.done;
  expect([result.status, ...new Set(states(result))]).toEqual([143, 'ok']);
});

test.concurrent.each(['watch --interval 1ms', 'ping'])('a closed pipe keeps the verdict of %s', async (command) => {
  const { start } = await cluster(1, 'fault { internal_error {} }');
  const { child, done } = start(`heartbeat ${command}`);
  child.stdout.destroy();
  expect((await done).status).toBe(7);
});

test.concurrent.each([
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

test.concurrent('a named session that is lost under a ping is not replaced', async () => {
  const { workers, heartOf } = await cluster(1, 'fault { at_call { method: "Enqueue" count: 1 } restart {} }');
  await Session.open(workers[0], { sessionHandle: 'mine' });
  const { state, problem } = await heartOf(0, 'mine').beat(PING);
  expect([state, problem.message]).toEqual(['refused', expect.stringContaining('no session "mine"')]);
});

test.concurrent('a ping is retried a few times and a shutdown never, and a worker that refuses is not said to be gone', async () => {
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

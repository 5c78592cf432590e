import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { jsonLines, startTfwire, tempDir, tfwire } from '../support/cli.ts';
import { startSim } from '../support/sim.ts';
import { until } from '../support/until.ts';

async function cluster(workers) {
  const sim = await startSim(['--workers', `${workers}`, '--outfeed', 'none']);
  onTestFinished(() => sim.stop());
  const env = { TFWIRE_TARGET: sim.target };
  const words = (line) => line.split(' ');
  return { sim, run: (line) => tfwire(words(line), { env }), start: (line) => startTfwire(words(line), { env }) };
}

const states = ({ stdout }) => jsonLines(stdout).map(({ state }) => state);

test('JSON has the defaults written out, and no temporary session is left', async () => {
  const { sim, run } = await cluster(1);
  const [beat] = jsonLines((await run('heartbeat --format json')).stdout);
  expect(beat).toMatchObject({ worker: 0, address: sim.target, state: 'ok', response: { healthStatus: 'OK' } });
  expect(Object.keys(beat.response)).toEqual(['healthStatus', 'workerLog', 'hostname']);
  expect((await run('session list --format json')).stdout).toBe('');
});

test('lame, timed-out and unreachable workers are named, and the gravest decides the status', async () => {
  const { run } = await cluster(4);
  await run('heartbeat configure --mode WAIT_FOR_COORDINATOR');
  for (const [fault, worker, status] of [
    ['preempt', 1, 7],
    ['hang', 2, 5],
    ['crash', 3, 4],
  ]) {
    await run(`sim inject ${fault} --worker ${worker}`);
    const result = await run('heartbeat ping --timeout 2s --format json');
    expect(result.status).toBe(status);
    expect(result.stderr).toContain(`worker ${worker} (`);
    expect(states(result).slice(0, worker + 1)).toEqual(['ok', 'lame', 'timeout', 'unreachable'].slice(0, worker + 1));
  }
});

test('shutdown succeeds, and the simulator exits with the code', async () => {
  const { sim, run } = await cluster(1);
  const { status, stdout } = await run('heartbeat shutdown --exit-code 42');
  expect(status).toBe(0);
  expect(stdout).toContain('SHUTTING_DOWN');
  expect((await sim.done).status).toBe(42);
});

test('send takes a pasted request', async () => {
  const { sim, run } = await cluster(1);
  // shutdown_mode 3, watchdog_config { timeout_ms: 1 }, exit_code { exit_code: 9 }
  expect((await run('heartbeat send -d 0803120208011a020809')).status).toBe(0);
  expect((await sim.done).status).toBe(9);
});

test('watch keeps a watchdog fed while another worker hangs, and the worker ends once it stops', async () => {
  const { run, start } = await cluster(2);
  await run('sim inject hang --worker 1');
  const watch = start('heartbeat watch --interval 100ms --format json');
  await until(() => watch.output().stdout);
  await run('heartbeat configure --watchdog 1500ms --worker 0');
  const before = states(watch.output()).length;
  await until(() => states(watch.output()).length > before + 25);
  watch.child.kill('SIGTERM');
  const result = await watch.done;
  expect([result.status, ...new Set(states(result))]).toEqual([143, 'ok']);
  await until(async () => (await run('outfeed status --worker 0')).status === 4);
});

test('watch carries on over a restart', async () => {
  const { run, start } = await cluster(2);
  const watch = start('heartbeat watch --interval 20ms --format json');
  const hostsSeen = () =>
    jsonLines(watch.output().stdout).filter(({ worker, state }) => worker === 0 && state === 'ok');
  await until(() => hostsSeen().length > 0);
  await run('sim inject restart --worker 0');
  const before = hostsSeen().length;
  await until(() => hostsSeen().length > before + 5);
  watch.child.kill('SIGINT');
  expect((await watch.done).status).toBe(130);
});

test.each([
  ['CreateWorkerSession', 1],
  ['CreateContext', 1],
  ['Enqueue', 1],
  ['Enqueue', 3],
])('watch carries on when the restart cuts off %s call %i', async (method, count) => {
  const scenario = join(tempDir(), 'restart.txtpb');
  writeFileSync(scenario, `fault { at_call { method: "${method}" count: ${count} } restart {} }`);
  const sim = await startSim(['--scenario', scenario]);
  onTestFinished(() => sim.stop());
  const result = await sim.run('heartbeat watch --count 5 --interval 1ms --format json'.split(' '));
  expect([result.stderr, result.status, ...states(result)]).toEqual(['', 0, 'ok', 'ok', 'ok', 'ok', 'ok']);
  expect(jsonLines((await sim.run(['sim', 'status', '--format', 'json'])).stdout)).toMatchObject([{ restarts: 1 }]);
});

test('a named session that is lost under a ping is not replaced', async () => {
  const { run, start } = await cluster(1);
  await run('session open --handle mine');
  await run('sim inject hang --op WorkerHeartbeat');
  const ping = start('heartbeat --session mine');
  await until(async () => (await run('sim log')).stdout.includes('WorkerHeartbeat'));
  await run('sim inject restart');
  const { status, stderr } = await ping.done;
  expect(status).toBe(6);
  expect(stderr).toContain('no session "mine"');
});

test('a refusal by a worker that has not restarted is reported', async () => {
  const { run } = await cluster(1);
  await run('sim inject fail --op WorkerHeartbeat --status ABORTED --times 1');
  expect((await run('heartbeat')).status).toBe(6);
});

test('a ping is retried a few times, and a shutdown never', async () => {
  const { run } = await cluster(1);
  await run('sim inject fail --method Enqueue --status UNAVAILABLE --times 2');
  expect((await run('heartbeat')).status).toBe(0);
  await run('sim inject fail --method Enqueue --status UNAVAILABLE --times 1');
  expect((await run('heartbeat shutdown')).status).toBe(4);
  await run('sim inject fail --method Enqueue --status UNAVAILABLE --times 1000');
  expect((await run('heartbeat')).status).toBe(4);
});

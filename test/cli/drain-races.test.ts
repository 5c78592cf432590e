// Drains that meet each other, or meet a fault at an awkward moment.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { jsonLines, tempDir, tfwire } from '../support/cli.ts';
import { counting, range, seqs } from '../support/drain.ts';
import { until } from '../support/until.ts';

const ascending = (a, b) => a - b;

function drainScenario(scenario, ...flags) {
  const input = `cores: 1 outfeed { tensors: "int32[]" steps: 20 } ${scenario}`;
  return tfwire(['outfeed', 'drain', '--sim', '--scenario', '-', '--format', 'json', ...flags], { input });
}

/** A drain that has filled its pipe, and so holds items that it has not written. */
async function stalledDrain({ startDrain, cores }) {
  const drain = startDrain();
  drain.child.stdout.pause();
  let last;
  await until(async () => {
    const [{ delivered, leased }] = await cores();
    const isStuck = leased > 0 && delivered > 0 && delivered === last;
    last = delivered;
    return isStuck;
  });
  return drain;
}

test('a second drain waits for what a stalled one hands back, and keeps the order', async () => {
  const cluster = await counting('int32[16]', 20_000);
  const first = await stalledDrain(cluster);
  const second = cluster.startDrain();
  await until(async () => jsonLines((await cluster.run('session', 'list', '--format', 'json')).stdout).length === 2);
  first.child.kill('SIGTERM');
  first.child.stdout.resume();
  const [a, b] = await Promise.all([first.done, second.done]);
  const others = new Set(seqs(a.stdout));
  expect([b.status, seqs(b.stdout)]).toEqual([0, range(0, 20_000).filter((seq) => !others.has(seq))]);
});

test('a drain keeps the items that it is writing through a long restart', async () => {
  const cluster = await counting('int32[16]', 20_000);
  const first = await stalledDrain(cluster);
  await cluster.run('sim', 'inject', 'restart', '--downtime', '1500ms');
  await until(async () => (await cluster.run('outfeed', 'status')).status === 0);
  const blocked = await cluster.drain('--timeout', '1500ms');
  first.child.stdout.resume();
  const all = [await first.done, blocked, await cluster.drain()].flatMap(({ stdout }) => seqs(stdout));
  expect(all.sort(ascending)).toEqual(range(0, 20_000));
});

test('a drain keeps them too when the worker comes back slow', async () => {
  const scenario = join(tempDir(), 'scenario.txtpb');
  const ping = 'at_call { op: "WorkerHeartbeat" count: 1 }';
  writeFileSync(scenario, `fault { ${ping} restart {} } fault { ${ping} hang { method: "Lease" duration: "2s" } }`);
  const cluster = await counting('int32[16]', 20_000, { flags: ['--scenario', scenario] });
  const first = await stalledDrain(cluster);
  await cluster.run('heartbeat');
  const blocked = await cluster.drain('--timeout', '3s');
  first.child.stdout.resume();
  const all = [await first.done, blocked, await cluster.drain()].flatMap(({ stdout }) => seqs(stdout));
  expect(all.sort(ascending)).toEqual(range(0, 20_000));
});

test('--now ends beside drains that never do', async () => {
  const { drain, startDrain, cores } = await counting('int32[]', 1e9, { cores: 2 });
  const busy = ['0', '1'].map((device) => startDrain('--device', device, '-o', '/dev/null'));
  await until(async () => (await cores()).every(({ delivered }) => delivered > 0));
  expect((await drain('--now')).status).toBe(0);
  for (const { child } of busy) child.kill();
});

test('a drain leaves no session on a worker that it gives up on', async () => {
  const { run, drain } = await counting('int32[]', 10, { workers: 2 });
  await run('sim', 'inject', 'hang', '--method', 'CreateContext', '--worker', '1');
  expect((await drain('--count', '1')).status).toBe(0);
  expect((await run('session', 'list', '--format', 'json')).stdout).toBe('');
});

test('two drains given one -o never harm what the first has written', async () => {
  const { cwd, run, startDrain } = await counting('none', 0, { cores: 3 });
  const [writer, killed, late] = ['0', '1', '2'].map((device) => startDrain('--device', device, '-o', 'out'));
  await until(async () => jsonLines((await run('session', 'list', '--format', 'json')).stdout).length === 3);
  await run('outfeed', 'push', '--device', '0', '-d', '1', '-d', '2', '--close');
  expect((await writer.done).status).toBe(0);
  killed.child.kill('SIGKILL');
  await run('outfeed', 'push', '--device', '2', '-d', '3');
  expect(await late.done).toMatchObject({ status: 8, stderr: expect.stringContaining('another program is writing') });
  expect(seqs(readFileSync(join(cwd, 'out'), 'utf8'))).toEqual([0, 1]);
  expect(seqs((await startDrain('--device', '2', '--now').done).stdout)).toEqual([0]);
});

test('a restart just as a drain begins is reported as one', async () => {
  const { status, stderr } = await drainScenario(
    'fault { at_call { method: "DescribeOutfeed" count: 1 } restart {} }',
    '--now',
  );
  expect([status, stderr]).toEqual([4, expect.stringContaining('restarted during the drain')]);
});

test.each([1, 2, 3, 4])('a drain goes on when request %i of its lease fails', async (count) => {
  const { status, stdout } = await drainScenario(
    `fault { at_call { method: "Lease" count: ${count} } fail { method: "Lease" } }`,
  );
  expect([status, seqs(stdout)]).toEqual([0, range(0, 20)]);
});

test('a drain that has its count does not wait for a worker that hangs', async () => {
  const { status, stdout } = await drainScenario(
    'workers: 2 fault { worker: 1 hang {} }',
    '--count',
    '1',
    '--timeout',
    '0',
  );
  expect([status, seqs(stdout)]).toEqual([0, [0]]);
});

test('a closed pipe does not hide a dead worker', async () => {
  const { run, startDrain } = await counting('int32[]', 10, { workers: 2 });
  await run('sim', 'inject', 'crash', '--worker', '1');
  const drain = startDrain();
  drain.child.stdout.destroy();
  expect((await drain.done).status).toBe(4);
});

test('push --close takes what is piped in, and needs nothing', async () => {
  const { sh, drain, target } = await counting('none', 0, { cores: 4 });
  const close = (device, options) =>
    tfwire(['outfeed', 'push', '--close', '--target', target, '--device', device], options);
  await sh('tfwire tensor make -d 5 | tfwire outfeed push --close --device 0');
  await close('1', { input: '{"dtype":"int32","shape":[],"values":6}' });
  await close('2');
  await close('3', { keepStdinOpen: true });
  const items = jsonLines((await drain()).stdout);
  expect(items.map(({ device, tensors }) => [device, tensors[0].values])).toEqual([
    [0, 5],
    [1, 6],
  ]);
});

test('a push that fails on one core says which took it', async () => {
  const { run } = await counting('none', 0, { cores: 2 });
  await run('outfeed', 'push', '--close', '--device', '1');
  const { status, stderr } = await run('outfeed', 'push', '--device', '0,1', '-d', '1');
  expect([status, stderr]).toEqual([6, expect.stringContaining('device 0 took the first 1 item of 1')]);
});

test('op run takes no item when it has nowhere to write it', async () => {
  const { sh, drain } = await counting('int32[]', 2);
  const dequeue = 'tfwire op run OutfeedDequeue --device TPU:0 --attr dtype=int32 --attr shape=[] --fetch';
  expect((await sh(`${dequeue} -o missing/out`)).status).toBe(8);
  expect(seqs((await drain()).stdout)).toEqual([0, 1]);
});

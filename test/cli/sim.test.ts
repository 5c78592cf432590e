import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import Long from 'long';
import { afterAll, describe, expect, test } from 'vitest';
import { buildOperation } from '../../src/cli/commands/op/operation.ts';
import { runKept } from '../../src/client/operations.ts';
import { withSession } from '../../src/client/session.ts';
import { codec } from '../../src/schema/codec.ts';
import { jsonLines, shell, startTfwire, tempDir, tfwire } from '../support/cli.ts';
import { startSim } from '../support/sim.ts';
import { until } from '../support/until.ts';
import { exitOf, workersHere } from '../support/workers-here.ts';

const underSim = (flags, script, options) => tfwire(['sim', 'run', ...flags, '--', 'sh', '-c', script], options);
const portOf = (address) => Number(address.split(':')[1]);

const simulators = [];
afterAll(() => Promise.all(simulators.map((each) => each.stop())));

async function sim(...args) {
  const started = await startSim(args);
  simulators.push(started);
  return started;
}

describe.concurrent('sim run', () => {
  test('gives the command the addresses, and its own standard input', async () => {
    const { stdout } = await underSim(
      ['--workers', '3', '--tf-config', '--job', 'tpu_worker'],
      'echo "$TFWIRE_TARGET"; echo "$TF_CONFIG"; cat',
      {
        input: 'hi',
      },
    );
    const [target, config, rest] = stdout.split('\n');
    expect(target).toMatch(/^127\.0\.0\.1:\d+(,127\.0\.0\.1:\d+){2}$/);
    expect([JSON.parse(config).cluster, rest]).toEqual([{ tpu_worker: target.split(',') }, 'hi']);
  });

  test.each([
    [['sh', '-c', 'exit 42'], 42],
    [['sh', '-c', 'kill -KILL $$'], 137],
    [['no-such-program'], 127],
    [['/'], 126],
    [[], 2],
  ])('%j exits with %i', async (command, status) => {
    expect((await tfwire(['sim', 'run', '--', ...command])).status).toBe(status);
  });

  test.each([
    ['SIGTERM', 'trap "exit 9" TERM; sleep 100 & echo ready; wait', 9],
    ['SIGINT', 'node -e "console.log(`ready`); setTimeout(() => {}, 1e5)"; true'.replaceAll('`', "'"), 130],
    ['SIGHUP', 'sleep 100 & echo ready; wait', 129],
  ])('passes %s on to the whole script', async (signal, script, status) => {
    const { child, done, output } = startTfwire(['sim', 'run', '--', 'sh', '-c', script]);
    await until(() => output().stdout.includes('ready'));
    child.kill(signal);
    // This waits for the output to close, which a process left behind would prevent.
    expect((await done).status).toBe(status);
  });

  // Each of these waits for the output to close, which a process left behind would prevent.
  test('ends what the command leaves running, even if that ignores SIGTERM', async () => {
    expect((await underSim([], 'sleep 100 & trap "" TERM; sleep 100 & exit 3')).status).toBe(3);
  });

  test('takes the whole script with it when it is killed', async () => {
    const script = 'sleep 100 & tfwire heartbeat; wait';
    const { child, done, output } = startTfwire(['sim', 'run', '--', 'sh', '-c', script]);
    await until(() => output().stdout.includes('OK'));
    child.kill('SIGKILL');
    expect((await done).signal).toBe('SIGKILL');
  });

  test('shows, logs and restarts workers when all of them have ended', async () => {
    const script = `tfwire heartbeat shutdown --exit-code 42 >/dev/null
      tfwire sim wait --state ended --format json; tfwire sim log --format json --op WorkerHeartbeat
      tfwire session open; tfwire sim inject restart --format json`;
    const { status, stdout, stderr } = await underSim([], script);
    expect(jsonLines(stdout)).toMatchObject([{ exitCode: 42 }, { status: 'OK' }, { state: 'running' }]);
    expect([status, stderr]).toEqual([0, expect.stringContaining('hint: worker 0 ended with exit code 42')]);
  });

  test('refuses a bad scenario before it runs anything', async () => {
    const cwd = tempDir();
    writeFileSync(join(cwd, 'bad.txtpb'), 'workers: 2\nfault { worker: 2 crash {} }');
    expect(await underSim(['--scenario', 'bad.txtpb'], 'echo ran', { cwd })).toMatchObject({
      status: 3,
      stdout: '',
      stderr: expect.stringContaining('bad.txtpb: line 2, column 9: there is no worker 2'),
    });
    await expect(workersHere({ scenario: 'preemtion' })).rejects.toMatchObject({
      kind: 'usage',
      hint: 'did you mean preemption?',
    });
    expect(await exitOf(workersHere({ scenario: join(cwd, 'gone.txtpb') }))).toBe(8);
  });

  test('serves 256 workers of 8 cores', async () => {
    const { status, stdout } = await underSim(['--workers', '256', '--cores', '8'], 'tfwire heartbeat --format json');
    expect([status, new Set(jsonLines(stdout).map(({ address }) => address)).size]).toEqual([0, 256]);
  });
});

describe.concurrent('sim start', () => {
  test('exits with the code that was asked for, once its last worker has ended', async () => {
    const { run, done } = await sim('--workers', '2');
    expect((await run(['heartbeat', 'shutdown', '--worker', '1', '--exit-code', '42'])).status).toBe(0);
    expect((await run(['heartbeat', 'shutdown', '--worker', '0'])).status).toBe(0);
    expect((await done).status).toBe(42);
  });

  test.each([
    ['sim stop', 0],
    ['sim inject crash', 137],
    ['heartbeat configure --mode WAIT_FOR_COORDINATOR --watchdog 200ms', 124],
  ])('answers %s, and then exits with %i', async (line, status) => {
    const { run, done } = await sim();
    expect([(await run(line.split(' '))).status, (await done).status]).toEqual([0, status]);
    if (status === 0) expect((await run(['sim', 'status'])).status).toBe(4);
  });

  test('can be captured by a shell', async ({ onTestFinished }) => {
    const { target, pid } = JSON.parse((await shell('echo "$(tfwire sim start --format json 2>&- &)"')).stdout);
    onTestFinished(() => process.kill(pid));
    expect((await tfwire(['heartbeat', '--target', target])).status).toBe(0);
  });

  test('takes the port it is given, says when that is in use, and ends on a signal', async () => {
    const first = await sim();
    const port = String(portOf(first.target));
    expect(await tfwire(['sim', 'start', '--port', port])).toMatchObject({
      status: 2,
      stderr: expect.stringContaining(`cannot listen on ${first.target}: the port is in use`),
    });
    expect((await first.stop()).status).toBe(143);
    expect((await sim('--port', port)).target).toBe(first.target);
  });
});

describe.concurrent('running workers', () => {
  test('say why one could not come back to its port', async ({ onTestFinished }) => {
    const { inject, cluster } = await workersHere({ workers: 2 });
    await inject('crash', { worker: 1 });
    const squatter = createServer((socket) => socket.destroy()).listen(portOf(cluster.addresses[1]), '127.0.0.1');
    onTestFinished(() => squatter.close());
    await once(squatter, 'listening');
    await expect(inject('restart', { worker: 1 })).rejects.toMatchObject({
      kind: 'unreachable',
      message: expect.stringContaining('the port is in use'),
    });
  });

  test('may be listed with those of another simulator in any order, and --worker counts along the list', async () => {
    const [a, b] = await Promise.all([workersHere({ workers: 3 }), workersHere()]);
    const target = [a.sim.targets[2], b.target, a.sim.targets[0].replace('127.0.0.1', 'localhost')].join();
    await a.run(`sim inject crash --worker 2 --target ${target}`);
    const states = (rows) => rows.map(({ worker, state }) => `${worker} ${state}`);
    const { stdout } = await a.run(`sim status --format json --target ${target}`);
    expect(states(jsonLines(stdout))).toEqual(['0 running', '1 running', '2 ended']);
    expect(states(await a.sim.status())).toEqual(['0 ended', '1 running', '2 running']);
  });

  test("take a subcommand's flags before its name", async () => {
    const { target } = await workersHere();
    const watched = await tfwire(['heartbeat', '--target', target, '--format=json', 'watch', '--count', '1']);
    expect(jsonLines(watched.stdout)).toMatchObject([{ state: 'ok' }]);
    expect((await tfwire(['session', '--handle', 'list', 'open', '--target', target])).stdout).toBe('list\n');
    expect(await tfwire(['heartbeat', 'wach', '--target', target])).toMatchObject({
      status: 2,
      stderr: expect.stringContaining('did you mean watch?'),
    });
  });

  test('explain those of them that are unreachable', async () => {
    const { run, inject, cluster } = await workersHere({ workers: 5 });
    await inject('crash', { worker: [0, 1, 3], exitCode: 9 });
    cluster.stop([4]);
    expect((await run('heartbeat')).stderr).toContain(
      'hint: workers 0-1, 3 ended with exit code 9: crashed\n  worker 4 ended with exit code 0: stopped\n',
    );
  });

  test('log a heartbeat request that an earlier call carried', async () => {
    const { sim, workers, beat, cwd } = await workersHere();
    const request = { watchdogConfig: { timeoutMs: 600_000 } };
    writeFileSync(join(cwd, 'request'), codec('tensorflow.WorkerHeartbeatRequest').encode(request));
    await withSession(workers[0], undefined, async (session) => {
      const run = async (id, name, input) => runKept(session, await buildOperation(name, { input }), Long.fromInt(id));
      await run(1, 'Identity', [`string:@${join(cwd, 'request')}`]);
      await run(2, 'WorkerHeartbeat', ['1:0']);
    });
    await beat(0);
    const calls = await sim.calls({ op: 'WorkerHeartbeat' });
    expect(calls.map(({ heartbeats }) => heartbeats)).toEqual([[{ watchdogConfig: { timeoutMs: '600000' } }], [{}]]);
  });

  test('give the same data again for a seed, and never the same incarnation', async () => {
    const outfeed = 'float32[3],int8[100]';
    const [first, second, other] = await Promise.all(
      [7, 7, 8].map(async (seed) => {
        const { sim } = await workersHere({ seed, outfeed });
        return { ...(await sim.status())[0], items: await sim.drain() };
      }),
    );
    const printed = await tfwire(`outfeed drain --sim --seed 7 --outfeed ${outfeed} --format json`.split(' '));
    expect(first.items).toHaveLength(20);
    expect([second.items, jsonLines(printed.stdout)]).toEqual([first.items, first.items]);
    expect(other.items).not.toEqual(first.items);
    expect(second.incarnation).not.toBe(first.incarnation);
  });

  test('log what was sent and how it was answered, and start over at a reset', async () => {
    const { sim, run, beat } = await workersHere();
    await sim.inject('fail', { status: 'ABORTED', message: 'no\u001b[2J' });
    await beat(0);
    await run('heartbeat configure --mode WAIT_FOR_COORDINATOR --watchdog 1h');
    const calls = await sim.calls();
    expect(calls[0]).toMatchObject({ worker: 0, status: 'ABORTED', error: 'no\u001b[2J' });
    expect(calls.every(({ service }) => service.startsWith('tensorflow.'))).toBe(true);
    expect(calls).toContainEqual(expect.objectContaining({ ops: ['WorkerHeartbeat'], status: 'OK' }));
    const { stdout } = await run('sim log');
    expect(stdout).toContain('WAIT_FOR_COORDINATOR');
    expect(stdout).not.toContain('\u001b');

    const drained = await sim.drain();
    await run('sim reset');
    expect([await sim.calls(), await sim.drain()]).toEqual([[], drained]);
  });

  test.each([
    ['json', 72],
    ['npy', 72],
    ['tfrecord', 12],
  ])('replay a drain saved as %s as the same items', async (format, count) => {
    const size = format === 'tfrecord' ? { cores: 1 } : { workers: 2, cores: 3 };
    const { sim, drain, cwd } = await workersHere({ ...size, steps: 12, outfeed: 'float32[2,3],int64[]' });
    const sorted = async (from) => (await from.drain()).map((item) => JSON.stringify(item)).sort();
    const made = await sorted(sim);
    await sim.reset();
    await drain('--format', format, '-o', 'out');
    const replay = join(cwd, 'out');
    const scenario = `cores: 1 outfeed { replay { path: "${replay}" tuple_size: 2 } }`;
    const again = await workersHere(format === 'tfrecord' ? { scenario } : { replay });
    expect([made.length, await sorted(again.sim)]).toEqual([count, made]);
  });
});

test.concurrent.each(['pretty', 'json'])('a named scenario printed as %s runs from standard input', async (format) => {
  const script = `tfwire sim scenarios lame-worker --format ${format} | tfwire heartbeat --sim --scenario -`;
  expect((await shell(script)).status).toBe(7);
});

import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { jsonLines, shell, startTfwire, tempDir, tfwire } from '../support/cli.ts';
import { startSim } from '../support/sim.ts';
import { until } from '../support/until.ts';

const underSim = (flags, script, options) => tfwire(['sim', 'run', ...flags, '--', 'sh', '-c', script], options);
const portOf = (address) => Number(address.split(':')[1]);

async function sim(...args) {
  const started = await startSim(args);
  onTestFinished(() => started.stop());
  return started;
}

describe('sim run', () => {
  test('gives the command the addresses, and its own standard input', async () => {
    const { stdout } = await underSim(
      ['--workers', '3', '--tf-config'],
      'echo "$TFWIRE_TARGET"; echo "$TF_CONFIG"; cat',
      {
        input: 'hi',
      },
    );
    const [target, config, rest] = stdout.split('\n');
    expect(target).toMatch(/^127\.0\.0\.1:\d+(,127\.0\.0\.1:\d+){2}$/);
    expect([JSON.parse(config).cluster.worker, rest]).toEqual([target.split(','), 'hi']);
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
      until tfwire sim status --format json | grep -q '"ended"'; do :; done
      tfwire sim status --format json --worker 0; tfwire sim log --format json --worker 0 --op WorkerHeartbeat
      tfwire sim inject restart --worker 0 --format json; tfwire sim reset && tfwire heartbeat >/dev/null`;
    const { status, stdout } = await underSim([], script);
    expect(jsonLines(stdout)).toMatchObject([{ exitCode: 42 }, { status: 'OK' }, { state: 'running' }]);
    expect(status).toBe(0);
  });

  test('refuses a bad scenario before it runs anything', async () => {
    const cwd = tempDir();
    writeFileSync(join(cwd, 'bad.txtpb'), 'workers: 2\nfault { worker: 2 crash {} }');
    expect(await underSim(['--scenario', 'bad.txtpb'], 'echo ran', { cwd })).toMatchObject({
      status: 3,
      stdout: '',
      stderr: expect.stringContaining('bad.txtpb: line 2, column 9: there is no worker 2'),
    });
    expect(await underSim(['--scenario', 'preemtion'], 'true')).toMatchObject({
      status: 2,
      stderr: expect.stringContaining('did you mean preemption?'),
    });
    expect((await underSim(['--scenario', 'gone.txtpb'], 'true', { cwd })).status).toBe(8);
  });

  test('serves 256 workers of 8 cores', async () => {
    const { status, stdout } = await underSim(['--workers', '256', '--cores', '8'], 'tfwire heartbeat --format json');
    expect([status, new Set(jsonLines(stdout).map(({ address }) => address)).size]).toEqual([0, 256]);
  });
});

describe('sim start', () => {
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
    expect((await run(['sim', 'status'])).status).toBe(4);
  });

  test('can be captured by a shell, and ends on a signal', async () => {
    const { target, pid } = JSON.parse((await shell('echo "$(tfwire sim start --format json 2>&- &)"')).stdout);
    onTestFinished(() => process.kill(pid));
    expect((await tfwire(['heartbeat', '--target', target])).status).toBe(0);
    expect((await (await sim()).stop()).status).toBe(143);
  });

  test('takes the port it is given, and says when that is in use', async () => {
    const first = await sim();
    const port = String(portOf(first.target));
    expect(await tfwire(['sim', 'start', '--port', port])).toMatchObject({
      status: 2,
      stderr: expect.stringContaining(`cannot listen on ${first.target}: the port is in use`),
    });
    await first.stop();
    expect((await sim('--port', port)).target).toBe(first.target);
  });

  test('says why a worker could not come back to its port', async () => {
    const { run, addresses } = await sim('--workers', '2');
    await run(['sim', 'stop', '--worker', '1']);
    const squatter = createServer((socket) => socket.destroy()).listen(portOf(addresses[1]), '127.0.0.1');
    onTestFinished(() => squatter.close());
    await once(squatter, 'listening');
    expect(await run(['sim', 'inject', 'restart', '--worker', '1'])).toMatchObject({
      status: 4,
      stderr: expect.stringContaining('the port is in use'),
    });
  });
});

test('a target list may mix simulators in any order, and --worker counts along it', async () => {
  const [a, b] = await Promise.all([sim('--workers', '3'), sim()]);
  const target = ['--target', [a.addresses[2], b.target, a.addresses[0].replace('127.0.0.1', 'localhost')].join()];
  await tfwire(['sim', 'inject', 'crash', '--worker', '2', ...target]);
  const states = async (...args) =>
    jsonLines((await tfwire(['sim', 'status', '--format', 'json', ...args])).stdout).map(
      (row) => `${row.worker} ${row.state}`,
    );
  expect(await states(...target)).toEqual(['0 running', '1 running', '2 ended']);
  expect(await states('--target', a.target)).toEqual(['0 ended', '1 running', '2 running']);
});

test("a subcommand's flags may come before its name", async () => {
  const { target } = await sim();
  const watched = await tfwire(['heartbeat', '--target', target, '--format=json', 'watch', '--count', '1']);
  expect(jsonLines(watched.stdout)).toMatchObject([{ state: 'ok' }]);
  expect((await tfwire(['session', '--handle', 'list', 'open', '--target', target])).stdout).toBe('list\n');
  expect(await tfwire(['heartbeat', 'wach', '--target', target])).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('did you mean watch?'),
  });
});

test('an unreachable worker is explained by the rest of its cluster', async () => {
  const { run } = await sim('--workers', '5');
  await run(['sim', 'inject', 'crash', '--worker', '0,1,3', '--exit-code', '9']);
  await run(['sim', 'stop', '--worker', '4']);
  expect((await run(['heartbeat'])).stderr).toContain(
    'hint: workers 0-1, 3 ended with exit code 9: crashed\n  worker 4 ended with exit code 0: stopped\n',
  );
  expect((await underSim([], 'tfwire sim inject crash; tfwire session open')).stderr).toContain('exit code 137');
});

test('sim log finds a heartbeat request that an earlier call carried', async () => {
  const script = `tfwire session open --handle s >&2
    tfwire encode WorkerHeartbeatRequest -d 'watchdog_config { timeout_ms: 60000 }' > request
    tfwire op run Identity --session s --input string:@request >&2
    tfwire op run WorkerHeartbeat --session s --input 1:0 >&2
    tfwire heartbeat >&2
    tfwire sim log --op WorkerHeartbeat --format json`;
  const calls = jsonLines((await underSim([], script, { cwd: tempDir() })).stdout);
  expect(calls.map(({ heartbeats }) => heartbeats)).toEqual([[{ watchdogConfig: { timeoutMs: '60000' } }], [{}]]);
});

test('a seed gives the same data again, and never the same incarnation', async () => {
  const script = 'tfwire sim status --format json >&2; tfwire outfeed drain --format json';
  const [first, second, other] = await Promise.all(
    ['7', '7', '8'].map((seed) => underSim(['--seed', seed, '--outfeed', 'float32[3],int8[100]'], script)),
  );
  expect(jsonLines(first.stdout)).toHaveLength(20);
  expect(second.stdout).toBe(first.stdout);
  expect(other.stdout).not.toBe(first.stdout);
  expect(JSON.parse(second.stderr).incarnation).not.toBe(JSON.parse(first.stderr).incarnation);
});

test('sim log shows what was sent and how it was answered, and sim reset starts over', async () => {
  const { run } = await sim();
  await run(['sim', 'inject', 'fail', '--status', 'ABORTED', '--message', 'no\u001b[2J']);
  await run(['session', 'open', '--handle', 'first']);
  await run(['heartbeat', 'configure', '--mode', 'WAIT_FOR_COORDINATOR', '--watchdog', '1h']);
  const calls = jsonLines((await run(['sim', 'log', '--format', 'json'])).stdout);
  expect(calls[0]).toMatchObject({ worker: 0, status: 'ABORTED', error: 'no\u001b[2J' });
  expect(calls.every(({ service }) => service.startsWith('tensorflow.'))).toBe(true);
  expect(calls).toContainEqual(expect.objectContaining({ ops: ['WorkerHeartbeat'], status: 'OK' }));
  const { stdout } = await run(['sim', 'log']);
  expect(stdout).toContain('WAIT_FOR_COORDINATOR');
  expect(stdout).not.toContain('\u001b');

  const drained = (await run(['outfeed', 'drain'])).stdout;
  await run(['sim', 'reset']);
  expect((await run(['sim', 'log'])).stdout).toBe('');
  expect((await run(['outfeed', 'drain'])).stdout).toBe(drained);
});

test.each([
  ['json', '--replay out'],
  ['npy', '--replay out'],
  ['tfrecord', '--scenario tuples.txtpb'],
])('a drain saved as %s replays as the same items', async (format, replay) => {
  const cwd = tempDir();
  const shape = format === 'tfrecord' ? '--cores 1' : '--workers 2 --cores 3';
  const drain = `tfwire outfeed drain --sim ${shape} --steps 12 --outfeed 'float32[2,3],int64[]'`;
  writeFileSync(join(cwd, 'tuples.txtpb'), 'cores: 1 outfeed { replay { path: "out" tuple_size: 2 } }');
  const script = `${drain} --format ${format} -o out && ${drain} --format json | sort > a &&
    tfwire outfeed drain --sim ${replay} --format json | sort > b`;
  await shell(script, { cwd });
  const [made, replayed] = ['a', 'b'].map((name) => jsonLines(readFileSync(join(cwd, name), 'utf8')));
  expect(made).toHaveLength(format === 'tfrecord' ? 12 : 72);
  expect(replayed).toEqual(made);
});

test.each(['pretty', 'json'])('a named scenario printed as %s runs from standard input', async (format) => {
  const script = `tfwire sim scenarios lame-worker --format ${format} | tfwire sim run --scenario - -- tfwire heartbeat`;
  expect((await shell(script)).status).toBe(7);
});

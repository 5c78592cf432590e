import { mkdirSync, readdirSync, readFileSync, watch, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { jsonLines, tfwire } from '../support/cli.ts';
import { counting, range, seqs } from '../support/drain.ts';
import { startProxy } from '../support/proxy.ts';
import { until } from '../support/until.ts';

describe('formats', () => {
  test('raw is the little-endian elements of each tensor in turn', async () => {
    const { run } = await counting('int16[2],float32[]', 3);
    const { bytes } = await run('outfeed', 'drain', '--format', 'raw');
    expect(bytes.toString('hex')).toBe('00000000' + '00000000' + '01000100' + '0000803f' + '02000200' + '00000040');
  });

  test('summary is a line a tensor', async () => {
    const { run } = await counting('float32[4],int64[]', 2);
    expect((await run('outfeed', 'drain', '--format', 'summary')).stdout.split('\n')).toEqual([
      'w0 d0 #0  float32[4]  all zero',
      'w0 d0 #0  int64[]  0',
      'w0 d0 #1  float32[4]  all 1',
      'w0 d0 #1  int64[]  1',
      '',
    ]);
  });

  test('tfrecord reads back with decode', async () => {
    const { sh } = await counting('uint8[2]', 3);
    const { stdout } = await sh(
      'tfwire outfeed drain --format tfrecord -o t && tfwire decode TensorProto t --format json',
    );
    expect(jsonLines(stdout).map(({ tensorContent }) => tensorContent)).toEqual(['AAA=', 'AQE=', 'AgI=']);
  });

  test('npy is a file a tensor, and a later drain adds to the directory', async () => {
    const { run, cwd } = await counting('int32[2],bool[]', 2);
    await run('outfeed', 'drain', '--format', 'npy', '-o', 'out', '--count', '1');
    await run('outfeed', 'drain', '--format', 'npy', '-o', 'out');
    const names = ['0-0', '0-1', '1-0', '1-1'].map((end) => `worker0-device0-seq00000${end}.npy`);
    expect(readdirSync(join(cwd, 'out')).sort()).toEqual(names);
    expect(
      readFileSync(join(cwd, 'out', names[2]))
        .subarray(-8)
        .toString('hex'),
    ).toBe('0100000001000000');
  });
});

describe('the next drain goes on from the next item', () => {
  test('after --count, which counts over all cores and workers', async () => {
    const { drain } = await counting('int32[]', 50, { workers: 2, cores: 2 });
    const first = jsonLines((await drain('--count', '7')).stdout);
    const all = [...first, ...jsonLines((await drain()).stdout)];
    expect(first).toHaveLength(7);
    for (const core of range(0, 4)) {
      const items = all.filter(({ worker, device }) => worker * 2 + device === core);
      expect(items.map(({ tensors }) => tensors[0].values)).toEqual(range(0, 50));
    }
  });

  test.each([
    [['--dtype', 'int64'], 'int64[2]'],
    [['--dtype', 'int32', '--shape', '3'], 'int32[3]'],
  ])('after asking for %j', async (flags, asked) => {
    const { drain } = await counting('int32[2]', 4);
    const wrong = await drain(...flags);
    expect([wrong.status, wrong.stdout]).toEqual([6, '']);
    expect(wrong.stderr).toContain(`asks for ${asked}, but the next item on TPU:0 is int32[2]`);
    expect(seqs((await drain('--dtype', 'int32', '--shape', '2')).stdout)).toEqual(range(0, 4));
  });

  test('after a timeout', async () => {
    const { drain, run } = await counting('none');
    await run('outfeed', 'push', '-d', '1');
    const late = await drain('--timeout', '1s');
    expect([late.status, seqs(late.stdout)]).toEqual([5, [0]]);
    expect(late.stderr).toMatch(/worker 0 .* timed out/);
    await run('outfeed', 'push', '-d', '2', '--close');
    expect(seqs((await drain()).stdout)).toEqual([1]);
  });

  test.each(['-o part', '> part'])('after the disk fills under %s, which holds only whole items', async (to) => {
    const { sh, drain, cwd } = await counting('int32[5]', 200);
    const full = await sh(`ulimit -f 4; tfwire outfeed drain --format json ${to}`);
    expect(full.status).toBe(8);
    const written = seqs(readFileSync(join(cwd, 'part'), 'utf8'));
    expect(written.length).toBeGreaterThan(0);
    expect([...written, ...seqs((await drain()).stdout)]).toEqual(range(0, 200));
  });

  test('after SIGINT while its reader is stalled', async () => {
    const { startDrain, drain, cores } = await counting('int32[20]', 30_000);
    const stalled = startDrain();
    stalled.child.stdout.pause();
    await until(async () => (await cores())[0].delivered > 0);
    expect((await cores())[0].produced).toBeLessThan(20_000);
    stalled.child.kill('SIGINT');
    stalled.child.on('exit', () => stalled.child.stdout.resume());
    const { status, stdout } = await stalled.done;
    expect(status).toBe(130);
    expect(seqs(stdout + (await drain()).stdout)).toEqual(range(0, 30_000));
  });

  test('after --fail-on-nan, which writes the item that holds it', async () => {
    const { run, drain } = await counting('none');
    await run('outfeed', 'push', '-d', '[1.0]', '-d', '[nan]', '-d', '[2.0]', '--close');
    const stopped = await drain('--fail-on-nan');
    expect([stopped.status, seqs(stopped.stdout)]).toEqual([1, [0, 1]]);
    expect(stopped.stderr).toContain('NaN at seq 1 of worker 0, device 0');
    expect(seqs((await drain()).stdout)).toEqual([2]);
  });
});

test('-o never overwrites, and takes nothing when it refuses', async () => {
  const { drain, cwd } = await counting('int32[]', 2);
  writeFileSync(join(cwd, 'old'), 'precious');
  expect((await drain('-o', 'old')).status).toBe(8);
  expect((await drain('-o', 'no/such/directory')).status).toBe(8);
  expect(readFileSync(join(cwd, 'old'), 'utf8')).toBe('precious');
  expect(seqs((await drain()).stdout)).toEqual([0, 1]);
});

test('--now takes what is queued from an outfeed that is still open, whatever the shapes', async () => {
  const { run, drain } = await counting('none', 0, { cores: 2 });
  expect(await drain('--now')).toMatchObject({ status: 0, stdout: '' });
  await run('outfeed', 'push', '--device', '1', '-d', '[1,2]', '-d', 'true');
  await run('outfeed', 'push', '--device', '1', '--tuple', '--dtype', 'int64', '-d', '9007199254740993', '-d', '[]');
  expect(jsonLines((await drain('--now')).stdout).map(({ device, tensors }) => [device, ...tensors])).toEqual([
    [1, { dtype: 'int32', shape: [2], values: [1, 2] }],
    [1, { dtype: 'bool', shape: [], values: true }],
    [1, { dtype: 'int64', shape: [], values: '9007199254740993' }, { dtype: 'int64', shape: [0], values: [] }],
  ]);
});

test('a waiting drain prints each item as it is pushed', async () => {
  const { run, startDrain } = await counting('none');
  const waiting = startDrain();
  await run('outfeed', 'push', '-d', '5');
  await until(() => waiting.output().stdout.endsWith('\n'));
  await run('outfeed', 'push', '--close');
  expect(await waiting.done).toMatchObject({ status: 0, stderr: '' });
  expect((await run('outfeed', 'push', '-d', '6')).status).toBe(6);
});

test('drains that share a core never get the same item', async () => {
  const { drain } = await counting('int32[]', 60_000);
  const shares = (await Promise.all([drain(), drain(), drain()])).map(({ stdout }) => seqs(stdout));
  expect(shares.flat().sort((a, b) => a - b)).toEqual(range(0, 60_000));
});

test('when a worker dies the others are finished, and the drain says what it got from each', async () => {
  const { run, startDrain } = await counting('none', 0, { workers: 2 });
  const waiting = startDrain();
  await run('outfeed', 'push', '-d', '1');
  await until(() => seqs(waiting.output().stdout).length === 2);
  await run('sim', 'inject', 'crash', '--worker', '0');
  await run('outfeed', 'push', '--worker', '1', '-d', '2', '--close');
  const { status, stderr } = await waiting.done;
  expect(status).toBe(4);
  expect(stderr).toMatch(/1 item from worker 0,\s+2 items from worker 1\nerror: worker 0 .* is gone/);
});

test('in a large cluster, workers that gave the same number share a line', async () => {
  const scenario = 'workers: 12 cores: 1 outfeed { steps: 3 } fault { worker: 4 at_step: 1 crash {} }';
  const { status, stderr } = await tfwire(['outfeed', 'drain', '--sim', '--scenario', '-'], { input: scenario });
  expect(status).toBe(4);
  expect(stderr).toContain('drained 3 items from each of workers 0-3, 5-11,\n  1 item from worker 4\n');
  expect(stderr).toContain('hint: worker 4 ended with exit code 137: crashed');
});

test('a drain that could not settle its lease when the connection dropped repeats nothing', async () => {
  const { run, startDrain, cores, target } = await counting('int32[20]', 20_000);
  const proxy = await startProxy(target);
  onTestFinished(proxy.close);
  // As many failures as one call is tried.
  await run('sim', 'inject', 'fail', '--method', 'Settle', '--times', '5');
  const { child, done } = startDrain('--target', proxy.target);
  child.stdout.pause();
  // Once nothing more is delivered, the drain is stuck inside a batch that it has not acknowledged.
  const counts = [];
  await until(async () => counts.unshift((await cores())[0].delivered) && counts[0] > 0 && counts[0] === counts[2]);
  proxy.cut();
  child.stdout.resume();
  const { status, stdout } = await done;
  expect([status, seqs(stdout)]).toEqual([0, range(0, 20_000)]);
});

test('-o waits for the reader of a FIFO, and can be interrupted meanwhile', async () => {
  const { sh } = await counting('int32[]', 3);
  const { stdout } = await sh(`mkfifo fifo
    tfwire outfeed drain -o fifo & sleep 1; kill $!; wait $!; echo $?
    tfwire outfeed drain --format json --count 2 -o fifo & cat fifo; wait
    tfwire outfeed drain --format json -o /dev/stdout`);
  const [status, ...items] = jsonLines(stdout);
  expect([status, items.map(({ seq }) => seq)]).toEqual([143, [0, 1, 2]]);
});

test('an npy drain that is killed leaves no unfinished file', async () => {
  const { startDrain, cwd } = await counting('uint8[2000000],uint8[2000000],uint8[2000000]', 50);
  mkdirSync(join(cwd, 'out'));
  const drafts = () => readdirSync(join(cwd, 'out')).filter((name) => !name.endsWith('.npy'));
  const { child, done } = startDrain('--format', 'npy', '-o', 'out');
  const watcher = watch(join(cwd, 'out'), () => child.kill('SIGKILL'));
  onTestFinished(() => watcher.close());
  expect((await done).signal).toBe('SIGKILL');
  await until(() => drafts().length === 0);
});

test('a closed pipe ends the drain quietly', async () => {
  const { sh } = await counting('int32[]', 1_000_000);
  const { stdout, stderr } = await sh('(tfwire outfeed drain --format json; echo "exit $?" >&2) | head -n 1');
  expect([seqs(stdout), stderr]).toEqual([[0], 'exit 0\n']);
});

test('a large item crosses a pipe whole', async () => {
  const { sh } = await counting('uint8[3000000]', 4);
  const { bytes } = await sh('tfwire outfeed drain --format raw | cat');
  expect(bytes.equals(Buffer.concat(range(0, 4).map((step) => Buffer.alloc(3_000_000, step))))).toBe(true);
});

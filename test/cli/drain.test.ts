// What only the command can show: exit statuses, signals, pipes and files. test/client has the rest.
import { mkdirSync, readdirSync, readFileSync, watch, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { jsonLines, tempDir, tfwire } from '../support/cli.ts';
import { startProxy } from '../support/proxy.ts';
import { until } from '../support/until.ts';
import { counting, range, seqs, workersHere } from '../support/workers-here.ts';

/** Starts a drain whose reader does not read, and resolves once it has written some items and holds others. */
async function stalledDrain({ startDrain, cores }, ...flags) {
  const drain = startDrain(...flags);
  drain.child.stdout.pause();
  const counts = [];
  await until(async () => {
    const [{ delivered, leased }] = await cores();
    counts.unshift(delivered);
    return leased > 0 && delivered > 0 && delivered === counts[20];
  });
  return drain;
}

test.concurrent('the demo says what each number is, in 30 lines of 80 columns', async () => {
  const { status, stdout, stderr } = await tfwire(['outfeed', 'drain', '--sim']);
  const lines = (stdout + stderr).trimEnd().split('\n');
  expect([status, lines.length, Math.max(...lines.map((line) => line.length))]).toEqual([0, 30, 80]);
  expect(lines[0]).toMatch(/^worker +device +seq +step +loss +accuracy +weights/);
  expect(stdout.trimEnd().split('\n')).toHaveLength(11);
  expect(stderr).toMatch(/^loss +2.275 +0.6967 +0.6967 +2.2923 +█[▁-▇]+▁$/m);
});

test.concurrent('--names, --dtype and --shape reach the drain, and {device} gives each core a file', async () => {
  const { drain, cwd } = await counting('int32[],float32[2]', 2, { cores: 2 });
  const asked = ['--dtype', 'int32', '--dtype', 'float32', '--shape', '[]', '--shape', '2'];
  expect((await drain('--names', 'a, b', ...asked, '-o', 'out/d{device}.jsonl')).status).toBe(0);
  expect(jsonLines(readFileSync(join(cwd, 'out/d1.jsonl'), 'utf8'))).toMatchObject(
    range(0, 2).map((seq) => ({ device: 1, seq, names: ['a', 'b'] })),
  );
});

test.concurrent('--fail-on-nan writes the item that holds it, and the next drain goes on after it', async () => {
  const { push, end, drain, rest } = await counting('none');
  await push(['[1.0]', '[nan]', '[2.0]']);
  await end();
  const stopped = await drain('--fail-on-nan');
  expect([stopped.status, seqs(stopped.stdout)]).toEqual([1, [0, 1]]);
  expect(stopped.stderr).toContain('NaN at seq 1 of worker 0, device 0');
  expect(await rest()).toEqual([2]);
});

test.concurrent.each(['-o part', '> part'])('when the disk fills under %s, it holds only whole items', async (to) => {
  const { sh, rest, cwd } = await counting('int32[5]', 200);
  expect((await sh(`ulimit -f 4; tfwire outfeed drain --format json ${to}`)).status).toBe(8);
  const written = seqs(readFileSync(join(cwd, 'part'), 'utf8'));
  expect(written.length).toBeGreaterThan(0);
  expect([...written, ...(await rest())]).toEqual(range(0, 200));
});

test.concurrent('a stalled reader holds up the producer and a second drain, which goes on in order after SIGINT', async () => {
  const here = await counting('int32[20]', 30_000);
  const first = await stalledDrain(here);
  expect((await here.cores())[0].produced).toBeLessThan(20_000);
  // On a busy machine an earlier call may be the one to time out.
  await until(async () =>
    /another drain holds/.test(await here.rest({ timeoutMs: 200 }).then(expect.unreachable, String)),
  );
  const second = here.rest();
  first.child.kill('SIGINT');
  first.child.on('exit', () => first.child.stdout.resume());
  const { status, stdout } = await first.done;
  expect([status, ...seqs(stdout), ...(await second)]).toEqual([130, ...range(0, 30_000)]);
});

test.concurrent('a waiting drain prints each item as it is pushed, and close ends it without reading its input', async () => {
  const { run, startDrain, options, push } = await counting('none');
  const waiting = startDrain();
  await run('outfeed push -d 5');
  await until(() => waiting.output().stdout.endsWith('\n'));
  const closed = await tfwire(['outfeed', 'close', '--format', 'json'], {
    ...options,
    input: '6',
    keepStdinOpen: true,
  });
  expect(jsonLines(closed.stdout)).toEqual([{ worker: 0, device: 0, ended: true }]);
  const { status, stdout, stderr } = await waiting.done;
  expect([status, seqs(stdout), stderr]).toEqual([0, [0], '']);
  await expect(push(['6'])).rejects.toMatchObject({ kind: 'refused' });
});

test.concurrent('when a worker dies the others are finished, and the drain says what it got from each', async () => {
  const { push, end, inject, startDrain } = await counting('none', 0, { workers: 2 });
  const waiting = startDrain();
  await Promise.all([0, 1].map((worker) => push(['1'], { worker })));
  await until(() => seqs(waiting.output().stdout).length === 2);
  await inject('crash', { worker: 0 });
  await push(['2'], { worker: 1 });
  await end({ worker: 1 });
  const { status, stderr } = await waiting.done;
  expect(status).toBe(4);
  expect(stderr).toMatch(/1 item from worker 0,\s+2 items from worker 1\nerror: worker 0 .* is gone/);
  expect(stderr).not.toMatch(/ECONN|Resolution note|RST_STREAM/);
});

test.concurrent('in a large cluster, workers that gave the same number share a line', async () => {
  const scenario = 'workers: 12 cores: 1 outfeed { steps: 3 } fault { worker: 4 at_step: 1 crash {} }';
  const { status, stderr } = await (await workersHere({ scenario })).drain();
  expect(status).toBe(4);
  expect(stderr).toContain('drained 3 items from each of workers 0-3, 5-11,\n  1 item from worker 4\n');
  expect(stderr).toContain('hint: worker 4 ended with exit code 137: crashed');
});

test.concurrent('a drain that could not settle its lease when the connection dropped repeats nothing', async ({
  onTestFinished,
}) => {
  const here = await counting('int32[20]', 20_000);
  const proxy = await startProxy(here.target);
  onTestFinished(proxy.close);
  // As many failures as one call is tried.
  await here.inject('fail', { method: 'Settle', times: 5 });
  const { child, done } = await stalledDrain(here, '--target', proxy.target);
  proxy.cut();
  child.stdout.resume();
  const { status, stdout } = await done;
  expect([status, seqs(stdout)]).toEqual([0, range(0, 20_000)]);
});

test.concurrent('a receipt reaches the next drain whatever their TMPDIRs, even one that is no directory', async () => {
  const { inject, options } = await counting('int32[]', 40);
  const drain = (TMPDIR, ...flags) =>
    tfwire(['outfeed', 'drain', '--format', 'json', ...flags], { env: { ...options.env, TMPDIR } });
  await inject('fail', { method: 'Settle', status: 'ABORTED' });
  const first = await drain(tempDir(), '--count', '7');
  const second = await drain('/dev/null');
  expect([first.status, second.status, second.stderr]).toEqual([0, 0, '']);
  expect(seqs(first.stdout + second.stdout)).toEqual(range(0, 40));
});

test.concurrent('a drain after a killed one says how many items may be repeats, and skips none', async () => {
  const here = await counting('int32[20]', 5000);
  const killed = await stalledDrain(here);
  killed.child.kill('SIGKILL');
  killed.child.stdout.resume();
  const before = seqs((await killed.done).stdout);
  const { stdout, stderr } = await here.drain();
  const after = seqs(stdout);
  const doubtful = Number(/([\d,]+) items from worker 0 may be repeats/.exec(stderr)[1].replace(',', ''));
  expect([...new Set([...before, ...after])]).toEqual(range(0, 5000));
  expect(before.length + after.length - 5000).toBeLessThanOrEqual(doubtful);
});

test.concurrent('-o waits for the reader of a FIFO, and /dev/stdout is standard output', async () => {
  const { sh } = await counting('int32[]', 3);
  const { stdout } = await sh(`mkfifo fifo
    tfwire outfeed drain --format json --count 2 -o fifo & cat fifo; wait
    tfwire outfeed drain --format json -o /dev/stdout`);
  expect(seqs(stdout)).toEqual([0, 1, 2]);
});

test.concurrent('an npy drain that is killed leaves only whole .npy files, and the next one leaves no draft', async ({
  onTestFinished,
}) => {
  const { startDrain, drain, cwd } = await counting('uint8[500000],uint8[500000],uint8[500000]', 12);
  const out = join(cwd, 'out');
  mkdirSync(out);
  const { child, done } = startDrain('--format', 'npy', '-o', 'out');
  const watcher = watch(out, () => child.kill('SIGKILL'));
  onTestFinished(() => watcher.close());
  await done;
  for (const name of readdirSync(out).filter((each) => each.endsWith('.npy'))) {
    expect(readFileSync(join(out, name))).toHaveLength(128 + 500_000);
  }
  await drain('--format', 'npy', '-o', 'out');
  expect(readdirSync(out).map((name) => name.slice(-4))).toEqual(Array(36).fill('.npy'));
});

test.concurrent('a closed pipe ends the drain with 141, and the count of items that the pipe got', async () => {
  const { sh, rest } = await counting('int32[]', 1_000_000);
  const { stdout, stderr } = await sh('(tfwire outfeed drain --format json; echo "exit $?" >&2) | head -n 1');
  const [, handed] = /closed after ([\d,]+) items.*\nexit 141\n$/s.exec(stderr);
  expect([seqs(stdout), await rest({ count: 1 })]).toEqual([[0], [Number(handed.replace(',', ''))]]);
});

test.concurrent('a closed pipe does not hide a dead worker', async () => {
  const { inject, startDrain } = await counting('int32[]', 10, { workers: 2 });
  await inject('crash', { worker: 1 });
  const drain = startDrain();
  drain.child.stdout.destroy();
  expect((await drain.done).status).toBe(4);
});

test.concurrent('a large item crosses a pipe whole', async () => {
  const { sh } = await counting('uint8[3000000]', 4);
  const { bytes } = await sh('tfwire outfeed drain --format raw | cat');
  expect(bytes.equals(Buffer.concat(range(0, 4).map((step) => Buffer.alloc(3_000_000, step))))).toBe(true);
});

test.concurrent('push --close takes what is piped in, and needs nothing', async () => {
  const { sh, items, options } = await counting('none', 0, { cores: 4 });
  const close = (device, more) => tfwire(['outfeed', 'push', '--close', '--device', device], { ...options, ...more });
  await Promise.all([
    sh('echo "[5, 5]" | tfwire outfeed push --close --device 0'),
    close('1', { input: '{"dtype":"int32","shape":[],"values":6}' }),
    close('2'),
    close('3', { keepStdinOpen: true }),
  ]);
  expect((await items()).map(({ device, tensors }) => [device, tensors[0].data[0]])).toEqual([
    [0, 5],
    [1, 6],
  ]);
});

test.concurrent('a push that fails on one core says which took it', async () => {
  const { run, end, items } = await counting('none', 0, { cores: 2 });
  await end({ device: 1 });
  const tuple = ['--tuple', '--dtype', 'int64', '-d', '9007199254740993', '-d', '[]'];
  const { status, stderr } = await run(['outfeed', 'push', '--device', '0,1', ...tuple]);
  expect([status, stderr]).toEqual([6, expect.stringContaining('device 0 took the first 1 item of 1')]);
  const [{ tensors }] = await items({ now: true });
  expect([Buffer.from(tensors[0].data).readBigInt64LE(), tensors[1].shape]).toEqual([9007199254740993n, [0]]);
});

test.concurrent('op run takes no item when it has nowhere to write it, and -o of a drain never overwrites', async () => {
  const { sh, drain, rest, cwd } = await counting('int32[]', 2);
  const dequeue = 'tfwire op run OutfeedDequeue --device TPU:0 --attr dtype=int32 --attr shape=[] --fetch';
  writeFileSync(join(cwd, 'old'), 'precious');
  expect([(await sh(`${dequeue} -o missing/out`)).status, (await drain('-o', 'old')).status]).toEqual([8, 8]);
  expect([readFileSync(join(cwd, 'old'), 'utf8'), await rest()]).toEqual(['precious', [0, 1]]);
});

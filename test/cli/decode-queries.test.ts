import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join as joinPath } from 'node:path';
import { expect, test } from 'vitest';
import { FRAME_FORMATS } from '../../src/input/frames/read.ts';
import { float64, int, join, len, packedFloats, tag } from '../proto/binary/wire.ts';
import { jsonLines, tempDir, tfwire } from '../support/cli.ts';

const records = (messages) => join(...messages.flatMap((message) => FRAME_FORMATS.tfrecord.frame(message)));
const loss = (step, value, time = 1) =>
  join(float64(1, time), int(2, step), len(5, len(1, len(1, 'loss'), tag(2, 5), packedFloats([value]))));

const cwd = tempDir();
function logDirectory(name, ...files) {
  mkdirSync(joinPath(cwd, name), { recursive: true });
  for (const [index, events] of files.entries())
    writeFileSync(joinPath(cwd, name, `events.out.tfevents.${index}`), records(events));
}
logDirectory('run', [loss(1, 2), loss(2, 1)], [loss(3, Number.NaN), loss(4, Number.NaN), loss(5, Number.NaN)]);
logDirectory('rerun', [loss(1, 2, 9), loss(3, Number.NaN, 9), loss(4, Number.NaN, 9), loss(5, 0.5, 9)]);
logDirectory('old/eval', [loss(1, 7)]);
logDirectory('old/train', [loss(1, 2)], [loss(2, 1)]);
logDirectory('new/test', [loss(1, 7)]);
logDirectory('new/train', [loss(1, 2), loss(2, 3)]);
const run = (...args) => tfwire(args, { cwd });

test('a log directory needs no type, and gives one table', async () => {
  const { stdout, stderr } = await run(
    'decode',
    'run',
    '--field',
    'step',
    '--field',
    'summary.value.simple_value',
    '--format',
    'csv',
  );
  expect(stdout).toBe('step,summary.value.simple_value\r\n1,2\r\n2,1\r\n3,nan\r\n4,nan\r\n5,nan\r\n');
  expect(stderr).toContain('as tensorflow.Event');
});

test.each([
  [['--count', '1'], '3\n'],
  [['--skip', '1'], '4\n5\n'],
  [['--last', '2', '--count', '1'], '4\n'],
  [['--where', 'step>9'], ''],
])('%j counts the records that pass', async (flags, stdout) => {
  const args = ['decode', 'run', '--where', 'summary.value.simple_value=nan', '--field', 'step', ...flags];
  expect(await run(...args)).toMatchObject({ status: 0, stdout });
});

test('--skip-damaged keeps the rest in the file of -o, and still exits 3', async () => {
  const input = records([loss(1, 1), Buffer.of(0x1a, 9), loss(3, 1)]);
  const { status, stderr } = await tfwire(['decode', 'Event', '--skip-damaged', '--field', 'step', '-o', 'kept'], {
    cwd,
    input,
  });
  expect([status, readFileSync(joinPath(cwd, 'kept'), 'utf8')]).toEqual([3, '1\n3\n']);
  expect(stderr).toContain('skipped stdin: record 2');
});

test('--last gives the end of a file that is still being written', async () => {
  const input = records([loss(1, 1), loss(2, 1), loss(3, 1)]).subarray(0, -3);
  expect(await tfwire(['decode', 'Event', '--last', '1', '--field', 'step'], { input })).toMatchObject({
    status: 3,
    stdout: '2\n',
  });
});

test('raw writes the bytes of a field, by number where there is no type', async () => {
  const { bytes } = await tfwire(['decode', '--field', '700.1', '--format', 'raw'], {
    input: len(700, len(1, [0xff, 0, 10])),
  });
  expect([...bytes]).toEqual([0xff, 0, 10]);
});

test('a guessed type does not get in the way of a path by number', async () => {
  const { status, stdout } = await run('decode', '-d', '0a 03 08 96 01 10 05', '--field', '1.1', '--where', '!3');
  expect([status, stdout]).toEqual([0, '150\n']);
});

test('--tensors values writes a tensor as its values', async () => {
  const input = len(8, int(1, 1), len(2, len(2, int(1, 2))), len(4, packedFloats([1.5, 2])));
  const { stdout } = await tfwire(['decode', 'AttrValue', '--format', 'json', '--tensors', 'values'], { input });
  expect(jsonLines(stdout)).toEqual([{ tensor: { dtype: 'float32', shape: [2], values: [1.5, 2] } }]);
});

test('inspect judges a stream once', async () => {
  const { stdout } = await run('inspect', 'run');
  expect(stdout.match(/Best fit:\n {2}tensorflow.Event/g)).toHaveLength(1);
});

test('diff matches the records of two runs by a key', async () => {
  expect(await run('diff', 'run', 'rerun', '--ignore', 'wall_time', '--key', 'step')).toMatchObject({
    status: 1,
    stdout: expect.stringMatching(
      /^record 5: summary.value\[0\].simple_value: nan -> 0.5 {2}# "loss", step 5\nrecord 2: \{.*\} -> \(absent\) {2}# "loss", step 2\n$/,
    ),
  });
});

test('diff matches the runs of two log directories by name', async () => {
  const { status, stdout } = await run('diff', 'old', 'new', '--format', 'json');
  expect([status, ...jsonLines(stdout)]).toEqual([
    1,
    { run: 'eval', path: '', a: '1 event file', b: null },
    { run: 'train', record: 2, path: 'summary.value[0].simple_value', a: '1', b: '3' },
    { run: 'test', path: '', a: null, b: '1 event file' },
  ]);
});

test('diff matches events by step and tag', async () => {
  const event = (tag) => JSON.stringify({ step: 1, summary: { value: [{ tag }] } });
  writeFileSync(joinPath(cwd, 'both.json'), `${event('lr')}\n${event('loss')}\n`);
  const args = ['diff', 'Event', 'both.json', '-', '--key', 'step', '--key', 'tag'];
  const { stdout } = await tfwire(args, { cwd, input: event('loss') });
  expect(stdout).toMatch(/^record 1: .*"lr".* -> \(absent\).*\n$/);
});

test('an answer from one of several runs says which', async () => {
  const { stdout, stderr } = await run('decode', 'old', '--last', '1', '--field', 'step');
  expect([stdout, stderr]).toEqual(['2\n', expect.stringMatching(/from old.train, one of 2 runs/)]);
});

test('diff matches drains in CSV by worker, device and seq, and gives their numbers the dtype of the other side', async () => {
  const csv = (...rows) => ['worker,device,seq,loss', ...rows, ''].join('\r\n');
  const item = (device, dtype, values) =>
    JSON.stringify({ worker: 0, device, seq: 0, tensors: [{ dtype, shape: [], values }] });
  writeFileSync(joinPath(cwd, 'a.csv'), csv('0,0,0,0.1', '0,1,0,2'));
  writeFileSync(joinPath(cwd, 'b.csv'), csv('0,1,0,2.5', '0,0,0,0.1'));
  writeFileSync(joinPath(cwd, 'a.jsonl'), `${item(1, 'float16', 2)}\n${item(0, 'float64', 0.1)}\n`);
  expect((await run('diff', 'a.csv', 'b.csv')).stdout).toBe('worker 0, device 1, seq 0: loss: 2 -> 2.5, off by 0.5\n');
  expect(await run('diff', 'a.csv', 'a.jsonl')).toMatchObject({ status: 0, stdout: '' });
});

test('diff matches two drains by worker, device and seq', async () => {
  const item = (device, value) =>
    JSON.stringify({ worker: 0, device, seq: 0, tensors: [{ dtype: 'int32', shape: [], values: value }] });
  writeFileSync(joinPath(cwd, 'a.json'), `${item(0, 1)}\n${item(1, 2)}\n`);
  writeFileSync(joinPath(cwd, 'b.json'), `${item(1, 5)}\n${item(0, 1)}\n`);
  expect(await run('diff', 'a.json', 'b.json')).toMatchObject({
    status: 1,
    stdout: expect.stringMatching(/^worker 0, device 1, seq 0: .*2 -> 5, off by 3\n$/),
  });
});

test('diff reads a CSV drain that a spreadsheet has saved again', async () => {
  const cwd = tempDir();
  writeFileSync(joinPath(cwd, 'a.csv'), 'worker,device,seq,loss\r\n0,0,0,1.5\r\n0,1,0,2.5\r\n');
  writeFileSync(joinPath(cwd, 'b.csv'), '"worker";"device";"seq";"loss"\n0;1;0;2,5\r\n0;0;0;"1,25"\n');
  expect(await tfwire(['diff', 'a.csv', 'b.csv'], { cwd })).toMatchObject({
    status: 1,
    stdout: expect.stringMatching(/^worker 0, device 0, seq 0: loss: 1.5 -> 1.25.*\n$/),
  });
});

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
  mkdirSync(joinPath(cwd, name));
  for (const [index, events] of files.entries())
    writeFileSync(joinPath(cwd, name, `events.out.tfevents.${index}`), records(events));
}
logDirectory('run', [loss(1, 2), loss(2, 1)], [loss(3, Number.NaN), loss(4, Number.NaN), loss(5, Number.NaN)]);
logDirectory('rerun', [loss(1, 2, 9), loss(3, Number.NaN, 9), loss(4, Number.NaN, 9), loss(5, 0.5, 9)]);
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
      /^record 5: summary.value\[0\].simple_value: nan -> 0.5\nrecord 2: \{.* step: 2 .*\} -> \(absent\)\n$/,
    ),
  });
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

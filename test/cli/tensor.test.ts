import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { jsonLines, shell, startTfwire, tempDir, tfwire } from '../support/cli.ts';
import { until } from '../support/until.ts';
import { npy, proto } from '../tensor/support.ts';

const MATRIX = proto('float32', [2, 3], { floatVal: [1, 2, 3, 4, 5, 6.5] });
const SUMMARY = 'float32[2,3]  1 to 6.5  mean 3.58  std 1.84  ██▁█▁█▁█▁█\n';
const VALUES = '[[1.  2.  3. ]\n [4.  5.  6.5]]\n';

const show = (args, input = MATRIX) => tfwire(['tensor', 'show', ...args], { input });
const make = (args, input?) => tfwire(['tensor', 'make', ...args], { input });
const delimited = (...messages) => Buffer.concat(messages.flatMap((each) => [Buffer.of(each.length), each]));

describe('tensor show', () => {
  test.each([
    [[], SUMMARY + VALUES],
    [['--format', 'summary'], SUMMARY],
    [['--format', 'values'], VALUES],
    [['--format', 'json'], '{"dtype":"float32","shape":[2,3],"values":[[1,2,3],[4,5,6.5]]}\n'],
    [['--format', 'values', '--slice', '-1,1:', '--precision', '0'], '[5. 6.]\n'],
  ])('%j', async (args, stdout) => expect(await show(args)).toMatchObject({ status: 0, stdout, stderr: '' }));

  test('raw is the elements, and npy reads back', async () => {
    expect((await show(['--format', 'raw', '--slice', '0,:2'])).bytes.toString('hex')).toBe('0000803f00000040');
    const file = join(tempDir(), 'matrix.npy');
    await show(['--format', 'npy', '-o', file]);
    expect((await show([file], '')).stdout).toBe(SUMMARY + VALUES);
  });

  test('takes pasted bytes, and says how it read them', async () => {
    const { stdout, stderr } = await show(['-d', MATRIX.toString('base64')], '');
    expect([stdout, stderr]).toEqual([SUMMARY + VALUES, expect.stringContaining('base64')]);
  });

  test.each(['dtype: DT_INT32\nint_val: 7\n', '{"dtype": "DT_INT32", "intVal": [7]}'])('takes %j', async (text) => {
    expect(await show(['--format', 'summary'], text)).toMatchObject({ status: 0, stdout: 'int32[]  7\n' });
  });

  test('takes drained items in JSON, with a BOM and CRLF', async () => {
    const item = (value) => JSON.stringify({ seq: 0, tensors: [{ dtype: 'int64', shape: [], values: value }] });
    const { stdout } = await show(['--format', 'summary'], `\ufeff${item('1')}\r\n${item('2')}\r\n\r\n`);
    expect(stdout).toBe('int64[]  1\nint64[]  2\n');
  });

  test('prints a stream up to a bad record, which it names', async () => {
    const stream = delimited(MATRIX, MATRIX, proto('int32', [2], { tensorContent: Buffer.of(1) }));
    const args = ['--framing', 'delimited', '--format', 'summary'];
    const { status, stdout, stderr } = await show(args, stream);
    expect([status, stdout]).toEqual([3, SUMMARY + SUMMARY]);
    expect(stderr).toMatch(/record 3 at byte \d+: int32\[2\] takes 8 bytes/);
    expect(await show([...args, '--count', '1'], stream)).toMatchObject({ status: 0, stdout: SUMMARY });
  });

  test('shows a resource as its message', async () => {
    const { stdout } = await show(
      ['--format', 'values'],
      proto('resource', [], { resourceHandleVal: [{ name: 'v' }] }),
    );
    expect(stdout).toBe('ResourceHandleProto {\n  name: "v"\n}\n');
  });

  test('prints a huge constant, and refuses to expand it', async () => {
    const huge = proto('int32', [1e15], { intVal: [7] });
    expect((await show([], huge)).stdout).toBe('int32[1000000000000000]  all 7\n[7 7 7 ... 7 7 7]\n');
    for (const args of [['--full'], ['--format', 'json'], ['--format', 'raw'], ['--format', 'npy']]) {
      expect(await show(args, huge)).toMatchObject({ status: 3, stderr: expect.stringContaining('limit of 2 GiB') });
    }
  });

  test('draws a heatmap in shades, or in colour when asked', async () => {
    expect((await show(['--heatmap'])).stdout).toContain('0 ····░░\n1 ▒▒▓▓██\n');
    expect((await show(['--heatmap', '--color=always'])).stdout).toContain('\x1b[38;');
  });

  test.each([
    [3, [], Buffer.alloc(0), 'empty'],
    [3, [], MATRIX.subarray(0, -1), 'float_val'],
    [3, [], npy("'|O'", '()', '80'), 'object array'],
    [3, ['-d', '[[1, 2], [3]]'], '', 'ragged'],
    [2, ['--slice', '5'], MATRIX, 'outside axis 0'],
    [2, ['--heatmap', '--format', 'json'], MATRIX, '--heatmap'],
    [2, ['--format', 'raw'], proto('string', [2]), 'run together'],
    [8, ['missing.npy'], '', 'missing.npy'],
  ])('exits %i in case %#', async (status, args, input, words) => {
    expect(await show(args, input)).toMatchObject({ status, stdout: '', stderr: expect.stringContaining(words) });
  });
});

describe('tensor make', () => {
  test('writes tensor_content, with 64-bit integers exact', async () => {
    const { stdout } = await make(['-d', '[9007199254740993]', '--to', 'hex']);
    expect(stdout.replace(/\s/g, '')).toBe('0809' + '120412020801' + '22080100000000002000');
  });

  test('converts and reshapes a .npy file', async () => {
    const { bytes } = await make(['--dtype', 'int8', '--shape', '1x2'], npy("'>i2'", '(2,)', '0001 fffe'));
    expect(bytes).toEqual(proto('int8', [1, 2], { tensorContent: Buffer.of(1, 0xfe) }));
  });

  test('reads a text file as an editor saves it, and what show writes as JSON', async () => {
    const cwd = tempDir();
    writeFileSync(join(cwd, 'values.txt'), '\ufeff1,2.5\r\n3,4\r\n\r\n');
    const pipe = 'tfwire tensor show --format json';
    const { stdout } = await shell(`tfwire tensor make values.txt | ${pipe} | tfwire tensor make | ${pipe}`, { cwd });
    expect(jsonLines(stdout)).toEqual([
      {
        dtype: 'float32',
        shape: [2, 2],
        values: [
          [1, 2.5],
          [3, 4],
        ],
      },
    ]);
  });

  test('refuses a value that does not fit, and leaves the output file alone', async () => {
    const [kept, fresh] = ['kept.pb', 'fresh.pb'].map((name) => join(tempDir(), name));
    writeFileSync(kept, 'before');
    for (const file of [kept, fresh]) {
      const { status, stderr } = await make(['-d', '[1, 300]', '--dtype', 'uint8', '-o', file]);
      expect([status, stderr]).toEqual([3, 'error: -d: 300 at [1] does not fit uint8: the range is 0 to 255\n']);
    }
    expect([readFileSync(kept, 'utf8'), existsSync(fresh)]).toEqual(['before', false]);
  });

  test('says what reads a TensorProto', async () => {
    expect(await make([], MATRIX)).toMatchObject({ status: 3, stderr: expect.stringContaining('tensor show') });
  });

  test('suggests a dtype', async () => {
    expect(await make(['-d', '1', '--dtype', 'flot32'])).toMatchObject({
      status: 2,
      stderr: expect.stringContaining('float32'),
    });
  });
});

test.each([
  ['tf.Tensor([8 2], shape=(2,), dtype=int32)', { dtype: 'int32', shape: [2], values: [8, 2] }],
  ['<tf.Tensor: shape=(), dtype=float16, numpy=0.5>', { dtype: 'float16', shape: [], values: 0.5 }],
  ['array([123.45678901])', { dtype: 'float64', shape: [1], values: [123.45678901] }],
  ['array([1, 2], dtype=uint8)', { dtype: 'uint8', shape: [2], values: [1, 2] }],
  ['tf.Tensor([8 1], shape=(2,), dtype=uint8)', { dtype: 'uint8', shape: [2], values: [8, 1] }],
  ['tf.Tensor([56 57 56 58], shape=(4,), dtype=uint8)', { dtype: 'uint8', shape: [4], values: [56, 57, 56, 58] }],
  ['[1e-3, 2e-3]', { dtype: 'float32', shape: [2], values: [0.001, 0.002] }],
  ['[.5, .25]', { dtype: 'float32', shape: [2], values: [0.5, 0.25] }],
  ['array([8, 3, 56, 7], dtype=uint8)', { dtype: 'int32', shape: [], values: 7 }],
  ['[8, 3, 56, 7]', { dtype: 'int32', shape: [], values: 7 }],
  ["tf.Tensor(b'\\x08\\x038\\x07', shape=(), dtype=string)", { dtype: 'int32', shape: [], values: 7 }],
])('show tells printed values from printed bytes: %s', async (text, tensor) => {
  const given = await tfwire(['tensor', 'show', '-d', text, '--format', 'json']);
  const piped = await tfwire(['tensor', 'show', '--format', 'json'], { input: `${text}\n` });
  expect(jsonLines(given.stdout + piped.stdout)).toEqual([tensor, tensor]);
});

test('show keeps tensors apart that were printed one after another, and make will not cast them', async () => {
  const input =
    'tf.Tensor(16777217, shape=(), dtype=int64)\ntf.Tensor(\n[[2.5]\n [1. ]], shape=(2, 1), dtype=float32)\n';
  expect(jsonLines((await show(['--format', 'json'], input)).stdout)).toEqual([
    { dtype: 'int64', shape: [], values: '16777217' },
    { dtype: 'float32', shape: [2, 1], values: [[2.5], [1]] },
  ]);
  const made = await make(['-d', '[np.int64(16777217), np.float32(2.5)]']);
  expect([made.status, made.stderr]).toEqual([3, expect.stringContaining('both int64 and float32')]);
});

test.each([
  ['1\t\t3\n4\t\t6\n', 'line 1, column 4: a cell of the table is empty'],
  ['1\t2\t\n\t5\t6\n', 'line 2, column 5: a cell of the table is empty'],
  ['1\t\n\t2\n', 'a cell of the table is empty'],
  ['[array([16777217.]), array([0.5], dtype=float32)]', 'both the default dtype and float32'],
  ['1,5\t2,5\n3,5\t4,5\n', 'both commas and spaces'],
  ['tf.Tensor([1], shape=(3,), dtype=int32)', 'takes 3 values, but 1 came'],
])('make refuses %j, where values would land in the wrong place', async (input, words) => {
  expect(await make([], input)).toMatchObject({ status: 3, stderr: expect.stringContaining(words) });
});

test.each(['\t1\t1\r\n\t1\t1\r\n', '1, 1\n1,1', 'tf.constant(1, shape=(2, 2))'])('make reads %j', async (input) => {
  const { stdout } = await show(['--format', 'values'], (await make([], input)).bytes);
  expect(stdout).toBe('[[1 1]\n [1 1]]\n');
});

test('show prints a drained item while the pipe is still open, and counts lines on', async () => {
  const input = '{"worker":0,"device":0,"seq":0,"tensors":[{"dtype":"int32","shape":[],"values":7}]}\n';
  const run = startTfwire(['tensor', 'show', '--format', 'values'], { input, keepStdinOpen: true });
  await until(() => run.output().stdout === '7\n');
  run.child.stdin.end('{"dtype":"int32","shape":[2],"values":7}\n');
  expect(await run.done).toMatchObject({ status: 3, stderr: expect.stringContaining('stdin: line 2') });
});

test('show reads each tensor of one print, strings too', async () => {
  const printed = "tf.Tensor([1 2], shape=(2,), dtype=int32) array([0.5]) tf.Tensor(b'a', shape=(), dtype=string)";
  expect((await show(['--format', 'values'], printed)).stdout).toBe("[1 2]\n\n[0.5]\n\nb'a'\n");
});

test('show takes ProtoJSON that merely mentions values', async () => {
  const json = '{"dtype":"DT_INT32","tensorShape":{"dim":[{"size":"1","name":"values"}]},"intVal":[4]}';
  expect((await show(['--format', 'values'], json)).stdout).toBe('[4]\n');
});

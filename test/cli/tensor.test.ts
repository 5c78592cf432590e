import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { jsonLines, shell, startTfwire, tempDir, tfwire } from '../support/cli.ts';
import { until } from '../support/until.ts';
import { eventFile, npy, proto } from '../tensor/support.ts';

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

  test('prints a stream up to a bad record, which it names', async () => {
    const stream = delimited(MATRIX, MATRIX, proto('int32', [2], { tensorContent: Buffer.of(1) }));
    const args = ['--framing', 'delimited', '--format', 'summary'];
    const { status, stdout, stderr } = await show(args, stream);
    expect([status, stdout]).toEqual([3, SUMMARY + SUMMARY]);
    expect(stderr).toMatch(/record 3 at byte \d+: int32\[2\] takes 8 bytes/);
    expect(await show([...args, '--count', '1'], stream)).toMatchObject({ status: 0, stdout: SUMMARY });
  });

  test('gives each vector of a stream a row of CSV', async () => {
    const stream = delimited(...[1, 3].map((first) => proto('int32', [2], { intVal: [first, -2] })));
    const { stdout } = await show(['--framing', 'delimited', '--format', 'csv'], stream);
    expect(stdout).toBe('record,value[0],value[1]\r\n1,1,-2\r\n2,3,-2\r\n');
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
    [2, ['--plot'], MATRIX, 'cannot plot float32[2,3]'],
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

  test('suggests a dtype', async () => {
    expect(await make(['-d', '1', '--dtype', 'flot32'])).toMatchObject({
      status: 2,
      stderr: expect.stringContaining('float32'),
    });
  });
});

test('show prints a drained item while the pipe is still open, and counts lines on', async () => {
  const input = '{"worker":0,"device":0,"seq":0,"tensors":[{"dtype":"int32","shape":[],"values":7}]}\n';
  const run = startTfwire(['tensor', 'show', '--format', 'values'], { input, keepStdinOpen: true });
  await until(() => run.output().stdout === '7\n');
  run.child.stdin.end('{"dtype":"int32","shape":[2],"values":7}\n');
  expect(await run.done).toMatchObject({ status: 3, stderr: expect.stringContaining('stdin: line 2') });
});

describe('a series', () => {
  const log = eventFile(
    [0, 10, 20, 30].map((step) => [step, { loss: step === 20 ? NaN : 4 - step / 10, '=rate': 0.5 }]),
  );

  test('is listed', async () => {
    const { stdout } = await tfwire(['tensor', 'list', '--format', 'json'], { input: log });
    expect(jsonLines(stdout)).toEqual(
      ['loss', '=rate'].map((name) => ({ name, dtype: 'float32', shape: [], count: 4 })),
    );
  });

  test.each([
    [['--count', '2'], 'step 0  loss  float32[]  4\nstep 0  =rate  float32[]  0.5\n'],
    [['--name', 'loss', '--format', 'csv'], 'step,loss\r\n0,4\r\n10,3\r\n20,NaN\r\n30,1\r\n'],
    [['--count', '2', '--format', 'csv'], "step,name,index,value\r\n0,loss,,4\r\n0,'=rate,,0.5\r\n"],
    [['--name', 'loss', '--stack', '--slice', '1:', '--format', 'values'], '[ 3. nan  1.]\n'],
  ])('is shown with %j', async (args, stdout) => expect(await show(args, log)).toMatchObject({ status: 0, stdout }));

  test('is plotted up to a cut record, and stacks only under one name', async () => {
    const [cut, mixed] = await Promise.all([
      show(['--name', 'loss', '--plot'], log.subarray(0, -3)),
      show(['--stack'], log),
    ]);
    expect([cut.status, cut.stdout]).toEqual([
      3,
      expect.stringMatching(/^loss .*1 NaN from step 20\n(.*\n)*.*─×\n +step 0 /),
    ]);
    expect([mixed.status, mixed.stderr]).toEqual([2, expect.stringContaining('--name')]);
  });
});

test('a drained tensor keeps its worker, device and seq, and untyped values their digits', async () => {
  const item = { worker: 1, device: 2, seq: 3, names: ['n'], tensors: [{ dtype: 'int8', shape: [], values: 7 }] };
  expect((await show([], JSON.stringify(item))).stdout).toBe('w1 d2 #3  n  int8[]  7\n');
  expect((await show(['--format', 'values'], '[[1700000000.25, 1e-50]]')).stdout).toMatch(
    /1\.70000000025e\+09 1\.0*e-50/,
  );
});

test('a large array is summarised in parts, with the figures of the whole', async () => {
  const values = Float32Array.from({ length: 1_200_001 }, (_, index) =>
    index === 70_000 ? NaN : Math.sin(index) * index,
  );
  const file = join(tempDir(), 'large.npy');
  writeFileSync(file, Buffer.concat([npy("'<f4'", `(${values.length},)`, ''), Buffer.from(values.buffer)]));
  const [parts, whole] = await Promise.all([show([file, '--format', 'summary'], ''), show([file], '')]);
  expect(parts.stdout).toMatch(/^float32\[1200001\] .* 1 NaN\n$/);
  expect(whole.stdout.startsWith(parts.stdout)).toBe(true);
});

import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { jsonLines, shell, tempDir, tfwire } from '../support/cli.ts';

function diff(a, b, ...flags) {
  const cwd = tempDir();
  writeFileSync(join(cwd, 'a'), a);
  writeFileSync(join(cwd, 'b'), b);
  return tfwire(['diff', 'Event', 'a', 'b', ...flags], { cwd });
}

it.each(['1007\n', 'step: 7', '{"step":"7"}', Buffer.of(0, 0, 0, 0, 2, 0x10, 7)])(
  'takes %j for the same',
  async (b) => {
    expect(await diff(Buffer.of(0x10, 7), b)).toMatchObject({ status: 0, stdout: '' });
  },
);

it('exits 1 on a difference, unless it is within the tolerance', async () => {
  expect(await diff('wall_time: 100', 'wall_time: 101')).toMatchObject({
    status: 1,
    stdout: 'wall_time: 100 -> 101\n',
  });
  expect((await diff('wall_time: 100', 'wall_time: 101', '--rtol', '0.01')).status).toBe(0);
  expect((await diff('', '', '--atol', '-1')).status).toBe(2);
});

it('compares streams record by record', async () => {
  const [a, b] = [Buffer.of(2, 0x10, 1, 2, 0x10, 2), '{"step":1}\n{"step":3}\n{"step":4}'];
  const { status, stdout, stderr } = await diff(a, b, '--framing', 'delimited', '--format', 'json');
  expect([status, stderr]).toEqual([1, 'tfwire: a has 2 records, b has 3\n']);
  expect(jsonLines(stdout)).toEqual([
    { record: 2, path: 'step', a: '2', b: '3' },
    { record: 3, path: '', a: null, b: '{ step: 4 }' },
  ]);
});

it('says how many differences it left out', async () => {
  const { stdout, stderr } = await diff('step: 1 wall_time: 1', '', '--max', '1');
  expect([stdout, stderr]).toEqual(['wall_time: 1 -> 0\n', expect.stringContaining('2 differences in all')]);
});

it('names the damaged input, and exits 3', async () => {
  expect(await diff('', Buffer.of(0x1a, 5, 0))).toMatchObject({
    status: 3,
    stderr: expect.stringMatching(/^error: b: byte/m),
  });
});

it('still exits 1 when its reader has gone', async () => {
  const cwd = tempDir();
  writeFileSync(join(cwd, 'a'), '{"step":1}\n'.repeat(5000));
  const script = '(tfwire diff Event a /dev/null --format json; echo $? >&2) | head -n 1';
  expect((await shell(script, { cwd })).stderr).toMatch(/^1$/m);
});

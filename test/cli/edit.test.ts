import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync, gzipSync } from 'node:zlib';
import { expect, it } from 'vitest';
import { frameTfRecord } from '../../src/input/frames/tfrecord.ts';
import { tempDir, tfwire } from '../support/cli.ts';

it.each([
  ['with no type', ['-d', 'CAISBAjg1AM=', '--set', '2.1=500', '--unset', '1'], 'EgMI9AM=\n'],
  ['in the order given', ['Event', '-d', "b'\\x10\\x01'", '--unset', 'step', '--set', 'step=2'], "b'\\x10\\x02'\n"],
  [
    'a JSON stream',
    ['Event', '-d', '{"wall_time":1} {}', '--set', 'step=9'],
    '{"wall_time":1,"step":"9"} {"step":"9"}\n',
  ],
  [
    'text of a type that it finds',
    ['-d', 'shutdown_mode: 2  # wait', '--set', 'exit_code.exit_code=1'],
    'shutdown_mode: 2  # wait\nexit_code {\n  exit_code: 1\n}\n',
  ],
])('answers in the form that it was given: %s', async (_what, args, stdout) => {
  expect(await tfwire(['edit', ...args])).toMatchObject({ status: 0, stdout });
});

it('edits a compressed event file in place, or else leaves it alone', async () => {
  const path = join(tempDir(), 'events');
  const records = (...hex) => Buffer.concat(hex.flatMap((each) => frameTfRecord(Buffer.from(each, 'hex'))));
  writeFileSync(path, gzipSync(records('1a0161', '2a050a030a0161', '2a050a030a0162')));
  const rename = (tag) => tfwire(['edit', 'Event', path, '--set', `summary.value[tag=${tag}].tag=xy`, '-o', path]);
  expect((await rename('a')).status).toBe(0);
  expect(await rename('c')).toMatchObject({ status: 2, stderr: expect.stringContaining('nothing matches') });
  expect(gunzipSync(readFileSync(path))).toEqual(records('1a0161', '2a060a040a027879', '2a050a030a0162'));
});

it('will not put a message in the place of the log that it stood in', async () => {
  const path = join(tempDir(), 'log');
  const log = 'I0102 10:00:00.000001 12 worker.cc:34] got: step: 1 file_version: "a"\n';
  writeFileSync(path, log);
  const { status, stderr } = await tfwire(['edit', 'Event', path, '--set', 'step=2', '-o', path]);
  expect([status, stderr, readFileSync(path, 'utf8')]).toEqual([2, expect.stringContaining('would lose'), log]);
});

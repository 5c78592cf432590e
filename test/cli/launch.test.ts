import { readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { ROOT, shell, tfwire } from '../support/cli.ts';

const installed = () =>
  ['bin', 'dist'].flatMap((folder) =>
    ['', ...readdirSync(join(ROOT, folder), { recursive: true })].map((name) => [
      join(folder, name),
      statSync(join(ROOT, folder, name)).mtimeMs,
    ]),
  );

test('running a command writes nothing into the install', async () => {
  const before = installed();
  expect((await tfwire(['decode', 'WorkerHeartbeatRequest', '-d', '08 02'])).status).toBe(0);
  expect((await tfwire(['heartbeat', '--sim'])).status).toBe(0);
  expect(installed()).toEqual(before);
});

test.each([
  [['decode', 'Event', '-d', '10 01', '-d', '10 02'], '--data'],
  [['decode', 'Event', '-d', '10 01', '--format', 'json', '--format=text'], '--format'],
  [['sim', 'run', '--workers', '1', '--workers', '2', '--', 'true'], '--workers'],
  [['heartbeat', '--timeout', '1s', 'ping', '--sim', '--timeout', '2s'], '--timeout'],
])('a flag that holds one value cannot be given two: %j', async (args, flag) => {
  expect(await tfwire(args)).toMatchObject({
    status: 2,
    stdout: '',
    stderr: expect.stringContaining(`${flag} was given twice`),
  });
});

test('a flag may repeat its value, and one that holds a list adds to it', async () => {
  const args = 'sim status --sim --workers 3 --workers 3 --worker 0 --worker 2 --format json'.split(' ');
  expect((await tfwire(args)).stdout.match(/"worker":\d/g)).toEqual(['"worker":0', '"worker":2']);
});

test.each([
  `decode Event -d "$(printf '\\020\\310\\001')"`,
  `encode Event --set "file_version=$(printf '\\377')"`,
  `tensor make --dtype string "$(printf '"\\377"')"`,
  `sim run -- echo "$(printf '\\377')"`,
])('an argument that has lost bytes on its way in is refused: %s', async (line) => {
  expect(await shell(`tfwire ${line}`)).toMatchObject({
    status: 3,
    stdout: '',
    stderr: expect.stringMatching(/U\+FFFD[\s\S]*pass a file/),
  });
});

import { readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { createGzip } from 'node:zlib';
import { expect, it, vi } from 'vitest';
import { frameTfRecord } from '../../src/input/frames/tfrecord.ts';
import { jsonLines, ROOT, shell, startTfwire, tempDir, tfwire } from '../support/cli.ts';

const LEGACY = ['--schema', join(ROOT, 'test/schema/protos/legacy.proto')];

it.each([
  ['hex', '1a0327ff20\n'],
  ['base64', 'GgMn/yA=\n'],
  ['escaped', "\\032\\003\\'\\377\\040\n"],
  ['python', "b'\\x1a\\x03\\'\\xff '\n"],
])('writes %s', async (to, stdout) => {
  const args = ['encode', 'Event', '-d', '3: "\'\\377 "', '--to', to];
  expect(await tfwire(args)).toMatchObject({ status: 0, stdout, stderr: '' });
});

it.each(['text', 'pretty', 'json'])('takes back a stream that decode printed as %s', async (format) => {
  const stream = '0000000002100100000000000000000003' + '1a0161';
  const { stdout } = await shell(
    `tfwire decode Event -d ${stream} --format ${format} | tfwire encode Event --framing grpc --to hex`,
  );
  expect(stdout).toBe(`${stream}\n`);
});

it.each([
  ['a group', '9b0608019c06'],
  ['a message in a group in a message', 'a206060b120208010c'],
  ['text that happens to read as a group', `9a0604${Buffer.from('s(at').toString('hex')}`],
])('takes back from pretty an unknown field that holds %s', async (_what, hex) => {
  const { stdout } = await shell(`tfwire decode Event --from hex -d ${hex} | tfwire encode Event --to hex`);
  expect(stdout).toBe(`${hex}\n`);
});

it('will not merge several messages into one', async () => {
  const { status, stdout, stderr } = await tfwire(['encode', 'Event', '-d', '{"step":1} {"step":2}']);
  expect([status, stdout, stderr]).toEqual([2, '', expect.stringContaining('--framing')]);
});

it('writes no record for an empty stream, and one for an empty -d', async () => {
  expect((await tfwire(['encode', 'Event', '--framing', 'grpc'])).bytes).toHaveLength(0);
  expect((await tfwire(['encode', 'Event', '--framing', 'grpc', '-d', ''])).bytes).toEqual(Buffer.alloc(5));
});

it('applies --set to piped input, or to nothing', async () => {
  const args = ['encode', 'Event', '--set', 'step=2', '--to', 'hex'];
  expect((await tfwire(args, { input: 'step: 1 file_version: "a"' })).stdout).toBe('10021a0161\n');
  expect((await tfwire(args)).stdout).toBe('1002\n');
});

it('says that --set is waiting on a silent pipe, and still takes what comes', async () => {
  const run = startTfwire(['encode', 'Event', '--set', 'step=2', '--to', 'hex'], { keepStdinOpen: true });
  await vi.waitFor(() => expect(run.output().stderr).toMatch(/waiting .* standard input.*-d ''/), 20_000);
  run.child.stdin.end('file_version: "a"');
  expect(await run.done).toMatchObject({ status: 0, stdout: '10021a0161\n' });
});

it('says that --set read standard input when that held no message', async () => {
  const { status, stderr } = await tfwire(['encode', 'Event', '--set', 'step=2'], { input: 'tpu-1\ntpu-2\n' });
  expect([status, stderr]).toEqual([3, expect.stringContaining("add -d ''")]);
});

it.each(['SIGINT', 'SIGTERM', 'SIGKILL'])('leaves no file behind when %s ends a write with -o', async (signal) => {
  const cwd = tempDir();
  const args = ['encode', 'Trial', ...LEGACY, '--framing', 'grpc', '-o', 'out'];
  const input = '# record 1\nname: "a" retired: 1\n# record 2\n';
  const run = startTfwire(args, { input, cwd, keepStdinOpen: true });
  await vi.waitFor(() => expect(run.output().stderr).toContain('skipped retired'), 20_000);
  run.child.kill(signal);
  expect([(await run.done).signal, readdirSync(cwd)]).toEqual([signal, []]);
});

it('lets --set give a required field, and asks for it otherwise', async () => {
  expect((await tfwire(['encode', 'Trial', ...LEGACY, '--set', 'name=a', '--to', 'hex'])).stdout).toBe('0a0161\n');
  const missing = await tfwire(['encode', 'Trial', ...LEGACY, '--set', 'retries=1']);
  expect(missing).toMatchObject({ status: 3, stderr: expect.stringMatching(/required.*name|name.*required/) });
});

it('says that it skipped a reserved name', async () => {
  const { status, stderr } = await tfwire(['encode', 'Trial', ...LEGACY, '-d', 'name: "" retired: 1']);
  expect([status, stderr]).toEqual([0, expect.stringContaining('skipped retired')]);
});

it('leaves an earlier file alone when a later record is bad', async () => {
  const cwd = tempDir();
  writeFileSync(join(cwd, 'out'), 'before');
  const input = '{"step":1}\n{"stp":2}\n';
  const { status, stderr } = await tfwire(['encode', 'Event', '--framing', 'tfrecord', '-o', 'out'], { input, cwd });
  expect([status, stderr]).toEqual([3, expect.stringMatching(/stdin: line 2, column 2: .*\n.*did you mean step/)]);
  expect([readdirSync(cwd), readFileSync(join(cwd, 'out'), 'utf8')]).toEqual([['out'], 'before']);
});

it.each([
  ['080112020801', 'hex'],
  ['\x08\x01\x12\x00', 'binary'],
])('points to decode when given bytes: %j', async (input) => {
  const { status, stderr } = await tfwire(['encode', 'Event'], { input });
  expect([status, stderr]).toEqual([3, expect.stringContaining('tfwire decode')]);
});

it('encodes each JSON line while the pipe is still open', async () => {
  const run = startTfwire(['encode', 'Event', '--framing', 'delimited'], { input: '{"step":1}', keepStdinOpen: true });
  await vi.waitFor(() => expect(run.output().bytes).toEqual(Buffer.of(2, 0x10, 1)), 20_000);
  run.child.stdin.end();
  expect((await run.done).status).toBe(0);
});

it.each([
  ['delimited', ['--framing', 'delimited'], Buffer.of(2, 0x10, 1)],
  ['gRPC', [], Buffer.of(0, 0, 0, 0, 2, 0x10, 1)],
  ['TFRecord', [], Buffer.concat(frameTfRecord(Buffer.of(0x10, 1)))],
  ['gzipped TFRecord', [], Buffer.concat(frameTfRecord(Buffer.of(0x10, 1)))],
])('decode prints each %s record while the pipe is still open', async (name, flags, record) => {
  const run = startTfwire(['decode', 'Event', '--format', 'json', ...flags], { keepStdinOpen: true });
  const gzip = name.startsWith('gzip') ? createGzip() : undefined;
  gzip?.pipe(run.child.stdin);
  const pipe = gzip ?? run.child.stdin;
  for (const count of [1, 2]) {
    pipe.write(record);
    gzip?.flush();
    await vi.waitFor(() => expect(jsonLines(run.output().stdout)).toEqual(Array(count).fill({ step: '1' })), 20_000);
  }
  pipe.end();
  expect((await run.done).status).toBe(0);
});

it.each(['/dev/stdout', '/dev/stderr', '/dev/fd/3'])('-o %s adds to the file that the shell has open', async (path) => {
  const encode = `tfwire encode Event -d 'step: 1' --to hex -o ${path}`;
  const script = `echo first > log; { ${encode}; echo last; } >> log 2>&1 3>&1; cat log`;
  expect((await shell(script, { cwd: tempDir() })).stdout).toBe('first\n1001\nlast\n');
});

it('-o keeps the mode of a file, follows a link to a new one, and takes the longest name', async () => {
  const cwd = tempDir();
  const long = 'n'.repeat(255);
  const each = `for name in old link ${long}; do tfwire encode Event -d 'step: 1' --to hex -o $name; done`;
  const { stdout } = await shell(`umask 022; : > old; chmod 664 old; ln -s new link; ${each}; cat old new ${long}`, {
    cwd,
  });
  expect(stdout).toBe('1001\n'.repeat(3));
  expect(statSync(join(cwd, 'old')).mode & 0o777).toBe(0o664);
});

it('reads the mark of a group in a file from Windows', async () => {
  const input = '99 {  # group\r\n  1: 1\r\n}\r\n';
  expect((await tfwire(['encode', 'Event', '--to', 'hex'], { input })).stdout).toBe('9b0608019c06\n');
});

it('refuses a --set path past the limit of nesting', async () => {
  const set = (depth) => tfwire(['encode', 'FullTypeDef', '-d', '', '--set', `${'args[0].'.repeat(depth)}s=a`]);
  expect((await set(100)).status).toBe(0);
  expect(await set(3000)).toMatchObject({ status: 3, stderr: expect.stringContaining('limit of 100') });
});

it('reads the tensors that decode --tensors values prints', async () => {
  const event = (values) => `{"summary":{"value":[{"tensor":{"dtype":"uint8","shape":[2],"values":${values}}}]}}`;
  const { stdout } = await tfwire(['encode', 'Event', '-d', event('[7,9]'), '--to', 'hex']);
  expect(stdout).toBe('2a100a0e420c080412041202080222020709\n');
  const short = await tfwire(['encode', 'Event', '-d', event('[7]'), '--to', 'hex']);
  expect(short).toMatchObject({ status: 3, stderr: expect.stringContaining('column 32: summary.value[0].tensor: ') });
});

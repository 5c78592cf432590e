import { existsSync, readFileSync } from 'node:fs';
import { join as joinPath } from 'node:path';
import { describe, expect, test, vi } from 'vitest';
import { capture } from '../../src/base/out.ts';
import { openMessages } from '../../src/input/messages.ts';
import { inputOf } from '../../src/input/source.ts';
import { formatMessage } from '../../src/proto/print/printer.ts';
import { createAnswer } from '../../src/proto/query/answer.ts';
import { Schema } from '../../src/schema/lookup.ts';
import { float64, hex, int, join, len, SAMPLE_DIR, varint } from '../proto/binary/wire.ts';
import { jsonLines, startTfwire, tempDir, tfwire } from '../support/cli.ts';

const TYPE = 'WorkerHeartbeatResponse';
const event = (step) => len(2, float64(1, 1700000000.5), int(2, step));
const RESPONSE = join(int(1, 1), event(7), event(2n ** 53n + 1n), len(3, 'tpu-0'));
const OPERATION = join(
  len(4, varint(5), varint(6)),
  len(5, len(1, 'T'), len(2, int(6, 1))),
  len(5, len(1, 'a.b'), len(2, len(2, [0xff]))),
);

const decode = (input, ...args) => tfwire(['decode', TYPE, ...args], { input });
const delimited = (...messages) => join(...messages.flatMap((message) => [varint(message.length), message]));

function pick(typeName, bytes, path, format) {
  return capture((sink) => {
    const answer = createAnswer(new Schema().findType(typeName), { format, fields: [path] }, sink);
    answer.print(bytes);
    answer.finish();
  });
}

/** What `decode --format json` makes of pasted text, without the cost of starting it. */
async function pasted(text) {
  const { type, batches } = await openMessages(inputOf('stdin', Buffer.from(text)), {
    type: new Schema().findType(TYPE),
  });
  const messages = [];
  for await (const batch of batches) {
    for (const { bytes } of batch)
      messages.push(JSON.parse(formatMessage(type, bytes, { format: 'json', discardUnknown: true })));
  }
  return messages;
}

describe('formats', () => {
  test('pretty is the default', async () => {
    expect(await decode(event(7))).toMatchObject({
      status: 0,
      stderr: '',
      stdout:
        '# health_status: OK\nworker_log {\n  wall_time: 1700000000.5  # 2023-11-14 22:13:20.500 UTC\n  step: 7\n}\n',
    });
  });

  test('--defaults and --proto-names shape JSON', async () => {
    const { stdout } = await decode('', '--format', 'json', '--defaults', '--proto-names');
    expect(stdout).toBe('{"health_status":"OK","worker_log":[],"hostname":""}\n');
  });

  test.each(['pretty', 'text', 'json'])('--color adds nothing but colour to %s', async (format) => {
    const [plain, colored] = await Promise.all(
      [[], ['--color']].map((flag) => decode(RESPONSE, '--format', format, ...flag)),
    );
    expect(colored.stdout).not.toBe(plain.stdout);
    expect(colored.stdout.replace(/\p{Cc}\[\d+m/gu, '')).toBe(plain.stdout);
  });

  test('encode refuses pretty text that left a payload out', async () => {
    const { stdout } = await decode(len(2, len(4, Buffer.alloc(1000))));
    expect(await tfwire(['encode', TYPE], { input: stdout })).toMatchObject({ status: 3, stdout: '' });
  });

  test('--schema adds proto2 groups and extensions', async () => {
    const args = ['decode', 'Legacy', '--schema', joinPath(SAMPLE_DIR, 'legacy.proto'), '--format'];
    const input = join(len(100, 'x'), hex('33 08 05 34'), int(1, 0));
    expect((await tfwire([...args, 'text'], { input })).stdout).toBe(
      'count: 0\nPart {\n  weight: 5\n}\n[sample.nick_name]: "x"\n',
    );
    expect((await tfwire([...args, 'json'], { input })).stdout).toBe(
      '{"count":0,"part":{"weight":5},"[sample.nick_name]":"x"}\n',
    );
  });
});

describe('unknown fields', () => {
  const input = join(int(1, 1), len(2, int(2, 3), int(15, 9)));

  test('raise a doubt about the type when they are most of a message', async () => {
    const { status, stderr } = await decode(
      join(len(5, len(1, 'T'), len(2, int(6, 1))), len(6, '/job:worker'), int(9, 1)),
    );
    expect(status).toBe(0);
    expect(stderr).toMatch(/most of the fields are unknown .* fit tensorflow\.eager\.Operation/);
  });

  test('print by number in text', async () => {
    expect((await decode(input, '--format', 'text')).stdout).toContain('  step: 3\n  15: 9\n');
  });

  test.each([
    [['--format', 'json'], '--discard-unknown'],
    [['--strict'], '--strict'],
  ])('are refused under %j', async (args, flag) => {
    const { status, stdout, stderr } = await decode(input, ...args);
    expect([status, stdout]).toEqual([3, '']);
    expect(stderr).toContain('byte 6, field worker_log[0].15: unknown field: Event has no field 15');
    expect(stderr).toContain(flag);
  });

  test.each(['pretty', 'text', 'json'])('are dropped from %s on request', async (format) => {
    const { status, stdout } = await decode(input, '--format', format, '--discard-unknown');
    expect(status).toBe(0);
    expect(stdout).toMatch(/step"?: ?"?3/);
    expect(stdout).not.toContain('15');
  });
});

describe('--field', () => {
  test.each([
    [RESPONSE, TYPE, 'hostname', 'tpu-0\n', '"tpu-0"\n'],
    [len(3, 'a\n\x1b'), TYPE, 'hostname', 'a\\n\\u001b\n', '"a\\n\\u001b"\n'],
    [event(1), TYPE, 'healthStatus', 'OK\n', '"OK"\n'],
    [RESPONSE, TYPE, 'worker_log[-1].step', '9007199254740993\n', '"9007199254740993"\n'],
    [RESPONSE, TYPE, 'worker_log.wall_time', '1700000000.5\n1700000000.5\n', '1700000000.5\n1700000000.5\n'],
    [RESPONSE, TYPE, 'worker_log[0]', 'wall_time: 1700000000.5\nstep: 7\n', '{"wallTime":1700000000.5,"step":"7"}\n'],
    [int(1, 1), TYPE, 'worker_log', '', '[]\n'],
    [OPERATION, 'Operation', 'control_op_ids', '5\n6\n', '["5","6"]\n'],
    [OPERATION, 'Operation', 'control_op_ids[1]', '6\n', '"6"\n'],
    [OPERATION, 'Operation', 'attrs.T.type', 'DT_FLOAT\n', '"DT_FLOAT"\n'],
    [OPERATION, 'Operation', 'attrs["a.b"].s', '"\\377"\n', '"/w=="\n'],
  ])('%#: prints its value bare', (input, type, path, text, json) => {
    expect(['text', 'json'].map((format) => pick(type, input, path, format))).toEqual([text, json]);
  });

  test.each([
    ['hostnme', 2, 'did you mean hostname?'],
    ['hostname[0]', 2, 'hostname is not a list'],
    ['hostname.x', 2, 'has no fields'],
    ['worker_log[', 2, 'not a field path'],
    ['worker_log[2].step', 3, 'is not set'],
    ['worker_log[0].file_version', 3, 'is not set'],
  ])('refuses %s', async (path, status, words) => {
    expect(await decode(RESPONSE, '--field', path)).toMatchObject({
      status,
      stdout: '',
      stderr: expect.stringContaining(words),
    });
  });
});

describe('streams', () => {
  const FRAMED = ['--framing', 'delimited'];

  test('text numbers the records, and --count stops before later damage', async () => {
    const { status, stdout } = await decode(
      delimited(int(1, 2), [], [0xff]),
      ...FRAMED,
      '--format',
      'text',
      '--count',
      '2',
    );
    expect([status, stdout]).toEqual([0, '# record 1\nhealth_status: INTERNAL_ERROR\n\n# record 2\n']);
  });

  test('JSON keeps the good records and none of the bad one', async () => {
    const bad = join(...Array.from({ length: 20_000 }, () => event(1)), len(3, [0xff]));
    const { status, stdout, stderr } = await decode(delimited(int(1, 2), bad), ...FRAMED, '--format', 'json');
    expect([status, stdout]).toEqual([3, '{"healthStatus":"INTERNAL_ERROR"}\n']);
    expect(stderr).toContain('record 2 at byte 3: byte 260006 (260000 of the message), field hostname');
  });

  test('a record prints while the pipe is still open', async () => {
    const run = startTfwire(['decode', TYPE, ...FRAMED, '--format', 'json'], {
      input: delimited(int(1, 2)),
      keepStdinOpen: true,
    });
    await vi.waitFor(
      () => expect(jsonLines(run.output().stdout)).toEqual([{ healthStatus: 'INTERNAL_ERROR' }]),
      20_000,
    );
    run.child.stdin.end();
    expect((await run.done).status).toBe(0);
  });
});

test('damaged input prints what did parse, then says where it broke', async () => {
  expect(await decode(RESPONSE.subarray(0, 30), '--format', 'text')).toMatchObject({
    status: 3,
    stdout:
      'health_status: RECEIVED_SHUTDOWN_SIGNAL\nworker_log {\n  wall_time: 1700000000.5\n  step: 7\n}\nworker_log {\n  wall_time: 1700000000.5\n}\n',
    stderr: expect.stringMatching(/byte 26, field worker_log\[1\]\.step: wanted a varint.*\nhint: .*cut short/),
  });
});

test('-o writes a file whole or not at all', async () => {
  const [good, bad] = ['good', 'bad'].map((name) => joinPath(tempDir(), name));
  expect(await decode(int(1, 3), '-o', good)).toMatchObject({ status: 0, stdout: '' });
  expect(readFileSync(good, 'utf8')).toBe('health_status: SHUTTING_DOWN\n');
  expect((await decode(RESPONSE.subarray(0, 30), '-o', bad)).status).toBe(3);
  expect(existsSync(bad)).toBe(false);
});

describe('a paste of several lines', () => {
  const [lame, named] = [{ healthStatus: 'INTERNAL_ERROR', hostname: 'a' }, { hostname: 'bcde' }];
  test.each([
    ['08021a0161\n1a0462636465\n', [lame, named]],
    ['08 02 1a 01 61\r\n\r\n08 02 1a 01 61', [lame, lame]],
    ['GgRiY2Rl\nGgRiY2Rl\n', [named, named]],
    ["b'\\x1a\\x04bcde'\nb'\\x08\\x02\\x1a\\x01a'\n", [named, lame]],
    ['08 02\n1a 01 61\n', [lame]],
    ['08021a\n0161\n', [lame]],
  ])('%j', async (input, messages) => {
    expect(await pasted(input)).toEqual(messages);
  });
});

const hostnames = ['tpu-worker-001.x', 'tpu-worker-002.x', 'tpu-worker-003.x'];
const responses = hostnames.map((name) => Buffer.from(`\x1a\x10${name}`));
const padded = hostnames.map((name) => Buffer.from(`\x08\x01\x1a\x10${name}`).toString('base64'));

test.each([
  ['hex of one width', responses.map((bytes) => bytes.toString('hex'))],
  ['Python literals of one width', hostnames.map((name) => `b'\\x1a\\x10${name}'`.padStart(40))],
  ['literals escaped twice', hostnames.map((name) => JSON.stringify(`b'\\x1a\\x10${name}'`))],
  ['padded base64', padded],
  ['hex with carriage returns alone', [responses.map((bytes) => bytes.toString('hex')).join('\r')]],
  ['lines of a log', padded.map((value) => `12:00:01 worker.py:93] reply=${value}`)],
  ['byte lists', responses.map((bytes) => JSON.stringify([...bytes]))],
  ['printed tensors', hostnames.map((name) => `tf.Tensor(b'\\x1a\\x10${name}', shape=(), dtype=string)`)],
  ['hex with an unknown field', responses.map((bytes, index) => bytes.toString('hex') + (index ? '4801' : ''))],
])('a message a line is a stream: %s', async (_form, lines) => {
  expect((await pasted(`${lines.join('\n')}\n`)).map(({ hostname }) => hostname)).toEqual(hostnames);
});

test('lines of base64 that are sound binary by chance are still read as lines', async () => {
  const { stdout } = await tfwire(['decode', 'Event', '--field', 'step'], { input: 'EAE=\nEAI=\n' });
  expect(stdout).toBe('1\n2\n');
});

test('a damaged line among lines of base64 is named', async () => {
  const input = `${padded.join('\n')}\n\nCAEaEHRw...\n`;
  const { status, stderr } = await tfwire(['decode', 'WorkerHeartbeatResponse'], { input });
  expect([status, stderr]).toEqual([3, expect.stringMatching(/line 5, column 9: an ellipsis/)]);
});

test('a list that is wrapped between two of its items stays one message', async () => {
  const input = `${'12020807'.repeat(8)}\n`.repeat(3);
  const { stdout } = await tfwire(['decode', 'TensorShapeProto', '--format', 'json'], { input });
  expect(JSON.parse(stdout)).toEqual({ dim: Array(24).fill({ size: '7' }) });
});

test('a message that is wrapped after the first item of a list stays one', async () => {
  const input = '0a0964656e73652f416464120541646456321a0a64656e73652f62696173\n1a0178\n';
  const { stdout } = await tfwire(['decode', 'NodeDef', '--format', 'json'], { input });
  expect(JSON.parse(stdout)).toEqual({ name: 'dense/Add', op: 'AddV2', input: ['dense/bias', 'x'] });
});

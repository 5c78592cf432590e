import { join as joinPath } from 'node:path';
import { expect, test } from 'vitest';
import { float64, group, int, join, len, SAMPLE_DIR } from '../proto/binary/wire.ts';
import { jsonLines, tfwire } from '../support/cli.ts';

const inspect = (input, ...args) => tfwire(['inspect', ...args], { input });
const asJson = async (input, ...args) => jsonLines((await inspect(input, '--format', 'json', ...args)).stdout)[0];
const bestOf = ({ candidates }) => candidates.filter(({ rank }) => rank === 1).map(({ type }) => type);

const RESPONSE = join(int(1, 1), len(2, float64(1, 1.5), int(2, -2)), len(3, 'host'));

test('without a type it shows the wire structure and the best fit', async () => {
  const { status, stdout } = await inspect(RESPONSE);
  expect(status).toBe(0);
  expect(stdout).toContain(`offset  bytes                    field
     0  08 01                    1: 1  # varint
     2  12 14                    2  # message, 20 bytes
     4  09 00 00 00 00 00 00 f8    1: 1.5  # double
    12  3f
    13  10 fe ff ff ff ff ff ff    2: -2  # varint
    21  ff ff 01
    24  1a 04 68 6f 73 74        3: "host"

Best fit:
  tensorflow.WorkerHeartbeatResponse`);
});

test('a tie is called a tie', async () => {
  const best = bestOf(await asJson(int(1, 2)));
  expect(best).toEqual(
    expect.arrayContaining(['tensorflow.WorkerHeartbeatRequest', 'tensorflow.WorkerHeartbeatResponse']),
  );
  const { stdout } = await inspect(int(1, 2));
  expect(stdout).toMatch(
    new RegExp(`${best.length} types fit equally well.*\n.*HeartbeatRequest.*\n.*HeartbeatResponse`),
  );
  expect(stdout).not.toContain('Best fit');
});

test('an enum that lacks the number ranks lower', async () => {
  expect(bestOf(await asJson(int(1, 4000)))).not.toContain('tensorflow.WorkerHeartbeatRequest');
});

test('says so when nothing fits, and ranks the types of --schema', async () => {
  const input = join(group(6, int(1, 5)), int(200, 1));
  expect((await inspect(input)).stdout).toContain('No known type fits');
  expect(bestOf(await asJson(input, '--schema', joinPath(SAMPLE_DIR, 'legacy.proto')))).toEqual(['sample.Legacy']);
});

test('with a type it names each run, overwritten and unknown ones too', async () => {
  const { stdout } = await inspect(
    join(int(1, 1), len(2, int(2, 7)), int(1, 3), int(9, 4)),
    '--type',
    'WorkerHeartbeatResponse',
  );
  expect(stdout).toBe(`offset  bytes                    field
     0  08 01                    health_status: RECEIVED_SHUTDOWN_SIGNAL
     2  12 02                    worker_log[0]  # message, 2 bytes
     4  10 07                      step: 7
     6  08 03                    health_status: SHUTTING_DOWN
     8  48 04                    9: 4  # varint
`);
});

test('JSON gives each field its offset, length and value', async () => {
  expect(await asJson(RESPONSE, '--type', 'WorkerHeartbeatResponse')).toMatchObject({
    size: 30,
    type: 'tensorflow.WorkerHeartbeatResponse',
    fields: [
      { offset: 0, length: 2, number: 1, wireType: 'varint', name: 'health_status', value: 'RECEIVED_SHUTDOWN_SIGNAL' },
      {
        offset: 2,
        length: 22,
        fields: [
          { offset: 4, type: 'double', value: 1.5 },
          { offset: 13, value: '-2' },
        ],
      },
      { offset: 24, length: 6, wireType: 'length', value: 'host' },
    ],
  });
});

test('damage is shown in place, and the type is still guessed', async () => {
  const { status, stdout, stderr } = await inspect(RESPONSE.subarray(0, -1));
  expect(status).toBe(3);
  expect(stdout).toMatch(/24 {2}1a 04 68 6f 73 +cannot be read\n.*WorkerHeartbeatResponse/s);
  expect(stderr).toContain('byte 24, field 3: wanted 4 bytes, but the data ends after 3');
});

test("the simulator's own types are not among the candidates", async () => {
  const { candidates } = await asJson(int(1, 2));
  expect(candidates.length).toBeGreaterThan(2);
  expect(candidates.filter(({ type }) => type.startsWith('tfwire.'))).toEqual([]);
});

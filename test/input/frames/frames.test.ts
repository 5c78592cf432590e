import { randomBytes } from 'node:crypto';
import { constants, deflateSync, gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { sourceOf } from '../../../src/base/bytes.ts';
import { crc32c } from '../../../src/base/crc32c.ts';
import { TfwireError } from '../../../src/base/error.ts';
import { compress } from '../../../src/input/frames/compression.ts';
import { detectFraming, FRAME_FORMATS, readFrames } from '../../../src/input/frames/read.ts';

const hex = (text) => Buffer.from(text.replaceAll(' ', ''), 'hex');
const framed = (framing, messages) => Buffer.concat(messages.flatMap((each) => FRAME_FORMATS[framing].frame(each)));

async function read(bytes, choice = 'auto', chunkBytes = 2 ** 20, skips = false) {
  function* chunks() {
    for (let at = 0; at < bytes.length; at += chunkBytes) yield bytes.subarray(at, at + chunkBytes);
  }
  const source = { ...sourceOf(bytes), chunks };
  const result = { records: [], trailers: [], skipped: [], error: undefined };
  const hooks = {
    onTrailers: (text) => result.trailers.push(text),
    onDamage: skips ? (text) => result.skipped.push(text) : undefined,
  };
  try {
    for await (const batch of readFrames(detectFraming(source, choice), 'in', hooks)) {
      result.records.push(...batch);
    }
  } catch (error) {
    expect(error).toBeInstanceOf(TfwireError);
    result.error = error.message;
  }
  return { ...result, messages: result.records.map((record) => record.bytes.toString('hex')) };
}

it('computes the CRC-32C check values of RFC 3720', () => {
  expect(crc32c(Buffer.from('_123456789_'), 1, 10)).toBe(0xe3069283);
  expect(crc32c(Buffer.alloc(32), 0, 32)).toBe(0x8a9136aa);
  expect(crc32c(Buffer.alloc(32, 0xff), 0, 32)).toBe(0x62a8ab43);
});

it('writes the headers that each format specifies', () => {
  expect(framed('delimited', [Buffer.alloc(300)]).subarray(0, 2)).toEqual(hex('ac 02'));
  expect(framed('grpc', [hex('0801')])).toEqual(hex('00 00000002 0801'));
});

it('gives back the same messages however the stream is cut into chunks', async () => {
  const messages = fc.array(fc.uint8Array({ maxLength: 200, size: 'max' }), { minLength: 1, maxLength: 6 });
  const layout = fc.constantFrom(
    ['delimited', 'delimited', Buffer.from],
    ['delimited', 'delimited', gzipSync],
    ['grpc', 'auto', Buffer.from],
    ['tfrecord', 'auto', Buffer.from],
    ['tfrecord', 'auto', gzipSync],
    ['tfrecord', 'auto', deflateSync],
    ['tfrecord', 'tfrecord', deflateSync],
    ['tfrecord', 'auto', (bytes) => compress(bytes, 'snappy')],
  );
  const property = fc.asyncProperty(messages, layout, fc.integer({ min: 1, max: 90 }), async (all, how, size) => {
    const [framing, choice, pack] = how;
    const { messages: found, records, error } = await read(pack(framed(framing, all)), choice, size);
    expect([found, error]).toEqual([all.map((each) => Buffer.from(each).toString('hex')), undefined]);
    expect(records.at(-1)).toMatchObject({ number: all.length, offset: framed(framing, all.slice(0, -1)).length });
  });
  await fc.assert(property, { seed: 3, numRuns: 150 });
});

it('reads compressed gRPC frames and trailers', async () => {
  const frame = (flag, payload) => Buffer.concat([Buffer.of(flag, 0, 0, 0, payload.length), payload]);
  const stream = [frame(1, gzipSync(hex('0801'))), frame(0, hex('')), frame(1, deflateSync(hex('0802')))];
  const result = await read(Buffer.concat([...stream, frame(0x80, Buffer.from('grpc-status: 0\r\n'))]));
  expect(result).toMatchObject({ messages: ['0801', '', '0802'], trailers: ['grpc-status: 0\r\n'], error: undefined });
});

it('reads a gzipped message, and gzip files joined end to end', async () => {
  expect((await read(gzipSync(hex('0801')))).messages).toEqual(['0801']);
  const part = gzipSync(framed('tfrecord', [hex('0801')]));
  expect(await read(Buffer.concat([part, part]), 'auto', part.length)).toMatchObject({ messages: ['0801', '0801'] });
});

it('tells a gzipped message that is too large from one that was cut short', async () => {
  const member = gzipSync(Buffer.alloc(2 ** 24, 8));
  expect((await read(Buffer.concat(Array(33).fill(member)))).error).toMatch(/limit of 512 MiB/);
  const stored = gzipSync(Buffer.alloc(100, 0xff), { level: 0 });
  expect((await read(stored.subarray(0, 60))).error).toMatch(/cut short/);
});

it.each([
  '02 0801',
  '7801',
  '081d 1001',
  '00 00000009 0801',
  '',
  '00'.repeat(10),
  '00'.repeat(1000),
  '00 00000002 00 0801',
])('does not guess a framing for %s', (bytes) => {
  expect(detectFraming(sourceOf(hex(bytes)), 'auto').framing).toBe('none');
});

it.each([0, 3, 9])('knows a TFRecord file whose byte %i is damaged', async (at) => {
  const file = framed('tfrecord', [hex('0801')]);
  file[at] ^= 0x5a;
  expect((await read(file)).error).toMatch(/^record 1 at byte 0: the length checksum/);
});

describe('damage comes after the sound records, with its place', () => {
  const two = framed('tfrecord', [hex('0801'), hex('0802')]);
  const flipped = (at) => Buffer.from(two.map((byte, index) => (index === at ? byte ^ 1 : byte)));
  it.each([
    [flipped(31), 'auto', /^record 2 at byte 18: the data checksum/],
    [flipped(20), 'auto', /^record 2 at byte 18: the length checksum/],
    [two.subarray(0, -1), 'auto', /^record 2 at byte 18: the input ends 17 bytes into a TFRecord frame of 18/],
    [two.subarray(0, 20), 'auto', /ends 2 bytes into a TFRecord header/],
    [gzipSync(two.subarray(0, 18)).subarray(0, -4), 'auto', /gzip data is cut short/],
    [Buffer.concat([deflateSync(two.subarray(0, 18)), hex('0102')]), 'auto', /other bytes follow/],
    [hex('02 0801 ffffffff0f'), 'delimited', /^record 2 at byte 3: .*4,294,967,295 bytes, past the limit/],
    [hex(`02 0801 ${'80'.repeat(11)}`), 'delimited', /runs on past 10 bytes/],
    [hex('00 00000002 0801 00 7fffffff 00'), 'auto', /ends 6 bytes into a gRPC frame of 2,147,483,652/],
    [hex(`00 00000002 0801 ${'00'.repeat(1000)}`), 'auto', /^record 2 at byte 7: a long run of zero bytes/],
    [hex('00 00000002 0801 07 00000000'), 'auto', /flag .* found 07/],
    [hex(`00 00000002 0801 01 00000014 1f8b08${'00'.repeat(13)} 01000020`), 'auto', /more than the limit of 512 MiB/],
    [gzipSync(hex('02 0801 8180808002')), 'delimited', /^record 2 at byte 3: .*limit of 512 MiB/],
    [hex('00 00000002 0801 01 00000002 0801'), 'auto', /does not decompress/],
  ])('%#', async (bytes, choice, reason) => {
    expect(await read(bytes, choice)).toMatchObject({ messages: ['0801'], error: expect.stringMatching(reason) });
  });
});

describe.each([3, 40_000])('damage to the compression of %i records', (count) => {
  const messages = Array.from({ length: count }, (_, index) => Buffer.from(`record ${index}`));
  const wanted = messages.map((each) => each.toString('hex'));
  const plain = framed('tfrecord', messages);

  it.each([gzipSync, deflateSync])('in the closing check of %o loses no record', async (pack) => {
    const file = pack(plain);
    file[file.length - 1] ^= 1;
    expect(await read(file)).toMatchObject({ messages: wanted, error: expect.stringMatching(/incorrect \w+ check/) });
  });

  it('in a later block loses no record before it', async () => {
    // RFC 1951 reserves block type 3.
    const file = Buffer.concat([gzipSync(plain, { finishFlush: constants.Z_SYNC_FLUSH }), hex('07 0000')]);
    const result = await read(file, 'auto', 50_000);
    expect(result).toMatchObject({ messages: wanted, error: 'the gzip data is damaged: invalid block type' });
  });
});

it('never gives a changed TFRecord, and fails on any mangled stream only with an error of its own', async () => {
  const messages = ['0801', '', '1a03616263'];
  const packs = fc.constantFrom(Buffer.from, gzipSync, deflateSync);
  const changes = fc.array(fc.tuple(fc.nat(80), fc.nat(255)), { maxLength: 3 });
  const framings = fc.constantFrom('delimited', 'grpc', 'tfrecord');
  const property = fc.asyncProperty(framings, packs, changes, fc.nat(120), async (framing, pack, bytes, length) => {
    const stream = pack(framed(framing, messages.map(hex)));
    for (const [at, byte] of bytes) stream[at % stream.length] = byte;
    await read(stream.subarray(0, length), 'auto', 7);
    const found = (await read(stream.subarray(0, length), framing, 7)).messages;
    if (framing === 'tfrecord') expect(found).toEqual(messages.slice(0, found.length));
  });
  await fc.assert(property, { seed: 4, numRuns: 300 });
});

it('loses no record before damage that lies far into a gzip file', async () => {
  const messages = Array.from({ length: 18 }, () => randomBytes(2 ** 20));
  const packed = gzipSync(framed('tfrecord', [...messages, hex('0801')]), {
    level: 0,
    finishFlush: constants.Z_SYNC_FLUSH,
  });
  const { records, error } = await read(Buffer.concat([packed, hex('07 0000')]));
  expect([records.length, error]).toEqual([19, 'the gzip data is damaged: invalid block type']);
});

it.each([
  ['00 00000000', ['']],
  ['00 00000000 00 00000000 00 00000002 0801', ['', '', '0801']],
  // SETTINGS, then a message in two DATA frames of which one is padded, with another stream's between them.
  [
    '000000 04 01 00000000  000003 00 00 00000001 000000  000007 00 01 00000003 00000000020802  000007 00 09 00000001 02 00020801 0000',
    ['0801', '0802'],
  ],
])('finds the gRPC messages in %s', async (bytes, messages) => {
  expect(await read(hex(bytes))).toMatchObject({ messages, error: undefined });
});

it('passes over damage of any kind, and gives exactly the records that it left whole', async () => {
  const messages = Array.from({ length: 6 }, (_, index) => Buffer.from(`record ${index}`));
  const frameBytes = 16 + messages[0].length;
  const file = framed('tfrecord', messages);
  const damage = fc.tuple(fc.nat(file.length - 1), fc.integer({ min: 1, max: 40 }), fc.nat(40));
  const property = fc.asyncProperty(damage, fc.integer({ min: 1, max: 200 }), async ([at, lost, added], size) => {
    const stream = Buffer.concat([file.subarray(0, at), Buffer.alloc(added, 0xee), file.subarray(at + lost)]);
    const whole = messages.filter((_, index) =>
      stream.includes(file.subarray(index * frameBytes, (index + 1) * frameBytes)),
    );
    const result = await read(stream, 'tfrecord', size, true);
    expect(result).toMatchObject({ messages: whole.map((each) => each.toString('hex')), error: undefined });
    const skipped = result.skipped.reduce((sum, report) => sum + Number(/skipped (\d+)/.exec(report)[1]), 0);
    expect(skipped).toBe(stream.length - whole.length * frameBytes);
  });
  await fc.assert(property, { seed: 5, numRuns: 400 });
});

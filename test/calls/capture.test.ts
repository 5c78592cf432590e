import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync, gzipSync } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import { framedEntry } from '../../src/input/capture/binary-log.ts';
import { MAX_OPEN_CONNECTIONS, MAX_WAITING_SEGMENTS } from '../../src/input/capture/limits.ts';
import { methodOf } from '../../src/rpc/services.ts';
import { loadUserSchema } from '../../src/schema/user-schema.ts';
import { tempDir } from '../support/cli.ts';
import {
  CLIENT,
  Conversation,
  doubled,
  frame,
  grpcFrame,
  packetsOf,
  pcap,
  pcapng,
  reordered,
  SERVER,
  seeded,
  snapped,
} from './packets.ts';
import {
  arithmeticIn,
  ENQUEUE,
  operation,
  range,
  read,
  requestId,
  responseId,
  STREAM,
  streamOfOps,
} from './support.ts';

const KEEP_ALIVE = methodOf('tensorflow.eager.EagerService', 'KeepAlive');
const EMPTY = Buffer.alloc(0);
const pairs = ({ calls }) => calls.map((call) => [requestId(call), responseId(call)]);
const matched = (from, to) => range(from, to).map((id) => [id, id]);

// tcpdump's captures of test/interop/calls/client.py and a real server, with the ops that the client said it ran.
describe.each(['eager', 'graph'])('a capture of TensorFlow, %s', (mode) => {
  const file = (extension) => readFileSync(join(import.meta.dirname, 'tensorflow', `${mode}.${extension}`));
  const packets = packetsOf(gunzipSync(file('pcap.gz')));
  const ops = JSON.parse(file('json'));

  test.each([
    ['gzipped', () => file('pcap.gz')],
    ['as big-endian pcap in nanoseconds', () => pcap(packets, { bigEndian: true, nanoseconds: true })],
    ['as pcapng', () => pcapng(packets)],
    ['as big-endian pcapng', () => pcapng(packets, { bigEndian: true })],
    ['with every packet doubled', () => pcap(doubled(packets))],
    ['with packets reordered', () => pcap(reordered(packets, 5))],
    ['doubled and much reordered', () => pcap(reordered(doubled(packets), 100))],
  ])('gives the ops that the client ran, %s', async (_, bytes) => {
    const [plain, { calls, notices, error }] = [await read(pcap(packets)), await read(bytes(), { chunkBytes: 999 })];
    expect([arithmeticIn(calls), notices, error]).toEqual([ops, [], undefined]);
    const essence = (all) =>
      all.map(({ method, request, response, status }) => JSON.stringify([method, request, response, status])).sort();
    expect(essence(calls)).toEqual(essence(plain.calls));
    expect(calls.filter(({ status }) => status !== 'OK')).toEqual([]);
  });

  test('begun half-way, it gives the same calls from there on, marked as inferred', async () => {
    const half = packets.slice(packets.length >> 1);
    const whole = (await read(pcap(packets))).calls.filter(({ time }) => Date.parse(time) > half[0].timeUs / 1000);
    const { calls, error } = await read(pcap(half));
    const key = ({ request, response }) => JSON.stringify([request, response]);
    const found = new Map(calls.map((call) => [key(call), call]));
    expect([whole.length > 10, error]).toEqual([true, undefined]);
    for (const { method, server, status, ...call } of whole) {
      const same = found.get(key(call));
      expect([same.method, ...(same.alternatives ?? [])]).toContain(method);
      expect(same).toMatchObject({ server, status });
    }
    expect(calls.some(({ inferred }) => inferred)).toBe(true);
  });
});

test.each([
  ['BSD loopback', 0, () => '02000000'],
  ['raw IP', 101, () => ''],
  ['Linux "any"', 113, (type) => `0000030400060000000000000000${type}`],
  ['Linux "any", version 2', 276, (type) => `${type}000000000001030400060000000000000000`],
  ['Ethernet with a VLAN tag', 1, (type) => `${'00'.repeat(12)}81000005${type}`],
])('reads IPv4 and IPv6 over %s', async (_, link, headerFor) => {
  for (const [ipv6, server] of [
    [false, '127.0.0.1:8470'],
    [true, '[::1]:8470'],
  ]) {
    const packets = streamOfOps(3, { ipv6 }).packets.map(({ timeUs, bytes }) => ({
      timeUs,
      bytes: Buffer.concat([Buffer.from(headerFor(bytes.toString('hex', 12, 14)), 'hex'), bytes.subarray(14)]),
    }));
    const result = await read(pcap(packets, { link }));
    expect(pairs(result)).toEqual(matched(1, 3));
    expect(result.calls[0]).toMatchObject({ server, time: '2023-11-14T22:13:20.000Z', durationMs: 0.1 });
  }
});

test('segments of any size, in any order, pair up the same', async () => {
  for (const mss of [1, 7, 1460]) {
    const { packets } = streamOfOps(12, { burst: 4, mss, sizeOf: (id) => (id === 5 ? 40 * mss : 0) }).close();
    expect(pairs(await read(pcap(reordered(doubled(packets), 60, mss))))).toEqual(matched(1, 12));
  }
});

test('wherever a capture begins, no response goes with the wrong request and no whole request is lost', async () => {
  const { packets } = streamOfOps(24, { burst: 6, sizeOf: (id) => (id % 5 === 0 ? 40_000 : 0), mss: 9000 }).finish(1);
  for (let start = 6; start < packets.length - 8; start++) {
    const { calls, error } = await read(pcap(packets.slice(start)));
    const sentWhole = range(1, 24).filter((id) =>
      packets
        .slice(start)
        .some(({ bytes }) => bytes.includes(grpcFrame(operation(id, id % 5 ? 0 : 40_000)[0]).subarray(0, 40))),
    );
    const seen = calls.filter(requestId);
    expect([seen.map(requestId), error]).toEqual([sentWhole, undefined]);
    expect(seen.map(responseId)).toEqual(sentWhole);
    expect(
      seen.every(
        ({ method, inferred, server }) => method === 'StreamingEnqueue' && inferred && server.endsWith(':8470'),
      ),
    ).toBe(true);
  }
});

/** Ops 1 to `count`, each sent `ahead` ops before its response comes. `after` is called after each response. */
function pipelined(count, ahead, after = () => {}) {
  const talk = new Conversation().open(1, STREAM.path).accept(1);
  for (let id = 1; id <= count; id++) {
    talk.message(CLIENT, 1, operation(id)[0]);
    if (id <= ahead) continue;
    talk.message(SERVER, 1, operation(id - ahead)[1]);
    after(talk, id - ahead);
  }
  return talk;
}

/** Op `id` is the last to read the output of the one before it. */
function releaseInput(talk, id) {
  const release = ENQUEUE.request.encode({ contextId: 7, queue: [{ handleToDecref: { opId: id - 1 } }] });
  talk.unary(2 * id + 1, ENQUEUE.path, release, EMPTY);
}

describe('on a stream that was joined late', () => {
  const onStream = ({ calls }) => calls.filter((call) => call.response?.queueResponse || call.ops.length > 0);

  test.each([
    ['nothing else is sent', 30, undefined],
    ['handles are released', 30, releaseInput],
    ['it is longer than can be held', 4300, undefined],
  ])('and is never idle, requests and responses are shown apart: %s', async (_, count, after) => {
    const result = await read(pcap(pipelined(count, 3, after).packets.slice(30)));
    const calls = onStream(result);
    expect(calls.filter(({ request, response }) => request && response)).toEqual([]);
    expect(calls.filter(requestId).at(-1)).toMatchObject({ status: null, incomplete: 'the response was not paired' });
    expect(calls.filter(requestId).map(requestId)).toEqual(range(requestId(calls.find(requestId)), count));
    expect(calls.filter(responseId).map(responseId)).toEqual(range(responseId(calls.find(responseId)), count - 3));
    expect([result.notices, result.error]).toEqual([[expect.stringContaining('shown apart')], undefined]);
  });

  test('a release settles the pairs, if the stream is ever idle', async () => {
    const { packets } = pipelined(10, 0, releaseInput);
    const result = await read(pcap(packets.slice(6 + 2 * 7)));
    expect([pairs({ calls: onStream(result) }), result.notices]).toEqual([matched(3, 10), []]);
  });

  test('an end with OK settles the pairs of all that is still held', async () => {
    const talk = pipelined(4300, 3);
    for (const id of range(4298, 4300)) talk.message(SERVER, 1, operation(id)[1]);
    const { calls } = await read(pcap(talk.finish(1).packets.slice(30)));
    const paired = pairs({ calls }).filter(([request, response]) => request && response);
    expect(paired).toEqual(matched(4301 - Math.max(100, paired.length), 4300));
  });
});

test('whichever packet is missing, the gap is reported and nothing wrong is shown', async () => {
  const { packets } = streamOfOps(12, { burst: 3, sizeOf: (id) => (id === 5 ? 20_000 : 0), mss: 3000 }).close();
  for (let lost = 6; lost < packets.length - 2; lost++) {
    const { calls, notices, error } = await read(pcap(packets.toSpliced(lost, 1)));
    expect([notices[0], error.message]).toEqual([
      expect.stringMatching(/^a gap: [\d,]+ bytes from/),
      expect.stringContaining('incomplete'),
    ]);
    for (const call of calls.filter((each) => each.request && each.response))
      expect(responseId(call)).toBe(requestId(call));
    expect(calls.filter(requestId).length).toBeGreaterThanOrEqual(11);
  }
});

test('a message that the snap length cut is named, and not decoded', async () => {
  const { calls, notices, error } = await read(
    pcap(snapped(streamOfOps(3, { sizeOf: (id) => (id === 2 ? 800 : 0) }).packets, 200)),
  );
  expect(pairs({ calls })).toEqual([
    [1, 1],
    [null, 2],
    [3, 3],
  ]);
  expect(calls[1].incomplete).toMatch(/^the request of 8\d\d B was cut by the snap length$/);
  expect([notices, error.kind]).toEqual([[expect.stringContaining('snap length')], 'input']);
  expect((await read(pcap(snapped(streamOfOps(3).packets, 40)))).notices).toEqual([
    expect.stringContaining('snap length'),
  ]);
});

test('TLS is named, from its start or half-way, and other traffic is passed over', async () => {
  const record = (type) => Buffer.concat([Buffer.of(type, 3, 3, 0, 40), Buffer.alloc(40, 0x5a)]);
  const tls = new Conversation({ greet: false, ports: [50001, 443] })
    .send(CLIENT, record(22))
    .send(SERVER, record(23)).packets;
  for (const packets of [tls, tls.slice(3)]) {
    expect(await read(pcap(packets))).toMatchObject({
      notices: [expect.stringContaining('uses TLS')],
      error: { kind: 'input' },
    });
  }
  const web = new Conversation({ greet: false, ports: [50002, 80] }).send(
    CLIENT,
    Buffer.from('POST / HTTP/1.1\r\n\r\n'),
  ).packets;
  expect((await read(pcap(web))).notices).toEqual(['capture holds no gRPC calls, only 1 connection with no HTTP/2']);
  const mixed = await read(pcap([...tls, ...web, ...streamOfOps(2).packets]));
  expect([pairs(mixed), mixed.error]).toEqual([matched(1, 2), undefined]);
});

test('each way that a call can end has its status', async () => {
  const talk = new Conversation();
  const ask = (stream, more) =>
    talk.open(stream, ENQUEUE.path, more).message(CLIENT, stream, operation(stream)[0], true);
  const reset = (side, stream) => talk.send(side, frame(3, 0, stream, Buffer.of(0, 0, 0, 8)));
  ask(1).finish(1, 5, { ':status': '200', 'grpc-message': 'no %C3%A9%1B[2J' });
  ask(3);
  reset(CLIENT, 3);
  ask(5, { 'grpc-timeout': '2S' }).timeUs += 2e6;
  reset(CLIENT, 5);
  ask(7);
  reset(SERVER, 7);
  ask(9);
  const { calls } = await read(pcap(talk.packets));
  expect(calls.map(({ status }) => status)).toEqual([
    'NOT_FOUND',
    'CANCELLED',
    'DEADLINE_EXCEEDED',
    'UNAVAILABLE',
    'PENDING',
  ]);
  expect(calls[0].error).toBe('no é\u001b[2J');
  expect((await read(pcap(talk.packets), { format: 'pretty' })).lines.join()).not.toContain('\u001b');
});

test('reads padded frames, continued headers and compressed messages, and a connection that reuses its ports', async () => {
  const talk = new Conversation();
  const [request, response] = operation(1);
  talk.compressors[CLIENT].write([
    { name: ':method', value: 'POST' },
    { name: ':path', value: ENQUEUE.path },
  ]);
  const block = talk.compressors[CLIENT].read();
  const padded = (...parts) => Buffer.concat([Buffer.of(3), ...parts, Buffer.alloc(3)]);
  talk.send(
    CLIENT,
    frame(1, 0x28, 1, padded(Buffer.alloc(5), block.subarray(0, 9))),
    frame(9, 4, 1, block.subarray(9)),
  );
  talk.send(CLIENT, frame(0, 9, 1, padded(grpcFrame(gzipSync(request), 1))));
  talk.accept(1).message(SERVER, 1, response).finish(1).close();
  const again = new Conversation({ greet: false });
  Object.assign(again, { packets: [], seq: [9e8, 5e8] })
    .segment(CLIENT, 2)
    .segment(SERVER, 0x12)
    .send(CLIENT, talk.sent[CLIENT][0]);
  again.unary(1, ENQUEUE.path, ...operation(2));
  expect(pairs(await read(pcap([...talk.packets, ...again.packets])))).toEqual(matched(1, 2));
});

test("reads one side's bytes, raw or captured", async () => {
  const { sent, packets } = streamOfOps(4).unary(3, ENQUEUE.path, ...operation(5));
  const toServer = pcap(packets.filter(({ bytes }) => bytes.readUInt16BE(36) === 8470));
  for (const bytes of [Buffer.concat(sent[CLIENT]), toServer]) {
    const { calls, error } = await read(bytes, { chunkBytes: 10 });
    expect([calls.map(requestId).sort(), calls.map(({ status }) => status), error]).toEqual([
      range(1, 5),
      Array(5).fill(null),
      undefined,
    ]);
  }
  const { calls } = await read(Buffer.concat(sent[SERVER]));
  expect(calls.map((call) => [responseId(call), call.inferred, call.status])).toEqual(
    range(1, 5).map((id) => [id, true, 'OK']),
  );
});

test('messages that fit several methods name them all', async () => {
  const talk = new Conversation().unary(1, KEEP_ALIVE.path, EMPTY, EMPTY);
  const seen = talk.packets.length;
  talk
    .unary(3, KEEP_ALIVE.path, KEEP_ALIVE.request.encode({ contextId: 7 }), EMPTY)
    .unary(5, KEEP_ALIVE.path, EMPTY, EMPTY);
  expect((await read(pcap(talk.packets.slice(seen)))).calls).toMatchObject([
    { method: 'KeepAlive', inferred: true, alternatives: expect.arrayContaining(['CloseContext']), status: 'OK' },
    { method: null, status: 'OK' },
  ]);
});

test("a user's own service is decoded with its schema, and shown by size without", async () => {
  const proto = join(tempDir(), 'clock.proto');
  writeFileSync(
    proto,
    'syntax = "proto3"; package a; message T { sfixed32 n = 9; } service Clock { rpc Ticks(T) returns (stream T); }',
  );
  const tick = (n) => Buffer.of(0x4d, n, 0, 0, 0);
  const talk = new Conversation().open(1, '/a.Clock/Ticks').message(CLIENT, 1, tick(2), true).accept(1);
  const { packets } = talk.message(SERVER, 1, tick(1)).message(SERVER, 1, tick(2)).finish(1);
  const schema = loadUserSchema([proto], []);
  const messages = [
    { method: 'Ticks', request: { n: 2 }, response: { n: 1 } },
    { request: null, response: { n: 2 } },
  ];
  expect((await read(pcap(packets), { schema })).calls).toMatchObject(messages);
  expect((await read(pcap(packets.slice(5)), { schema })).calls[0]).toMatchObject({ method: 'Ticks', inferred: true });
  expect((await read(pcap(packets), { format: 'summary' })).lines[0]).toMatch(/Clock.Ticks\(5 B\) +-> 5 B +OK/);
});

test.each([
  [2, ['1 B -> 1 B', '2 B -> 2 B']],
  [1, ['1 B', '2 B', '-> 1 B']],
  [3, ['1 B', '2 B', '-> 1 B', '-> 2 B', '-> 3 B']],
])("another service's two requests go with its responses only if those are two: %i", async (responses, expected) => {
  const talk = new Conversation().open(1, '/a.Chat/Say').accept(1);
  for (const size of [1, 2]) talk.message(CLIENT, 1, Buffer.alloc(size));
  for (const size of range(1, responses)) talk.message(SERVER, 1, Buffer.alloc(size));
  const { lines } = await read(pcap(talk.finish(1, 0, { 'grpc-message': 'OK' }).packets), { format: 'summary' });
  expect(lines.map((line) => line.match(/(-> )?\d B/g).join(' '))).toEqual(expected);
  expect(lines.map((line) => line.match(/OK/g))).toEqual(expected.map(() => ['OK']));
});

test('times count from the first packet, though its connection is read after another', async () => {
  const first = streamOfOps(2).packets.slice(6);
  const second = streamOfOps(1, { ports: [50001, 8470] }).packets;
  const later = second.map((packet) => ({ ...packet, timeUs: packet.timeUs + 500_000 }));
  const { lines } = await read(pcap([...first, ...later]), { format: 'summary' });
  expect([Math.min(...lines.map(Number.parseFloat)), Math.max(...lines.map(Number.parseFloat))]).toEqual([0, 0.5]);
});

const binaryLog = (more = {}) => {
  const [request, response] = operation(1);
  const entries = [
    {
      type: 1,
      clientHeader: { methodName: STREAM.path, authority: 'w:1' },
      peer: { type: 2, address: '::1', ipPort: 9 },
    },
    { type: 3, message: { length: request.length, data: request }, ...more },
    { type: 4, message: { length: response.length, data: response } },
    { type: 6, trailer: {} },
  ];
  const common = (index) => ({
    timestamp: { seconds: 1.7e9 + index },
    callId: 1,
    sequenceIdWithinCall: index + 1,
    logger: 2,
  });
  return Buffer.concat(entries.map((entry, index) => framedEntry({ ...common(index), ...entry })));
};

test('reads a binary log, and says when its logger truncated a message or it is cut short', async () => {
  expect((await read(binaryLog())).calls).toMatchObject([
    { client: '[::1]:9', server: 'w:1', ops: ['Mul'], durationMs: 1000 },
  ]);
  const truncated = await read(binaryLog({ payloadTruncated: true }));
  expect(truncated.calls).toMatchObject([{ request: null, incomplete: expect.stringContaining('truncated') }]);
  const cut = await read(binaryLog().subarray(0, -3));
  expect([pairs(cut), cut.error.message]).toEqual([
    matched(1, 1),
    expect.stringMatching(/entry at byte \d+: the input ends/),
  ]);
});

// Written by grpc-go 1.33.3's own sink, in a process that called its own health service and so logged both ends.
test("reads grpc-go's binary log", async () => {
  const { calls, notices, error } = await read(readFileSync(join(import.meta.dirname, 'grpc-go.binlog')));
  const outcomes = calls.map(({ method, response, status }) => `${method} ${response?.status ?? status}`);
  const bothEnds = doubled([
    'Check SERVING',
    'Check NOT_FOUND',
    'Watch SERVICE_UNKNOWN',
    'Watch SERVING',
    'Watch SERVING',
  ]);
  expect([outcomes, notices, error]).toEqual([[...bothEnds, 'Watch DEADLINE_EXCEEDED'], [], undefined]);
});

describe('limits', () => {
  test('too many open connections are refused', async () => {
    const [{ timeUs, bytes }] = new Conversation().packets;
    const packets = range(0, MAX_OPEN_CONNECTIONS).map((index) => {
      const syn = Buffer.from(bytes);
      syn.writeUInt16BE(20_000 + index, 34);
      return { timeUs, bytes: syn };
    });
    expect((await read(pcap(packets))).error.message).toContain('more than the limit of 16,384 connections');
  });

  test('a segment that never comes is given up on before the input ends', async () => {
    const { packets } = streamOfOps(MAX_WAITING_SEGMENTS / 2 + 10);
    const late = packets.splice(8, 1);
    const { lines, notices } = await read(pcap([...packets, ...late]), { format: 'summary' });
    const ops = lines.filter((line) => line.includes(' = '));
    expect([ops.length, notices[0]]).toEqual([MAX_WAITING_SEGMENTS / 2 + 9, expect.stringContaining('a gap')]);
  });

  test('a length that a file only declares is refused', async () => {
    const bytes = pcap(streamOfOps(1).packets);
    bytes.writeUInt32LE(2 ** 31, 32);
    expect((await read(bytes)).error.message).toMatch(/packet at byte 24: it declares .* past the limit of 16 MiB/);
    expect((await read(Buffer.from('shutdown_mode: DEFAULT\n'))).error.message).toContain('not a pcap or pcapng file');
  });
});

test('damaged input of every format ends in calls or an error of ours, and allocates little', async () => {
  const talk = streamOfOps(6, { burst: 2, sizeOf: (id) => (id === 3 ? 200 : 0) })
    .unary(3, ENQUEUE.path, ...operation(9))
    .close();
  const seeds = [
    pcap(talk.packets),
    pcapng(talk.packets),
    pcap(talk.packets.slice(7)),
    ...talk.sent.map((side) => Buffer.concat(side)),
    binaryLog(),
  ];
  const random = seeded(13);
  const pick = (count) => Math.floor(random() * count);
  const runs = process.env.TFWIRE_LONG ? 200_000 : 1500;
  let refused = 0;
  for (let run = 0; run < runs; run++) {
    const bytes = Buffer.from(seeds[run % seeds.length]);
    for (let edits = 1 + pick(8); edits > 0; edits--) {
      const at = pick(bytes.length);
      if (pick(4) === 0) bytes.copy(bytes, at, pick(bytes.length), bytes.length - pick(bytes.length));
      else bytes[at] = [0, 1, 0x7f, 0xff, pick(256)][pick(5)];
    }
    const { lines, error } = await read(bytes, {
      format: ['json', 'summary', 'pretty', 'json', 'summary'][pick(5)],
      chunkBytes: 1 + pick(4000),
    });
    expect(lines.join('').length).toBeLessThan(200 * bytes.length);
    // Both figures are this thread's own, unlike the resident size.
    const { heapUsed, arrayBuffers } = process.memoryUsage();
    expect(heapUsed + arrayBuffers).toBeLessThan(2 ** 29);
    if (error) refused++;
  }
  expect([refused > runs / 10, refused < runs]).toEqual([true, true]);
});

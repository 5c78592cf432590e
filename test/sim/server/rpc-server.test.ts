import { once } from 'node:events';
import { connect as connectHttp2 } from 'node:http2';
import { connect } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, onTestFinished, test } from 'vitest';
import { parseAddress } from '../../../src/rpc/address.ts';
import { Channel } from '../../../src/rpc/channel.ts';
import { methodOf } from '../../../src/rpc/services.ts';
import { Code, RpcError } from '../../../src/rpc/status.ts';
import { Port } from '../../../src/sim/server/port.ts';
import { RpcServer } from '../../../src/sim/server/rpc-server.ts';
import { until } from '../../support/until.ts';

const EAGER = 'tensorflow.eager.EagerService';
const [ENQUEUE, STREAM, KEEP_ALIVE] = ['Enqueue', 'StreamingEnqueue', 'KeepAlive'].map((name) => methodOf(EAGER, name));
const raw = (method) => ({ ...method, request: { encode: (bytes) => bytes } });
const reply = (bytes) => ({ queueResponse: [{ tensor: [{ tensorContent: new Uint8Array(bytes) }] }] });

async function serving(handlers) {
  const server = new RpcServer({ services: { [EAGER]: { KeepAlive: () => ({}), ...handlers } } });
  const port = new Port(0);
  await port.open(server.accept);
  const address = parseAddress(port.address);
  const channel = new Channel(address);
  onTestFinished(async () => {
    channel.close();
    await Promise.all([port.close(), server.close()]);
  });
  return { server, address, channel, isUp: () => channel.call(KEEP_ALIVE, {}).then(() => true) };
}

async function readAll(stream) {
  let responses = 0;
  stream.on('data', () => responses++).on('error', () => {});
  const { code, details } = await new Promise((resolve) => stream.on('status', resolve));
  return { responses, code, details };
}

async function* echo(requests) {
  for await (const _ of requests) yield {};
}

test('a method with no handler is UNIMPLEMENTED', async () => {
  const { channel } = await serving({});
  await expect(channel.call(ENQUEUE, {})).rejects.toMatchObject({ code: Code.UNIMPLEMENTED });
  expect(await readAll(channel.stream(STREAM))).toMatchObject({ code: Code.UNIMPLEMENTED });
});

test('bytes that are not the request give INTERNAL, after the answers that came before', async () => {
  const { channel, isUp } = await serving({ Enqueue: () => ({}), StreamingEnqueue: echo });
  const cut = Buffer.from('1a7f01', 'hex');
  await expect(channel.call(raw(ENQUEUE), cut)).rejects.toThrow('not a valid EnqueueRequest');
  const stream = channel.stream(raw(STREAM));
  for (const bytes of [Buffer.alloc(0), cut, Buffer.alloc(0)]) stream.write(bytes);
  expect(await readAll(stream)).toMatchObject({ responses: 1, code: Code.INTERNAL });
  expect(await isUp()).toBe(true);
});

test('a client that does not speak HTTP/2 costs only its own connection', async () => {
  const { address, isUp } = await serving({});
  await once(connect(address.port, address.host).end('GET / HTTP/1.1\r\n\r\n').resume(), 'close');
  expect(await isUp()).toBe(true);
});

test.each([
  ['a bug', () => null.field, Code.INTERNAL, /bug in the tfwire simulator/],
  ['an answer that cannot be encoded', () => ({ queueResponse: [null] }), Code.INTERNAL, /bug/],
  [
    'a huge message',
    () => Promise.reject(new RpcError(Code.ABORTED, 'é'.repeat(1e6))),
    Code.ABORTED,
    /^é{1000}\.\.\.$/,
  ],
  ['half a character', () => Promise.reject(new RpcError(Code.NOT_FOUND, 'a\ud800')), Code.NOT_FOUND, /^a\ufffd$/],
])('%s in a handler becomes a status', async (_, Enqueue, code, message) => {
  const { channel, isUp } = await serving({ Enqueue });
  await expect(channel.call(ENQUEUE, {})).rejects.toMatchObject({ code, message: expect.stringMatching(message) });
  expect(await isUp()).toBe(true);
});

test('a stream that fails with answers still queued sends them all, and then its status', async () => {
  const { channel } = await serving({
    async *StreamingEnqueue(requests) {
      for await (const _ of requests) {
        for (let sent = 0; sent < 50; sent++) yield reply(30_000);
        throw new RpcError(Code.ABORTED, 'enough');
      }
    },
  });
  const stream = channel.stream(STREAM);
  stream.write({});
  let responses = 0;
  stream.on('data', () => responses++);
  const [error] = await once(stream, 'error');
  await until(() => responses === 50);
  expect(error.details).toBe('enough');
});

test('a stream that is closed cleanly ends with OK', async () => {
  const { channel } = await serving({ StreamingEnqueue: echo });
  expect(await readAll(channel.stream(STREAM).end())).toMatchObject({ code: Code.OK });
});

test('a reader that stops stops the handler, and leaving lets it finish', async () => {
  let made = 0;
  let finished = false;
  const { address } = await serving({
    async *StreamingEnqueue() {
      try {
        for (; ; made++) yield reply(1 << 20);
      } finally {
        finished = true;
      }
    },
  });
  // A grpc-js client would read ahead by itself.
  const session = connectHttp2(`http://${address.host}:${address.port}`);
  session.request({ ':method': 'POST', ':path': STREAM.path, 'content-type': 'application/grpc' });
  await until(() => made > 0);
  await sleep(300);
  expect(made).toBeLessThan(3);
  session.destroy();
  await until(() => finished);
});

test.each([
  ['a deadline', () => {}, 100, Code.DEADLINE_EXCEEDED],
  ['a cancellation', ({ cancel }) => cancel.abort(), 0, Code.CANCELLED],
  ["the worker's end", ({ server }) => server.close(), 0, Code.UNAVAILABLE],
])('%s aborts the signal of a waiting call', async (_, interrupt, timeoutMs, code) => {
  let signal = null;
  const { server, channel, isUp } = await serving({
    Enqueue: (_request, call) => new Promise(() => ({ signal } = call)),
  });
  await isUp();
  const cancel = new AbortController();
  const failure = channel.call(ENQUEUE, {}, { timeoutMs, signal: cancel.signal }).catch((error) => error.code);
  await until(() => signal);
  await interrupt({ cancel, server });
  expect(await failure).toBe(code);
  await until(() => signal.aborted);
});

test.each(['30000H', '99999999M', '2200000S'])('a timeout of %s does not expire at once', async (timeout) => {
  const { address } = await serving({ Enqueue: () => sleep(20, {}) });
  const session = connectHttp2(`http://${address.host}:${address.port}`);
  onTestFinished(() => session.destroy());
  const headers = { ':method': 'POST', ':path': ENQUEUE.path, 'content-type': 'application/grpc' };
  const stream = session.request({ ...headers, 'grpc-timeout': timeout }).end(Buffer.alloc(5));
  const [response] = await once(stream, 'response');
  expect(response['grpc-status']).toBeUndefined();
  expect((await once(stream.resume(), 'trailers'))[0]['grpc-status']).toBe('0');
});

test('a connection that breaks HTTP/2 after its preface is closed, and a silent one is kept', async () => {
  const { address } = await serving({});
  const open = (frames) => {
    const socket = connect(address.port, address.host).resume();
    onTestFinished(() => socket.destroy());
    socket.write(Buffer.concat([Buffer.from('PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n'), Buffer.from(frames, 'hex')]));
    return socket;
  };
  const settings = '000000040000000000';
  const silent = open(settings);
  await once(silent, 'data');
  const dataOnStreamZero = '000001000000000000ff';
  await once(open(settings + dataOnStreamZero), 'close');
  expect(silent.readableEnded).toBe(false);
});

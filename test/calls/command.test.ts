import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { connect, createServer as createHttp2 } from 'node:http2';
import { createServer } from 'node:net';
import { join } from 'node:path';
import Long from 'long';
import { expect, onTestFinished, test } from 'vitest';
import { Translator } from '../../src/client/replay/translator.ts';
import { methodOf } from '../../src/rpc/services.ts';
import { jsonLines, startTfwire, tempDir, tfwire } from '../support/cli.ts';
import { startSim } from '../support/sim.ts';
import { until } from '../support/until.ts';
import { CLIENT, Conversation, pcap, SERVER } from './packets.ts';
import { ENQUEUE, operation, STREAM, streamOfOps } from './support.ts';

const EAGER = 'tensorflow.eager.EagerService';
const [CREATE, RECV] = [methodOf(EAGER, 'CreateContext'), methodOf('tensorflow.WorkerService', 'RecvTensor')];
const call = (talk, stream, method, request, response) =>
  talk.unary(stream, method.path, method.request.encode(request), method.response.encode(response));

function saved(bytes) {
  const path = join(tempDir(), 'capture');
  writeFileSync(path, bytes);
  return path;
}

test('the default view reads like a program, and pretty shows tensors and heartbeats', async () => {
  const talk = new Conversation().open(1, STREAM.path).accept(1);
  const run = (item, reply) => {
    talk.message(CLIENT, 1, STREAM.request.encode({ contextId: 7, queue: [item] })).timeUs += 2900;
    talk.message(SERVER, 1, STREAM.response.encode({ queueResponse: [reply] }));
  };
  const handle = (opId) => ({ remoteHandle: { opId } });
  const text = (...bytes) => ({ dtype: 7, stringVal: [Buffer.from(bytes)] });
  const pair = { shape: [{ dim: [{ size: 2 }] }] };
  run({ operation: { id: 9, name: 'OutfeedDequeue', attrs: { dtype: { type: 1 }, device_ordinal: { i: 0 } } } }, pair);
  run({ operation: { id: 11, name: 'Less', opInputs: [handle(9), handle(10)], attrs: { T: { type: 1 } } } }, pair);
  run({ sendTensor: { opId: 12, tensors: [text(8, 2)] } }, {});
  run({ operation: { id: 13, name: 'WorkerHeartbeat', opInputs: [handle(12)] } }, { shape: [{}] });
  run(
    { operation: { id: 14, name: '_Send', opInputs: [handle(13)], attrs: { tensor_name: { s: Buffer.from('t') } } } },
    {},
  );
  call(talk, 3, RECV, { rendezvousKey: 'a;1;b;t;0:0' }, { tensor: text(8, 1) });
  const path = saved(pcap(talk.packets));

  expect(
    (await tfwire(['calls', path])).stdout,
  ).toBe(` 0.001  worker 0  9:0 = OutfeedDequeue[device_ordinal=0]()    -> float32[2]   OK  3ms
 0.004  worker 0  11:0 = Less(9:0, 10:0)                      -> bool[2]      OK  3ms
 0.007  worker 0  12:0 = send string[]                                        OK  3ms
 0.010  worker 0  13:0 = WorkerHeartbeat(WAIT_FOR_COORDINATOR)  -> string[]   OK  3ms
 0.013  worker 0  _Send[tensor_name="t"](13:0)                                OK  3ms
 0.016  worker 0  RecvTensor("t")                             -> RECEIVED_SHUTDOWN_SIGNAL  OK  0.2ms
`);
  const { stdout } = await tfwire(['calls', path, '--format', 'pretty', '--method', 'workerservice/recvtensor']);
  expect(stdout).toMatch(
    /# request: RecvTensorRequest.*rendezvous_key.*# heartbeat: health_status: RECEIVED_SHUTDOWN_SIGNAL.*DT_STRING/s,
  );
  expect(stdout).not.toContain('Less');
  expect(await tfwire(['calls', path, '--sim'])).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('needs --replay'),
  });
});

test.each([
  ['from its start', 0, /-> float32\[1\] +OK.*\n.*2:0 = Sub\(1:0\) +-> float32\[2\] +OK/],
  ['half-way', 6, /StreamingEnqueue\(\?\) +-> \[1\] +OK.*\n.*2:\* = Sub\(1:0\) +\? +# the response was not paired/],
])('calls are printed as they finish while a pipe stays open, for a capture begun %s', async (_, start, rest) => {
  const packets = streamOfOps(2).packets.slice(start);
  const { child, output, done } = startTfwire(['calls'], { keepStdinOpen: true, input: pcap([]) });
  const sendNow = (packet) => child.stdin.write(pcap([{ ...packet, timeUs: Date.now() * 1000 }]).subarray(24));
  for (const packet of packets.slice(0, -2)) sendNow(packet);
  // A repeated packet keeps the capture live, however slowly the command starts.
  await until(() => sendNow(packets.at(-3)) && output().stdout.includes(' = Mul(0:0)'));
  for (const packet of packets.slice(-2)) sendNow(packet);
  child.stdin.end();
  expect((await done).stdout).toMatch(rest);
});

test('a recording holds refused calls, survives a kill, agrees with the log, and replays', async () => {
  const path = join(tempDir(), 'calls.binlog');
  const sim = await startSim(['--record', path, '--outfeed', 'none']);
  const session = connect(`http://${sim.addresses[0]}`).on('error', () => {});
  const unknown = {
    ':method': 'POST',
    ':path': '/tensorflow.CoordinationService/RegisterTask',
    'content-type': 'application/grpc',
  };
  await once(
    session
      .request(unknown)
      .end(Buffer.alloc(5))
      .on('error', () => {}),
    'response',
  );
  session.destroy();
  await sim.run(['op', 'run', 'Mul', '--input', 'float32:[1,2]', '--input', 'float32:[3,4]', '--fetch']);
  const logged = jsonLines((await sim.run(['sim', 'log', '--format', 'json'])).stdout);
  sim.child.kill('SIGKILL');
  await sim.done;

  expect(logged[0]).toMatchObject({
    service: 'tensorflow.CoordinationService',
    method: 'RegisterTask',
    status: 'UNIMPLEMENTED',
  });
  const product = Buffer.from(Float32Array.of(3, 8).buffer).toString('base64');
  expect(JSON.stringify(logged.map(({ response }) => response))).toContain(product);
  const recorded = jsonLines((await tfwire(['calls', path, '--format', 'json'])).stdout);
  const essence = ({ worker, method, ops, status, request, response }) => ({
    worker,
    method,
    ops,
    status,
    request,
    response,
  });
  expect(recorded.filter(({ service }) => service.startsWith('tensorflow.')).map(essence)).toEqual(logged.map(essence));
  expect(recorded[0].server).toBe(sim.addresses[0]);

  expect(await tfwire(['calls', path, '--replay', '--sim'])).toMatchObject({
    status: 0,
    stdout: '',
    stderr: expect.stringContaining('no difference'),
  });
  const scenario = saved('fault { fail { op: "Mul" status: ABORTED } }');
  const { status, stdout } = await tfwire(['calls', path, '--replay', '--sim', '--scenario', scenario]);
  expect([status, stdout.split('\n')[0]]).toEqual([1, expect.stringMatching(/Mul\(.*ABORTED.*# recorded: OK$/)]);
});

test("a replay answers for a client's own server, calls no recorded address, and does not wait for one", async () => {
  let connections = 0;
  const stranger = createServer((socket) => connections++ + socket.destroy()).listen(0, '127.0.0.1');
  onTestFinished(() => stranger.close());
  await once(stranger, 'listening');
  const { port } = stranger.address();
  const [client, worker] = ['localhost', 'worker'].map((job) => `/job:${job}/replica:0/task:0/device:CPU:0`);
  const job = [
    { name: 'worker', tasks: { 0: 'localhost:8470' } },
    { name: 'localhost', tasks: { 0: `localhost:${port}` } },
  ];
  const text = (value) => ({ s: Buffer.from(value) });
  const receive = (id) => {
    const attrs = {
      tensor_type: { type: 1 },
      tensor_name: text(`t${id}`),
      send_device: text(client),
      send_device_incarnation: { i: 5 },
      recv_device: text(worker),
    };
    return { contextId: 7, queue: [{ operation: { id, name: '_Recv', device: worker, attrs } }] };
  };
  const talk = new Conversation();
  call(talk, 1, CREATE, { contextId: 7, serverDef: { cluster: { job }, jobName: 'worker' } }, {});
  for (const id of [1, 2]) call(talk, 1 + 2 * id, ENQUEUE, receive(id), { queueResponse: [{ shape: [{}] }] });
  const back = new Conversation({ ports: [50001, port] });
  call(
    back,
    1,
    RECV,
    { stepId: 7, rendezvousKey: `${client};0000000000000005;${worker};t1;0:0` },
    { tensor: { dtype: 1, floatVal: [1] } },
  );

  const { status, stdout } = await tfwire([
    'calls',
    saved(pcap([...talk.packets, ...back.packets])),
    '--replay',
    '--sim',
    '--format',
    'json',
  ]);
  expect(jsonLines(stdout)).toMatchObject([
    { status: 'FAILED_PRECONDITION', recordedStatus: 'OK', request: { queue: [{ operation: { id: '2' } }] } },
  ]);
  expect([status, connections]).toEqual([1, 0]);
});

test('a replay sends nothing but Identify to a server that is no simulator', async () => {
  const paths = [];
  const server = createHttp2().listen(0, '127.0.0.1');
  onTestFinished(() => server.close());
  server.on('stream', (stream, headers) => {
    paths.push(headers[':path']);
    stream.respond({ 'content-type': 'application/grpc', 'grpc-status': '12' }, { endStream: true });
  });
  await once(server, 'listening');
  const { status, stderr } = await tfwire([
    'calls',
    saved(pcap(streamOfOps(2).packets)),
    '--replay',
    '--target',
    `127.0.0.1:${server.address().port}`,
  ]);
  expect([status, paths, stderr]).toEqual([
    4,
    ['/tfwire.WorkerControl/Identify'],
    expect.stringContaining('not a tfwire simulator'),
  ]);
});

test('every address, incarnation and handle in a request is translated', () => {
  const translator = new Translator(() => '127.0.0.1:1');
  const cluster = () => ({ job: [{ name: 'tasks', tasks: { 0: 'elsewhere.invalid:1', 1: '192.0.2.1:1' } }] });
  const [name, was, is] = [
    '/job:w/replica:0/task:0/device:CPU:0',
    Long.fromInt(-2).toUnsigned(),
    Long.fromInt(10, true),
  ];
  translator.learn(
    0,
    {},
    { sessionHandle: 'old', localDevice: [{ name, incarnation: was }] },
    { sessionHandle: 'new', localDevice: [{ name, incarnation: is }] },
  );
  translator.learn(0, { sessionHandle: 'old' }, { graphHandle: '1' }, { graphHandle: '2' });
  const request = {
    sessionHandle: 'old',
    graphHandle: '1',
    target: 'grpc://elsewhere.invalid:1',
    serverDef: { cluster: cluster(), defaultSessionConfig: { clusterDef: cluster() } },
    rendezvousKey: `${name};fffffffffffffffe;${name};t;0:0`,
    node: [{ attr: { send_device_incarnation: { i: was.toSigned() } } }],
  };
  translator.translate(0, request);
  expect(JSON.stringify(request)).not.toMatch(/elsewhere|192/);
  expect(request).toMatchObject({
    sessionHandle: 'new',
    graphHandle: '2',
    rendezvousKey: `${name};000000000000000a;${name};t;0:0`,
  });
  expect(request.node[0].attr.send_device_incarnation.i.toNumber()).toBe(10);
});

test('a capture of more calls than the heap could hold is read', async () => {
  const talk = streamOfOps(100, { sizeOf: () => 400 });
  for (let id = 1; id <= 100; id++) talk.unary(1 + 2 * id, ENQUEUE.path, ...operation(id, 400));
  const { packets } = talk.close();
  const onPort = (port) =>
    packets.map(({ timeUs, bytes }) => {
      const moved = Buffer.from(bytes);
      moved.writeUInt16BE(port, bytes.readUInt16BE(34) === 8470 ? 36 : 34);
      return { timeUs, bytes: moved };
    });
  const connections = process.env.TFWIRE_LONG ? 3000 : 300;
  const parts = Array.from({ length: connections }, (_, index) => pcap(onPort(20_000 + index)).subarray(index && 24));
  const env = { NODE_OPTIONS: '--max-old-space-size=24' };
  const { status, stdout } = await tfwire(['calls', saved(Buffer.concat(parts)), '--op', 'Sub'], { env });
  expect([status, stdout.split('\n').length - 1]).toEqual([0, connections * 66]);
});

test('a replay keeps a long pause before a failure, says so, and can be interrupted in it', async () => {
  const talk = new Conversation().unary(1, '/tensorflow.WorkerService/GetStatus', Buffer.alloc(0), Buffer.alloc(0));
  talk.timeUs += 3600e6;
  talk.open(3, '/tensorflow.MasterService/CloseSession').message(CLIENT, 3, Buffer.alloc(0), true).finish(3, 10);
  const { child, output, done } = startTfwire(['calls', '--replay', '--sim'], { input: pcap(talk.packets) });
  await until(() => output().stderr.includes('waiting 1h before CloseSession'));
  child.kill('SIGINT');
  expect(await done).toMatchObject({ status: 130, stdout: '' });
});

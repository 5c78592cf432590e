// The most that grpc-js can carry: one stream of ready-made buffers, with no protobuf and no acknowledgements.
// grpc-stream.mjs serve | read ADDRESS BYTES COUNT
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import grpc from '@grpc/grpc-js';

const PATH = '/bench.Bytes/Stream';
const OPTIONS = {
  'grpc.max_receive_message_length': -1,
  'grpc-node.flow_control_window': 16 * 1024 * 1024,
  'grpc.enable_http_proxy': 0,
};
const same = (bytes) => bytes;
const [role, address, bytes, count] = process.argv.slice(2);

async function stream(call) {
  const [size, items] = String(call.request).split(' ').map(Number);
  const payload = randomBytes(size);
  for (let sent = 0; sent < items; sent++) if (!call.write(payload)) await once(call, 'drain');
  call.end();
}

if (role === 'serve') {
  const server = new grpc.Server(OPTIONS);
  server.register(PATH, stream, same, same, 'serverStream');
  server.bindAsync('127.0.0.1:0', grpc.ServerCredentials.createInsecure(), (_, port) =>
    console.log(`127.0.0.1:${port}`),
  );
} else {
  const client = new grpc.Client(address, grpc.credentials.createInsecure(), OPTIONS);
  const read = (items) =>
    once(client.makeServerStreamRequest(PATH, same, same, Buffer.from(`${bytes} ${items}`)).resume(), 'end');
  await read(20);
  const started = performance.now();
  await read(count);
  console.log((performance.now() - started) / 1000);
  client.close();
}

import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { CLIENT, Conversation, pcap, SERVER } from '../calls/packets.ts';
import { PEERS } from '../interop/support/peers.ts';
import { scratchFile, seconds, tfwire } from './run.ts';

const SERVICE = '/tensorflow.eager.EagerService';
const DEVICE = '/job:worker/replica:0/task:0/device:CPU:0';

function encoded(type, text) {
  const stdout = scratchFile('message');
  seconds({ argv: tfwire('encode', type, '-d', text), stdout });
  return readFileSync(stdout);
}

/** What an eager client sends: each op on one stream, and then a unary call that releases its output. */
function captureOf(calls) {
  const handle = `op_id: 4000 device: "${DEVICE}" op_device: "${DEVICE}" dtype: DT_FLOAT`;
  const input = `op_inputs { remote_handle { ${handle} } }`;
  const attrs = 'attrs { key: "T" value { type: DT_FLOAT } }';
  const request = (item) => encoded('EnqueueRequest', `context_id: 2648792325803462944 queue { ${item} }`);
  const op = request(`operation { id: 4001 name: "Mul" device: "${DEVICE}" ${attrs} ${input} ${input} }`);
  const release = request('handle_to_decref { op_id: 4001 }');
  const [shape, done] = ['shape { dim { size: 2 } }', ''].map((text) =>
    encoded('EnqueueResponse', `queue_response { ${text} }`),
  );
  const talk = new Conversation().open(1, `${SERVICE}/StreamingEnqueue`).accept(1);
  for (let call = 0; call < calls; call += 2) {
    talk
      .message(CLIENT, 1, op)
      .message(SERVER, 1, shape)
      .unary(call + 3, `${SERVICE}/Enqueue`, release, done);
  }
  const path = scratchFile(`calls-${calls}.pcap`);
  writeFileSync(path, pcap(talk.packets));
  return path;
}

function tshark(path, ...output) {
  const protos = fileURLToPath(new URL('../../protos', import.meta.url));
  const settings = [
    `uat:protobuf_search_paths:"${protos}","TRUE"`,
    `uat:protobuf_search_paths:"${join(PEERS, 'tools/include')}","FALSE"`,
    'protobuf.preload_protos:TRUE',
    'protobuf.pbf_as_hf:TRUE',
  ];
  const options = settings.flatMap((setting) => ['-o', setting]);
  return { argv: ['tshark', '-r', path, ...options, '-d', 'tcp.port==8470,http2', '-Y', 'grpc', ...output] };
}

const comparison = (title, calls, format, peer, output) => ({
  title,
  prepare() {
    const path = captureOf(calls);
    return {
      ours: { argv: tfwire('calls', path, '--format', format) },
      peers: { [peer]: { ...tshark(path, ...output), runs: 3 } },
    };
  },
});

const OP_NAMES = ['-T', 'fields', '-e', 'pbf.tensorflow.eager.Operation.name'];

export const callsComparisons = [
  comparison('`calls` on a capture of 20,000 calls', 20_000, 'summary', 'tshark, op names only', OP_NAMES),
  comparison('`calls` on the same, as JSON', 20_000, 'json', 'tshark as JSON', ['-T', 'json', '-J', 'grpc protobuf']),
  comparison('`calls` on 200,000 calls', 200_000, 'summary', 'tshark, op names only', OP_NAMES),
];

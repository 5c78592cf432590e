import { BUF, PEERS, PROTOC, protocSchemaArgs } from '../interop/support/peers.ts';
import { RUNS } from './compare.ts';
import {
  denseTensor,
  doubleList,
  enqueue,
  eventStream,
  floatList,
  heartbeat,
  int64List,
  nonAsciiStrings,
  outputOf,
  shortVectors,
  smallTensors,
} from './inputs.ts';
import { pythonPeer, tfwire } from './run.ts';

// The peers get a descriptor set, which is their fastest way to a schema.
const schema = () =>
  outputOf('schema.binpb', { argv: [PROTOC, '--include_imports', '-o/dev/stdout', ...protocSchemaArgs()] });
const protoc = (action, type, stdin) => ({
  argv: [PROTOC, `--descriptor_set_in=${schema()}`, `--${action}=${type}`],
  stdin,
});
const buf = (type, from, to) => ({ argv: [BUF, 'convert', schema(), '--type', type, '--from', from, '--to', to] });
const bufToJson = ({ type, path }) => buf(type, `${path}#format=binpb`, '-#format=json');
const decode = ({ type, path }, format) => ({ argv: tfwire('decode', type, path, '--format', format) });

const LARGE = {
  'a heartbeat of a million events': () => heartbeat(1_000_000),
  '250,000 operations': () => enqueue(250_000),
  '250,000 operations with a tensor each': () => enqueue(250_000, true),
  '2 million float_val': () => floatList(2_000_000),
};

/** Contents that suit protoc better, which only it is run beside. */
const HARD = {
  '6 million double_val': () => doubleList(6_000_000),
  '5 million int64_val': () => int64List(5_000_000),
  '50 MB of tensor_content': () => denseTensor(12_500_000),
  '500,000 strings beyond ASCII': () => nonAsciiStrings(500_000),
  'a million small tensors': () => smallTensors(1_000_000),
  '120,000 vectors of 100 floats': () => shortVectors(120_000, 100),
  '250,000 operations as unknown fields': () => ({
    ...enqueue(250_000),
    type: 'tensorflow.eager.CloseContextResponse',
  }),
};

const decoding = Object.entries({ ...LARGE, ...HARD }).flatMap(([name, make]) =>
  (name in LARGE ? ['text', 'pretty', 'json'] : ['text', 'pretty']).map((format) => ({
    title: `Decode ${name} to ${format}`,
    prepare() {
      const input = make();
      const peers =
        format === 'json' ? { buf: bufToJson(input) } : { protoc: protoc('decode', input.type, input.path) };
      return { ours: decode(input, format), peers };
    },
  })),
);

const encoding = Object.entries(LARGE)
  .slice(0, 2)
  .flatMap(([name, make]) =>
    ['text', 'json'].map((format) => ({
      title: `Encode ${name} from ${format}`,
      prepare() {
        const input = make();
        const { type } = input;
        const printed = format === 'text' ? protoc('decode', type, input.path) : bufToJson(input);
        const path = outputOf(`${input.path}.${format}`, printed);
        const native =
          format === 'text'
            ? { protoc: protoc('encode', type, path) }
            : { buf: buf(type, `${path}#format=json`, '-#format=binpb') };
        return { ours: { argv: tfwire('encode', type, path) }, peers: native };
      },
    })),
  );

const NODES = { 'Node 20': process.execPath, 'the newest Node': `${PEERS}/node-newest/bin/node` };

const startingUp = Object.entries(NODES).flatMap(([name, node]) =>
  ['Decode', 'Encode'].map((verb) => ({
    title: `${verb} one small message on ${name}`,
    runs: RUNS * 10,
    prepare() {
      const { type, path } = heartbeat(2);
      const input = verb === 'Decode' ? path : outputOf('small.txt', protoc('decode', type, path));
      const argv = tfwire(verb.toLowerCase(), type, input).with(0, node);
      return { ours: { argv }, peers: { '`node -e 0`': { argv: [node, '-e', '0'] } } };
    },
  })),
);

export const codecComparisons = [
  {
    title: 'Decode one small message',
    runs: RUNS * 10,
    prepare() {
      const input = heartbeat(2);
      return {
        ours: decode(input, 'pretty'),
        peers: {
          protoc: protoc('decode', input.type, input.path),
          buf: bufToJson(input),
          "TensorFlow's Python": { argv: pythonPeer('decode_heartbeat', input.path), runs: RUNS },
        },
      };
    },
  },
  ...startingUp,
  ...decoding,
  ...encoding,
  {
    title: 'Read an event file of a million records',
    prepare() {
      const path = eventStream(1_000_000, 'tfrecord');
      return {
        ours: decode({ type: 'Event', path }, 'text'),
        peers: {
          "TensorFlow's Python": { argv: pythonPeer('read_events', path, 'print') },
          'the same, printing nothing': { argv: pythonPeer('read_events', path, 'count') },
        },
      };
    },
  },
  {
    title: 'Summarise a 256 MB tensor',
    prepare() {
      const { path } = denseTensor(64_000_000);
      const npy = outputOf('dense.npy', { argv: tfwire('tensor', 'show', path, '--format', 'npy') });
      return {
        ours: { argv: tfwire('tensor', 'show', npy, '--format', 'summary') },
        peers: { numpy: { argv: pythonPeer('summarise', npy) } },
      };
    },
  },
];

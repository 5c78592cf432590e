import { formatSeconds, median } from './compare.ts';
import { denseTensor, enqueue, eventStream, floatList, heartbeat, outputOf } from './inputs.ts';
import { PASTED_COMMANDS } from './pasted.ts';
import { seconds, tfwire } from './run.ts';

const RESPONSE = 'WorkerHeartbeatResponse';
const log = (scale) => heartbeat(20_000 * scale).path;
const tensor = (scale) => denseTensor(200_000 * scale).path;
const converted = (name, ...args) => outputOf(name, { argv: tfwire(...args) });
const logAsText = (scale) => converted(`log-${scale}.txt`, 'decode', RESPONSE, log(scale), '--format', 'text');
const inSimulator = (flags, ...args) => tfwire('sim', 'run', ...flags, '--', ...tfwire(...args));

const pasted = (form) => (scale) => {
  const file = converted(`log-${scale}.${form}`, 'encode', RESPONSE, logAsText(scale), '--to', form);
  return tfwire('decode', RESPONSE, file, '--format', 'text');
};
const dumped = (scale) => {
  const file = outputOf(`log-${scale}.od`, { argv: ['od', '-A', 'x', '-t', 'x1z', '-v', log(scale)] });
  return tfwire('decode', RESPONSE, file, '--format', 'text');
};
const framed = (framing) => (scale) =>
  tfwire('decode', 'Event', eventStream(20_000 * scale, framing), '--framing', framing, '--format', 'json');
const drained = (format) => (scale) =>
  inSimulator(['--outfeed', 'float32[8,8]', '--steps', `${500 * scale}`], 'outfeed', 'drain', '--format', format);

const COMMANDS = {
  ...PASTED_COMMANDS,
  inspect: (scale) => tfwire('inspect', log(scale)),
  'inspect --type': (scale) => tfwire('inspect', log(scale), '--type', RESPONSE),
  'diff of operations': (scale) =>
    tfwire('diff', 'EnqueueRequest', enqueue(5000 * scale).path, enqueue(5000 * scale, true).path),
  'diff of tensors': (scale) => tfwire('diff', 'TensorProto', tensor(scale), floatList(200_000 * scale).path),
  'decode --field': (scale) => tfwire('decode', RESPONSE, log(scale), '--field', 'hostname'),
  schema: (scale) => tfwire('schema', scale === 1 ? RESPONSE : 'SavedModel', '--template'),
  ...Object.fromEntries(['hex', 'base64', 'escaped', 'python'].map((form) => [`decode ${form}`, pasted(form)])),
  'decode a hex dump': dumped,
  ...Object.fromEntries(['delimited', 'grpc', 'tfrecord'].map((framing) => [`decode ${framing}`, framed(framing)])),
  'tensor show --full': (scale) => tfwire('tensor', 'show', tensor(scale), '--full'),
  'tensor show as json': (scale) => tfwire('tensor', 'show', tensor(scale), '--format', 'json'),
  'tensor make': (scale) =>
    tfwire('tensor', 'make', converted(`tensor-${scale}.json`, 'tensor', 'show', tensor(scale), '--format', 'json')),
  'op run': (scale) =>
    inSimulator([], 'op', 'run', 'Mul', '--input', tensor(scale), '--input', tensor(scale), '--fetch', '--worker', '0'),
  ...Object.fromEntries(['pretty', 'tfrecord'].map((format) => [`drain as ${format}`, drained(format)])),
};

/** Commands with no peer, each at a usual size and at ten times that. Growth above 10x would be a fault. */
export const growthChecks = Object.entries(COMMANDS).map(([name, argv]) => ({ title: `Growth: ${name}`, name, argv }));

export function measureGrowth({ name, argv }) {
  const status = name.startsWith('diff') ? 1 : 0;
  const [usual, large] = [1, 10].map(argv).map((each) => median([1, 2, 3].map(() => seconds({ argv: each, status }))));
  console.log(`| ${name} | ${formatSeconds(usual)} | ${formatSeconds(large)} | ${(large / usual).toFixed(1)}x |`);
}

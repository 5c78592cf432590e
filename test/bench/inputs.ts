// Every input has fresh random content on each run of the benchmark.
import { randomBytes, randomInt } from 'node:crypto';
import { existsSync, writeFileSync } from 'node:fs';
import { codec } from '../../src/schema/codec.ts';
import { scratchFile, seconds, tfwire } from './run.ts';

const times = (length, make) => Array.from({ length }, (_, index) => make(index));
const pick = (choices) => choices[randomInt(choices.length)];
const word = () => randomBytes(randomInt(2, 6)).toString('hex');
const gaussian = () => Math.sqrt(-2 * Math.log(1 - Math.random())) * Math.cos(2 * Math.PI * Math.random());
const randomFloats = (length) => new Float32Array(length).map(gaussian);

const vector = (size) => ({ dtype: 1, tensorShape: { dim: [{ size }] } });

function cached(name, write) {
  const path = scratchFile(name);
  if (!existsSync(path)) write(path);
  return path;
}

function message(name, type, make) {
  return { type, path: cached(name, (path) => writeFileSync(path, codec(type).encode(make()))) };
}

/** Not `log_message`, which is deprecated: protoc would print a warning for each one, and look slow. */
const logEvent = (step) => ({
  wallTime: 1.7e9 + step + Math.random(),
  step,
  sessionLog: { status: pick([1, 2, 3]), msg: `step ${word()} took ${word()} ms` },
});

export const heartbeat = (events) =>
  message(`heartbeat-${events}`, 'tensorflow.WorkerHeartbeatResponse', () => ({
    healthStatus: 1,
    workerLog: times(events, logEvent),
    hostname: word(),
  }));

function operation(id, inline) {
  const device = `/job:worker/replica:0/task:${randomInt(8)}/device:CPU:0`;
  const attrs = [
    ['dtype', { type: pick([1, 3, 9]) }],
    ['shape', { shape: { dim: times(randomInt(1, 4), () => ({ size: randomInt(1, 4096) })) } }],
    ['device_ordinal', { i: randomInt(8) }],
  ];
  return {
    id,
    name: pick(['OutfeedDequeue', 'AddV2', 'Identity', 'ReadVariableOp']),
    device,
    attrs: Object.fromEntries(attrs),
    opInputs: [
      inline
        ? { tensor: { ...vector(4), tensorContent: Buffer.from(randomFloats(4).buffer) } }
        : { remoteHandle: { opId: randomInt(1, id + 2), outputNum: randomInt(3), device, dtype: 1 } },
    ],
  };
}

export const enqueue = (operations, inline = false) =>
  message(`enqueue-${operations}-${inline}`, 'tensorflow.eager.EnqueueRequest', () => ({
    contextId: randomInt(2 ** 47),
    queue: times(operations, (id) => ({ operation: operation(id, inline) })),
  }));

const LETTERS = [...'損失の値が減りましたошибкаперегрузκαλημέραéüñ학습率🙂  ,abc'];

/** Sentences in several scripts, nearly all of whose bytes text format escapes. */
export const nonAsciiStrings = (size) =>
  message(`strings-${size}`, 'tensorflow.TensorProto', () => ({
    ...vector(size),
    dtype: 7,
    stringVal: times(size, () => Buffer.from(times(randomInt(5, 80), () => pick(LETTERS)).join(''))),
  }));

function smallTensor() {
  const shape = times(randomInt(3), () => randomInt(1, 5));
  const size = shape.reduce((product, length) => product * length, 1);
  const integers = () => times(size, () => randomInt(-5, 1000));
  const values = pick([
    () => ({ dtype: 1, tensorContent: Buffer.from(randomFloats(size).buffer) }),
    () => ({ dtype: 1, floatVal: [...randomFloats(size)] }),
    () => ({ dtype: 3, tensorContent: Buffer.from(Int32Array.from(integers()).buffer) }),
    () => ({ dtype: 9, int64Val: integers() }),
  ])();
  return { ...values, tensorShape: { dim: shape.map((length) => ({ size: length })) } };
}

/** Scalars, vectors and matrices of up to 16 values, as a step fetches them. */
export const smallTensors = (count) =>
  message(`tensors-${count}`, 'tensorflow.RunStepResponse', () => ({
    tensor: times(count, () => ({ name: `${word()}:0`, tensor: smallTensor() })),
  }));

/** Vectors short enough for `pretty` to spell out, which protoc only has to escape. */
export const shortVectors = (count, size) =>
  message(`vectors-${count}-${size}`, 'tensorflow.RunStepResponse', () => ({
    tensor: times(count, () => ({
      name: `${word()}:0`,
      tensor: { ...vector(size), tensorContent: Buffer.from(randomFloats(size).buffer) },
    })),
  }));

export const floatList = (size) =>
  message(`floats-${size}`, 'tensorflow.TensorProto', () => ({ ...vector(size), floatVal: [...randomFloats(size)] }));

/** Gradients, which span many orders of magnitude. */
export const doubleList = (size) =>
  message(`doubles-${size}`, 'tensorflow.TensorProto', () => ({
    ...vector(size),
    dtype: 2,
    doubleVal: times(size, () => gaussian() * 10 ** -randomInt(9)),
  }));

/** Hashes, which use all 64 bits. */
export const int64List = (size) =>
  message(`int64s-${size}`, 'tensorflow.TensorProto', () => ({
    ...vector(size),
    dtype: 9,
    int64Val: times(size, () => ({ low: randomInt(2 ** 32) | 0, high: randomInt(2 ** 32) | 0 })),
  }));

export const denseTensor = (size) =>
  message(`dense-${size}`, 'tensorflow.TensorProto', () => ({
    ...vector(size),
    tensorContent: Buffer.from(randomFloats(size).buffer),
  }));

/** The output of a command, as a file. */
export const outputOf = (name, job) => cached(name.replaceAll('/', '_'), (stdout) => seconds({ ...job, stdout }));

/** Scalar summaries, as a training run logs them. */
export function eventStream(records, framing) {
  const lines = cached(`events-${records}.json`, (path) => {
    const event = (step) => ({
      wallTime: 1.7e9 + step + Math.random(),
      step,
      summary: { value: [{ tag: pick(['loss', 'accuracy', 'learning_rate']), simpleValue: gaussian() }] },
    });
    writeFileSync(path, times(records, (step) => JSON.stringify(event(step))).join('\n'));
  });
  return outputOf(`events-${records}.${framing}`, { argv: tfwire('encode', 'Event', lines, '--framing', framing) });
}

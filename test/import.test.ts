// The built package, as a user's program gets it.
import { createRequire } from 'node:module';
import { afterAll, expect, test } from 'vitest';

const { decode, encode, readTensors, startCluster } = createRequire(import.meta.url)('tfwire');

const sim = await startCluster({ workers: 2, cores: 1, outfeed: 'int32[]', steps: 2, fill: 'step' });
afterAll(() => sim.stop());

test('encodes an object as protoc encodes the same message', async () => {
  const bytes = await encode('TensorProto', {
    tensorContent: Uint8Array.of(255),
    floatVal: Float32Array.of(Number.NaN, -0),
    int64Val: [2n ** 63n - 1n],
  });
  expect(Buffer.from(bytes).toString('hex')).toBe('2201ff2a080000c07f000000805209ffffffffffffffff7f');
  expect(await decode('TensorProto', bytes)).toMatchObject({ int64Val: ['9223372036854775807'] });
});

test('never takes bytes for pasted text, as it does a string', async () => {
  expect(await decode('Event', '10 01')).toEqual({ step: '1' });
  expect(await decode('RemoteTensorHandle', Buffer.from('(0'))).toEqual({ dtype: 48 });
});

test('refuses bad settings, and calls after stop', async () => {
  await expect(startCluster({ workers: 0 })).rejects.toMatchObject({ kind: 'usage' });
  const cluster = await startCluster();
  await expect(cluster.inject('crash', { grace: 1 })).rejects.toThrow('grace is not a setting of crash');
  const waiting = cluster.wait({ taken: 1 }).catch((error) => error.kind);
  await cluster.stop();
  expect(await waiting).toBe('unreachable');
  await expect(cluster.status()).rejects.toThrow('stopped');
});

test.each([
  [() => startCluster({ worker: 4 }), 'startCluster has no option "worker"'],
  [() => startCluster({ workers: '4' }), "workers must be a whole number from 1 to 1,024, not '4'"],
  [() => startCluster({ fill: 'STEP' }), "fill must be 'random' or 'step'"],
  [() => startCluster({ outfeed: 'int32[]', replay: 'run.jsonl' }), 'cannot be used together'],
  [() => sim.drain({ workers: 1 }), 'drain has no option "workers"'],
  [() => sim.drain({ count: 1.5 }), 'count must be a whole number'],
  [() => sim.drain({ timeout: -5 }), 'timeout must be milliseconds'],
  [() => sim.inject('crash', { worker: [] }), 'a list of one or more, not []'],
  [() => sim.inject('crash', { exitCode: 'x' }), 'exitCode must be a whole number from 0 to 255'],
  [() => sim.wait({ taken: 'all' }), 'taken must be a whole number'],
  [() => sim.wait(), 'nothing to wait for'],
  [() => sim.reset('lame-worker'), 'the options of reset must be an object'],
  [() => decode('Event', Uint8Array.of(16, 1).buffer), 'the input must be a Uint8Array or a string'],
  [() => decode('Event', '1001', { schema: 'my.proto' }), 'schema must be a list'],
  [() => encode('Event'), 'the message must be an object or a string, not undefined'],
  [() => readTensors(new URL('file:///run.npy')), 'the source must be'],
])('a call that JavaScript allows and the types do not is refused, and does nothing: %$', async (call, words) => {
  await expect(call()).rejects.toMatchObject({ kind: 'usage', message: expect.stringContaining(words) });
  expect(await sim.status()).toMatchObject(Array(2).fill({ state: 'running', delivered: 0 }));
});

test('a drain names the tensors, and a wait that is shorter than connecting says what it saw', async () => {
  expect(await sim.drain({ worker: 1, count: 1, names: ['step'] })).toEqual([
    { worker: 1, device: 0, seq: 0, names: ['step'], tensors: [{ dtype: 'int32', shape: [], values: 0 }] },
  ]);
  await expect(sim.wait({ worker: 1, taken: 2, timeout: 0.01 })).rejects.toThrow('1 item taken');
  await sim.reset();
});

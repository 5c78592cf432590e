import { writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { shell, tempDir, tfwire } from '../support/cli.ts';
import { codeBlocks } from '../support/code-blocks.ts';
import { PYTHON, TENSORFLOW_ENV } from './support/peers.ts';

const file = (name) => join(import.meta.dirname, 'tensorflow-forms', name);

async function expectToPass(script, args, env = {}) {
  const { status, stderr } = await tfwire(
    ['sim', 'run', '--scenario', file('cluster.txtpb'), '--', PYTHON, '-B', file(script), ...args],
    { env: { ...TENSORFLOW_ENV, ...env } },
  );
  expect(stderr).toMatch(/^Ran [1-9]\d* tests? in .*\n\nOK/m);
  expect(status).toBe(0);
}

test.each([
  ['op by op', 'OpByOp'],
  ['op by op, asynchronously', 'OpByOpAsync'],
  ['op by op, without a stream', 'OpByOp', { TF_ENABLE_EAGER_CLIENT_STREAMING_ENQUEUE: 'false' }],
  ['op by op, with inputs that the worker calls back for', 'OpByOp', { TF_EAGER_REMOTE_USE_SEND_TENSOR_RPC: 'false' }],
  ['in a tf.function called on the worker', 'Function'],
  ['in a tf.function that the client splits up', 'ComponentFunction'],
  ['in a v1.Session', 'Session'],
  ['in a v1.Session that brings its own cluster', 'SessionWithCluster'],
  ['behind a real master', 'RealMaster'],
])('TensorFlow coordinates simulated workers %s', (_, form, env) => expectToPass('coordinator.py', [form], env));

test('an eager client sees restarts, frees its variables and is not held up by a dequeue', () =>
  expectToPass('eager_client.py', []));

test('sessions share or isolate variables, run callables and time out', () => expectToPass('session_client.py', []));

test("the manual's example runs", async () => {
  const cwd = tempDir();
  const [[script], [command]] = ['python', 'sh'].map((language) => codeBlocks('docs/tensorflow.md', language));
  writeFileSync(join(cwd, 'coordinator.py'), script);
  const { stdout } = await shell(`PATH="${dirname(PYTHON)}:$PATH" ${command}`, { cwd, env: TENSORFLOW_ENV });
  expect(stdout).toBe('OK\n[6. 6.]\n');
});

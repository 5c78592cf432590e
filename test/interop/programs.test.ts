import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { ROOT, shell, tempDir, tfwire } from '../support/cli.ts';
import { codeBlocks } from '../support/code-blocks.ts';
import { runProgram } from './ops/stateful.ts';
import { PEERS, PYTHON, TENSORFLOW_ENV } from './support/peers.ts';

const PYTHON_2_15 = join(PEERS, 'tf215/bin/python');
const PASSED = /^Ran [1-9]\d* tests? in .*\n\nOK/m;
const CLUSTER = ['--workers', '2', '--cores', '2'];
const env = { ...TENSORFLOW_ENV, NODE: process.execPath, TFWIRE: join(ROOT, 'bin/tfwire.js') };

async function expectToPass(flags, python, script, ...args) {
  const command = [python, '-B', join(import.meta.dirname, 'programs', script), ...args];
  const { status, stderr } = await tfwire(['sim', 'run', ...CLUSTER, ...flags, '--', ...command], { env });
  expect(stderr).toMatch(PASSED);
  expect(status).toBe(0);
  return stderr;
}

/** Runs the command that the manual gives for one of its examples, with `change` made to it. */
async function runExample(name, python, change = (command) => command) {
  const cwd = tempDir();
  symlinkSync(join(ROOT, 'docs'), join(cwd, 'docs'));
  const command = codeBlocks('docs/tensorflow.md', 'sh').find((block) => block.includes(name));
  return { cwd, ...(await shell(`PATH="${join(python, '..')}:$PATH"; ${change(command)}`, { cwd, env })) };
}

test('loops, branches and datasets give what TensorFlow gives', async () => {
  const { stderr } = await runProgram('programs/control_flow.py', CLUSTER, PYTHON);
  expect(stderr).toMatch(PASSED);
});

test.each(['Eager', 'Monitored', 'ParameterServer'])('TPU programs run: %s', (group) => {
  const storage = tempDir();
  return expectToPass(['--storage', storage, '--outfeed', 'none'], PYTHON, 'tpu_programs.py', storage, group);
});

test('replicated computations run', async () => {
  const { stderr } = await runProgram('programs/tpu_programs.py', CLUSTER, PYTHON, '', 'Replication');
  expect(stderr).toMatch(PASSED);
});

test('sessions meet faults as they do on a real cluster', async () => {
  const stderr = await expectToPass([], PYTHON_2_15, 'tpu_programs.py', '', 'Faults');
  expect(stderr).toContain('a session is waiting for /job:worker/replica:0/task:1');
});

test("flaky-rpc fires against TensorFlow's own heartbeats", () =>
  expectToPass(['--scenario', 'flaky-rpc'], PYTHON_2_15, 'tpu_programs.py', '', 'Watchdog'));

test('a drain prints the losses of a replicated loop', async () => {
  const { stdout, status } = await runExample('replicated_loop.py', PYTHON);
  const losses = stdout
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
  // Each step takes the slope 0.05 * 2 * mean(x^2) = 3/4 of the way to 3.
  const expected = [1, 2, 3, 4].flatMap((x) =>
    [0, 1, 2, 3, 4].map((step) => expect.closeTo((3 * x * 0.25 ** step) ** 2, 4)),
  );
  const inOrder = losses.toSorted((a, b) => a.worker - b.worker || a.device - b.device || a.seq - b.seq);
  expect(inOrder.map(({ tensors }) => tensors[0].values)).toEqual(expected);
  expect(status).toBe(0);
});

// TensorFlow's shutdown hook sleeps for 70 s, so the two run side by side.
test.concurrent.for(['regression', 'classifier'])(
  "TPUEstimator trains a %s through a preemption, to the CPU's weights",
  { timeout: 300_000 },
  async (model, { expect }) => {
    const asModel = (command) => command.replace('regression', model);
    const { cwd, stdout, stderr, status } = await runExample('tpu_estimator.py', PYTHON_2_15, asModel);
    expect(stderr).toMatch(
      /lame workers found.*saving checkpoint.*Restoring parameters from \S+tpu\/model.ckpt-[1-5]0/s,
    );
    expect(Number(/^step 60, .*: (\S+)$/m.exec(stdout)[1])).toBeLessThan(1e-3);
    expect(status).toBe(0);

    const compare = join(import.meta.dirname, 'programs/same_summaries.py');
    expect(await shell(`"${PYTHON}" "${compare}" run/tpu/summaries run/cpu/summaries`, { cwd, env })).toMatchObject({
      stdout: '60 summaries agree\n',
    });
  },
);

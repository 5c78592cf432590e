import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { jsonLines, ROOT, tempDir, tfwire } from '../support/cli.ts';
import { PYTHON, TENSORFLOW_ENV } from './support/peers.ts';

const SCENARIO = `workers: 5
  outfeed { tensors: "int32[]" fill: STEP }
  fault { worker: [0, 2] at_step: 3 crash {} }
  fault { worker: 1 at_step: 3 preempt {} }
  fault { worker: 3 at_step: 3 fail { status: INTERNAL } }
  fault { worker: 4 at_step: 3 preempt { grace: "0" } }`;

test('TensorFlow finds the workers in TF_CONFIG, and meets each fault after exactly the items before it', async () => {
  const scenario = join(tempDir(), 'scenario.txtpb');
  writeFileSync(scenario, SCENARIO);
  const script = `"$0" "$1" && tfwire sim status --format json`;
  const { stdout, stderr } = await tfwire(
    [
      'sim',
      'run',
      '--tf-config',
      '--scenario',
      scenario,
      '--',
      'sh',
      '-c',
      script,
      PYTHON,
      join(ROOT, 'test/interop/sim-faults.py'),
    ],
    { env: TENSORFLOW_ENV },
  );
  const [seen, ...states] = jsonLines(stdout);
  expect(seen, stderr).toEqual({
    session: [0, 0, 1, 1, 2, 2],
    eager: [0, 0, 1, 1, 2, 2],
    preempted: [
      [0, 'OK'],
      [1, 'OK'],
      [2, 'RECEIVED_SHUTDOWN_SIGNAL'],
      [3, 'RECEIVED_SHUTDOWN_SIGNAL'],
    ],
    failed: [[0, 0, 1, 1, 2, 2], 3, 3],
    'no grace': [0, 1, 2],
    shutdown: 'SHUTTING_DOWN',
  });
  expect(states.map(({ exitCode }) => exitCode)).toEqual([137, 42, 137, null, 143]);
  expect(states[4].delivered).toBe(3);
});

import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { jsonLines, ROOT, tempDir, tfwire } from '../support/cli.ts';
import { PYTHON, TENSORFLOW_ENV } from './support/peers.ts';

const SCENARIO = `workers: 3
  outfeed { tensors: "int32[]" fill: STEP }
  fault { worker: [0, 2] at_step: 3 crash {} }
  fault { worker: 1 at_step: 3 preempt {} }`;

test('TensorFlow finds the workers in TF_CONFIG, and meets each fault after exactly the items before it', async () => {
  const scenario = join(tempDir(), 'scenario.txtpb');
  writeFileSync(scenario, SCENARIO);
  const script = `"$0" "$1" && tfwire sim status --format json`;
  const { stdout, stderr } = await tfwire(
    ['sim', 'run', '--scenario', scenario, '--', 'sh', '-c', script, PYTHON, join(ROOT, 'test/interop/sim-faults.py')],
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
    shutdown: 'SHUTTING_DOWN',
  });
  expect(states.map(({ exitCode }) => exitCode)).toEqual([137, 42, 137]);
});

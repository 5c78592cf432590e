import { expect, test } from 'vitest';
import { tempDir } from '../../support/cli.ts';
import { PYTHON } from '../support/peers.ts';
import { runProgram } from './stateful.ts';

test('models train, save and write summaries on a worker as they do on a CPU', async () => {
  const storage = tempDir();
  const { stdout, stderr } = await runProgram('ops/programs.py', ['--storage', storage], PYTHON, storage);
  expect(stdout, stderr).toBe('agreed\n');
  expect(stderr).toContain('printed on /job:worker');
  expect(stderr).toMatch(/^old \[7 8\]$/m);
});

test("random datasets and lists, good and bad, give TensorFlow's values and statuses", async () => {
  const { stdout } = await runProgram('ops/containers.py', [], PYTHON, process.env.TFWIRE_SEED ?? '1');
  expect(stdout).toBe('compared\n');
});

import { join } from 'node:path';
import { expect, test } from 'vitest';
import { tempDir, tfwire } from '../../support/cli.ts';
import { PYTHON, TENSORFLOW_ENV } from '../support/peers.ts';

test('models train, save and write summaries on a worker as they do on a CPU', async () => {
  const storage = tempDir();
  const command = [PYTHON, '-B', join(import.meta.dirname, 'programs.py'), storage];
  const { stdout, stderr, status } = await tfwire(['sim', 'run', '--storage', storage, '--', ...command], {
    env: TENSORFLOW_ENV,
  });
  expect(stdout, stderr).toBe('agreed\n');
  expect(stderr).toContain('printed on /job:worker');
  expect(stderr).toMatch(/^old \[7 8\]$/m);
  expect(status).toBe(0);
});

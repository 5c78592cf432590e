import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { shell, tempDir } from '../support/cli.ts';
import { codeBlocks } from '../support/code-blocks.ts';
import { PYTHON, TENSORFLOW_ENV } from './support/peers.ts';

test('the pytest example passes', async () => {
  const cwd = tempDir();
  writeFileSync(join(cwd, 'test_workers.py'), codeBlocks('docs/ci.md', 'python')[0]);
  const { status, stdout } = await shell(`${PYTHON} -m pytest`, {
    cwd,
    env: TENSORFLOW_ENV,
  });
  expect(status, stdout).toBe(0);
  expect(stdout).toContain('3 passed');
});

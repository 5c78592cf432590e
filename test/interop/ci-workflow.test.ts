import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { shell, tempDir } from '../support/cli.ts';
import { codeBlocks } from '../support/code-blocks.ts';

test("the workflow's steps pass, the shell example among them", async () => {
  const cwd = tempDir();
  writeFileSync(
    join(cwd, 'preemption.sh'),
    codeBlocks('docs/ci.md', 'sh').find((block) => block.startsWith('#!')),
  );
  const [workflow] = codeBlocks('docs/ci.md', 'yaml');
  const steps = [...workflow.matchAll(/- run: (?!npm ci)(.*)/g)].map(([, command]) => command);
  expect(steps.join()).toContain('sh preemption.sh');
  for (const step of steps) {
    const { status, stderr } = await shell(step, { cwd });
    expect(status, `${step}\n${stderr}`).toBe(0);
  }
});

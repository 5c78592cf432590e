import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { int, len } from '../proto/binary/wire.ts';
import { tempDir, tfwire } from '../support/cli.ts';

test('diff compares two messages of 2 million events in a heap of 192 MB', async () => {
  const cwd = tempDir();
  for (const step of [20_000, 20_001]) writeFileSync(join(cwd, String(step)), Buffer.alloc(12e6, len(2, int(2, step))));
  const env = { NODE_OPTIONS: '--max-old-space-size=192' };
  expect(await tfwire(['diff', 'WorkerHeartbeatResponse', '20000', '20001', '--max', '1'], { cwd, env })).toMatchObject(
    {
      status: 1,
      stdout: 'worker_log[0].step: 20000 -> 20001\n',
      stderr: expect.stringContaining('2,000,000 differences'),
    },
  );
});

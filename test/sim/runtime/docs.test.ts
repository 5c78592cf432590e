import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { OPS } from '../../../src/sim/runtime/ops/table.ts';
import { ROOT } from '../../support/cli.ts';

test('the manual lists exactly the ops in the table', () => {
  const [table] = /(?<=^\| Kind +\| Ops +\|\n)(\|.*\n)+/m.exec(readFileSync(join(ROOT, 'docs/tensorflow.md'), 'utf8'));
  expect([...table.matchAll(/`(\w+)`/g)].map(([, name]) => name).sort()).toEqual([...OPS.keys()].sort());
});

import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { jsonLines, tfwire } from '../support/cli.ts';
import { HAS_REFERENCE, REFERENCE } from './support/peers.ts';

describe.skipIf(!HAS_REFERENCE)('recorded pastes', () => {
  const cases = HAS_REFERENCE ? jsonLines(readFileSync(join(REFERENCE, 'cases/pasted.jsonl'), 'utf8')) : [];

  test.each(cases)('$name', async ({ args, stdin, json, exit = 0, stderr = [] }) => {
    const result = await tfwire(args, { input: Buffer.from(stdin, 'base64') });
    expect(result.status, result.stderr).toBe(exit);
    if (json) expect(jsonLines(result.stdout)).toEqual(json);
    for (const word of stderr) expect(result.stderr.toLowerCase()).toContain(word.toLowerCase());
  });
});

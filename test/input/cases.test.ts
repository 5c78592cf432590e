// Inputs of the kinds that people paste or bring in bug reports, each with the command and its right result.
import { readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { jsonLines, tfwire } from '../support/cli.ts';

describe.each(['pasted', 'reports'])('%s', (file) => {
  const cases = jsonLines(readFileSync(new URL(`cases/${file}.jsonl`, import.meta.url), 'utf8'));

  test.concurrent.each(cases)('$name', async ({ args, stdin, json, exit = 0, stdout = [], stderr = [] }) => {
    const result = await tfwire(args, { input: Buffer.from(stdin, 'base64') });
    expect(result.status, result.stderr).toBe(exit);
    if (json) expect(jsonLines(result.stdout)).toEqual(json);
    for (const word of stdout) expect(result.stdout).toContain(word);
    for (const word of stderr) expect(result.stderr.toLowerCase()).toContain(word.toLowerCase());
  });
});

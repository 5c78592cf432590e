import { describe, test } from 'vitest';
import { withDescendants } from '../../scripts/man/pages.ts';
import { allCommands } from '../../src/cli/all-commands.ts';
import { createProgram } from '../../src/cli/main.ts';
import { shell, tempDir } from '../support/cli.ts';

const commands = withDescendants(createProgram(allCommands())).map((command) => ({ command, name: command.name() }));

describe.concurrent.each(commands)('$name --help', ({ command }) => {
  test.for([...command.exampleList])('example: $about', async ({ run }, { expect }) => {
    const { status, stderr } = await shell(`set -e\n${run}`, { cwd: tempDir() });
    expect(status, stderr).toBe(0);
  });
});

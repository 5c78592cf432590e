import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import manifest from '../../package.json';
import { manPages, withDescendants } from '../../scripts/man/pages.ts';
import { allCommands } from '../../src/cli/all-commands.ts';
import { createProgram } from '../../src/cli/main.ts';
import { ROOT, tfwire } from '../support/cli.ts';

const wordsOf = (command) => (command.parent ? [...wordsOf(command.parent), command.name()] : []);
const commands = withDescendants(createProgram(allCommands())).map((command) => ({
  command,
  title: ['tfwire', ...wordsOf(command)].join(' '),
}));

test('man/ is what the command definitions give; `npm run man` updates it', () => {
  const committed = readdirSync(join(ROOT, 'man'))
    .filter((file) => file.endsWith('.1'))
    .map((file) => [file, readFileSync(join(ROOT, 'man', file), 'utf8')]);
  expect(Object.fromEntries(committed)).toEqual(Object.fromEntries(manPages()));
  expect(manifest.man).toEqual(readdirSync(join(ROOT, 'man')).map((file) => `man/${file}`));
});

test.each([[['--help']], [['sim', 'wait', '--help']]])('%j prints help and succeeds', async (args) => {
  expect(await tfwire(args)).toMatchObject({ status: 0, stdout: expect.stringMatching(/^Examples:/) });
});

test.each(commands)('$title --help starts with examples', ({ command }) => {
  const parts = [];
  command.configureOutput({ writeOut: (text) => parts.push(text) }).outputHelp();
  expect(parts.join('')).toMatch(/^Examples:\n {2}# .+\n {2}\S/);
});

import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'vitest';
import { ROOT, shell, tempDir } from '../support/cli.ts';
import { codeBlocks } from '../support/code-blocks.ts';

/** The `$ command` lines of a page's console blocks, each with the output shown under it. */
function examplesIn(page) {
  return codeBlocks(page, 'console')
    .flatMap((body) => body.split(/^\$ /m).slice(1))
    .map((example) => {
      // A command goes on over lines that end in a backslash or a pipe, or start with the shell's second prompt.
      const [, command, shown] = /^((?:.*[\\|]\n)*.*\n(?:> ?.*\n)*)([\s\S]*)$/.exec(example);
      return { command: command.replace(/^> ?/gm, ''), shown };
    });
}

/** `...` stands for any text within a line, and alone on a line for any lines. */
function patternOf(shown) {
  const lines = shown.trimEnd().split('\n');
  const quoted = (text) => text.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&');
  const parts = lines.map((line) =>
    line.trim() === '...' ? '(?:.*\\n)*?' : `${line.trimEnd().split('...').map(quoted).join('.*')} *\\n`,
  );
  return new RegExp(`^${parts.join('')}$`);
}

const pages = [
  'README.md',
  ...readdirSync(join(ROOT, 'docs'))
    .filter((file) => file.endsWith('.md'))
    .map((file) => `docs/${file}`),
];

test.concurrent.for(pages.filter((page) => examplesIn(page).length > 0))(
  '%s shows what its commands print',
  async (page, { expect }) => {
    const cwd = tempDir();
    for (const { command, shown } of examplesIn(page)) {
      const { stdout, stderr } = await shell(command, { cwd });
      expect.soft(`${(stdout + stderr).trimEnd()}\n`, `$ ${command}`).toMatch(patternOf(shown));
    }
  },
);

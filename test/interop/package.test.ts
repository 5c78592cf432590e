import { cpSync, readdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import { jsonLines, ROOT, shell, tempDir } from '../support/cli.ts';
import { codeBlocks } from '../support/code-blocks.ts';

async function succeed(script, options) {
  const { status, stdout, stderr } = await shell(script, options);
  expect(status, stderr).toBe(0);
  return stdout;
}

async function expectWorking(bin) {
  const cwd = tempDir();
  const drained = await succeed(
    `${bin} outfeed drain --sim --cores 1 --outfeed 'int64[]' --steps 2 --fill step --format json`,
    { cwd },
  );
  expect(jsonLines(drained).map(({ tensors }) => tensors[0].values)).toEqual(['0', '1']);
  const id = await succeed(
    `${bin} encode Operation --set id=9223372036854775807 --to hex | ${bin} decode Operation --field id`,
    { cwd },
  );
  expect(id).toBe('9223372036854775807\n');
}

describe('the tarball', () => {
  let tarball;
  beforeAll(async () => {
    // Packing rebuilds dist/, which other tests are running from, so it happens in a copy.
    const copy = tempDir();
    for (const entry of readdirSync(ROOT).filter((name) => !['.git', 'node_modules', 'dist'].includes(name))) {
      cpSync(join(ROOT, entry), join(copy, entry), { recursive: true });
    }
    symlinkSync(join(ROOT, 'node_modules'), join(copy, 'node_modules'));
    await succeed('npm pack', { cwd: copy });
    tarball = join(
      copy,
      readdirSync(copy).find((name) => name.endsWith('.tgz')),
    );
  });

  test('holds only what a user needs', async () => {
    const top = (await succeed(`tar -tf ${tarball}`))
      .trim()
      .split('\n')
      .map((path) => path.split('/')[1]);
    expect([...new Set(top)].sort()).toEqual([
      'CHANGELOG.md',
      'README.md',
      'bin',
      'dist',
      'docs',
      'man',
      'package.json',
      'protos',
    ]);
  });

  test('installs into a project, where the documented Node examples pass', async () => {
    const cwd = tempDir();
    await succeed(`echo {} >package.json && npm install ${tarball}`, { cwd });
    await expectWorking(join(cwd, 'node_modules/.bin/tfwire'));

    const copies = await succeed('find node_modules -type d -path "*/@grpc/grpc-js" -prune', { cwd });
    expect(copies).toBe('node_modules/@grpc/grpc-js\n');

    const [example] = codeBlocks('docs/node.md', 'js');
    writeFileSync(join(cwd, 'example.mjs'), example);
    const shown = [...example.matchAll(/; +\/\/ (.*\n)/g)].map(([, line]) => line).join('');
    expect(await succeed('node example.mjs', { cwd })).toBe(shown);

    const tsc = `${ROOT}/node_modules/.bin/tsc --noEmit --strict --module nodenext typed.mts`;
    const typed = (fault) => `import { startCluster } from 'tfwire'; await (await startCluster()).inject('${fault}');`;
    writeFileSync(join(cwd, 'typed.mts'), typed('crash'));
    await succeed(tsc, { cwd });
    writeFileSync(join(cwd, 'typed.mts'), typed('explode'));
    expect((await shell(tsc, { cwd })).stdout).toContain('FaultName');

    symlinkSync(join(ROOT, 'node_modules/vitest'), join(cwd, 'node_modules/vitest'));
    writeFileSync(join(cwd, 'workers.test.mjs'), codeBlocks('docs/ci.md', 'js')[0]);
    const env = { NO_COLOR: '1' };
    expect(await succeed('node node_modules/vitest/vitest.mjs run', { cwd, env })).toContain('2 passed');
  });

  test('installs with -g, and man finds its pages', async () => {
    const prefix = tempDir();
    await succeed(`npm install -g --prefix ${prefix} ${tarball}`, { cwd: tempDir() });
    await expectWorking(join(prefix, 'bin/tfwire'));
    const env = { PATH: `${prefix}/bin:${process.env.PATH}`, MANPAGER: 'cat' };
    expect(await succeed('man tfwire', { env })).toContain('tfwire-outfeed-drain');
    expect(await succeed('man 5 tfwire-scenario', { env })).toContain('faults');
  });
});

test('the last commit installs from a git URL', async () => {
  const cwd = tempDir();
  await succeed(`echo {} >package.json && npm install git+file://${ROOT}`, { cwd });
  await expectWorking(join(cwd, 'node_modules/.bin/tfwire'));
});

test('the man pages pass mandoc', async () => {
  expect(await succeed('mandoc -T lint man/* 2>&1', { cwd: ROOT })).toBe('');
});

import { cpSync, readdirSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { ROOT, start, tempDir } from '../support/cli.ts';

const REQUEST = ['decode', 'WorkerHeartbeatRequest', '-d', '08 02'];

/** A copy of the built command with no bytecode yet, in which `Math.random` gives what a run asks for. */
function freshInstall() {
  const home = tempDir();
  for (const part of ['bin', 'dist/launch.cjs', 'dist/decode.cjs']) {
    cpSync(join(ROOT, part), join(home, part), { recursive: true });
  }
  writeFileSync(join(home, 'luck.cjs'), 'Math.random = () => Number(process.env.LUCK);');
  const cache = join(home, 'dist/cache');
  return {
    cache,
    cached: () => readdirSync(cache).map((name) => join(cache, name)),
    run: (args, luck) =>
      start('node', ['-r', './luck.cjs', 'bin/tfwire.js', ...args], { cwd: home, env: { LUCK: luck } }).done,
  };
}

test('some runs add to the cached bytecode, and the rest leave it alone', async () => {
  const { run, cached } = freshInstall();
  const sizes = () => cached().map((file) => statSync(file).size);
  await run(REQUEST, '0.9');
  const [first] = sizes();
  await run([...REQUEST, '--format', 'json'], '0.9');
  expect(sizes()).toEqual([first]);
  await run([...REQUEST, '--format', 'json'], '0');
  expect(sizes()).toEqual([expect.toSatisfy((size) => size > first)]);
});

test('a cache that is damaged, or cannot be made, fails no command', async () => {
  const wanted = { status: 0, stdout: 'shutdown_mode: WAIT_FOR_COORDINATOR\n' };
  const damaged = freshInstall();
  await damaged.run(REQUEST, '0');
  writeFileSync(damaged.cached()[0], 'no bytecode');
  expect(await damaged.run(REQUEST, '0')).toMatchObject(wanted);

  const blocked = freshInstall();
  writeFileSync(blocked.cache, '');
  expect(await blocked.run(REQUEST, '0')).toMatchObject(wanted);
});

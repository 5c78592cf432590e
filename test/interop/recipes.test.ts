// Runs the commands of docs/recipes.md, as they are printed, on files that TensorFlow has just written.
import { cpSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { beforeAll, expect, test } from 'vitest';
import { shell, start, tempDir, tfwire } from '../support/cli.ts';
import { codeBlocks } from '../support/code-blocks.ts';
import { PYTHON, TENSORFLOW_ENV } from './support/peers.ts';

const cwd = tempDir();
const file = (name) => readFileSync(join(cwd, name));
let losses;

beforeAll(async () => {
  const script = fileURLToPath(new URL('recipes.py', import.meta.url));
  const { status, stdout, stderr } = await start(PYTHON, [script], { cwd, env: TENSORFLOW_ENV }).done;
  expect(status, stderr.slice(-2000)).toBe(0);
  losses = JSON.parse(stdout).map((loss) => loss ?? Number.NaN);
}, 180_000);

/** Runs the one recipe that holds `words`, and gives what it printed. */
async function recipe(words, logs = 'logs') {
  const commands = codeBlocks('docs/recipes.md', 'sh').filter((command) => command.includes(words));
  expect(commands).toHaveLength(1);
  const { status, stdout, stderr } = await shell(commands[0].replace('logs/', `${logs}/`), { cwd });
  expect(status, stderr).toBe(0);
  return stdout;
}

test.each(['logs', 'old-logs'])('the loss curve of %s as CSV, and as a plot', async (logs) => {
  const [, ...rows] = (await recipe('--name loss --format csv', logs)).trimEnd().split('\r\n');
  const points = rows.map((row) => row.split(',').map((cell) => Math.fround(Number(cell))));
  expect(points).toEqual(losses.map((loss, step) => [10 * step, loss]));
  const plot = await recipe('--plot', logs);
  for (const label of ['150', 'NaN']) expect(plot).toContain(label);
});

test('the loss beside other fields', async () => {
  const [, ...rows] = (await recipe('--field wall_time')).trimEnd().split('\r\n');
  expect(rows.map((row) => Math.fround(Number(row.split(',')[2])))).toEqual(losses);
});

test.each(['logs', 'old-logs'])('the first step at which the loss in %s is NaN', async (logs) => {
  expect(await recipe('=nan', logs)).toBe(`${10 * losses.findIndex(Number.isNaN)}\n`);
});

test.each(['proj.npy', 'kernel.npy'])('%s is the file that numpy saves', async (name) => {
  await recipe(name);
  expect(file(name)).toEqual(file(`want-${name}`));
});

test('the features that are ever missing, and one image', async () => {
  const rows = (await recipe('--stats')).split('\n').map((row) => row.split(/ +/));
  expect(rows.filter((row) => row[1] === '2').map((row) => row.slice(0, 3))).toEqual([
    ['features.feature["mask"]', '2', '3'],
  ]);
  await recipe('image.png');
  expect(file('image.png')).toEqual(file('want-image.png'));
});

test('whether two runs agree', async () => {
  expect(await recipe('tfwire diff')).toBe('');
  const { status, stdout } = await tfwire(['diff', 'logs/train', 'logs/other', '--ignore=wall_time', '--rtol=1e-4'], {
    cwd,
  });
  expect([status, stdout.trimEnd().split('\n').length]).toEqual([1, losses.filter(Number.isFinite).length]);
});

test.each([
  ['earlier', 'checkpoints'],
  ['saved', 'saved-later'],
])('diff finds the one weight that changed from %s to %s', async (a, b) => {
  const { status, stdout } = await tfwire(['diff', a, b], { cwd });
  expect(status).toBe(1);
  expect(stdout).toMatch(/dense\/kernel.*differs in 1 of 10 elements\n {2}first at \[1,1\]: .* -> 7\n/);
});

test('a SavedModel differs from one without its variables, and --ignore takes the name of one', async () => {
  cpSync(join(cwd, 'saved', 'saved_model.pb'), join(cwd, 'bare', 'saved_model.pb'));
  expect(await tfwire(['diff', 'saved', 'bare'], { cwd })).toMatchObject({
    status: 1,
    stdout: 'variables: a checkpoint -> (absent)\n',
  });
  const args = ['diff', 'saved', 'saved-later', '--ignore', 'dense', '--ignore', 'meta_graphs'];
  expect(await tfwire(args, { cwd })).toMatchObject({ status: 0, stdout: '' });
});

test('one field of a blob, with the other bytes untouched', async () => {
  await recipe('tfwire edit');
  expect(file('changed.bin')).toEqual(file('want-changed.bin'));
});

test('inspect calls a SavedModel sound', async () => {
  expect((await tfwire(['inspect', 'saved'], { cwd })).stdout).toMatch(
    /Best fit:\n {2}tensorflow.SavedModel +[\d,]+ fields\n/,
  );
});

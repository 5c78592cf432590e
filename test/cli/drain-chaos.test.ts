// `npm run test:long` makes this hundreds of rounds. TFWIRE_CHAOS_SEED picks another sequence of them.
import { existsSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { jsonLines, shell, startTfwire, tempDir, tfwire } from '../support/cli.ts';
import { startProxy } from '../support/proxy.ts';
import { until } from '../support/until.ts';
import { counting } from '../support/workers-here.ts';

const ROUNDS_OF_EACH = process.env.TFWIRE_LONG ? 24 : 1;
const SEED = Number(process.env.TFWIRE_CHAOS_SEED ?? 20270102);
const CORES = 3;
const DRAIN = ['outfeed', 'drain', '--format', 'json'];

/** Starts a drain, does `mischief` to it once it is under way, and gives what it wrote. */
async function interrupted({ env, toFile, delayMs }, flags, mischief) {
  const path = join(tempDir(), 'items');
  const drain = startTfwire([...DRAIN, ...flags, ...(toFile ? ['-o', path] : [])], { env });
  const written = () => (toFile ? existsSync(path) && statSync(path).size : drain.output().bytes.length);
  // On a busy machine, a drain with a short timeout may end before it has written anything.
  await until(() => written() > 0 || drain.child.exitCode !== null);
  await sleep(delayMs);
  await mischief(drain.child);
  const { status, signal, stdout } = await drain.done;
  // A killed drain's file is trimmed a moment after it dies.
  const whole = () => /(^|\n)$/.test(readFileSync(path, 'utf8').slice(-1));
  if (toFile && signal) await sleep(100).then(() => until(whole));
  return { status: status ?? signal, text: toFile && written() ? readFileSync(path, 'utf8') : stdout };
}

const signalled = (signal) => (round) => interrupted(round, [], (child) => child.kill(signal));
const finished = ({ status, stdout }) => ({ status, text: stdout });

/** Each way to interrupt a drain, with the status it must end in. */
const WAYS = {
  count: [0, ({ env, amount }) => tfwire([...DRAIN, '--count', `${amount}`], { env }).then(finished)],
  'wrong dtype': [6, ({ env }) => tfwire([...DRAIN, '--dtype', 'float64'], { env }).then(finished)],
  'wrong shape': [6, ({ env }) => tfwire([...DRAIN, '--shape', '9,9'], { env }).then(finished)],
  SIGINT: [130, signalled('SIGINT')],
  SIGTERM: [143, signalled('SIGTERM')],
  SIGKILL: ['SIGKILL', signalled('SIGKILL')],
  'full disk': [
    8,
    async ({ env, amount }) => {
      const cwd = tempDir();
      const { status } = await shell(`ulimit -f ${amount}; tfwire ${DRAIN.join(' ')} -o items`, { env, cwd });
      return { status, text: readFileSync(join(cwd, 'items'), 'utf8') };
    },
  ],
  timeout: [
    5,
    async (round) => {
      const { inject } = round.here;
      return interrupted(round, ['--timeout', '500ms'], () => inject('stall')).finally(() => inject('clear'));
    },
  ],
  'connection dropped, then back': [
    130,
    async (round) => {
      const proxy = await startProxy(round.env.TFWIRE_TARGET);
      return interrupted(round, ['--target', proxy.target], async (child) => {
        proxy.cut();
        await sleep(200);
        child.kill('SIGINT');
      }).finally(proxy.close);
    },
  ],
  restart: [
    4,
    async (round) => {
      const result = await interrupted(round, [], () => round.here.inject('restart', { downtime: '1s' }));
      await until(() => round.here.cores().catch(() => false));
      return result;
    },
  ],
  'connection dropped for good': [
    4,
    async (round) => {
      const proxy = await startProxy(round.env.TFWIRE_TARGET);
      return interrupted(round, ['--target', proxy.target], proxy.close);
    },
  ],
};

test('however drains are interrupted, every item is written once and in order', { timeout: 1_800_000 }, async () => {
  // The pace keeps a drain from writing more, before it is interrupted, than the test has time to read.
  const here = await counting('int32[12]', 1e9, { cores: CORES, pace: 0.2 });
  const env = { TFWIRE_TARGET: here.target, TMPDIR: tempDir() };
  const names = Object.keys(WAYS).flatMap((name) => Array(ROUNDS_OF_EACH).fill(name));
  const [order] = fc.sample(fc.shuffledSubarray(names, { minLength: names.length }), { seed: SEED, numRuns: 1 });
  const settings = fc.record({ toFile: fc.boolean(), delayMs: fc.nat(40), amount: fc.integer({ min: 1, max: 500 }) });
  const rounds = fc.sample(settings, { seed: SEED, numRuns: order.length + 1 });

  const next = Array(CORES).fill(0);
  const mayRepeat = Array(CORES).fill(false);
  for (const [index, name] of [...order, 'count'].entries()) {
    const [status, run] = WAYS[name];
    const amount = index === order.length ? 5000 : rounds[index].amount;
    const result = await run({ ...rounds[index], amount, env, here });
    expect(result.status, `round ${index}: ${name}`).toBe(status);
    for (const { device, seq, tensors } of jsonLines(result.text)) {
      const inPlace = mayRepeat[device] ? seq <= next[device] : seq === next[device];
      if (!inPlace || tensors[0].values[11] !== seq) {
        expect.fail(
          `round ${index} (${name}, after ${order[index - 1]}): device ${device} gave ${seq}, not ${next[device]}`,
        );
      }
      next[device] = seq + 1;
      mayRepeat[device] = false;
    }
    if (name === 'SIGKILL') mayRepeat.fill(true);
  }

  const cores = await here.cores();
  expect(cores.map(({ delivered, leased }) => [delivered, leased])).toEqual(next.map((written) => [written, 0]));
});

import { onTestFinished } from 'vitest';
import { jsonLines, shell, startTfwire, tempDir, tfwire } from './cli.ts';
import { startSim } from './sim.ts';

export const range = (from, to) => Array.from({ length: to - from }, (_, index) => from + index);
export const seqs = (text) => jsonLines(text).map(({ seq }) => seq);

/** Workers whose item k is full of k, and ways to run commands against them. */
export async function counting(outfeed, steps, { workers = 1, cores = 1, flags = [] } = {}) {
  const filled = outfeed === 'none' ? [] : ['--steps', `${steps}`, '--fill', 'step'];
  const sim = await startSim([
    '--workers',
    `${workers}`,
    '--cores',
    `${cores}`,
    '--outfeed',
    outfeed,
    ...filled,
    ...flags,
  ]);
  onTestFinished(() => sim.stop());
  const options = { env: { TFWIRE_TARGET: sim.target }, cwd: tempDir() };
  return {
    cwd: options.cwd,
    target: sim.target,
    run: (...args) => tfwire(args, options),
    sh: (script) => shell(script, options),
    drain: (...flags) => tfwire(['outfeed', 'drain', '--format', 'json', ...flags], options),
    startDrain: (...flags) =>
      startTfwire(['outfeed', 'drain', ...(flags.includes('--format') ? [] : ['--format', 'json']), ...flags], options),
    cores: async () => jsonLines((await tfwire(['outfeed', 'status', '--format', 'json'], options)).stdout),
  };
}

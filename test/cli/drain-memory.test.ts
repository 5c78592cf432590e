import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { startTfwire } from '../support/cli.ts';
import { startSim } from '../support/sim.ts';

const LONG = Boolean(process.env.TFWIRE_LONG);
const TOTAL_BYTES = LONG ? 10e9 : 0.5e9;
const STALL_MS = LONG ? 10_000 : 1000;
const LIMIT_MB = 250;

function peakMegabytes(pid) {
  return (Number(/VmHWM:\s+(\d+)/.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))?.[1] ?? 0) * 1024) / 1e6;
}

const CASES = [
  ['16 MiB', 2, 2 ** 22],
  ['16 KiB', 2, 2 ** 12],
  ['1 MiB', 2, 2 ** 18],
  ['1 MiB', 64, 2 ** 18],
];

test.runIf(process.platform === 'linux').each(LONG ? CASES : CASES.slice(0, 1))(
  'a long drain of %s tensors from %i workers, with a reader that stops, stays in flat memory',
  { timeout: 600_000 },
  async (name, workers, floats) => {
    const steps = Math.ceil(TOTAL_BYTES / (floats * 4) / (workers * 4));
    const sim = await startSim([
      '--workers',
      `${workers}`,
      '--cores',
      '4',
      '--outfeed',
      `float32[${floats}]`,
      '--steps',
      `${steps}`,
    ]);
    const { child, done } = startTfwire(['outfeed', 'drain', '--format', 'raw', '--target', sim.target]);
    let bytes = 0;
    let client = 0;
    child.stdout.removeAllListeners('data').pause();
    const sampler = setInterval(() => {
      if (child.exitCode === null) client = Math.max(client, peakMegabytes(child.pid));
    }, 20);
    await sleep(STALL_MS);
    child.stdout.resume().on('data', (chunk) => {
      bytes += chunk.length;
    });
    const { status } = await done;
    clearInterval(sampler);
    const simulator = peakMegabytes(sim.child.pid);
    await sim.stop();

    if (LONG) console.log(`${name}: client ${client.toFixed(0)} MB, simulator ${simulator.toFixed(0)} MB`);
    expect([status, bytes]).toEqual([0, steps * workers * 4 * floats * 4]);
    expect(client).toBeGreaterThan(0);
    expect(client).toBeLessThan(LIMIT_MB);
    expect(simulator).toBeLessThan(LIMIT_MB);
  },
);

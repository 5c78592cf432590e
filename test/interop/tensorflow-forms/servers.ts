import { join } from 'node:path';
import { start } from '../../support/cli.ts';
import { startSim } from '../../support/sim.ts';
import { until } from '../../support/until.ts';
import { PYTHON, TENSORFLOW_ENV } from '../support/peers.ts';

// Each gives the address of a server in its own process, which ends with the test file.

export async function startSimulator() {
  return (await startSim(['--workers', '1', '--cores', '4', '--outfeed', 'none'])).target;
}

export function startRealServer() {
  const script = join(import.meta.dirname, 'server.py');
  const { output } = start(PYTHON, [script], { env: TENSORFLOW_ENV, keepStdinOpen: true });
  return until(() => /^(.+)\n/.exec(output().stdout)?.[1], 120_000);
}

import { once } from 'node:events';
import { join } from 'node:path';
import { start, startTfwire } from '../../support/cli.ts';
import { PYTHON, TENSORFLOW_ENV } from '../support/peers.ts';

/** The first line that a server prints, which is its address. */
async function addressFrom({ child, output, done }) {
  const failed = done.then(({ stderr }) => Promise.reject(new Error(`the server ended: ${stderr}`)));
  while (!output().stdout.includes('\n')) await Promise.race([once(child.stdout, 'data'), failed]);
  return output().stdout.trim();
}

/** A one-worker simulator in its own process, which ends with the test file. */
export function startSimulator() {
  return addressFrom(startTfwire(['sim', 'start', '--workers', '1', '--cores', '4', '--outfeed', 'none']));
}

/** Likewise a real TensorFlow server. */
export function startRealServer() {
  const script = join(import.meta.dirname, 'server.py');
  return addressFrom(start(PYTHON, [script], { env: TENSORFLOW_ENV, keepStdinOpen: true }));
}

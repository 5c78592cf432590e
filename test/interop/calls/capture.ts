import { join } from 'node:path';
import { start } from '../../support/cli.ts';
import { until } from '../../support/until.ts';
import { PYTHON, TENSORFLOW_ENV } from '../support/peers.ts';

export const CLIENT_SCRIPT = join(import.meta.dirname, 'client.py');

/** Runs client.py against `target`, a server of the caller's own, while tcpdump captures that one port. */
export async function captureClient(target, args, device = 'lo') {
  const filter = `tcp port ${target.split(':')[1]}`;
  const tcpdump = start('tcpdump', ['-i', device, '-B', '65536', '--immediate-mode', '-U', '-w', '-', filter]);
  await until(() => tcpdump.output().stderr.includes('listening on'));
  const env = { ...TENSORFLOW_ENV, TFWIRE_TARGET: target };
  const { stdout } = await start(PYTHON, ['-B', CLIENT_SCRIPT, ...args], { env }).done;
  tcpdump.child.kill('SIGTERM');
  return { ops: JSON.parse(stdout), bytes: (await tcpdump.done).bytes };
}

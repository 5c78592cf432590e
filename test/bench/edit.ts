import { heartbeat, outputOf } from './inputs.ts';
import { tfwire } from './run.ts';

const RESPONSE = 'WorkerHeartbeatResponse';
const log = (scale) => heartbeat(20_000 * scale).path;
const logAsText = (scale) =>
  outputOf(`log-${scale}.txt`, { argv: tfwire('decode', RESPONSE, log(scale), '--format', 'text') });

const COMMANDS = {
  'edit one field': (scale) => tfwire('edit', RESPONSE, log(scale), '--set', 'worker_log[-1].step=1'),
  'edit every item': (scale) => tfwire('edit', RESPONSE, log(scale), '--unset', 'worker_log.wall_time'),
  'edit text format': (scale) => tfwire('edit', RESPONSE, logAsText(scale), '--set', 'worker_log[-1].step=1'),
};

export const editGrowthChecks = Object.entries(COMMANDS).map(([name, argv]) => ({
  title: `Growth: ${name}`,
  name,
  argv,
}));

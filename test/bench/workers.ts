import { pythonPeer, tfwire } from './run.ts';

const peers = { 'one `tf.distribute.Server`': { argv: pythonPeer('fifo_queue', 'start') } };

export const workerComparisons = [
  {
    title: 'Workers ready (`sim run -- true`)',
    prepare: () => ({ ours: { argv: tfwire('sim', 'run', '--', 'true') }, peers }),
  },
  {
    title: 'Start and ping 256 workers of 8 cores',
    prepare: () => ({
      ours: { argv: tfwire('sim', 'run', '--workers', '256', '--cores', '8', '--', ...tfwire('heartbeat')) },
      peers,
    }),
  },
];

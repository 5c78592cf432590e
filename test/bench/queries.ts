import { eventStream } from './inputs.ts';
import { pythonPeer, tfwire } from './run.ts';

export const queryComparisons = [
  {
    title: 'Filter an event file of a million records',
    prepare() {
      const path = eventStream(1_000_000, 'tfrecord');
      const query = ['--where', 'summary.value.tag=loss', '--field', 'step', '--field', 'summary.value.simple_value'];
      return {
        ours: { argv: tfwire('decode', path, ...query, '--format', 'csv') },
        peers: { "TensorFlow's Python": { argv: pythonPeer('filter_events', path) } },
      };
    },
  },
];

import { existsSync } from 'node:fs';
import { eventStream } from './inputs.ts';
import { pythonPeer, scratchFile, seconds, tfwire } from './run.ts';

/** The flags for each question that peers/query_events.py answers. */
const QUESTIONS = {
  step: ['--where', 'step>=499000', '--field', 'step'],
  tag: ['--where', 'summary.value.tag=loss', '--field', 'step', '--field', 'summary.value.tensor', '--format', 'csv'],
  value: ['--where', 'summary.value[tag=loss]>3', '--field', 'step'],
};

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
  ...Object.entries(QUESTIONS).map(([question, flags]) => ({
    title: `Filter a million of TensorFlow 2's scalars by ${question}`,
    prepare() {
      const path = scratchFile('tensor-scalars.tfevents');
      if (!existsSync(path)) seconds({ argv: pythonPeer('query_events', 'write', path) });
      return {
        ours: { argv: tfwire('decode', path, ...flags) },
        peers: { "TensorFlow's Python": { argv: pythonPeer('query_events', question, path) } },
      };
    },
  })),
];

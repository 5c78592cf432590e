import { eventStream } from './inputs.ts';
import { pythonPeer, scratchFile, seconds, tfwire } from './run.ts';

export const tensorComparisons = [
  {
    title: 'The loss in 1,000,000 events, as one array',
    runs: 3,
    prepare() {
      const events = eventStream(1_000_000, 'tfrecord');
      return {
        ours: { argv: tfwire('tensor', 'show', events, '--name', 'loss', '--stack', '--format', 'npy') },
        peers: { TensorFlow: { argv: pythonPeer('find_tensors', 'series', events, 'loss'), runs: 1 } },
      };
    },
  },
  {
    title: 'One 16 MB weight of a 256 MB checkpoint, as .npy',
    prepare() {
      const prefix = scratchFile('checkpoint');
      seconds({ argv: pythonPeer('find_tensors', 'save', prefix, 'layer') });
      return {
        ours: { argv: tfwire('tensor', 'show', prefix, '--name', 'layer7', '--format', 'npy') },
        peers: { TensorFlow: { argv: pythonPeer('find_tensors', 'weight', prefix, 'layer7') } },
      };
    },
  },
];

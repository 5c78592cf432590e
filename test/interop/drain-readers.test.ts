import { expect, test } from 'vitest';
import { shell, tempDir } from '../support/cli.ts';
import { PYTHON, TENSORFLOW_ENV } from './support/peers.ts';

const READ_BACK = `
import glob, json, numpy as np, tensorflow as tf
expected = [np.array(t["values"], t["dtype"]) for line in open("items.jsonl") for t in json.loads(line)["tensors"]]
records = tf.data.TFRecordDataset("items.tfrecord")
for name, found in {
    "tfrecord": [tf.io.parse_tensor(record, want.dtype).numpy() for record, want in zip(records, expected)],
    "npy": [np.load(path) for path in sorted(glob.glob("items/*.npy"))],
}.items():
    print(name, len(found), all(a.dtype == b.dtype and np.array_equal(a, b) for a, b in zip(found, expected)))
`;

test('TensorFlow and numpy read the same tensors from a drain in every format', async () => {
  const drain = "tfwire outfeed drain --sim --cores 1 --seed 5 --steps 4 --outfeed 'float32[2,3],int64[4],bool[]'";
  const { stdout, stderr } = await shell(
    `${drain} --format json -o items.jsonl && ${drain} --format tfrecord -o items.tfrecord && ` +
      `${drain} --format npy -o items && ${PYTHON} -`,
    { cwd: tempDir(), env: TENSORFLOW_ENV, input: READ_BACK },
  );
  expect(stdout, stderr).toBe('tfrecord 12 True\nnpy 12 True\n');
});
